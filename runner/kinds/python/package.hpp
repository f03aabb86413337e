#pragma once

#include "model/imports.hpp"

namespace sr {

/// If the script at `path` can only run as a module of its package, this names it so. Its relative imports become
/// absolute, and those of the packages around it go first.
void place_in_package(const std::string& path, PythonSource& source);

}  // namespace sr
