#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace sr {

/// Memory that an MPI process shares with the runner. The observer library notes there which blocking call each thread
/// is in. A stack could not tell one call that never returns from a loop of short ones.
struct CallTable {
  struct alignas(64) Slot {
    std::atomic<uint64_t> steps;   ///< goes up when a call begins and when it ends, so it is odd during one
    std::atomic<uint64_t> caller;  ///< the return address
    std::atomic<int32_t> thread;
    std::array<char, 44> name;
  };

  std::atomic<uint32_t> slots_taken;
  /// More threads made calls than there are slots, or the process is connected to some that the runner does not see.
  std::atomic<bool> is_incomplete;
  std::array<Slot, 255> slots;
};

}  // namespace sr
