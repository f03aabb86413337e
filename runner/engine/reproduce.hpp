#pragma once

#include <string>

#include "machine/machine.hpp"
#include "plan/plan.hpp"

namespace sr {

/// One line for a shell that runs the sample as the runner did. Where no plain command can, as for a spawned group or
/// a comparison, it calls the runner with `own_flags`.
std::string reproduce_line(const Plan& plan, const Strings& gpu_uuids, Machine& machine, const Strings& own_flags);

/// The same for one recorded call.
std::string replay_line(const Plan& call, const Strings& own_flags);

/// How to call this program from the current folder.
const std::string& own_command();

}  // namespace sr
