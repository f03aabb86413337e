#pragma once

#include <string>

#include "keeper/protocol.hpp"
#include "plan/plan.hpp"

namespace sr {

/// A rank's own part of a command, with placeholders filled in: no interpreter, no launcher, and in `env` only what
/// its rules and its GPU lease set.
Command invocation(const Plan& plan, int rank, const std::string& temp_folder, const Strings& gpu_uuids);

std::string working_folder(const Plan& plan, const std::string& temp_folder);

/// What torchrun tells a rank, for a group on one machine.
Environment rendezvous(int rank, int ranks, int port);

/// A path that no program can take for an option.
std::string operand(std::string_view path);

}  // namespace sr
