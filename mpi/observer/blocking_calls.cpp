// Notes in the CallTable when a thread is inside an MPI call that waits for other ranks.
//
// Every argument of these functions is an integer or a pointer, so one signature with enough words serves them all.
// File access is left out, since it may take long without waiting for anyone.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "../call_table.hpp"
#include "observer.hpp"

namespace sr::observer {
namespace {

using Word = intptr_t;
using Arguments = std::array<Word, 13>;
#define SR_WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k, T l, T m
using Function = int (*)(SR_WORDS(Word));

constexpr int kMpiCountError = 2;

CallTable* table = nullptr;

struct ThreadState {
  CallTable::Slot* slot;
  const void* frame;    ///< of the outermost call under way
  const char* written;  ///< the name that the slot holds
};
__attribute__((tls_model("initial-exec"))) thread_local ThreadState this_thread;

CallTable::Slot* take_slot() {
  if (table == nullptr || table->is_incomplete) return nullptr;
  const uint32_t index = table->slots_taken++;
  table->is_incomplete = table->is_incomplete || index >= table->slots.size();
  if (index >= table->slots.size()) return nullptr;
  table->slots[index].thread = static_cast<int32_t>(::syscall(SYS_gettid));
  return &table->slots[index];
}

void step(CallTable::Slot& slot) {
  slot.steps.store(slot.steps.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

struct Entry {
  const char* name;
  /// For a large-count function: the one that takes int counts, and a bit for each argument that is a count.
  const char* plain_name = nullptr;
  unsigned counts = 0;
  std::atomic<Function> function = nullptr;
  std::atomic<bool> is_plain = false;
};

// mpi4py calls a large-count function whenever the name is defined, which it is here under an MPI without them too.
Function resolve(Entry& entry, const void* caller) {
  void* found = find_mpi_function(entry.name, caller);
  entry.is_plain = found == nullptr && entry.plain_name != nullptr;
  if (entry.is_plain) found = find_mpi_function(entry.plain_name, caller);
  return entry.function = reinterpret_cast<Function>(found);
}

int forward(Entry& entry, const void* caller, const Arguments& w) {
  Function function = entry.function.load(std::memory_order_acquire);
  if (function == nullptr) function = resolve(entry, caller);
  if (function == nullptr) return kMpiError;
  for (size_t i = 0; entry.is_plain.load(std::memory_order_relaxed) && i < w.size(); ++i) {
    if ((entry.counts >> i & 1U) != 0 && w[i] > INT_MAX) return kMpiCountError;
  }
  const BlockingCall call(entry.name, caller);
  return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12]);
}

int connect_to_others(Entry& entry, const void* caller, const Arguments& arguments) {
  report_other_processes();
  if (table != nullptr) table->is_incomplete = true;
  return forward(entry, caller, arguments);
}

}  // namespace

int open_call_table() {
  const auto file = static_cast<int>(::syscall(SYS_memfd_create, "mpi-calls", MFD_CLOEXEC));
  if (file < 0) return -1;
  void* const memory = ::ftruncate(file, sizeof(CallTable)) == 0
                           ? ::mmap(nullptr, sizeof(CallTable), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                           : MAP_FAILED;
  if (memory != MAP_FAILED) table = static_cast<CallTable*>(memory);
  return file;
}

BlockingCall::BlockingCall(const char* name, const void* caller) {
  ThreadState& thread = this_thread;
  if (thread.slot == nullptr) thread.slot = take_slot();
  if (thread.slot == nullptr) return;
  if (thread.frame != nullptr) {
    // A profiler, or MPI itself, makes calls inside the user's. One that is no deeper was left by an exception.
    if (static_cast<const void*>(this) < thread.frame) return;
    step(*thread.slot);
  }
  is_outermost_ = true;
  thread.frame = this;
  if (thread.written != name) std::strncpy(thread.slot->name.data(), name, thread.slot->name.size() - 1);
  thread.written = name;
  thread.slot->caller.store(reinterpret_cast<uint64_t>(caller), std::memory_order_relaxed);
  step(*thread.slot);
}

BlockingCall::~BlockingCall() {
  if (!is_outermost_) return;
  this_thread.frame = nullptr;
  step(*this_thread.slot);
}

#define SR_DEFINE(name, handler, ...)                                                            \
  extern "C" int name(SR_WORDS(Word)) {                                                          \
    static constinit Entry entry{#name __VA_OPT__(, ) __VA_ARGS__};                              \
    return handler(entry, __builtin_return_address(0), {a, b, c, d, e, f, g, h, i, j, k, l, m}); \
  }
#define SR_BLOCKS(name) SR_DEFINE(MPI_##name, forward) SR_DEFINE(PMPI_##name, forward)
#define SR_CONNECTS(name) SR_DEFINE(MPI_##name, connect_to_others) SR_DEFINE(PMPI_##name, connect_to_others)
// With its large-count form. `first` and `second` are the places of its counts among the arguments.
#define SR_BLOCKS_WITH_COUNTS(name, first, second)                                 \
  SR_BLOCKS(name)                                                                  \
  SR_DEFINE(MPI_##name##_c, forward, "MPI_" #name, 1U << (first) | 1U << (second)) \
  SR_DEFINE(PMPI_##name##_c, forward, "PMPI_" #name, 1U << (first) | 1U << (second))

SR_BLOCKS_WITH_COUNTS(Send, 1, 1)
SR_BLOCKS_WITH_COUNTS(Ssend, 1, 1)
SR_BLOCKS_WITH_COUNTS(Rsend, 1, 1)
SR_BLOCKS_WITH_COUNTS(Recv, 1, 1)
SR_BLOCKS_WITH_COUNTS(Mrecv, 1, 1)
SR_BLOCKS_WITH_COUNTS(Sendrecv, 1, 6)
SR_BLOCKS_WITH_COUNTS(Sendrecv_replace, 1, 1)
SR_BLOCKS(Probe)
SR_BLOCKS(Mprobe)
SR_BLOCKS(Wait)
SR_BLOCKS(Waitall)
SR_BLOCKS(Waitany)
SR_BLOCKS(Waitsome)

SR_BLOCKS(Barrier)
SR_BLOCKS_WITH_COUNTS(Bcast, 1, 1)
SR_BLOCKS_WITH_COUNTS(Reduce, 2, 2)
SR_BLOCKS_WITH_COUNTS(Allreduce, 2, 2)
SR_BLOCKS_WITH_COUNTS(Scan, 2, 2)
SR_BLOCKS_WITH_COUNTS(Exscan, 2, 2)
SR_BLOCKS_WITH_COUNTS(Reduce_scatter_block, 2, 2)
SR_BLOCKS_WITH_COUNTS(Gather, 1, 4)
SR_BLOCKS_WITH_COUNTS(Scatter, 1, 4)
SR_BLOCKS_WITH_COUNTS(Allgather, 1, 4)
SR_BLOCKS_WITH_COUNTS(Alltoall, 1, 4)
SR_BLOCKS_WITH_COUNTS(Neighbor_allgather, 1, 4)
SR_BLOCKS_WITH_COUNTS(Neighbor_alltoall, 1, 4)
// The large-count forms of these take arrays of counts, which could not be passed on to the plain form.
SR_BLOCKS(Reduce_scatter)
SR_BLOCKS(Gatherv)
SR_BLOCKS(Scatterv)
SR_BLOCKS(Allgatherv)
SR_BLOCKS(Alltoallv)
SR_BLOCKS(Alltoallw)
SR_BLOCKS(Neighbor_allgatherv)
SR_BLOCKS(Neighbor_alltoallv)
SR_BLOCKS(Neighbor_alltoallw)

SR_BLOCKS(Comm_dup)
SR_BLOCKS(Comm_create)
SR_BLOCKS(Comm_create_group)
SR_BLOCKS(Comm_split)
SR_BLOCKS(Comm_split_type)
SR_BLOCKS(Intercomm_create)
SR_BLOCKS(Intercomm_merge)
SR_BLOCKS(Cart_create)
SR_BLOCKS(Cart_sub)
SR_BLOCKS(Graph_create)
SR_BLOCKS(Dist_graph_create)
SR_BLOCKS(Dist_graph_create_adjacent)

SR_BLOCKS(Win_create)
SR_BLOCKS(Win_allocate)
SR_BLOCKS(Win_allocate_shared)
SR_BLOCKS(Win_free)
SR_BLOCKS(Win_fence)
SR_BLOCKS(Win_start)
SR_BLOCKS(Win_complete)
SR_BLOCKS(Win_wait)
SR_BLOCKS(Win_lock)
SR_BLOCKS(Win_unlock)

SR_CONNECTS(Comm_spawn)
SR_CONNECTS(Comm_spawn_multiple)
SR_CONNECTS(Comm_accept)
SR_CONNECTS(Comm_connect)
SR_CONNECTS(Comm_join)

}  // namespace sr::observer
