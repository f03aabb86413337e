#include "store/snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "store/last_verdicts.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"

namespace sr {
namespace {

/// For each label, the newest run and the newest of each other shard of the same paths. Newest first.
Strings newest_runs(const Store& store) {
  std::map<std::string, RunHeader> newest;
  std::set<std::pair<std::string, int>> shards;
  Strings chosen;
  for (Store::Run& run : store.headers()) {
    const RunHeader& own = run.header;
    const RunHeader& first = newest.try_emplace(own.label, own).first->second;
    if (own.shard.count == first.shard.count && own.roots == first.roots &&
        shards.emplace(own.label, own.shard.index).second)
      chosen.push_back(std::move(run.folder));
  }
  return chosen;
}

std::vector<StoredRun> read_runs(const Strings& folders, Strings& warnings) {
  std::vector<StoredRun> runs;
  for (const std::string& folder : folders) {
    auto run = read_journal(folder);
    if (!run) continue;
    if (run->damaged_lines > 0) {
      warnings.push_back(fmt::format("{}: passed over {}", shown_path(journal_path(folder)),
                                     counted(run->damaged_lines, "damaged line")));
    }
    runs.push_back(std::move(*run));
  }
  return runs;
}

std::string print_of(const RunHeader& header, int shard) {
  return shard <= std::ssize(header.shard_fingerprints) ? header.shard_fingerprints[static_cast<size_t>(shard - 1)]
                                                        : "";
}

class Overlay {
 public:
  Overlay(const LastVerdicts& last_verdicts, const RunRecord& newest) : last_verdicts_(last_verdicts), newest_(newest) {
    snapshot_.record.header = newest.header;
    snapshot_.record.unselected = newest.unselected;
  }

  /// False for a shard from an earlier round, which must not stand in for one that never ran.
  bool add_run(const RunRecord& run) {
    const Shard shard = run.header.shard;
    if (print_of(run.header, shard.index) != print_of(newest_.header, shard.index)) return false;
    if (shard.count > 1) snapshot_.shards.push_back(shard);
    snapshot_.record.seconds += run.seconds;
    snapshot_.record.gone.insert(run.gone.begin(), run.gone.end());
    for (const Result& own : run.results) {
      const std::string key = printable_line(own.identity.key());
      if (!seen_.insert(key).second) continue;
      const auto verdicts = last_verdicts_.verdicts(run.header.label, key);
      // What an unfinished run never reached is a hole, which an earlier pass does not fill.
      const bool is_replaced =
          !verdicts.empty() && verdicts[0]->status != Status::NotRun &&
          (own.has_verdict() || verdicts[0]->status == Status::Failed || verdicts[0]->finished > run.header.began);
      if (!is_replaced) snapshot_.record.results.emplace_back(own).rebase(run.header.folder, newest_.header.folder);
      add_verdicts(verdicts, is_replaced ? 0 : 1);
    }
    return true;
  }

  /// Adds the samples that those runs did not select, and returns how many.
  size_t add_others() {
    if (newest_.unselected) {
      for (const Unselected& sample : *newest_.unselected) {
        if (sample.shard > 0 && !has(snapshot_.shards, Shard{sample.shard, newest_.header.shard.count}))
          seen_.insert(printable_line(sample.identity.key()));
      }
    }
    const size_t before = snapshot_.record.results.size();
    for (const std::string& key : last_verdicts_.samples_around(newest_.header.label, newest_.header.roots)) {
      if (seen_.insert(key).second) add_verdicts(last_verdicts_.verdicts(newest_.header.label, key), 0);
    }
    return snapshot_.record.results.size() - before;
  }

  FolderSnapshot take() { return std::move(snapshot_); }
  bool has_earlier_failures() const { return has_earlier_failures_; }

 private:
  void add_verdicts(const std::vector<const LastVerdicts::Entry*>& verdicts, size_t first) {
    const RunHeader& header = newest_.header;
    for (size_t i = first; i < verdicts.size(); ++i) {
      Result& result =
          snapshot_.record.results.emplace_back(last_verdicts_.result_of(*verdicts[i], header.label, header.folder));
      if (i == 0) continue;
      result.label = trim(
          header.label + " " +
          (verdicts[i]->tools.empty() || verdicts[i]->tools == verdicts[0]->tools ? "earlier" : verdicts[i]->tools));
      has_earlier_failures_ = true;
    }
  }

  const LastVerdicts& last_verdicts_;
  const RunRecord& newest_;
  FolderSnapshot snapshot_;
  std::unordered_set<std::string> seen_;
  bool has_earlier_failures_ = false;
};

FolderSnapshot overlay(const LastVerdicts& last_verdicts, const RunRecord& newest, const std::vector<StoredRun>& runs,
                       Merged& merged) {
  Overlay overlay(last_verdicts, newest);
  for (const StoredRun& run : runs) {
    const RunHeader& header = run.record.header;
    if (header.label == newest.header.label && !overlay.add_run(run.record))
      merged.warnings.push_back("the samples of shard " + to_string(header.shard) + " have changed since it ran");
  }
  const size_t others = overlay.add_others();
  if (others > 0)
    merged.notes.push_back(counted(others, "result") + " from before the last run, which did not cover them");
  if (overlay.has_earlier_failures()) {
    merged.notes.emplace_back(
        "a failure stands until the sample changes, or runs again under the same --python and --mpiexec");
  }
  FolderSnapshot snapshot = overlay.take();
  if (others > 0 || snapshot.shards.size() > 1) std::ranges::stable_sort(snapshot.record.results, {}, &Result::id);
  return snapshot;
}

}  // namespace

std::vector<FolderSnapshot> load_snapshots(const std::string& given, Merged& merged) {
  const std::string folder = absolute_path(given);
  std::vector<FolderSnapshot> snapshots;
  if (exists(journal_path(folder))) {
    for (StoredRun& run : read_runs({real_path(folder)}, merged.warnings)) {
      const Shard shard = run.record.header.shard;
      snapshots.push_back({std::move(run.record), shard.count > 1 ? std::vector{shard} : std::vector<Shard>(), given});
    }
    return snapshots;
  }
  const Store store(folder);
  const std::vector<StoredRun> runs = read_runs(newest_runs(store), merged.warnings);
  const LastVerdicts last_verdicts(store, runs);
  if (last_verdicts.damaged_lines() > 0) {
    merged.warnings.push_back(
        fmt::format("{}/verdicts.tsv has {}, so verdicts may be lost; remove it and run all samples", given,
                    counted(last_verdicts.damaged_lines(), "damaged line")));
    merged.is_damaged = true;
  }
  std::set<std::string> labels;
  for (const StoredRun& run : runs) {
    if (labels.insert(run.record.header.label).second)
      snapshots.emplace_back(overlay(last_verdicts, run.record, runs, merged)).source = given;
  }
  return snapshots;
}

}  // namespace sr
