#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "util/text.hpp"

namespace sr {

/// What earlier runs have taught about how best to start a sample. No verdict depends on it.
struct Profile {
  uint64_t fingerprint = 0;  ///< of the sample that it was learnt from
  /// The installed modules that it imported by itself when it last passed.
  std::optional<Strings> imports;
  bool starts_cold = false;  ///< it failed in forks and passed cold
  uint64_t gpu_memory = 0;   ///< the most bytes that it held on one GPU; 0 if not known
  bool runs_alone = false;   ///< it ran out of memory on a GPU that it shared

  bool operator==(const Profile&) const = default;
};

using Profiles = std::unordered_map<std::string, Profile>;  ///< by id

}  // namespace sr
