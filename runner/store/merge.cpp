#include "store/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>

#include "store/snapshot.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

void find_missing_shards(const std::vector<FolderSnapshot>& snapshots, Merged& merged) {
  std::map<std::string, std::pair<int, std::set<int>>> labels;
  for (const FolderSnapshot& snapshot : snapshots) {
    for (const Shard shard : snapshot.shards) {
      auto& [count, present] = labels[snapshot.record.header.label];
      if (count != 0 && count != shard.count) {
        throw UsageError(fmt::format("these runs are shards of {} and of {}, so they do not belong together",
                                     std::min(count, shard.count), std::max(count, shard.count)));
      }
      count = shard.count;
      present.insert(shard.index);
    }
  }
  std::set<int> missing;
  for (const auto& [label, shards] : labels) {
    for (int index = 1; index <= shards.first; ++index) {
      if (shards.second.contains(index)) continue;
      missing.insert(index);
      merged.warnings.push_back(
          fmt::format("shard {}/{}{} is missing", index, shards.first, label.empty() ? "" : " of " + label));
    }
  }
  merged.record.missing_shards.assign(missing.begin(), missing.end());
}

void check_cuts(const std::vector<FolderSnapshot>& snapshots, Merged& merged) {
  std::map<std::string, const FolderSnapshot*> first;
  for (const FolderSnapshot& snapshot : snapshots) {
    if (snapshot.shards.empty()) continue;
    const FolderSnapshot& other = *first.try_emplace(snapshot.record.header.label, &snapshot).first->second;
    if (other.record.header.cut == snapshot.record.header.cut) continue;
    merged.warnings.push_back(fmt::format(
        "{} and {} were not cut by the same --durations, so samples may be in neither", other.source, snapshot.source));
    merged.is_damaged = true;
    return;
  }
}

/// Whether both are runs in one results folder, and the later one went over some samples again, as after a fix.
bool is_rerun(const FolderSnapshot& later, const FolderSnapshot& earlier) {
  const auto runs_folder = [](const FolderSnapshot& snapshot) {
    return std::string(parent_folder(real_path(snapshot.source)));
  };
  return later.record.header.partial && file_name(runs_folder(later)) == "runs" &&
         runs_folder(later) == runs_folder(earlier);
}

/// Joins the results of several snapshots, oldest first.
class Merger {
 public:
  explicit Merger(std::vector<Result>& results) : results_(results) {}

  void add(Result result, const FolderSnapshot& from) {
    std::vector<size_t>& places = places_of(result);
    const auto same_leg = std::ranges::find_if(places, [&](size_t place) { return gives_way(place, result, from); });
    if (same_leg == places.end()) {
      places.push_back(results_.size());
      results_.push_back(std::move(result));
      sources_.push_back(&from);
    } else if (result.has_verdict()) {
      results_[*same_leg] = std::move(result);
      sources_[*same_leg] = &from;
    }
  }

  /// Results that the labels do not tell apart are named for their folders.
  void label_duplicates() {
    for (const std::vector<size_t>& places : places_) {
      for (size_t i = 0; i < places.size() && places.size() > 1; ++i) {
        std::string& label = results_[places[i]].label;
        label.append(label.empty() ? "" : " ").append(sources_[places[i]]->source);
      }
    }
  }

 private:
  /// A sample is known by its identity from any current folder, and by its id in any checkout.
  std::vector<size_t>& places_of(const Result& result) {
    const std::string identity = result.label + '\0' + result.identity.key();
    const auto known = by_identity_.find(identity);
    if (known != by_identity_.end()) return places_[known->second];
    const auto [entry, is_new] = by_id_.try_emplace(result.label + '\0' + result.id, places_.size());
    if (is_new) places_.emplace_back();
    return places_[by_identity_[identity] = entry->second];
  }

  /// Whether the result at `place` and `later` are of one leg, so that only one of them is shown.
  bool gives_way(size_t place, const Result& later, const FolderSnapshot& from) const {
    const Result& earlier = results_[place];
    const Conditions& before = earlier.conditions;
    const Conditions& after = later.conditions;
    const auto is_of_no_leg = [](const Result& result) {
      return !result.has_verdict() && result.conditions.setup == 0;
    };
    if (is_of_no_leg(earlier) || is_of_no_leg(later)) return true;
    if (before.tools != after.tools || before.setup != after.setup) return false;
    if (earlier.status() != Status::Failed || !later.has_verdict() || is_rerun(from, *sources_[place])) return true;
    const bool is_same_machine = sources_[place]->record.header.machine == from.record.header.machine;
    return before.has_key_of(after) && inputs_agree(before.inputs, after.inputs) &&
           (before.setup != 0 || is_same_machine);
  }

  std::vector<Result>& results_;
  std::vector<const FolderSnapshot*> sources_;  ///< of each result
  std::vector<std::vector<size_t>> places_;     ///< for each sample, its results
  std::unordered_map<std::string, size_t> by_identity_;
  std::unordered_map<std::string, size_t> by_id_;
};

}  // namespace

Merged load_merged(const Strings& folders, const Baseline* baseline) {
  Merged merged;
  std::vector<FolderSnapshot> snapshots;
  for (const std::string& given : folders) {
    std::vector<FolderSnapshot> own = load_snapshots(given, merged);
    if (own.empty()) throw UsageError("there are no stored results in '" + given + "'");
    std::ranges::move(own, std::back_inserter(snapshots));
  }
  std::ranges::stable_sort(snapshots, {}, [](const FolderSnapshot& snapshot) { return snapshot.record.header.began; });
  RunRecord& record = merged.record;
  record.header = snapshots.back().record.header;
  find_missing_shards(snapshots, merged);
  check_cuts(snapshots, merged);
  for (FolderSnapshot& snapshot : snapshots) {
    const auto warning = baseline != nullptr ? baseline->compare(snapshot.record) : std::nullopt;
    if (warning && !has(merged.warnings, *warning)) merged.warnings.push_back(*warning);
    record.seconds += snapshot.record.seconds;
    record.gone.merge(snapshot.record.gone);
  }
  if (snapshots.size() == 1) {
    record.results = std::move(snapshots.front().record.results);
    return merged;
  }
  Merger merger(record.results);
  for (FolderSnapshot& snapshot : snapshots) {
    for (Result& result : snapshot.record.results) merger.add(std::move(result), snapshot);
  }
  for (const Result& result : record.results) record.gone.erase({result.id, result.label});
  merger.label_duplicates();
  std::ranges::stable_sort(record.results, {}, [](const Result& result) { return std::tie(result.id, result.label); });
  return merged;
}

}  // namespace sr
