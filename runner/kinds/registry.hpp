#pragma once

#include "model/kind.hpp"

namespace sr {

/// A file is of the first kind that recognises it.
Kinds all_kinds();

}  // namespace sr
