#include "engine/profiling.hpp"

#include <algorithm>

#include "util/regex.hpp"

namespace sr {

void forget_if_changed(Profile& profile, uint64_t fingerprint) {
  if (profile.fingerprint != fingerprint) profile = {.fingerprint = fingerprint, .gpu_memory = profile.gpu_memory};
}

void learn_from_pass(Profile& profile, const Outcome& outcome) {
  if (outcome.gpu_use.peak > 0) profile.gpu_memory = outcome.gpu_use.peak;
  profile.imports = outcome.ranks.front().imports;
  for (const ProcessOutcome& rank : outcome.ranks) {
    const auto is_missing = [&](const std::string& name) { return !rank.imports || !has(*rank.imports, name); };
    if (profile.imports) std::erase_if(*profile.imports, is_missing);
  }
}

// A wrong guess costs one more run, so the pattern is generous. A GPU in exclusive mode is "busy or unavailable".
bool was_crowded_out(const Outcome& outcome) {
  static const Regex kLackOfMemory(
      "(?i)out.?of.?(device.?|gpu.?)?memory|MemoryAllocation|ALLOC(ATION)?_FAILED|RESOURCE_EXHAUSTED|bad_alloc|"
      "MemoryError|(fail\\w*|unable|could not|cannot) (to )?allocate|(not enough|insufficient).{0,20}memory|"
      "busy or unavailable|DEVICES?_?UNAVAILABLE|CUBLAS_STATUS_NOT_INITIALIZED|CU\\w+_INTERNAL_ERROR");
  const auto complains = [](const ProcessOutcome& rank) {
    return kLackOfMemory.search(rank.err.tail) || kLackOfMemory.search(rank.out.tail);
  };
  return outcome.gpu_use.was_shared && (outcome.gpu_use.was_full || std::ranges::any_of(outcome.ranks, complains));
}

}  // namespace sr
