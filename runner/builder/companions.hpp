#pragma once

#include "util/text.hpp"

namespace sr {

/// The sources beside a loose one that it needs: util.c for "util.h", and those that define its Fortran modules. Each
/// comes after those that it needs in turn.
Strings companions_of(const std::string& source);

}  // namespace sr
