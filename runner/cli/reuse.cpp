#include "cli/reuse.hpp"

#include <algorithm>
#include <unordered_set>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

using Entry = LastVerdicts::Entry;

/// The verdicts on the sample at the same place in the tree of the last run, for results that were moved without it.
/// A pass does not count, unless a version that recorded no conditions stored it.
std::vector<const Entry*> verdicts_before_move(const LastVerdicts& last_verdicts, const RunHeader& last,
                                               const Variant& variant) {
  if (last.folder == current_folder()) return {};
  std::vector<const Entry*> verdicts = last_verdicts.verdicts(last.label, join_path(last.folder, variant.id));
  std::erase_if(verdicts, [&](const Entry* entry) {
    return entry->status != Status::Failed &&
           last_verdicts.result_of(*entry, last.label, last.folder).conditions.setup != 0;
  });
  return verdicts;
}

}  // namespace

std::optional<Selected> keep_failed(Suite& suite, const Options& options, Facts& facts) {
  const Store store(absolute_path(options.results));
  const std::vector<Store::Run> runs = store.headers();
  if (runs.empty()) throw UsageError("there is no earlier run in " + options.results);
  const LastVerdicts last_verdicts(store);
  keep_known(suite, options, last_verdicts);
  const ConditionsBuilder conditions(facts, options.suite, options.execute);
  const auto last = std::ranges::find(runs, options.label, [](const Store::Run& run) { return run.header.label; });
  bool is_covered = suite.selected.variants.empty();
  std::unordered_set<std::string> never_asked;
  suite.selected.keep([&](const Variant& variant) {
    std::vector<const Entry*> verdicts = last_verdicts.verdicts(options.label, variant.identity().key());
    if (verdicts.empty() && last != runs.end()) verdicts = verdicts_before_move(last_verdicts, last->header, variant);
    if (verdicts.empty()) never_asked.insert(variant.id);
    if (verdicts.empty() || verdicts.front()->is_placeholder()) return true;
    is_covered = true;
    if (verdicts.front()->status == Status::NotRun) return true;
    return std::ranges::any_of(verdicts, [&](const Entry* entry) {
      return entry->status == Status::Failed &&
             (entry == verdicts.front() || entry->tools == conditions.tools_of(variant));
    });
  });
  if (!is_covered) {
    const std::string& label = runs.front().header.label;
    throw UsageError("no stored verdict in " + options.results +
                     " covers these samples; run them without --rerun-failed" +
                     (label == options.label || label.empty() ? "" : ", or add --label '" + label + "'"));
  }
  if (never_asked.empty()) return std::nullopt;
  Selected wider = suite.selected;
  suite.selected.keep([&](const Variant& variant) { return !never_asked.contains(variant.id); });
  return wider;
}

void keep_known(Suite& suite, const Options& options, const LastVerdicts& last_verdicts) {
  if (!options.only_known_samples) return;
  suite.selected.keep(
      [&](const Variant& variant) { return !last_verdicts.verdicts(options.label, variant.identity().key()).empty(); });
}

Reused reuse_verdicts(const LastVerdicts& last_verdicts, const StoredRun& resumed, const std::vector<Plan>& plans,
                      RunRecord& record) {
  std::unordered_set<std::string> unfinished;
  for (const Result& result : resumed.record.results) {
    if (!result.has_verdict()) unfinished.insert(result.identity.key());
  }
  FileStates files;
  std::map<size_t, std::pair<Result, bool>> reusable;  // and whether it is of the resumed run
  for (size_t index = 0; index < record.results.size(); ++index) {
    Result& result = record.results[index];
    const std::string key = result.identity.key();
    const std::vector<const Entry*> verdicts = last_verdicts.verdicts(record.header.label, key);
    if (verdicts.empty() || verdicts.front()->status == Status::NotRun) continue;
    Result last = last_verdicts.result_of(*verdicts.front(), record.header.label, record.header.folder);
    if (!last.conditions.has_key_of(result.conditions) || !files.are_current(last.conditions.inputs)) continue;
    const bool is_own = verdicts.front()->run == file_name(resumed.folder);
    if (last.awaits_retry) {
      record.interrupted_retries[index] = last.verdict;
      result.attempts = last.attempts;
      result.logs = std::move(last.logs);
      continue;
    }
    if (unfinished.contains(key) && last.finished < resumed.record.header.began) continue;
    // Other rank counts are compared with its output, which has been pruned.
    if (plans[index].is_compared() && last.status() == Status::Passed && last.logs.empty()) continue;
    reusable.emplace(index, std::pair(std::move(last), is_own));
  }
  // What a sample comes after runs again with it, since what that made may be gone.
  std::vector<const Variant*> variants;
  std::vector<bool> runs;
  for (const Plan& plan : plans) {
    runs.push_back(!reusable.contains(variants.size()));
    variants.push_back(&plan);
  }
  follow_links(variants, runs);
  Reused reused;
  for (; !reusable.empty(); reusable.erase(reusable.begin())) {
    auto& [index, stored] = *reusable.begin();
    if (runs[index]) continue;
    stored.first.id = std::move(record.results[index].id);
    record.results[index] = std::move(stored.first);
    ++reused.count;
    if (!stored.second) reused.from_other_runs.push_back(index);
  }
  record.seconds = resumed.record.seconds;
  return reused;
}

}  // namespace sr
