#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "model/variant.hpp"

namespace sr {

struct Shard {
  int index = 1;  ///< from 1
  int count = 1;

  bool operator==(const Shard&) const = default;
};

/// From "K/N", with K from 1 to N.
std::optional<Shard> parse_shard(std::string_view text);
std::string to_string(Shard shard);

/// By id. Whole numbers add up alike on every machine.
using Milliseconds = std::unordered_map<std::string, int64_t>;

struct Selection {
  Strings keep;                               ///< -k
  Strings exclude;                            ///< --exclude
  std::optional<std::set<std::string>> only;  ///< --only and --only-from
  Shard shard;
  /// Lines of --only-from with spaces around them. `only` has each both as it is and trimmed, and one of those is
  /// meant.
  std::set<std::string> padded;
  Strings tags;
  Strings excluded_tags;
  std::shared_ptr<const Milliseconds> durations;  ///< --durations
  std::string changed_since;                      ///< if set, only the variants that have a `change`
};

/// A sample that was found and is not run.
struct Unselected {
  std::string id;
  Identity identity;
  int shard = 0;  ///< set if it was left out only for being in that other shard
};

/// Text that is part of the id matches. So does a glob for the whole id, or for its end from any folder on.
bool id_matches(std::string_view pattern, std::string_view id);

struct Selected {
  std::vector<Variant> variants;
  /// The others that were found. Nothing if --only kept them from being looked for.
  std::optional<std::vector<Unselected>> unselected;
  /// If it is a shard: for each shard that has samples, a text that changes when they do.
  Strings shard_fingerprints;
  uint64_t cut = 0;       ///< if it is a shard: a hash of the durations that cut it, if any did
  size_t unaffected = 0;  ///< how many --changed-since left out

  /// Keeps the variants that are `wanted`, what their links select, and the smallest rank count that each is to be
  /// compared with.
  void keep(const std::function<bool(const Variant&)>& wanted);
};

/// Shards depend on the ids and on --durations alone, so machines with different histories cut the same ones.
Selected select(std::vector<Variant> variants, const Selection& selection);

}  // namespace sr
