#pragma once

#include "impact/git.hpp"
#include "model/variant.hpp"

namespace sr {

/// Sets `change` in each variant that the changes may affect, and returns notes for the user. `config` is --config.
Strings mark_affected(std::vector<Variant>& variants, const GitChanges& changes, const std::string& config);

}  // namespace sr
