#pragma once

#include <string>

#include "machine/machine.hpp"
#include "plan/plan.hpp"

namespace sr {

/// The path of the tool's program; empty if it has none. Throws MachineError if it is not installed.
std::string find_tool(const Tool& tool, Machine& machine);

/// What goes before the program of a plan that runs under a tool. `report` is the file for its report, if any.
Strings tool_command(const Plan& plan, Machine& machine, std::string_view report);

/// The variables that the program needs there.
Environment tool_environment(const Plan& plan);

}  // namespace sr
