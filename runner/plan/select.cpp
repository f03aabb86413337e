#include "plan/select.hpp"

#include <algorithm>
#include <map>

#include "util/glob.hpp"
#include "util/hash.hpp"

namespace sr {
namespace {

/// `shard_of` gives Unselected::shard for a variant that is to go.
void drop(Selected& selected, const std::function<std::optional<int>(const Variant&)>& shard_of) {
  std::erase_if(selected.variants, [&](const Variant& variant) {
    const std::optional<int> shard = shard_of(variant);
    if (shard && selected.unselected) selected.unselected->push_back({variant.id, variant.identity(), *shard});
    return shard.has_value();
  });
}

void keep_shard(Selected& selected, Shard shard) {
  // Dealt out in turn by sorted id. The rank counts of one run stay together.
  const auto hand = [](const Variant& variant) { return variant.family.empty() ? variant.id : variant.family; };
  std::map<std::string, int> shard_of;
  for (const Variant& variant : selected.variants) shard_of[hand(variant)];
  int dealt = 0;
  for (auto& entry : shard_of) entry.second = dealt++ % shard.count + 1;
  std::vector<Hash> hashes(static_cast<size_t>(std::min(dealt, shard.count)));
  for (const Variant& variant : selected.variants)
    hashes[static_cast<size_t>(shard_of[hand(variant)] - 1)].add(variant.identity().key()).add(fingerprint(variant));
  for (const Hash& hash : hashes) selected.shard_fingerprints.push_back(std::to_string(hash.value()));
  drop(selected, [&](const Variant& variant) {
    const int index = shard_of[hand(variant)];
    return index == shard.index ? std::nullopt : std::optional(index);
  });
}

}  // namespace

std::optional<Shard> parse_shard(std::string_view text) {
  const auto parts = split(text, '/');
  const auto index = parse_number<int>(parts.front());
  const auto count = parse_number<int>(parts.back());
  if (parts.size() != 2 || !index || !count || *index < 1 || *index > *count) return std::nullopt;
  return Shard{*index, *count};
}

std::string to_string(Shard shard) {
  return std::to_string(shard.index) + "/" + std::to_string(shard.count);
}

bool id_matches(std::string_view pattern, std::string_view id) {
  if (pattern.starts_with("./")) pattern.remove_prefix(2);
  // Tried as text first, so that an id's own brackets need no escaping.
  if (contains(id, pattern)) return true;
  const auto matches = [&](const std::string& glob) { return name_matches(glob, id) || name_matches("*/" + glob, id); };
  return has_wildcards(pattern) &&
         (matches(std::string(pattern)) || matches(replace_all(std::string(pattern), "[", "\\[")));
}

void Selected::keep(const std::function<bool(const Variant&)>& wanted) {
  std::vector<bool> kept(variants.size());
  size_t smallest = 0;
  for (size_t i = 0; i < variants.size(); ++i) {
    if (!variants[i].is_compared() || variants[i].family != variants[smallest].family) smallest = i;
    if (wanted(variants[i])) kept[i] = kept[smallest] = true;
  }
  drop(*this, [&](const Variant& variant) {
    return kept[static_cast<size_t>(&variant - variants.data())] ? std::nullopt : std::optional(0);
  });
}

Selected select(std::vector<Variant> variants, const Selection& selection) {
  const auto matches = [](const Strings& patterns, const Variant& variant) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return id_matches(pattern, variant.id) ||
             (variant.id != variant.sample->id && id_matches(pattern, variant.sample->id));
    });
  };
  Selected selected{.variants = std::move(variants)};
  if (!selection.only) selected.unselected.emplace();
  drop(selected,
       [&](const Variant& variant) { return matches(selection.exclude, variant) ? std::optional(0) : std::nullopt; });
  selected.keep([&](const Variant& variant) { return selection.keep.empty() || matches(selection.keep, variant); });
  if (selection.shard.count > 1) keep_shard(selected, selection.shard);
  // Last, so that an id from a listing selects its sample again under the same flags.
  if (selection.only) selected.keep([&](const Variant& variant) { return selection.only->contains(variant.id); });
  return selected;
}

}  // namespace sr
