#pragma once

#include "model/profile.hpp"

// profiles.tsv in the results folder. It is only an aid, so lines that cannot be read are passed over.
namespace sr {

Profiles read_profiles(const std::string& results_folder);

/// Stores what differs between `before` and `after`, so runners that share the folder keep one another's entries. A
/// file of a newer format is left alone.
void update_profiles(const std::string& results_folder, const Profiles& before, const Profiles& after);

}  // namespace sr
