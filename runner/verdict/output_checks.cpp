#include "verdict/output_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "process/log_file.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "util/text_file.hpp"
#include "verdict/compare.hpp"
#include "verdict/judge_process.hpp"

namespace sr {
namespace {

Strings read_logs(const Strings& logs) {
  Strings texts;
  size_t size = 0;
  for (const std::string& log : logs) {
    auto text = read_file(log);
    if (!text) throw_errno("cannot read " + shown_path(log));
    size += text->size();
    if (size > kLargestLog) throw UsageError("stdout is over 64 MiB, too much to compare");
    texts.push_back(std::move(*text));
  }
  return texts;
}

/// Rank after rank, so that the order in which they happened to write does not matter.
std::string joined(const Strings& texts) {
  std::string whole;
  for (const std::string& text : texts) whole.append(whole.empty() || whole.ends_with('\n') ? "" : "\n").append(text);
  return whole;
}

Verdict compare(const Strings& expected, const Strings& actual, const Comparison& comparison, const std::string& name) {
  const auto difference =
      first_difference(select_lines(expected, comparison), select_lines(actual, comparison), comparison);
  if (!difference) return {};
  return {Cause::Output, as_reason(fmt::format("stdout differs from {}: {}", name, *difference))};
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text;
}

Verdict compare_with_golden(const Strings& texts, const std::string& path, const Settings& settings) {
  const std::string name = shown_path(path);
  const std::string actual = joined(texts);
  if (!exists(path)) return {Cause::Output, "the golden file " + name + " does not exist; --update-golden writes it"};
  if (read_file(path, kLargestLog + 1) == actual) return {};
  const std::string text = read_text_file(path, kLargestLog);
  if (settings.compare) return compare({text}, texts, *settings.compare, name);
  const Lines expected_lines = significant_lines(text);
  const Lines actual_lines = significant_lines(actual);
  if (expected_lines == actual_lines) return {};
  const auto line = std::ranges::mismatch(expected_lines, actual_lines).in1 - expected_lines.begin() + 1;
  return {.cause = Cause::Output,
          .reason = fmt::format("stdout differs from {} at line {}{}", name, line,
                                without_spaces(text) == without_spaces(actual) ? ", in white space only" : ""),
          .detail = fmt::format("--- {}\n+++ stdout\n{}", name, unified_diff(expected_lines, actual_lines))};
}

Verdict check_stdout(const Outcome& outcome, const Plan& plan, const std::optional<Reference>& reference, bool update) {
  const Settings& settings = *plan.settings;
  if (std::ranges::any_of(outcome.ranks, [](const ProcessOutcome& rank) { return rank.out.cut; })) {
    return {Cause::Output, "stdout is over 64 MiB, too much to compare"};
  }
  const Strings actual = read_logs(stdout_logs(outcome));
  if (const auto& comparison = settings.compare) {
    if (select_lines(actual, *comparison).lines.empty()) {
      return {Cause::Output, comparison->lines ? as_reason("nothing to compare: no line of stdout matches '" +
                                                           comparison->lines->pattern() + "'")
                                               : "nothing to compare: stdout is empty"};
    }
    Verdict verdict = reference ? compare(read_logs(reference->logs), actual, *comparison, reference->name) : Verdict();
    if (verdict.cause != Cause::None) return verdict;
  }
  if (settings.golden.empty()) return {};
  const std::string path = normal_path(fill_placeholders(settings.golden, plan, ""));
  Verdict verdict = compare_with_golden(actual, path, settings);
  if (!update || verdict.cause == Cause::None) return verdict;
  make_folders(std::string(parent_folder(path)));
  replace_file(real_path(path), joined(actual));
  return {Cause::None, "wrote " + shown_path(path)};
}

}  // namespace

std::vector<Regex> watched_patterns(const Settings& settings) {
  std::vector<Regex> patterns = settings.reject_output;
  append(patterns, settings.skip_output);
  append(patterns, settings.expect_output);
  return patterns;
}

Strings stdout_logs(const Outcome& outcome) {
  Strings logs;
  for (const ProcessOutcome& rank : outcome.ranks) {
    if (!rank.out.log.empty()) logs.push_back(rank.out.log);
  }
  return logs;
}

Verdict check_output(const Outcome& outcome, const Plan& plan, const std::optional<Reference>& reference,
                     bool update_golden) {
  const Settings& settings = *plan.settings;
  auto match = outcome.matches.begin();
  for (const Regex& pattern : settings.reject_output) {
    if (const auto& line = *match++)
      return {Cause::Output, as_reason(fmt::format("output matches '{}': {}", pattern.pattern(), *line))};
  }
  for (size_t i = 0; i < settings.skip_output.size(); ++i) {
    if (const auto& line = *match++) return {Cause::Self, as_reason(*line)};
  }
  for (const Regex& pattern : settings.expect_output) {
    if (!*match++) return {Cause::Output, as_reason(fmt::format("output does not match '{}'", pattern.pattern()))};
  }
  if (settings.golden.empty() && !settings.compare) return {};
  try {
    return check_stdout(outcome, plan, reference, update_golden);
  } catch (const Error& error) {
    return {Cause::Output, error.what()};
  }
}

}  // namespace sr
