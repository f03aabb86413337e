#pragma once

#include <functional>
#include <vector>

#include "model/variant.hpp"
#include "plan/partners.hpp"
#include "plan/rules.hpp"

namespace sr {

/// Gives the cases of a test program under these settings, or null to leave it whole.
using CaseSource = std::function<const CaseList*(const Variant& binary)>;

/// The variants of each sample: by case, run, start method, wrapper and rank count.
std::vector<Variant> expand(const std::vector<Sample>& samples, RuleBook& rules, const Wrappers& wrappers,
                            Partners& partners, const CaseSource& cases_of = {});

}  // namespace sr
