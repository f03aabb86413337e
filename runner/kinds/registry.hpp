#pragma once

#include "cases/kind.hpp"

namespace sr {

/// A program is of the first kind whose signs it has.
Kinds all_kinds();

}  // namespace sr
