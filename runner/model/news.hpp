#pragma once

#include <cstdint>
#include <vector>

#include "model/outcome.hpp"

namespace sr {

using JobId = uint64_t;

/// A rank has ended while its job goes on. Whoever runs the job answers with a RankEnd, which lets the job end as soon
/// as one rank has failed.
struct EndedRank {
  JobId job = 0;
  size_t index = 0;
  ProcessOutcome outcome;
};

enum class RankEnd {
  Passed,
  Skipped,
  FailedSilently,  ///< a peer may be about to say why
  Failed,
};

struct FinishedJob {
  JobId job = 0;
  Outcome outcome;
};

/// What happened during one wait.
struct News {
  std::vector<EndedRank> ended_ranks;
  std::vector<FinishedJob> finished;
};

}  // namespace sr
