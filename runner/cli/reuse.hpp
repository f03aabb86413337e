#pragma once

#include "cli/options.hpp"
#include "store/last_verdicts.hpp"
#include "suite/conditions.hpp"

// What a command takes from stored verdicts.
namespace sr {

/// Applies --rerun-failed: keeps the variants whose last verdict is a failure, or that a run never reached. If some
/// were never selected before, it returns a wider selection with those too. Throws UsageError if nothing stored covers
/// the variants.
std::optional<Selected> keep_failed(Suite& suite, const Options& options, Facts& facts);

/// Applies Options::only_known_samples.
void keep_known(Suite& suite, const Options& options, const LastVerdicts& last_verdicts);

struct Reused {
  size_t count = 0;
  std::vector<size_t> from_other_runs;  ///< positions in the record
};

/// For --resume: copies into `record` each last verdict that was obtained under the same conditions, unless `resumed`
/// was to run that sample again.
Reused reuse_verdicts(const LastVerdicts& last_verdicts, const StoredRun& resumed, const std::vector<Plan>& plans,
                      RunRecord& record);

}  // namespace sr
