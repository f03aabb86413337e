// The stored form of LastVerdicts. docs/results.md describes the format.
#include <fmt/core.h>

#include "store/last_verdicts.hpp"
#include "store/table_file.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"

namespace sr {
namespace {

constexpr std::string_view kVerdictsTable = "verdicts";

std::optional<LastVerdicts::Entry> read_entry(const std::vector<std::string_view>& fields) {
  if (fields.size() != 13 || !fields[12].ends_with('}')) return std::nullopt;
  for (const Status status : {Status::Passed, Status::Failed, Status::Skipped, Status::NotRun}) {
    if (fields[4] != to_string(status)) continue;
    return LastVerdicts::Entry{.tools = std::string(fields[3]),
                               .status = status,
                               .is_retired = fields[5] == "retired",
                               .has_run = fields[11] == "started",
                               .finished = parse_number<WallTime>(fields[6]).value_or(0),
                               .fingerprint = parse_number<uint64_t>(fields[7]).value_or(0),
                               .run = std::string(fields[8]),
                               .folder = std::string(fields[9]),
                               .line = std::string(fields[12]),
                               .input_keys = std::string(fields[10])};
  }
  return std::nullopt;
}

}  // namespace

void LastVerdicts::read_archive(bool runs_only) {
  Relocation relocation;
  const auto take = [&](std::string_view text) {
    const std::vector<std::string_view> fields = split(trim(text), '\t');
    if (fields[0] == "run" && fields.size() == 3) {
      journal_stamps_[std::string(fields[1])] = parse_number<uint64_t>(fields[2]).value_or(0);
    } else if (runs_only) {
      return false;
    } else if (fields[0] == "results" && fields.size() == 2) {
      relocation = {fields[1], printable_line(real_path(folder_))};
    } else if (fields[0] == "root" && fields.size() == 2) {
      roots_.insert(relocation(fields[1]));
    } else if (const FileSetPtr set = fields[0] == "files" ? parse_files_line(fields.back()) : nullptr) {
      archived_sets_[set->key] = set;
    } else if (auto entry = read_entry(fields)) {
      entry->folder = relocation(entry->folder);
      samples_[fmt::format("{}\t{}", fields[1], relocation(fields[2]))].push_back(std::move(*entry));
    } else {
      ++damaged_lines_;
    }
    return true;
  };
  const TableFile file(folder_, kVerdictsTable);
  if (!file.read(take)) throw UsageError(file.describe_refusal() + "; remove it to go on");
}

void LastVerdicts::write_archive() const {
  TableFile(folder_, kVerdictsTable).write([&](const TextSink& write) {
    for (const auto& [name, stamp] : journal_stamps_) write(fmt::format("run\t{}\t{}\n", name, stamp));
    write(fmt::format("results\t{}\n", printable_line(real_path(folder_))));
    for (const std::string& root : roots_) write(fmt::format("root\t{}\n", root));
    FileSets used;
    for (const auto& [key, entries] : samples_) {
      for (const Entry& entry : entries) {
        std::string input_keys = entry.input_keys;
        for (const std::string_view text : split(entry.input_keys, ' ')) {
          const auto set = archived_sets_.find(parse_number<uint64_t>(text).value_or(0));
          if (set != archived_sets_.end()) used.insert(*set);
        }
        for (const FileSetPtr& set : entry.result ? entry.result->conditions.inputs : Inputs()) {
          used.emplace(set->key, set);
          input_keys += fmt::format("{} ", set->key);
        }
        write(fmt::format("verdict\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t", key, entry.tools,
                          to_string(entry.status), entry.is_retired ? "retired" : "listed", entry.finished,
                          entry.fingerprint, entry.run, entry.folder, input_keys,
                          entry.has_run ? "started" : "planned"));
        write(entry.result ? result_line(*entry.result, {"", entry.folder}) : entry.line + "\n");
      }
    }
    for (const auto& set : used) write("files\t" + files_line(*set.second));
  });
}

}  // namespace sr
