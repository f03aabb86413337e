#pragma once

#include <string>
#include <unordered_map>

#include "plan/plan.hpp"

namespace sr {

/// For each golden file, the id of the sample that wrote or matched it in this run.
using GoldenOwners = std::unordered_map<std::string, std::string>;

/// Holds the stdout of each rank against the golden file. With `updated`, a file that differs and has no owner yet is
/// rewritten, and the pass's reason says so.
Verdict check_golden(Strings output, const Plan& plan, GoldenOwners* updated);

}  // namespace sr
