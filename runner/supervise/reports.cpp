#include "supervise/reports.hpp"

#include <algorithm>

#include "supervise/log_file.hpp"
#include "util/files.hpp"
#include "util/layout.hpp"
#include "util/path.hpp"
#include "util/regex.hpp"

namespace sr {
namespace {

constexpr std::string_view kMark = kToolReport.substr(0, 1);
constexpr std::string_view kWitnessFile = "ended";

}  // namespace

Reports::~Reports() {
  remove_tree(folder_);
}

void Reports::prepare(Command& command) const {
  if (!spec_.tool.empty()) {
    command.argv.insert(command.argv.begin(), {helper_path("witness"), join_path(folder_, kWitnessFile)});
    command.argv.insert(command.argv.begin(), spec_.tool.begin(), spec_.tool.end());
  }
  for (std::string& word : command.argv) word = replace_all(word, kMark, folder_);
  if (!spec_.report) return;
  for (const auto& [name, value] : spec_.report->variables) command.env[name] = replace_all(value, kMark, folder_);
}

bool Reports::case_gave_up() const {
  constexpr size_t kEnough = 1024;
  if (!spec_.report) return false;
  const auto entries = list_folder(folder_).value_or(std::vector<FolderEntry>());
  const auto is_report = [](const FolderEntry& entry) { return entry.name.starts_with(file_name(kCaseReport)); };
  // A second file says that the program is still at work.
  if (std::ranges::count_if(entries, is_report) != 1) return false;
  const std::string file = join_path(folder_, std::ranges::find_if(entries, is_report)->name);
  return Regex(spec_.report->give_up_pattern)
      .search(read_file(file, kEnough).value_or("") + read_file_end(file, kEnough));
}

void Reports::collect(ProcessOutcome& outcome, const std::string& log_prefix) const {
  if (spec_.report) outcome.case_report = gather(file_name(kCaseReport), log_prefix + spec_.report->log_ending);
  if (spec_.tool.empty()) return;
  const auto target = parse_number<int>(read_file(join_path(folder_, kWitnessFile), 32).value_or(""));
  outcome.tool = {gather(file_name(kToolReport), log_prefix + ".sanitizer"), outcome.status, target.has_value()};
  if (outcome.status && target) outcome.status = target;
}

std::string Reports::gather(std::string_view name, const std::string& log) const {
  LogFile file(log);
  for (const FolderEntry& entry : list_folder(folder_).value_or(std::vector<FolderEntry>())) {
    if (entry.type != EntryType::File || !entry.name.starts_with(name)) continue;
    read_in_pieces(join_path(folder_, entry.name), [&](std::string_view piece) { file.write(piece); });
  }
  file.close();
  return file.written() > 0 ? log : "";
}

}  // namespace sr
