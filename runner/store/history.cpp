#include "store/history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "store/last_verdicts.hpp"
#include "store/marks.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

constexpr size_t kMostSearches = 64;
constexpr WallTime kForgottenAfter = std::chrono::microseconds(std::chrono::days(180)).count();

uint64_t bit_at(size_t position) {
  return uint64_t{1} << position;
}

}  // namespace

History::History(Store store, uint64_t flags)
    : store_(std::move(store)), flags_(flags), file_(store_.folder(), "history") {
  read();
}

void History::read() {
  entries_.clear();
  searches_.clear();
  stamp_ = file_stamp(file_.path());
  Relocation relocation;
  const auto take = [&](std::string_view line) {
    read_line(line, relocation);
    return true;
  };
  if (!file_.read(take)) problem_ = file_.describe_refusal() + "; remove it to start anew";
}

void History::read_line(std::string_view line, Relocation& relocation) {
  const std::vector<std::string_view> fields = split(line, '\t');
  const auto number = [&](size_t field) { return parse_number<uint64_t>(fields[field]).value_or(0); };
  const auto time = [&](size_t field) { return parse_number<WallTime>(fields[field]).value_or(0); };
  if (fields.size() == 2 && fields[0] == "results") {
    relocation = {fields[1], printable_line(real_path(store_.folder()))};
  } else if (fields.size() == 5 && fields[0] == "search" && searches_.size() < kMostSearches) {
    searches_.push_back({std::string(fields[1]), number(2), relocation(fields[3]), time(4)});
  } else if (fields.size() == 9 && fields[0] == "sample") {
    const std::string file = relocation(fields[2]);
    entries_.try_emplace(std::string(fields[1]).append("\t").append(file).append(fields[3]),
                         Entry{std::string(fields[8]), time(4), time(5), number(6), file.size(), fields[7] == "1"});
  }
}

void History::write() const {
  file_.write([&](const TextSink& write) {
    write(fmt::format("results\t{}\n", printable_line(real_path(store_.folder()))));
    for (const Search& search : searches_)
      write(fmt::format("search\t{}\t{}\t{}\t{}\n", search.label, search.flags, search.root, search.last_made));
    const WallTime oldest = wall_time() - kForgottenAfter;
    for (const auto& [text, entry] : entries_) {
      const std::string_view key = text;
      const size_t end = key.find('\t') + 1 + entry.file_size;
      if (entry.last_seen < oldest) continue;
      write(fmt::format("sample\t{}\t{}\t{}\t{}\t{}\t{:d}\t{}\n", key.substr(0, end), key.substr(end), entry.finished,
                        entry.last_seen, entry.searches, entry.is_added, entry.marks));
    }
  });
}

History::Coverage History::add_searches(const RunRecord& record) {
  const std::string label = printable_line(record.header.label);
  const auto is_alike = [&](const Search& search) { return search.label == label && search.flags == flags_; };
  Coverage coverage;
  for (const Search& search : searches_) {
    if (is_alike(search)) coverage.known_roots.push_back(search.root);
  }
  for (const std::string& given : record.header.roots) {
    if (!record.unselected || !is_folder(given) || coverage.folders.size() == kMostSearches) continue;
    const Search search{label, flags_, printable_line(given), record.header.began};
    auto place =
        std::ranges::find_if(searches_, [&](const Search& old) { return is_alike(old) && old.root == search.root; });
    if (place == searches_.end() && searches_.size() < kMostSearches) {
      place = searches_.emplace(searches_.end());
    } else if (place == searches_.end()) {
      place = std::ranges::min_element(searches_, {}, &Search::last_made);
      for (auto& entry : entries_) entry.second.searches &= ~bit_at(static_cast<size_t>(place - searches_.begin()));
    }
    *place = search;
    coverage.folders.emplace_back(search.root, bit_at(static_cast<size_t>(place - searches_.begin())));
  }
  return coverage;
}

