#include "verdict/warnings.hpp"

#include <algorithm>

#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "verdict/judge_process.hpp"

namespace sr {
namespace {

constexpr size_t kMostWarnings = 20;

bool is_own_file(const std::string& file, const Sample& sample) {
  const std::string path = real_path(file);
  const std::string top =
      join_path(sample.python.module_root, sample.python.module.substr(0, sample.python.module.find('.')));
  const bool is_near = is_inside(path, sample.scope->real_root) || is_inside(file, parent_folder(sample.path)) ||
                       (!sample.python.module.empty() && is_inside(path, top));
  return is_near && !contains(relative_to(path, sample.scope->real_root), "-packages/");
}

void add_warnings(std::string_view err, const Sample& sample, std::vector<PythonWarning>& found) {
  static const Regex kWarning(R"((/.*?|<.*?>|\bsys):(\d+): (\w*(?:Warning|Deprecat)\w*): ?(.*))");
  // That is the runner's doing.
  static const Regex kNoWindow("non-interactive, and thus cannot be shown|non-GUI backend, so cannot show");
  const std::vector<std::string_view> lines = split_lines(err);
  for (size_t i = 0; i < lines.size(); ++i) {
    const auto parts =
        contains(lines[i], "Warning") || contains(lines[i], "Deprecat") ? kWarning.groups(lines[i]) : std::nullopt;
    if (!parts || kNoWindow.search(lines[i])) continue;
    std::string message = parts->at(3);
    for (size_t next = i + 1; trim(message).empty() && next < lines.size(); ++next) message = lines[next];
    PythonWarning warning{as_reason(parts->at(2) + ": " + message), valid_utf8(parts->at(0)),
                          parse_number<int>(parts->at(1)).value_or(0), is_own_file(parts->at(0), sample)};
    const auto room = std::ranges::count(found, warning.is_own, &PythonWarning::is_own) < std::ptrdiff_t{kMostWarnings};
    if (room && !has(found, warning)) found.push_back(std::move(warning));
  }
}

}  // namespace

std::vector<PythonWarning> find_warnings(const Outcome& outcome, const Plan& plan) {
  std::vector<PythonWarning> found;
  for (const ProcessOutcome& rank : outcome.ranks) {
    const Sample& sample = plan.program_of(static_cast<int>(rank.rank));
    if (sample.language() != Language::Python || rank.err.tail.empty()) continue;
    const bool is_whole = rank.err.tail.size() < StreamOutcome::kTailSize;
    add_warnings(is_whole ? rank.err.tail : read_file(rank.err.log).value_or(rank.err.tail), sample, found);
  }
  std::ranges::stable_partition(found, &PythonWarning::is_own);
  found.resize(std::min(found.size(), kMostWarnings));
  return found;
}

std::optional<Verdict> judge_warnings(const Outcome& outcome, const Plan& plan) {
  const std::vector<PythonWarning> found =
      plan.settings->warnings_fail ? find_warnings(outcome, plan) : std::vector<PythonWarning>();
  if (found.empty() || !found.front().is_own) return std::nullopt;
  const PythonWarning& first = found.front();
  return Verdict{.cause = Cause::Output,
                 .reason = std::string(file_name(first.file)) + ":" + std::to_string(first.line) + ": " + first.text,
                 .detail = R"(warnings = "error")"};
}

}  // namespace sr
