// Preloaded into ranks. It tells the runner when MPI is initialised, how large the world is, and of MPI_Abort, none of
// which an exit code shows. It also makes stdout line-buffered, as the terminal that mpirun gives a rank does.
//
// It is built without any MPI's headers and uses nothing of the C++ runtime. Both the MPI_ and the PMPI_ names are
// defined, since Fortran bindings and profiling tools call the second, and each is passed on under its own name.
//
// SAMPLE_RUNNER_OBSERVER is "SCOPE JOB:RANK SOCKET". With the scope "self" the library takes itself out of the
// environment at once. With "children" it stays there, for a script or a sanitizer, up to the process that uses MPI.
//
// To the runner, on a connection of its own that the runner closes to let the rank go on:
//   mpi JOB RANK initialising
//   mpi JOB RANK initialised SIZE     0 if this MPI's MPI_COMM_WORLD is not known here; with the CallTable
//   mpi JOB RANK spawning             or connecting to other processes
//   mpi JOB RANK finalising
//   mpi JOB RANK abort CODE
#include "observer.hpp"

#include <link.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdio>

#include "util/interpose.hpp"
#include "util/preloaded.hpp"

namespace {

/// A pointer in Open MPI and an int in MPICH. Either is passed in one register.
using Handle = uintptr_t;

constexpr Handle kMpichWorld = 0x44000000;
constexpr Handle kStandardAbiWorld = 0x101;
constexpr const char* kVariable = "SAMPLE_RUNNER_OBSERVER=";

sr::preloaded::Address runner;
bool is_configured = false;
std::atomic_flag said_initialising = ATOMIC_FLAG_INIT;
std::atomic_flag said_initialised = ATOMIC_FLAG_INIT;
std::atomic_flag said_finalising = ATOMIC_FLAG_INIT;
std::atomic_flag said_abort = ATOMIC_FLAG_INIT;

void leave_environment() {
  sr::preloaded::leave_environment(kVariable, "/mpi-observer.fits-before-libasan.so");
}

void start_observing(const char* address) {
  runner.parse(address);
  struct stat output {};
  if (::fstat(STDOUT_FILENO, &output) == 0 && S_ISFIFO(output.st_mode)) std::setvbuf(stdout, nullptr, _IOLBF, 0);
}

// Also called on demand, since another library's constructor may initialise MPI before this one has run.
__attribute__((constructor)) void configure() {
  char** const entry = is_configured ? nullptr : sr::preloaded::find_variable(kVariable);
  is_configured = true;
  if (entry == nullptr) return;
  const char* const value = std::strchr(*entry, '=') + 1;
  if (const char* const address = std::strchr(value, ' ')) start_observing(address + 1);
  if (std::strncmp(value, "self", 4) == 0 || ::dlsym(RTLD_NEXT, "PMPI_Init") != nullptr) leave_environment();
  ::dlerror();
}

void report(const char* event, int number, int fd = -1) {
  sr::preloaded::Call(runner).send_and_wait("mpi", {event, sr::preloaded::Digits(number).text()}, {fd});
}

/// A tail call leaves no trace of its caller. Then any MPI library that is loaded will do.
const void* any_mpi_library() {
  const void* found = nullptr;
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* result) {
        if (std::strstr(object->dlpi_name, "/libmpi") == nullptr) return 0;
        *static_cast<const void**>(result) = object->dlpi_phdr;
        return 1;
      },
      &found);
  return found;
}

template <class... Arguments>
auto* mpi_function(const char* name, const void* caller) {
  return reinterpret_cast<int (*)(Arguments...)>(sr::observer::find_mpi_function(name, caller));
}

