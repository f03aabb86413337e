#include "plan/shards.hpp"

#include <algorithm>
#include <map>
#include <queue>

#include "plan/links.hpp"

namespace sr {
namespace {

struct ShardGroup {
  int64_t time = 0;
  int shard = 0;
};

/// Each variant's time, which is at least 1. One that the file does not have counts as their mean.
std::vector<int64_t> expected_times(const std::vector<Variant>& variants, const Milliseconds* durations) {
  std::vector<int64_t> times(variants.size());
  int64_t sum = 0;
  int64_t known = 0;
  for (size_t i = 0; durations != nullptr && i < variants.size(); ++i) {
    const auto found = durations->find(variants[i].id);
    if (found == durations->end()) continue;
    times[i] = std::max<int64_t>(found->second, 1);
    sum += times[i];
    ++known;
  }
  std::ranges::replace(times, 0, known > 0 ? sum / known : 1);
  return times;
}

}  // namespace

std::vector<int> assign_shards(const std::vector<Variant>& variants, int count, const Milliseconds* durations) {
  const std::vector<size_t> first_of = group_variants(variants);
  Strings names(variants.size());  // of each group: its least id, which does not depend on the order of the PATHs
  for (size_t i = 0; i < variants.size(); ++i) {
    const std::string& name = variants[i].family.empty() ? variants[i].id : variants[i].family;
    if (first_of[i] == i || name < names[first_of[i]]) names[first_of[i]] = name;
  }
  const std::vector<int64_t> times = expected_times(variants, durations);
  std::map<std::string_view, ShardGroup> groups;
  for (size_t i = 0; i < variants.size(); ++i) {
    int64_t& time = groups[names[first_of[i]]].time;
    time = durations != nullptr ? time + times[i] : 1;
  }

  // The longest first, each to the shard that has the least so far.
  std::vector<ShardGroup*> order;
  order.reserve(groups.size());
  for (auto& group : groups) order.push_back(&group.second);
  std::ranges::stable_sort(order, std::greater(), &ShardGroup::time);
  using Load = std::pair<int64_t, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int shard = 1; shard <= std::min<int64_t>(count, std::ssize(order)); ++shard) loads.emplace(0, shard);
  for (ShardGroup* group : order) {
    const auto [load, shard] = loads.top();
    loads.pop();
    loads.emplace(load + group->time, shard);
    group->shard = shard;
  }
  std::vector<int> shards;
  shards.reserve(variants.size());
  for (const size_t first : first_of) shards.push_back(groups[names[first]].shard);
  return shards;
}

}  // namespace sr
