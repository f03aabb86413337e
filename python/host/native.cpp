// Loaded into other people's interpreters, so it uses nothing of the C++ runtime library.
#include "native.hpp"

#include <dlfcn.h>
#include <link.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "util/process_group.hpp"

namespace {

constexpr int kCudaNotInitialised = 3;
constexpr int kCudaStubLibrary = 34;

/// Calls `int function(int*)` in a library that is already loaded. False if there is no such function.
bool ask(const char* library, const char* function, int& status, int& answer) {
  void* const handle = ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return false;
  auto* const call = reinterpret_cast<int (*)(int*)>(::dlsym(handle, function));
  if (call != nullptr) status = call(&answer);
  ::dlclose(handle);
  return call != nullptr;
}

struct Candidates {
  std::array<const char*, 64> paths{};
  size_t count = 0;
};

int collect(dl_phdr_info* library, size_t /*size*/, void* data) {
  auto& found = *static_cast<Candidates*>(data);
  const char* const path = library->dlpi_name;
  const bool may_be = std::strstr(path, "libcuda.so") != nullptr || std::strstr(path, "libmpi") != nullptr;
  if (may_be && found.count < found.paths.size()) found.paths[found.count++] = path;
  return 0;
}

/// Whether the address is that of the MPI launcher's PMIx server, which a variable gives as "…tcp4://127.0.0.1:PORT".
bool is_pmix_server(const sockaddr* address, socklen_t size) {
  if (address == nullptr || size < sizeof(sockaddr_in) || address->sa_family != AF_INET) return false;
  const auto* internet = reinterpret_cast<const sockaddr_in*>(address);
  const char* const uri = std::getenv("PMIX_SERVER_URI21");
  const char* const port = uri != nullptr ? std::strrchr(uri, ':') : nullptr;
  return port != nullptr && internet->sin_addr.s_addr == htonl(INADDR_LOOPBACK) &&
         ntohs(internet->sin_port) == std::atoi(port + 1);
}

}  // namespace

extern "C" {

// Takes the place of the C library's. PMIx finalises with several small writes, and waits 40 ms for the kernel to send
// all but the first. mpi/launcher.cpp sets the variable.
int connect(int socket, const sockaddr* address, socklen_t size) {
  if (is_pmix_server(address, size) && std::getenv("SAMPLE_RUNNER_PMIX_NODELAY") != nullptr) {
    const int on = 1;
    ::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  return reinterpret_cast<decltype(&connect)>(::dlsym(RTLD_NEXT, "connect"))(socket, address, size);
}

void sr_become_subreaper() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void sr_die_with_parent() {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void sr_flush_c_streams() {
  std::fflush(nullptr);
}

void sr_join_new_group() {
  sr::EmptyProcessGroup().join();
}

void sr_identify_rank(const char* address) {
  for (const char* name : {"sr_start_observing", "sr_start_reporting_crashes"}) {
    auto* const start = reinterpret_cast<void (*)(const char*)>(::dlsym(RTLD_DEFAULT, name));
    if (start != nullptr) start(address);
  }
  ::dlerror();
}

const char* sr_started_runtime() {
  Candidates found;
  ::dl_iterate_phdr(collect, &found);
  for (size_t i = 0; i < found.count; ++i) {
    int status = 0;
    int answer = 0;
    const bool is_cuda = ask(found.paths[i], "cuDeviceGetCount", status, answer);
    if (is_cuda && status != kCudaNotInitialised && status != kCudaStubLibrary) return "CUDA";
    if (ask(found.paths[i], "MPI_Initialized", status, answer) && answer != 0) return "MPI";
  }
  return "";
}
}
