#pragma once

#include <string>
#include <unordered_map>

#include "store/record.hpp"

namespace sr {

/// How long each sample last took, by id. They order the next run.
using Durations = std::unordered_map<std::string, Seconds>;

Durations read_durations(const std::string& results_folder);
void update_durations(const std::string& results_folder, const RunRecord& record);

}  // namespace sr
