#pragma once

#include <memory>

#include "model/follow_up.hpp"
#include "model/profile.hpp"

namespace sr {

/// For a failure in a fork that may have caused it. The sample runs once more warm and once cold. Only if it fails warm
/// again and passes cold does it pass, so a flaky sample's failure stands. `profile` then has it start cold.
std::unique_ptr<FollowUp> make_fork_safeguard(const Plan& plan, Profile& profile);

}  // namespace sr
