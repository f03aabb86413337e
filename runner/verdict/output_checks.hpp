#pragma once

#include <vector>

#include "plan/plan.hpp"
#include "supervise/outcome.hpp"
#include "verdict/golden.hpp"

namespace sr {

/// The patterns to search for while the sample runs. `check_output` expects their matches in this order.
std::vector<Regex> watched_patterns(const Settings& settings);

/// An earlier output that `compare` holds this one against.
struct Reference {
  std::string name;
  Strings logs;  ///< the stdout of each rank
};

Strings stdout_logs(const Outcome& outcome);

/// `reject_output`, `skip_output`, `expect_output`, `compare` and `golden`, for a sample that has otherwise passed.
/// `updated` is as for `check_golden`.
Verdict check_output(const Outcome& outcome, const Plan& plan, const std::optional<Reference>& reference,
                     GoldenOwners* updated);

}  // namespace sr
