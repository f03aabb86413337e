// The commands that are no more than wiring.
#include "cli/commands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/conclude.hpp"
#include "cli/reuse.hpp"
#include "cli/session.hpp"
#include "engine/execute.hpp"
#include "report/plan_listing.hpp"
#include "store/merge.hpp"
#include "util/escape.hpp"

namespace sr {

ExitCode run_command(const Options& options) {
  Session session(options);
  Suite suite = session.find();
  require_samples(suite, options, session.console());
  if (options.resume) session.resume(suite);
  if (!options.rerun_failed) return session.run(suite, false);
  std::optional<Selected> wider = keep_failed(suite, options, session.facts());
  // Even then the run is recorded: it shows which samples there are, and that its shard is up to date.
  if (suite.selected.variants.empty())
    suite.notices.push_back({Notice::Level::Note, "none of these samples failed when it last ran"});
  return session.run(suite, true, std::move(wider));
}

ExitCode list_command(const Options& options) {
  Console console(options.console_fd(), options.console);
  Facts facts(options.suite);
  Suite suite = find_suite(options.suite, facts.machine);
  require_samples(suite, options, console);
  if (options.rerun_failed) keep_failed(suite, options, facts);
  const std::vector<Plan> plans = plan_suite(suite, options.suite, facts);

  const Verbosity verbosity = options.console.verbosity;
  const bool is_for_a_program = takes_stdout(options.reports) && verbosity != Verbosity::Verbose;
  if (verbosity != Verbosity::Quiet && !is_for_a_program) {
    print_plans(console.terminal(), plans, facts.machine.environment(), verbosity == Verbosity::Verbose);
  }
  for (const Notice& notice : suite.notices) console.on(notice);
  const auto skipped = std::ranges::count_if(
      plans, [](const Plan& plan) { return plan.verdict && plan.verdict->status() == Status::Skipped; });
  console.terminal().line(fmt::format("{}, {} to skip · {}", counted(plans.size(), "sample"), skipped,
                                      printable_line(facts.describe(options.execute.embed_python))));
  console.terminal().flush();
  console.terminal().writer().drain(false);
  for (const ListingFormat& format : kListingFormats) {
    if (const std::string& target = options.reports.find(format.name)->second; !target.empty())
      write_report(target, format.render(plans));
  }
  return ExitCode::Success;
}

ExitCode report_command(const Options& options) {
  Console console(options.console_fd(), options.console);
  auto [record, notes, warnings, is_damaged] =
      load_merged(options.suite.paths.empty() ? Strings{options.results} : options.suite.paths, options.baseline.get());
  for (size_t index = 0; index < record.results.size(); ++index) {
    Result& result = record.results[index];
    result.verdict = apply_gates(std::move(result.verdict), result.past, options.execute);
    if (options.console.verbosity == Verbosity::Verbose) console.on(SampleFinished{index, result});
  }
  const size_t not_run = record.totals().not_run;
  if (not_run > 0) warnings.push_back(counted(not_run, "sample") + " never got a verdict");
  std::vector<Notice> remarks;
  for (std::string& note : notes) remarks.push_back({Notice::Level::Note, std::move(note)});
  for (std::string& warning : warnings) remarks.push_back({Notice::Level::Warning, std::move(warning)});
  const ExitCode code = conclude(record, options, console, std::move(remarks));
  // Results with a hole in them must not turn a pipeline green.
  return record.missing_shards.empty() && not_run == 0 && !is_damaged ? code : ExitCode::SampleFailed;
}

}  // namespace sr
