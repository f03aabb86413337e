#pragma once

#include <unordered_map>

#include "model/plan.hpp"

namespace sr {

/// Applies --update-golden.
class GoldenWriter {
 public:
  /// Rewrites the plan's golden file if `verdict` says that it differs from `output`, unless another sample or attempt
  /// of this run has written or matched it. Gives the verdict that then holds.
  Verdict update(const Plan& plan, const Strings& output, Verdict verdict);

 private:
  std::unordered_map<std::string, std::string> owners_;  ///< ids, by the file's real path
};

}  // namespace sr
