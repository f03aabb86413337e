#pragma once

#include "model/outcome.hpp"
#include "model/plan.hpp"

namespace sr {

/// Those that Python printed in any rank, each once. There are at most 20, the sample's own first.
std::vector<PythonWarning> find_warnings(const Outcome& outcome, const Plan& plan);

/// For `warnings = "error"`.
std::optional<Verdict> judge_warnings(const Outcome& outcome, const Plan& plan);

}  // namespace sr
