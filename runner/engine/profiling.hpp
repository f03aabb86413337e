#pragma once

#include "model/outcome.hpp"
#include "model/profile.hpp"

namespace sr {

/// A sample that has changed keeps only its use of GPU memory, as an estimate.
void forget_if_changed(Profile& profile, uint64_t fingerprint);

void learn_from_pass(Profile& profile, const Outcome& outcome);

/// Whether a job that did not pass may only have lacked the GPU memory that another job held.
bool was_crowded_out(const Outcome& outcome);

}  // namespace sr
