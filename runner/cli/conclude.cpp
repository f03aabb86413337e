#include "cli/conclude.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "util/escape.hpp"

namespace sr {

void require_samples(const Suite& suite, const Options& options, Console& console) {
  if (!suite.selected.variants.empty()) return;
  if (suite.selected.unaffected > 0) {
    return console.on(
        Notice{Notice::Level::Note, fmt::format("no sample{} is affected by the changes since {}",
                                                options.suite.selection.shard.count > 1 ? " of this shard" : "",
                                                options.suite.selection.changed_since)});
  }
  const Shard shard = options.suite.selection.shard;
  if (const Strings& fingerprints = suite.selected.shard_fingerprints;
      !fingerprints.empty() && shard.index > std::ssize(fingerprints)) {
    return console.on(
        Notice{Notice::Level::Note, "there are more shards than samples, and shard " + to_string(shard) + " is empty"});
  }
  for (const Notice& notice : suite.notices) console.on(notice);
  const size_t found = suite.discovery.samples.size();
  throw Error(ExitCode::NoSamples, found == 0 ? "found no samples in " + shell_join(options.suite.sources())
                                              : "found " + counted(found, "sample") + ", but none is selected");
}

ExitCode conclude(const RunRecord& record, const Options& options, Console& console, std::vector<Notice> remarks) {
  const Totals totals = record.totals();
  const size_t ran = totals.passed - totals.helpers + totals.failed;
  if (totals.skipped > 0 && totals.skipped + totals.helpers == record.results.size()) {
    remarks.push_back({Notice::Level::Warning, "every sample was skipped, so nothing was checked"});
  }
  if (ran < options.min_ran) {
    remarks.push_back({Notice::Level::Error,
                       fmt::format("{} ran, fewer than --min-ran {}", counted(ran, "sample"), options.min_ran)});
  }
  // Files first: whoever reads the console or a pipe may never come back.
  Strings problems = write_reports(record, options.reports, TargetType::File);
  console.summarise(record, remarks);
  console.terminal().writer().drain(false);  // they may share a terminal
  append(problems, write_reports(record, options.reports, TargetType::Stream));
  if (!problems.empty()) throw MachineError(join(problems, "; "));
  // For a harness that has a test for each id, a rank count that only came along to be compared with does not count.
  const auto& only = options.suite.selection.only;
  const auto count = [&](Status status) {
    return std::ranges::count_if(record.results, [&](const Result& result) {
      if (result.is_helper && status == Status::Passed) return false;
      return result.status() == status && (options.skip_exit_code == 0 || !only || only->contains(result.id));
    });
  };
  if (count(Status::Failed) > 0 || ran < options.min_ran) return ExitCode::SampleFailed;
  return count(Status::Passed) == 0 && count(Status::Skipped) > 0 ? static_cast<ExitCode>(options.skip_exit_code)
                                                                  : ExitCode::Success;
}

}  // namespace sr
