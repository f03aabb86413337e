#pragma once

#include "model/variant.hpp"

namespace sr {

/// Fills in each variant's links, from `after` and from what a project declares. Throws UsageError for a cycle, and for
/// a glob that matches no sample.
void link_variants(std::vector<Variant>& variants);

/// The files that the variants' `after` globs match, whether or not they were discovered.
Strings files_named_by_after(const std::vector<Variant>& variants);

/// For each variant, the position of the first one of its group: those that links or a family tie together.
std::vector<size_t> group_variants(const std::vector<Variant>& variants);

}  // namespace sr