/// 0 if the library is of no make that is known here.
Handle world(const void* library) {
  int major = 0;
  int minor = 0;
  auto* const abi_version = mpi_function<int*, int*>("PMPI_Abi_get_version", library);
  Dl_info object{};
  if ((abi_version != nullptr && abi_version(&major, &minor) == 0 && major > 0) ||
      (::dladdr(library, &object) != 0 && std::strstr(object.dli_fname, "libmpi_abi") != nullptr)) {
    return kStandardAbiWorld;
  }
  // The program's own copy of the object comes first, if the linker gave it one.
  if (void* const copy = ::dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world")) return reinterpret_cast<Handle>(copy);
  if (void* const own = sr::next_definition("ompi_mpi_comm_world", library)) return reinterpret_cast<Handle>(own);
  // Every descendant of MPICH has this, since its mpi.h refers to it.
  return sr::next_definition("MPIR_Dup_fn", library) != nullptr ? kMpichWorld : 0;
}

int world_size(const void* caller) {
  auto* const comm_size = mpi_function<Handle, int*>("PMPI_Comm_size", caller);
  const Handle handle = comm_size != nullptr ? world(reinterpret_cast<const void*>(comm_size)) : 0;
  int size = 0;
  if (handle != 0) comm_size(handle, &size);
  ::dlerror();
  return size;
}

template <class... Arguments>
int forward(const char* name, const void* caller, Arguments... arguments) {
  auto* const function = mpi_function<Arguments...>(name, caller);
  return function != nullptr ? function(arguments...) : sr::observer::kMpiError;
}

template <class... Arguments>
int start_mpi(const char* name, const void* caller, Arguments... arguments) {
  configure();
  if (!said_initialising.test_and_set()) {
    leave_environment();
    // The crash handler has the same scope, and cannot see an MPI library that was loaded after the start.
    sr::preloaded::leave_environment("SAMPLE_RUNNER_CRASHES=", "/crash-handler.fits-before-libasan.so");
    report("initialising", 0);
  }
  return forward(name, caller, arguments...);
}

template <class... Arguments>
int initialise(const char* name, const void* caller, Arguments... arguments) {
  const int status = start_mpi(name, caller, arguments...);
  if (status != 0 || said_initialised.test_and_set()) return status;
  const int table = runner.is_known() ? sr::observer::open_call_table() : -1;
  report("initialised", world_size(caller), table);
  if (table >= 0) ::close(table);
  return status;
}

int finalise(const char* name, const void* caller) {
  if (!said_finalising.test_and_set()) report("finalising", 0);
  const sr::observer::BlockingCall call(name, caller);
  return forward(name, caller);
}

int abort_job(const char* name, const void* caller, Handle communicator, int code) {
  configure();
  if (!said_abort.test_and_set()) {
    std::fflush(stdout);
    report("abort", code);
  }
  return forward(name, caller, communicator, code);
}

}  // namespace

void sr::observer::report_other_processes() {
  report("spawning", 0);
}

void* sr::observer::find_mpi_function(const char* name, const void* caller) {
  void* found = sr::next_definition(name, caller);
  Dl_info self{};
  Dl_info owner{};
  const bool is_own =
      ::dladdr(found, &owner) != 0 && ::dladdr(&runner, &self) != 0 && owner.dli_fbase == self.dli_fbase;
  if (found == nullptr || is_own) found = sr::next_definition(name, any_mpi_library());
  ::dlerror();
  return found;
}

#define SR_BOTH_NAMES(name, parameters, handler, ...)                                  \
  extern "C" int name parameters {                                                     \
    return handler(#name, __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__);     \
  }                                                                                    \
  extern "C" int P##name parameters {                                                  \
    return handler("P" #name, __builtin_return_address(0) __VA_OPT__(, ) __VA_ARGS__); \
  }

SR_BOTH_NAMES(MPI_Init, (int* argc, char*** argv), initialise, argc, argv)
SR_BOTH_NAMES(MPI_Init_thread, (int* argc, char*** argv, int wanted, int* given), initialise, argc, argv, wanted, given)
SR_BOTH_NAMES(MPI_Session_init, (Handle info, Handle handler, void* session), start_mpi, info, handler, session)
SR_BOTH_NAMES(MPI_Finalize, (), finalise)
SR_BOTH_NAMES(MPI_Abort, (Handle communicator, int code), abort_job, communicator, code)

/// For a fork of a warm host, which learns only then which rank it is. `address` is "JOB:RANK SOCKET".
extern "C" void sr_start_observing(const char* address) {
  start_observing(address);
}
