#include "cli/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/conclude.hpp"
#include "cli/recall.hpp"
#include "cli/reuse.hpp"
#include "engine/execute.hpp"
#include "store/durations.hpp"
#include "store/profiles.hpp"
#include "store/run_name.hpp"
#include "suite/cluster_check.hpp"
#include "suite/descriptors.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/interrupt.hpp"
#include "util/job_control.hpp"
#include "util/path.hpp"
#include "util/stack_request.hpp"

namespace sr {
namespace {

Notice how_to_resume(const Options& options, const std::string& why) {
  Strings words = own_arguments(options);
  words.insert(std::ranges::find(words, "--"), "--resume");
  return {Notice::Level::Warning, why + "; to finish: sample-runner run " + shell_join(words)};
}

Strings roots_of(const Options& options) {
  Strings roots;
  for (const std::string& given : options.suite.sources()) {
    const std::string path = absolute_path(given);
    roots.push_back(valid_utf8(
        is_folder(path) ? real_path(path) : join_path(real_path(std::string(parent_folder(path))), file_name(path))));
  }
  return roots;
}

/// Of the flags that decide which samples there are, and what their ids are.
uint64_t hash_search_flags(const SuiteOptions& options) {
  const ConfigFlags& config = options.config;
  Hash hash;
  hash.add(file_name(config.config)).add(file_name(config.build_dir)).add(file_name(config.default_build_dir));
  hash.add(config.build_config).add(config.builds).add(config.notebooks);
  for (const Wrapper* wrapper : options.wrappers) hash.add(wrapper->traits().name);
  for (const Assignment& flag : options.overrides) {
    if (flag.key == "run_lines" || flag.key == "all_cases") hash.add(flag.key).add(flag.value);
  }
  return hash.value();
}

Durations expected_durations(const Store& store, const Options& options) {
  Durations all = read_durations(store.folder());
  if (const auto& given = options.suite.selection.durations) {
    for (const auto& [id, time] : *given) all.try_emplace(id, std::chrono::milliseconds(time));
  }
  return all;
}

}  // namespace

Suite Session::find() {
  stack_request::install();
  BuildOptions build{.slots = facts_.cluster ? facts_.cores : facts_.slots};
  // --watch looks again and again.
  if (!std::exchange(has_searched_, true))
    build.on_notice = [this](const Notice& notice) {
      console_.on(notice);
      console_.terminal().flush();
    };
  return find_suite(options_.suite, facts_.machine, build);
}

void Session::resume(Suite& suite) {
  const Store store(absolute_path(options_.results));
  const Strings roots = roots_of(options_);
  for (const auto& [folder, header] : store.headers()) {
    if (header.roots != roots || header.shard != options_.suite.selection.shard || header.label != options_.label)
      continue;
    journal_.emplace(folder);
    resumed_ = read_journal(folder);
    break;
  }
  if (resumed_) {
    keep_known(suite, options_, last_verdicts_.emplace(store, std::span(&*resumed_, 1)));
  } else {
    suite.notices.push_back(
        {Notice::Level::Note, "there is no earlier run of these paths to resume, so all samples run"});
  }
}

ExitCode Session::run(Suite& suite, bool partial, std::optional<Selected> wider) {
  run_selected(suite, partial, {});
  // Exit code 0 needs a verdict on every sample, but whoever waits for a fix to be confirmed does not.
  if (const Totals totals = record_.totals(); wider && totals.failed + totals.not_run == 0) {
    const size_t count = wider->variants.size() - record_.results.size();
    suite.selected = std::move(*wider);
    suite.notices = {
        {Notice::Level::Note, "going on with " + counted(count, "sample") + " that no run has selected yet"}};
    run_selected(suite, partial, record_.results);
  }
  std::vector<Notice> remarks;
  if (record_.totals().not_run > 0) {
    remarks.push_back(
        how_to_resume(options_, interrupt::signal() != 0 ? "interrupted" : "stopped at the first failure"));
  }
  const ExitCode code = conclude(record_, options_, console_, std::move(remarks));
  tidy_store();
  journal_.reset();  // only now may another runner prune the logs that the reports quote
  return code;
}

/// `finished` are results that this run already has, in the order of the selection.
void Session::run_selected(Suite& suite, bool partial, std::vector<Result> finished) {
  for (const Wrapper* wrapper : options_.suite.wrappers) wrapper->check_installed(facts_.machine.environment());
  check_cluster(facts_, suite, absolute_path(options_.results));
  const std::vector<Plan> plans = plan_suite(suite, options_.suite, facts_);
  if (auto notice = fit_slots_to_descriptors(facts_, plans)) suite.notices.push_back(std::move(*notice));

  const Seconds so_far = finished.empty() ? suite.build_time : record_.seconds;
  start_record(suite, plans, partial);
  compare_record(suite.notices);
  record_.seconds = so_far;
  auto next = finished.begin();
  for (Result& result : record_.results) {
    if (next != finished.end() && next->id == result.id) result = std::move(*next++);
  }
  Reused reused;
  if (resumed_ && last_verdicts_) {
    reused = reuse_verdicts(*last_verdicts_, *resumed_, plans, record_);
    last_verdicts_.reset();
    resumed_.reset();
    suite.notices.push_back(
        {Notice::Level::Note, fmt::format("resuming: {} of {} already have a verdict", reused.count, plans.size())});
  }
  try {
    execute_recorded(plans, reused.from_other_runs, suite.notices);
  } catch (const std::exception&) {
    site_.reset();
    if (journal_) conclude(record_, options_, console_, {how_to_resume(options_, "stopped by an error")});
    throw;
  }
}

void Session::start_record(Suite& suite, const std::vector<Plan>& plans, bool partial) {
  record_ = {.unselected = std::move(suite.selected.unselected),
             .gone = history_ ? std::move(record_.gone) : std::set<GoneSample>()};
  record_.results.reserve(plans.size());
  ConditionsBuilder conditions(facts_, options_.suite, options_.execute);
  for (const Plan& plan : plans) {
    record_.results.push_back({.id = plan.id,
                               .identity = plan.identity(),
                               .label = options_.label,
                               .conditions = conditions.of(plan),
                               .launch = plan.launch,
                               .ranks = plan.processes,
                               .is_helper = plan.sample->is_helper()});
  }
  Strings paths;
  for (const std::string& path : options_.suite.paths) paths.push_back(valid_utf8(absolute_path(path)));
  const WallTime now = wall_time();
  record_.header = {.started = timestamp(now),
                    .folder = valid_utf8(current_folder()),
                    .arguments = own_arguments(options_),
                    .paths = std::move(paths),
                    .shard = options_.suite.selection.shard,
                    .partial = partial,
                    .machine = facts_.describe(options_.execute.embed_python),
                    .shard_fingerprints = suite.selected.shard_fingerprints,
                    .label = options_.label,
                    .roots = roots_of(options_),
                    .began = now,
                    .cut = suite.selected.cut};
}

void Session::compare_record(std::vector<Notice>& notices) {
  if (!history_) history_.emplace(Store(absolute_path(options_.results)), hash_search_flags(options_.suite));
  history_->compare(record_);
  if (!history_->problem().empty())
    notices.push_back({Notice::Level::Warning, "no history is kept: " + history_->problem()});
  if (resumed_) {
    // The history dropped them when that run was stopped.
    std::set<GoneSample>& gone = resumed_->record.gone;
    for (const Result& result : record_.results) gone.erase({result.id, result.label});
    record_.gone.merge(gone);
  }
  if (auto warning = options_.baseline ? options_.baseline->compare(record_) : std::nullopt)
    notices.push_back({Notice::Level::Warning, std::move(*warning)});
}

void Session::execute_recorded(const std::vector<Plan>& plans, const std::vector<size_t>& taken_over,
                               const std::vector<Notice>& notices) {
  const Store store(absolute_path(options_.results));
  if (!journal_) journal_.emplace(store.create_run(record_.header.shard));
  if (!site_) {
    const SiteSetup setup{facts_.slots, facts_.cores, options_.execute.jobs_per_gpu, options_.watch, store.folder()};
    site_ = make_site(facts_.machine, facts_.cluster.get(), setup);
  }

  // The journal hears first, so that nothing is shown as done which a resumed run would do again.
  const Listener emit = [&](const Event& event) {
    journal_->on(event);
    console_.on(event);
    if (!std::holds_alternative<RunStarted>(event)) return;
    for (const size_t index : taken_over) journal_->add(record_.results[index]);
    store.mark_latest(journal_->folder());
    for (const Notice& notice : notices) console_.on(notice);
  };
  ExecuteOptions execute_options = options_.execute;
  execute_options.emit_output = options_.console.wants_output();
  if (profiles_.empty()) profiles_ = stored_profiles_ = read_profiles(store.folder());
  try {
    const JobControl job_control;
    ProbedJudgeFacts judge_facts(facts_.machine);
    execute(plans, record_,
            {facts_.machine, judge_facts, *site_, execute_options, expected_durations(store, options_), profiles_,
             journal_->folder() + "/logs", emit, store.folder()});
  } catch (const interrupt::Interrupted&) {
    site_.reset();  // during a probe that a verdict called for
  }
  if (!options_.watch) site_.reset();
  emit(RunEnded{record_});
}

/// A failure here costs no verdict, so it does not fail the run.
void Session::tidy_store() {
  try {
    const Store store(absolute_path(options_.results));
    if (std::optional<History> history = std::exchange(history_, std::nullopt)) history->save(record_);
    update_durations(store.folder(), record_);
    update_profiles(store.folder(), std::exchange(stored_profiles_, {}), std::exchange(profiles_, {}));
    LastVerdicts::prune(store, options_.suite.kinds);
  } catch (const std::exception& error) {
    console_.on(Notice{Notice::Level::Warning, std::string("the results folder was not tidied: ") + error.what()});
  }
}

}  // namespace sr
