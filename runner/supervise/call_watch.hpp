#pragma once

#include <memory>
#include <optional>

#include "mpi/call_table.hpp"
#include "stacks/take.hpp"
#include "util/clock.hpp"

namespace sr {

/// Tells, from the call tables of a rank's MPI processes, for how long it has done nothing but wait in the same calls.
class CallWatch {
 public:
  void add(pid_t process, const Fd& table);
  bool has_tables() const { return !processes_.empty(); }

  /// Call it a few times a second. `output` is how much the rank has written. Zero unless the rank is blocked.
  Seconds look(Instant now, uint64_t output);

  std::vector<BlockedCall> calls() const;

 private:
  struct Observed {
    pid_t pid;
    std::shared_ptr<const CallTable> table;
  };

  uint64_t ticks_of_other_threads(const std::vector<BlockedCall>& calls) const;

  std::vector<Observed> processes_;
  uint64_t progress_ = 0;
  Instant since_;
  std::optional<uint64_t> ticks_at_start_;
};

}  // namespace sr
