#pragma once

#include <string_view>

#include "keeper/workspace.hpp"

// The runner's side of mpi/observer/observer.cpp.
namespace sr {

enum class Observation {
  None,
  Process,   ///< the program itself, and none of its children
  Children,  ///< whichever process that it starts goes on to use MPI
  Terminal,  ///< it cannot take the library. It gets a terminal as stdout, so that it is at least line-buffered
};

/// Has the library preloaded. `token` names the rank, and is empty for a warm host.
void preload_observer(Environment& environment, Observation scope, std::string_view token, Workspace& workspace);

}  // namespace sr
