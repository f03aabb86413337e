#include "cli/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/history.hpp"
#include "machine/cores.hpp"
#include "run/cluster_check.hpp"
#include "run/descriptors.hpp"
#include "run/tool_command.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/interrupt.hpp"

namespace sr {
namespace {

Notice how_to_resume(const Options& options, const std::string& why) {
  Strings words = own_arguments(options);
  words.insert(std::ranges::find(words, "--"), "--resume");
  return {Notice::Level::Warning, why + "; to finish: sample-runner run " + shell_join(words)};
}

}  // namespace

void Session::resume(Suite& suite) {
  if (const auto folder = last_run(options_)) {
    journal_.emplace(*folder);
    resumed_ = read_journal(*folder);
  }
  if (resumed_) {
    keep_planned(suite, *resumed_);
  } else {
    suite.notices.push_back(
        {Notice::Level::Note, "there is no earlier run of these paths to resume, so all samples run"});
  }
}

ExitCode Session::run(Suite& suite, bool partial) {
  for (const Tool* tool : options_.suite.tools) find_tool(*tool, facts_.machine);
  check_cluster(facts_, suite, absolute_path(options_.results));
  const std::vector<Plan> plans = plan_suite(suite, options_.suite, facts_);
  if (auto notice = fit_jobs_to_descriptors(facts_, plans)) suite.notices.push_back(std::move(*notice));
  const auto runs_python = [](const Plan& plan) {
    return !plan.verdict && (plan.sample->kind == SampleKind::Python ||
                             std::ranges::count(plan.programs, SampleKind::Python, &Sample::kind) > 0);
  };
  if (std::ranges::any_of(plans, runs_python)) facts_.machine.python();

  RunRecord record = blank_record(plans, partial || (resumed_ && resumed_->record.header.partial));
  record.header.shard_prints = suite.shard_prints;
  if (resumed_) {
    const size_t kept = carry_over(*std::exchange(resumed_, {}), record);
    suite.notices.push_back(
        {Notice::Level::Note, fmt::format("resuming: {} of {} already have a verdict", kept, plans.size())});
  }
  try {
    execute_recorded(plans, record, suite.notices);
  } catch (const MachineError&) {
    supervisor_.reset();
    if (journal_) conclude(record, options_, console_, {how_to_resume(options_, "stopped by an error")});
    throw;
  }
  std::vector<Notice> remarks;
  if (record.totals().not_run > 0) {
    remarks.push_back(
        how_to_resume(options_, interrupt::signal() != 0 ? "interrupted" : "stopped at the first failure"));
  }
  const ExitCode code = conclude(record, options_, console_, std::move(remarks));
  journal_.reset();  // only now may another runner prune the logs that the reports quote
  return code;
}

RunRecord Session::blank_record(const std::vector<Plan>& plans, bool partial) const {
  RunRecord record{.header = {timestamp(), current_folder(), own_arguments(options_), absolute_paths(options_),
                              options_.suite.selection.shard, partial, facts_.describe(options_.execute.embed_python)}};
  record.results.reserve(plans.size());
  for (const Plan& plan : plans) {
    record.results.push_back({.id = plan.id,
                              .fingerprint = fingerprint(plan),
                              .launch = plan.launch,
                              .ranks = plan.processes,
                              .is_helper = plan.sample->is_helper()});
  }
  return record;
}

void Session::execute_recorded(const std::vector<Plan>& plans, RunRecord& record, const std::vector<Notice>& notices) {
  const Store store(absolute_path(options_.results));
  if (!journal_) journal_.emplace(store.create_run(record.header.shard));
  if (!supervisor_) {
    const PoolLimits limits{
        .warming = std::min(facts_.jobs, facts_.cores), .memory = usable_memory() / 4, .keep = options_.watch};
    supervisor_ = std::make_unique<Supervisor>(facts_.machine.environment(), limits,
                                               facts_.cluster.nodes().empty() ? "" : absolute_path(options_.results));
  }
  supervisor_->hosts().drop_if_stale();

  // The journal hears first, so that nothing is shown as done which a resumed run would do again.
  const Listener emit = [&](const Event& event) {
    journal_->on(event);
    console_.on(event);
    if (!std::holds_alternative<RunStarted>(event)) return;
    store.mark_latest(journal_->folder());
    for (const Notice& notice : notices) console_.on(notice);
  };
  ExecuteOptions execute_options = options_.execute;
  execute_options.emit_output = options_.console.wants_output();
  const Instant began = Clock::now();
  try {
    execute(plans, record,
            {facts_, *supervisor_, execute_options, store.durations(), journal_->folder() + "/logs", emit});
  } catch (const interrupt::Interrupted&) {
    supervisor_.reset();  // during a probe that a verdict called for
  }
  if (!options_.watch) supervisor_.reset();
  record.seconds += Clock::now() - began;
  emit(RunEnded{record});
  store.add_durations(record);
  store.prune();
}

void require_samples(const Suite& suite, const Options& options, Console& console) {
  if (!suite.variants.empty()) return;
  const Shard shard = options.suite.selection.shard;
  if (!suite.shard_prints.empty() && shard.index > std::ssize(suite.shard_prints)) {
    return console.on(
        Notice{Notice::Level::Note, "there are more shards than samples, and shard " + to_string(shard) + " is empty"});
  }
  for (const Notice& notice : suite.notices) console.on(notice);
  const size_t found = suite.discovery.samples.size();
  throw Error(ExitCode::NoSamples, found == 0 ? "found no samples in " + shell_join(options.suite.paths)
                                              : "found " + counted(found, "sample") + ", but none is selected");
}

ExitCode conclude(const RunRecord& record, const Options& options, Console& console, std::vector<Notice> remarks) {
  const Totals totals = record.totals();
  const size_t ran = totals.passed - totals.helpers + totals.failed;
  if (totals.skipped > 0 && totals.skipped + totals.helpers == record.results.size()) {
    remarks.push_back({Notice::Level::Warning, "every sample was skipped, so nothing was checked"});
  }
  if (ran < options.min_ran) {
    remarks.push_back({Notice::Level::Warning,
                       fmt::format("{} ran, fewer than --min-ran {}", counted(ran, "sample"), options.min_ran)});
  }
  console.summarise(record, remarks);
  write_reports(record, options.reports);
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
