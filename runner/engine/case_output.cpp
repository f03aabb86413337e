#include "engine/case_output.hpp"

#include "supervise/log_file.hpp"
#include "supervise/output_search.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "verdict/output_checks.hpp"

namespace sr {
namespace {

void restore(const std::string& text, const std::string& path, StreamOutcome& stream, Watchlist& watchlist) {
  if (text.empty()) return;
  const std::string before = read_file(stream.log).value_or("");
  LogFile log(path);
  log.write(before);
  log.write(text + "\n");
  log.close();
  stream.log = path;
  stream.cut |= log.is_cut();
  OutputSearch search(watchlist);
  search.feed(text + "\n");
  search.finish();
}

}  // namespace

void restore_case_output(Outcome& outcome, const Plan& plan) {
  Watchlist watchlist{watched_patterns(*plan.settings), std::move(outcome.matches)};
  for (ProcessOutcome& rank : outcome.ranks) {
    const std::string text = read_file(rank.case_report).value_or("");
    const CaseReport report = plan.sample->test_kind->read_report({text, rank.out.tail, plan.test_case});
    const std::string prefix(without_extension(rank.case_report));
    restore(report.out, prefix + ".stdout", rank.out, watchlist);
    restore(report.err, prefix + ".stderr", rank.err, watchlist);
  }
  outcome.matches = std::move(watchlist.matches);
}

}  // namespace sr
