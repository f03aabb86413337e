#pragma once

#include <map>
#include <set>
#include <span>

#include "store/format.hpp"
#include "store/journal_reader.hpp"
#include "store/store.hpp"

namespace sr {

/// Each sample's last verdict in one results folder, for each label. It comes from the journals, and for runs that
/// have been pruned from the archive, verdicts.tsv. A sample keeps its verdict until it runs again.
class LastVerdicts {
 public:
  /// What is known of one sample under one pair of tools.
  struct Entry {
    std::string tools;
    Status status = Status::NotRun;  ///< NotRun if it was to run and never did
    bool is_retired = false;         ///< the last look at its PATH did not find it
    bool has_run = false;            ///< false for a verdict that planning gave
    WallTime finished = 0;
    uint64_t fingerprint = 0;
    std::string run;     ///< the name of the run that it comes from
    std::string folder;  ///< that its id is relative to
    /// The whole result, or else its line and the keys of its inputs, since most archived ones are never looked at.
    std::shared_ptr<const Result> result;
    std::string line;
    std::string input_keys;

    /// Whether it only stands for a sample of another shard.
    bool is_placeholder() const { return fingerprint == 0; }
  };
  using Entries = std::vector<Entry>;

  /// Runs in `already_read` are not read again, and must outlive it. Throws UsageError if a format is too new.
  explicit LastVerdicts(const Store& store, std::span<const StoredRun> already_read = {});

  /// The sample's last verdict, and after it the earlier failures that it does not clear. Empty if no run
  /// was ever to cover the sample.
  std::vector<const Entry*> verdicts(const std::string& label, std::string_view identity_key) const;

  /// With its id relative to `folder`.
  Result result_of(const Entry& entry, const std::string& label, const std::string& folder) const;

  /// The identity keys of the samples under `roots`, or under an earlier PATH that holds one of those.
  Strings samples_around(const std::string& label, const Strings& roots) const;

  size_t damaged_lines() const { return damaged_lines_; }

  /// Removes the store's expired runs, and keeps their verdicts.
  static void prune(const Store& store, Kinds kinds);

 private:
  void add(const StoredRun& run, bool is_borrowed);
  void add(const std::string& key, Entry entry);
  void update_listing(const RunRecord& record);
  void forget_run(const std::string& name);

  // In archive.cpp.
  void read_archive(bool runs_only);
  void write_archive() const;
  explicit LastVerdicts(std::string folder) : folder_(std::move(folder)) {}

  std::string folder_;
  std::map<std::string, Entries> samples_;  ///< by label and identity key, printable, with a tab between
  std::set<std::string> roots_;
  std::map<std::string, uint64_t> journal_stamps_;  ///< of the runs that it covers, by name
  FileSets archived_sets_;
  FileStates files_;
  size_t damaged_lines_ = 0;
};

}  // namespace sr
