#include "store/last_verdicts.hpp"

#include <algorithm>
#include <unordered_set>

#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

using Entry = LastVerdicts::Entry;

std::string key_of(const std::string& label, std::string_view identity_key) {
  return printable_line(label) + '\t' + printable_line(identity_key);
}

/// Calls `visit` for each sample of that label whose file is `root` or lies below it.
void for_each_under(auto& samples, const std::string& label, const std::string& root, const auto& visit) {
  const std::string prefix = key_of(label, root);
  for (auto at = samples.lower_bound(prefix); at != samples.end() && at->first.starts_with(prefix); ++at) {
    if (lies_under(at->first, prefix)) visit(at->first, at->second);
  }
}

/// A time in the future comes from a clock that was wrong, and must not make a verdict outlast all later ones.
WallTime age_order(const Entry& entry) {
  return entry.finished > wall_time() ? 0 : entry.finished;
}

/// Unless the sample has changed, a verdict under other tools says nothing of a failure. Nor does a skip without a run.
bool outlasts(const Entry& older, const Entry& newer) {
  const bool was_passed_over = older.has_run && !newer.has_run && newer.status == Status::Skipped;
  return older.status == Status::Failed && older.fingerprint == newer.fingerprint &&
         (older.tools != newer.tools || was_passed_over);
}

}  // namespace

LastVerdicts::LastVerdicts(const Store& store, std::span<const StoredRun> already_read) : folder_(store.folder()) {
  // Listed first: a run that another runner prunes meanwhile is in the archive by then.
  Strings runs = store.runs();
  std::ranges::reverse(runs);
  read_archive(false);
  std::map<std::string, uint64_t> archived = std::exchange(journal_stamps_, {});
  for (const std::string& run : runs) {
    const std::string name(file_name(run));
    const uint64_t stamp = journal_stamps_[name] = file_stamp(journal_path(run));
    if (archived.contains(name) && archived[name] == stamp) continue;
    const auto lent = std::ranges::find(already_read, run, &StoredRun::folder);
    const std::optional<StoredRun> read = lent == already_read.end() ? read_journal(run) : std::nullopt;
    if (lent == already_read.end() && !read) continue;
    if (archived.contains(name)) forget_run(name);
    add(read ? *read : *lent, !read);
  }
}

void LastVerdicts::forget_run(const std::string& name) {
  for (auto& sample : samples_) std::erase_if(sample.second, [&](const Entry& entry) { return entry.run == name; });
}

void LastVerdicts::add(const StoredRun& run, bool is_borrowed) {
  const RunHeader& header = run.record.header;
  const auto add_result = [&](const Result& result, bool lend) {
    add(key_of(header.label, result.identity.key()),
        {.tools = printable_line(result.conditions.tools),
         .status = result.status(),
         .has_run = result.attempts > 0,
         .finished = result.has_verdict() ? result.finished : header.began,
         .fingerprint = result.conditions.fingerprint,
         .run = std::string(file_name(run.folder)),
         .folder = printable_line(header.folder),
         .result = lend ? std::shared_ptr<const Result>(std::shared_ptr<void>(), &result)
                        : std::make_shared<Result>(result)});
  };
  for (const Result& result : run.superseded) add_result(result, is_borrowed);
  for (const Result& result : run.record.results) add_result(result, is_borrowed);
  for (const std::string& root : header.roots) roots_.insert(printable_line(root));
  if (!run.record.unselected) return;
  // Until its own shard has run, such a sample is a hole in the results.
  for (const Unselected& sample : *run.record.unselected) {
    if (sample.shard > 0 && samples_[key_of(header.label, sample.identity.key())].empty())
      add_result({.id = sample.id, .identity = sample.identity}, false);
  }
  update_listing(run.record);
}

