#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "report/terminal.hpp"

namespace sr {

/// What `list` prints. `verbose` adds each setting with where it came from; `environment` is the run's own.
void print_plans(Terminal& terminal, const std::vector<Plan>& plans, const Environment& environment, bool verbose);

std::string plans_as_json(const std::vector<Plan>& plans);
std::string plans_as_ids(const std::vector<Plan>& plans);
std::string plans_as_cmake(const std::vector<Plan>& plans);

struct ListingFormat {
  std::string_view name;  ///< of its flag
  std::string_view description;
  std::string (*render)(const std::vector<Plan>&);
};

constexpr auto kListingFormats = std::to_array<ListingFormat>({
    {"json", "JSON", plans_as_json},
    {"ids", "the ids, each ended by NUL", plans_as_ids},
    {"cmake", "a CMake call for each sample, as sample_runner_discover reads them", plans_as_cmake},
});

}  // namespace sr
