// PMIx finalises with several small writes, and waits 40 ms for the kernel to send all but the first. So this turns off
// Nagle's algorithm on a rank's connection to its launcher, if mpi/launcher.cpp has set the variable.
#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstdlib>
#include <cstring>

namespace {

/// Whether the address is that of the MPI launcher's PMIx server, which a variable gives as "…tcp4://127.0.0.1:PORT".
bool is_pmix_server(const sockaddr* address, socklen_t size) {
  if (address == nullptr || size < sizeof(sockaddr_in) || address->sa_family != AF_INET) return false;
  const auto* internet = reinterpret_cast<const sockaddr_in*>(address);
  const char* const uri = std::getenv("PMIX_SERVER_URI21");
  const char* const port = uri != nullptr ? std::strrchr(uri, ':') : nullptr;
  return port != nullptr && internet->sin_addr.s_addr == htonl(INADDR_LOOPBACK) &&
         ntohs(internet->sin_port) == std::atoi(port + 1);
}

// Looked up ahead, since the crash handler connects from inside a signal handler.
decltype(&connect) next_connect = nullptr;

__attribute__((constructor)) void find_next_connect() {
  next_connect = reinterpret_cast<decltype(&connect)>(::dlsym(RTLD_NEXT, "connect"));
}

}  // namespace

extern "C" int connect(int socket, const sockaddr* address, socklen_t size) {
  if (is_pmix_server(address, size) && std::getenv("SAMPLE_RUNNER_PMIX_NODELAY") != nullptr) {
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  if (next_connect == nullptr) find_next_connect();
  return next_connect(socket, address, size);
}
