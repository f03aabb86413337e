#pragma once

#include "plan/plan.hpp"
#include "supervise/outcome.hpp"

namespace sr {

/// A framework may take what a case writes to std::cout and std::cerr. This puts it where the rest of the
/// output is: in the logs, and before the eyes of `expect_output` and `reject_output`.
void restore_case_output(Outcome& outcome, const Plan& plan);

}  // namespace sr