History::Entry& History::note(const RunHeader& header, const Identity& identity, const Coverage& coverage) {
  const std::string file = printable_line(identity.file);
  const auto [place, is_new] =
      entries_.try_emplace(printable_line(header.label) + '\t' + file + printable_line(identity.suffix));
  Entry& entry = place->second;
  // A file that is named may be one that its folder's search passes over.
  if (is_new &&
      std::ranges::any_of(coverage.known_roots, [&](const std::string& root) { return lies_under(file, root); }))
    entry.is_added = !has(header.roots, identity.file) || is_folder(identity.file);
  for (const auto& [root, bit] : coverage.folders) entry.searches |= lies_under(file, root) ? bit : 0;
  entry.file_size = file.size();
  entry.last_seen = header.began;
  entry.is_listed = true;
  return entry;
}

std::vector<History::Entry*> History::note_all(const RunRecord& record, std::set<GoneSample>& gone) {
  const RunHeader& header = record.header;
  const Coverage coverage = add_searches(record);
  std::vector<Entry*> own;
  own.reserve(record.results.size());
  for (const Result& result : record.results) own.push_back(&note(header, result.identity, coverage));
  if (!record.unselected) return own;
  for (const Unselected& sample : *record.unselected) note(header, sample.identity, coverage);

  const std::string label = printable_line(header.label) + '\t';
  std::erase_if(entries_, [&](const auto& item) {
    const Entry& entry = item.second;
    if (entry.is_listed || !item.first.starts_with(label)) return false;
    const std::string key = item.first.substr(label.size());
    const bool has_gone = std::ranges::any_of(coverage.folders, [&](const auto& folder) {
      return lies_under(key, folder.first) && ((entry.searches & folder.second) != 0 ||
                                               (!contains(key, "\\") && !exists(key.substr(0, entry.file_size))));
    });
    const std::string_view file = std::string_view(key).substr(0, entry.file_size);
    if (has_gone) gone.insert({std::string(relative_to(file, header.folder)) + key.substr(file.size()), header.label});
    return has_gone;
  });
  return own;
}

/// For results that a version without this file stored.
void History::recall_last_verdicts(const RunRecord& record) {
  const RunHeader& header = record.header;
  try {
    const LastVerdicts last_verdicts(store_);
    for (const Result& result : record.results) {
      const auto verdicts = last_verdicts.verdicts(header.label, result.identity.key());
      if (verdicts.empty()) continue;
      const Result last = last_verdicts.result_of(*verdicts.front(), header.label, header.folder);
      const std::optional<Mark> mark = mark_of(last);
      if (!mark || last.awaits_retry) continue;
      Entry& entry = note(header, result.identity, {});
      add_mark(entry.marks, *mark);
      entry.finished = last.finished;
    }
  } catch (const UsageError& error) {
    problem_ = error.what();
  }
}

void History::compare(RunRecord& record) {
  if (stamp_ == 0 && entries_.empty() && !store_.runs().empty()) recall_last_verdicts(record);
  const std::vector<Entry*> own = note_all(record, record.gone);
  for (size_t i = 0; i < own.size(); ++i)
    record.results[i].past = {.history = own[i]->marks, .is_added = own[i]->is_added};
}

void History::save(const RunRecord& record) {
  const Fd lock = store_.lock();
  if (file_stamp(file_.path()) != stamp_) read();
  if (!problem_.empty()) return;
  std::set<GoneSample> gone;
  const std::vector<Entry*> own = note_all(record, gone);
  const WallTime now = wall_time();
  for (size_t i = 0; i < own.size(); ++i) {
    const Result& result = record.results[i];
    Entry& entry = *own[i];
    const std::optional<Mark> mark = mark_of(result);
    // A resumed run has verdicts that are here already.
    if (!mark || (result.finished <= entry.finished && entry.finished <= now)) continue;
    add_mark(entry.marks, *mark);
    entry.finished = result.finished;
    entry.is_added = false;
  }
  write();
}

}  // namespace sr