void LastVerdicts::add(const std::string& key, Entry entry) {
  Entries& entries = samples_[key];
  if (entry.status == Status::NotRun) {
    // The run was to replace the verdict. A pass stands in only under the conditions that the run would have had.
    std::erase_if(entries, [&](const Entry& old) {
      if (old.status == Status::Failed || age_order(old) > entry.finished) return false;
      const Conditions before = result_of(old, "", old.folder).conditions;
      return !before.has_key_of(entry.result->conditions) || !files_.are_current(before.inputs);
    });
    for (Entry& old : entries) old.is_retired = false;
    if (entries.empty()) entries.push_back(std::move(entry));
    return;
  }
  std::erase_if(entries, [&](const Entry& old) {
    return old.status == Status::NotRun || (age_order(old) <= entry.finished && !outlasts(old, entry));
  });
  // Runs that overlap in time may be added in any order.
  const auto older = std::ranges::find_if(entries, [&](const Entry& old) { return age_order(old) <= entry.finished; });
  if (std::all_of(entries.begin(), older, [&](const Entry& newer) { return outlasts(entry, newer); }))
    entries.insert(older, std::move(entry));
}

void LastVerdicts::update_listing(const RunRecord& record) {
  const RunHeader& header = record.header;
  std::unordered_set<std::string> unselected;
  for (const Unselected& sample : *record.unselected) unselected.insert(key_of(header.label, sample.identity.key()));
  std::unordered_set<const Entries*> planned;
  for (const Result& result : record.results) planned.insert(&samples_[key_of(header.label, result.identity.key())]);
  for (const std::string& root : header.roots) {
    for_each_under(samples_, header.label, root, [&](const std::string& key, Entries& entries) {
      const bool is_listed = planned.contains(&entries) || unselected.contains(key);
      for (Entry& entry : entries) entry.is_retired = !is_listed && entry.finished <= header.began;
    });
  }
}

std::vector<const Entry*> LastVerdicts::verdicts(const std::string& label, std::string_view identity_key) const {
  std::vector<const Entry*> found;
  const auto sample = samples_.find(key_of(label, identity_key));
  if (sample == samples_.end()) return found;
  for (const Entry& entry : sample->second) found.push_back(&entry);
  return found;
}

Result LastVerdicts::result_of(const Entry& entry, const std::string& label, const std::string& folder) const {
  // The name of no run, so that each log is looked for in the run that its line names.
  Result result = entry.result ? *entry.result
                               : parse_result_line(entry.line, {folder_ + "/runs/-", entry.folder}, archived_sets_)
                                     .value_or(Result{.id = "(a damaged line of verdicts.tsv)"});
  result.label = label;
  if (entry.folder != printable_line(folder)) result.rebase(entry.folder, folder);
  return result;
}

Strings LastVerdicts::samples_around(const std::string& label, const Strings& roots) const {
  Strings keys;
  std::set<std::string> wider;
  for (const std::string& root : roots) {
    std::string outermost = printable_line(root);
    for (std::string folder = outermost; folder.size() > 1;) {
      folder = parent_folder(folder);
      if (roots_.contains(folder)) outermost = folder;
    }
    wider.insert(std::move(outermost));
  }
  for (const std::string& root : wider) {
    for_each_under(samples_, label, root, [&](const std::string& key, const Entries& entries) {
      if (!entries.empty() && !entries.front().is_retired) keys.push_back(key.substr(key.find('\t') + 1));
    });
  }
  return keys;
}

void LastVerdicts::prune(const Store& store, Kinds kinds) {
  const Strings expired = store.expired_runs();
  if (expired.empty()) return;
  const Fd lock = store.lock();
  LastVerdicts archive(store.folder());
  archive.read_archive(true);
  const auto is_archived = [&](const std::string& run) {
    return archive.journal_stamps_[std::string(file_name(run))] == file_stamp(journal_path(run));
  };
  // The archive takes in every run at once, so it is rewritten at one run in ten.
  if (!std::ranges::all_of(expired, is_archived)) LastVerdicts(store).write_archive();
  for (const std::string& run : expired) Store::remove_run(run, kinds);
}

}  // namespace sr
