#include "verdict/criteria.hpp"

#include <algorithm>

#include "supervise/log_file.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "verdict/judge_process.hpp"

namespace sr {
namespace {

/// Rank after rank, with what they wrote to stderr at the end. As in CTest, every line ends in LF.
std::string whole_output(const Outcome& outcome) {
  std::string text;
  for (const auto stream : {&ProcessOutcome::out, &ProcessOutcome::err}) {
    for (const ProcessOutcome& rank : outcome.ranks)
      text += read_file((rank.*stream).log, kLargestLog - std::min<uint64_t>(text.size(), kLargestLog)).value_or("");
    if (outcome.launcher) text += (*outcome.launcher.*stream).tail;
  }
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return valid_utf8(replace_all(std::move(text), "\r\n", "\n"));
}

/// The line on which the first of the patterns matches.
std::optional<std::string> find_any(const std::vector<Regex>& patterns, std::string_view text) {
  for (const Regex& pattern : patterns) {
    const auto match = pattern.find(text, 0, text.size());
    if (!match) continue;
    const std::string_view rest =
        text.substr(text.substr(0, static_cast<size_t>(match->data() - text.data())).rfind('\n') + 1);
    return as_reason(rest.substr(0, rest.find('\n')));
  }
  return std::nullopt;
}

}  // namespace

Verdict apply_criteria(Verdict usual, const Outcome& outcome, const PassCriteria& criteria) {
  // A launcher turns the death of a rank into an exit code.
  const bool has_exited = usual.cause == Cause::Exit || (usual.cause == Cause::Signal && outcome.launcher);
  if (usual.cause == Cause::Self || (usual.status() == Status::Failed && !has_exited)) return usual;
  const bool expects_no_success = criteria.is_inverted || !criteria.pass.empty();
  if (usual.status() == Status::Skipped && !expects_no_success) return usual;
  if (criteria.skips_on_success && usual.status() == Status::Passed)
    return {Cause::Self, "skipped itself with exit code 0"};

  const std::string text = criteria.reads_output() ? whole_output(outcome) : "";
  if (const auto line = find_any(criteria.skip, text)) return {Cause::Self, *line};
  Verdict verdict = std::move(usual);
  if (find_any(criteria.pass, text)) {
    verdict = {};
  } else if (!criteria.pass.empty() && verdict.status() == Status::Passed) {
    const std::string& pattern = criteria.pass.front().pattern();
    verdict = {Cause::Output,
               as_reason("output does not match '" + printable_line(pattern.substr(pattern.find(')') + 1)) + "'")};
  }
  if (const auto line = find_any(criteria.fail, text); line && verdict.status() != Status::Failed)
    verdict = {Cause::Output, as_reason("output has a sign of failure: " + *line)};
  if (!criteria.is_inverted) return verdict;
  if (verdict.status() == Status::Passed) return {Cause::UnexpectedPass, "passed, but is declared to fail"};
  return {Cause::None, "failed, as declared: " + verdict.reason};
}

}  // namespace sr
