#pragma once

#include <unordered_map>

#include "store/relocation.hpp"
#include "store/store.hpp"
#include "store/table_file.hpp"

namespace sr {

/// history.tsv: each sample's recent verdicts and times, and the PATHs under which it was found. It is the baseline
/// of a run that is given no other. docs/results.md describes the format.
class History {
 public:
  /// `flags` stands for those of the run's flags that decide which samples there are.
  History(Store store, uint64_t flags);

  /// Why the file cannot be used, if so. It is then left as it is.
  const std::string& problem() const { return problem_; }

  /// Sets each result's `past`, and the record's `gone`.
  void compare(RunRecord& record);
  /// Adds the run to the file, as that is by now.
  void save(const RunRecord& record);

 private:
  /// A folder that has been listed whole. What it lacks now has gone only if the same search found it before.
  struct Search {
    std::string label;
    uint64_t flags = 0;
    std::string root;
    WallTime last_made = 0;
  };
  struct Entry {
    std::string marks;
    WallTime finished = 0;  ///< of the last mark
    WallTime last_seen = 0;
    uint64_t searches = 0;   ///< a bit for each that found it
    size_t file_size = 0;    ///< how much of its key, after the label, names its file
    bool is_added = false;   ///< and has had no verdict since
    bool is_listed = false;  ///< by this run; not stored
  };
  using Entries = std::unordered_map<std::string, Entry>;  ///< by label and identity key, with a tab between
  /// A run's own searches.
  struct Coverage {
    std::vector<std::pair<std::string, uint64_t>> folders;  ///< each with its bit
    Strings known_roots;                                    ///< of earlier searches with its label and flags
  };

  void read();
  void read_line(std::string_view line, Relocation& relocation);
  void write() const;
  void recall_last_verdicts(const RunRecord& record);
  Coverage add_searches(const RunRecord& record);
  Entry& note(const RunHeader& header, const Identity& identity, const Coverage& coverage);
  /// Notes all that the run found, and takes out what has gone. Returns the entries of its results.
  std::vector<Entry*> note_all(const RunRecord& record, std::set<GoneSample>& gone);

  Store store_;
  uint64_t flags_;
  TableFile file_;
  std::string problem_;
  uint64_t stamp_ = 0;  ///< of the file when it was read
  std::vector<Search> searches_;
  Entries entries_;
};

}  // namespace sr
