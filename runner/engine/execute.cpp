#include "engine/execute.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "engine/allocator.hpp"
#include "engine/check.hpp"
#include "engine/fork_safeguard.hpp"
#include "engine/golden_writer.hpp"
#include "engine/input_recorder.hpp"
#include "engine/litter.hpp"
#include "engine/log_name.hpp"
#include "engine/ordered_rerun.hpp"
#include "engine/profiling.hpp"
#include "engine/recipe_builder.hpp"
#include "engine/reproduce.hpp"
#include "engine/task_list.hpp"
#include "store/changes.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "verdict/criteria.hpp"
#include "verdict/hints.hpp"
#include "verdict/judge.hpp"
#include "verdict/judge_process.hpp"
#include "verdict/warnings.hpp"

namespace sr {
namespace {

constexpr Seconds kTickInterval{0.1};

/// The lease that a sample gets on an idle machine, and with one GPU always. A host that starts with it can serve the
/// sample even if an import reads CUDA_VISIBLE_DEVICES.
Strings likely_lease(const Plan& plan, const std::vector<Gpu>& gpus) {
  Strings uuids;
  for (size_t i = 0; i < gpus.size() && std::ssize(uuids) < plan.gpus; ++i) {
    if (plan.fitting_gpus.empty() || has(plan.fitting_gpus, static_cast<int>(i))) uuids.push_back(gpus[i].uuid);
  }
  return uuids;
}

/// An attempt in progress: its main job, and then the jobs of each follow-up in turn, all on one lease.
struct Attempt {
  Lease lease;
  RecipeContext context;
  InputRecorder::Named named_inputs;
  std::deque<std::unique_ptr<FollowUp>> follow_ups;
  std::optional<ExtraJob> extra_job;  ///< of the first follow-up, once the main job is over
  Conclusion conclusion;
};

class Execution {
 public:
  Execution(const std::vector<Plan>& plans, RunRecord& record, const RunContext& context)
      : plans_(plans),
        record_(record),
        context_(context),
        site_(context.site),
        poller_(site_.poller()),
        resources_(site_.resources()),
        tasks_(plans, record),
        inputs_(context.machine) {}

  void run() {
    prepare();
    std::vector<const Plan*> to_run;
    for (size_t task = 0; task < tasks_.size(); ++task) to_run.push_back(&tasks_.plan_of(task));
    Litter litter(to_run, context_.results_folder);
    for (size_t index = 0; index < plans_.size() && !stopping_; ++index) {
      const std::optional<Verdict>& verdict = plans_[index].verdict;
      if (verdict && !record_.results[index].has_verdict()) conclude_unstarted(index, *verdict);
    }
    while (true) {
      const StopRequest stop = site_.stop_request();
      stopping_ = stopping_ || stop != StopRequest::None;
      if (stopping_) site_.cancel_all(stop == StopRequest::Immediate);
      allocator_->set_gpu_load(site_.gpu_load());
      while (auto lease = stopping_ ? std::nullopt : allocator_->next()) start_attempt(std::move(*lease));
      if (running_.empty() && !stopping_ && allocator_->held_by_others().empty()) abandon_waiting();
      if (running_.empty() && (stopping_ || !allocator_->has_waiting())) break;
      if (!stopping_ && !running_.empty()) announce_next();
      report_wait_for_gpus();
      tick();
      take(site_.wait());
      record_.seconds = running_time() - began_;
    }
    site_.end_run();
    if (std::string text = litter.describe(); !text.empty())
      context_.emit(Notice{Notice::Level::Litter, std::move(text)});
  }

 private:
  void prepare() {
    const Capacity& capacity = resources_.capacity;
    std::vector<Task> tasks;
    std::vector<Forecast> forecasts(plans_.size());
    for (size_t task = 0; task < tasks_.size(); ++task) {
      const Plan& plan = tasks_.plan_of(task);
      const auto stored = context_.durations.find(plan.id);
      // One at a time, declared tests keep their order, on which they may count.
      const bool keeps_order = plan.sample->declared && capacity.slots == 1;
      const auto estimate =
          stored != context_.durations.end() && !keeps_order ? std::optional(stored->second) : std::nullopt;
      Demand demand = site_.demand_of(plan, profile_of(task));
      const double gpu_share =
          demand.gpus > 0 ? 1.0 * plan.gpus * demand.gpu_shares / (capacity.gpus * capacity.jobs_per_gpu) : 0;
      forecasts[tasks_[task].index] = {estimate, std::max(gpu_share, 1.0 * demand.slots / capacity.slots)};
      tasks_.result_of(task).slots = demand.slots;
      tasks.push_back({std::move(demand), estimate, tasks_[task].held});
      tasks.back().is_urgent = !keeps_order && failed_before(tasks_.result_of(task).past);
    }
    // One at a time, no order is quicker than another.
    if (capacity.slots > 1 || std::ranges::any_of(tasks, &Task::is_urgent)) tasks_.measure_chains(tasks);
    SiteListener listener{.on_notice = context_.emit};
    if (context_.options.emit_output) listener.on_line = context_.emit;
    site_.begin_run(
        tasks_.size(), [&](size_t task) { return preview(task); }, std::move(listener));
    context_.emit(RunStarted{record_, forecasts});

    Strings shared_uuids;
    for (const Gpu& gpu : resources_.gpus) {
      if (resources_.shares_gpus) shared_uuids.push_back(gpu.uuid);
    }
    began_ = running_time() - record_.seconds;
    allocator_.emplace(capacity, tasks, shared_uuids, poller_);
  }

  RecipeContext recipe_context(Strings gpu_uuids = {}) const {
    return {context_.machine, context_.options.embed_python, std::move(gpu_uuids)};
  }

  /// Only the samples that could learn something have an entry.
  Profile& profile_of(size_t task) {
    const Plan& plan = tasks_.plan_of(task);
    if (!plan.runs_python() && plan.gpus == 0) return unused_profile_;
    Profile& profile = context_.profiles[plan.id];
    forget_if_changed(profile, tasks_.result_of(task).conditions.fingerprint);
    return profile;
  }

  std::optional<Recipe> preview(size_t task) {
    const Plan& plan = tasks_.plan_of(task);
    if (!plan.runs_python() || plan.placement) return std::nullopt;
    RecipeContext context = recipe_context(likely_lease(plan, resources_.gpus));
    context.profile = profile_of(task);
    return make_recipe(plan, context);
  }

  std::string reproduce(const Plan& plan, const Recipe& recipe) const {
    return reproduce_line(plan, recipe, context_.machine.environment(), context_.options.own_flags);
  }

  std::string log_prefix_of(size_t task) {
    return join_path(context_.log_folder, log_name(tasks_.plan_of(task).id, tasks_.result_of(task).attempts + 1));
  }

  void announce_next() {
    const std::optional<size_t> task = allocator_->first_in_line();
    if (!task || std::exchange(announced_, task) == task) return;
    const Plan& plan = tasks_.plan_of(*task);
    if (plan.launcher == nullptr || plan.placement) return;
    RecipeContext context = recipe_context(likely_lease(plan, resources_.gpus));
    context.log_prefix = log_prefix_of(*task);
    site_.expect({&plan, make_recipe(plan, context), context.log_prefix, {*task}});
  }

  void start_attempt(Lease lease) {
    const size_t task = lease.task;
    const Plan& plan = tasks_.plan_of(task);
    if (std::optional<Verdict> skip = tasks_.find_failed_link(task)) {
      allocator_->release(lease, false);
      conclude_unstarted(tasks_[task].index, std::move(*skip));
      return admit_successors(task);
    }
    Result& result = tasks_.result_of(task);
    result.started = running_time() - began_;
    result.gpus.clear();
    Attempt attempt{std::move(lease), recipe_context()};
    attempt.context.log_prefix = log_prefix_of(task);
    for (const int position : attempt.lease.gpus) {
      const Gpu& gpu = resources_.gpus[static_cast<size_t>(position)];
      if (!plan.placement) attempt.context.gpu_uuids.push_back(gpu.uuid);  // on a cluster, the launcher names them
      result.gpus.push_back(gpu.ordinal);
    }
    if (auto check = make_check(plan)) attempt.follow_ups.push_back(std::move(check));
    if (plan.wrapper != nullptr) {
      if (auto follow_up = plan.wrapper->make_follow_up(plan, attempt.context.log_prefix, context_.options.own_flags))
        attempt.follow_ups.push_back(std::move(follow_up));
    }
    context_.emit(SampleStarted{tasks_[task].index});

    Recipe recipe = make_recipe(plan, attempt.context);
    attempt.named_inputs = InputRecorder::find_named(plan, recipe);
    attempt.conclusion.reproduce = reproduce(plan, recipe);
    const JobId job = site_.start({&plan, std::move(recipe), attempt.context.log_prefix, attempt.lease});
    running_.emplace(job, std::move(attempt));
  }

  const Plan& current_plan(const Attempt& attempt) const {
    return attempt.extra_job ? *attempt.extra_job->plan : tasks_.plan_of(attempt.lease.task);
  }

  void take(News news) {
    for (const EndedRank& rank : news.ended_ranks)
      site_.classify(rank, classify_rank(rank.outcome, current_plan(running_.at(rank.job)), context_.judge_facts));
    for (FinishedJob& finished : news.finished)
      finish_job(std::move(running_.extract(finished.job).mapped()), finished.outcome);
  }

  void finish_job(Attempt attempt, Outcome& outcome) {
    const size_t task = attempt.lease.task;
    for (const std::string& name : outcome.lost_nodes) lose_node(name);
    if (outcome.cancelled) {
      site_.end_attempt(task);
      context_.emit(SampleFinished{tasks_[task].index, tasks_.result_of(task)});
      return allocator_->release(attempt.lease, false);
    }
    if (attempt.extra_job) {
      judge_extra_job(attempt, outcome);
    } else if (!outcome.host_problem.empty()) {
      site_.release(task);
      return start_over(attempt, {Notice::Level::Detail, " runs again, cold: " + outcome.host_problem});
    } else {
      attempt.conclusion.verdict = verdict_on(outcome, task, true);
      if (attempt.conclusion.verdict.status() != Status::Passed && was_crowded_out(outcome)) {
        profile_of(task).runs_alone = true;
        allocator_->change_demand(task, site_.demand_of(tasks_.plan_of(task), profile_of(task)));
        return start_over(attempt, {Notice::Level::Note, " ran out of memory on a shared GPU, and runs again alone"});
      }
      take_main_job(attempt, outcome);
    }
    while (!attempt.extra_job && !attempt.follow_ups.empty()) {
      attempt.extra_job = attempt.follow_ups.front()->begin(attempt.conclusion);
      if (!attempt.extra_job) attempt.follow_ups.pop_front();
    }
    attempt.extra_job ? start_extra_job(std::move(attempt)) : end_attempt(attempt);
  }

  /// The attempt does not count. `notice` goes after the sample's id.
  void start_over(const Attempt& attempt, Notice notice) {
    site_.end_attempt(attempt.lease.task);
    notice.text.insert(0, tasks_.plan_of(attempt.lease.task).id);
    context_.emit(notice);
    allocator_->release(attempt.lease, true);
  }

  void take_main_job(Attempt& attempt, const Outcome& outcome) {
    const size_t task = attempt.lease.task;
    const Plan& plan = tasks_.plan_of(task);
    Verdict& verdict = attempt.conclusion.verdict;
    tasks_[task].attempts.count_attempt(outcome);
    const std::string leaks = plan.settings->leaks_fail ? "" : describe_leaks(outcome);
    if (!leaks.empty()) context_.emit(Notice{Notice::Level::Warning, plan.id + " " + leaks});
    for (const Hint& hint : add_hints(verdict, outcome, plan))
      context_.emit(Notice{hint.is_warning ? Notice::Level::Warning : Notice::Level::Note, plan.id + " " + hint.text});
    learn(attempt, outcome, verdict.status() == Status::Passed);
    const auto has_place = [](const ProcessOutcome& rank) { return rank.python && !rank.python->place.empty(); };
    if (std::ranges::any_of(outcome.ranks, has_place))
      attempt.conclusion.reproduce = runner_line(plan, context_.options.own_flags);
    if (verdict.status() != Status::Failed || stopping_) return;
    if (outcome.is_inexact_fork) attempt.follow_ups.push_front(make_fork_safeguard(plan, profile_of(task)));
    if (auto rerun = make_ordered_rerun(plan, outcome, context_.judge_facts))
      attempt.follow_ups.push_front(std::move(rerun));
  }

  void learn(const Attempt& attempt, const Outcome& outcome, bool has_passed) {
    const size_t task = attempt.lease.task;
    inputs_.record(tasks_.plan_of(task), attempt.named_inputs, outcome, has_passed, tasks_.result_of(task).conditions);
    if (has_passed) learn_from_pass(profile_of(task), outcome);
    tasks_.result_of(task).warnings =
        has_passed ? find_warnings(outcome, tasks_.plan_of(task)) : std::vector<PythonWarning>();
  }

  Verdict verdict_on(Outcome& outcome, size_t task, bool may_update_golden) {
    const Plan& plan = tasks_.plan_of(task);
    plan.sample->kind->read_artifacts(plan, outcome);
    Verdict verdict = judge(outcome, plan, context_.judge_facts);
    if (plan.settings->criteria) verdict = apply_criteria(std::move(verdict), outcome, *plan.settings->criteria);
    if (verdict.status() != Status::Passed) return verdict;
    const OutputCheck check = check_output(outcome, plan, tasks_[task].attempts.reference());
    if (!check.golden_output || !context_.options.update_golden || plan.settings->expect_failure) return check.verdict;
    return may_update_golden ? golden_writer_.update(plan, *check.golden_output, check.verdict) : verdict;
  }

  void start_extra_job(Attempt attempt) {
    const ExtraJob& extra = *attempt.extra_job;
    Recipe recipe = make_recipe(*extra.plan, attempt.context);
    if (extra.merges_streams) recipe.streams = Recipe::Streams::OneTerminal;
    const JobId job = site_.start({extra.plan, std::move(recipe), attempt.context.log_prefix + extra.log_suffix,
                                   attempt.lease, extra.inherits_temp_folder, extra.role == ExtraJob::Role::WarmRerun});
    running_.emplace(job, std::move(attempt));
  }

  void judge_extra_job(Attempt& attempt, Outcome& outcome) {
    const size_t task = attempt.lease.task;
    const ExtraJob& extra = *attempt.extra_job;
    const bool may_replace = extra.role == ExtraJob::Role::Replacement;
    const Verdict verdict = extra.role == ExtraJob::Role::Other ? judge(outcome, *extra.plan, context_.judge_facts)
                                                                : verdict_on(outcome, task, may_replace);
    if (may_replace && verdict.status() == Status::Passed) {
      tasks_[task].attempts.replace_logs(outcome);
      learn(attempt, outcome, true);
    } else {
      tasks_[task].attempts.add_to_attempt(outcome, extra.keeps_logs && verdict.status() != Status::Passed);
    }
    attempt.extra_job = attempt.follow_ups.front()->take(verdict, attempt.conclusion);
    if (!attempt.extra_job) attempt.follow_ups.pop_front();
  }

  void keep_files(const Attempt& attempt) {
    const std::string folder = attempt.context.log_prefix + std::string(kKeptEnding);
    if (attempt.conclusion.verdict.status() == Status::Failed) site_.keep_files(attempt.lease.task, folder);
    Strings& files = tasks_.result_of(attempt.lease.task).files;
    files.clear();
    find_below(folder, [&](const std::string& path) {
      if (is_file(path)) files.push_back(path);
      return false;
    });
  }

  void end_attempt(Attempt& attempt) {
    const size_t task = attempt.lease.task;
    keep_files(attempt);
    site_.end_attempt(task);
    // Any further attempt starts cold, so nothing that forks share, such as the hash seed, is the same again.
    site_.release(task);
    auto& [verdict, reproduce, warnings, notes] = attempt.conclusion;
    for (const std::string& note : notes)
      context_.emit(Notice{Notice::Level::Note, tasks_.plan_of(task).id + " " + note});
    for (const std::string& warning : warnings)
      context_.emit(Notice{Notice::Level::Warning, tasks_.plan_of(task).id + " " + warning});
    const Attempts::Next next = tasks_[task].attempts.take(verdict, !stopping_);
    allocator_->release(attempt.lease, next != Attempts::Next::Conclude);
    if (next == Attempts::Next::Retry) {
      Result failure = tasks_.result_of(task);
      failure.verdict = std::move(verdict);
      failure.awaits_retry = true;
      failure.finished = wall_time();
      failure.reproduce = std::move(reproduce);
      context_.emit(SampleRetried{tasks_[task].index, failure});
    } else if (next == Attempts::Next::Conclude) {
      conclude(tasks_[task].index, std::move(verdict), std::move(reproduce));
      admit_successors(task);
    }
  }

  void admit_successors(size_t task) {
    for (const size_t successor : tasks_.release_successors(task)) allocator_->admit(successor);
  }

  void conclude_unstarted(size_t index, Verdict verdict) {
    conclude(index, std::move(verdict), reproduce(plans_[index], make_recipe(plans_[index], recipe_context())));
  }

  void conclude(size_t index, Verdict verdict, std::string reproduce) {
    Result& result = record_.results[index];
    result.verdict = apply_gates(std::move(verdict), result.past, context_.options);
    result.finished = wall_time();
    result.reproduce = std::move(reproduce);
    context_.emit(SampleFinished{index, result});
    stopping_ = stopping_ || (context_.options.fail_fast && result.status() == Status::Failed);
  }

  void lose_node(const std::string& name) {
    const auto node = std::ranges::find(resources_.node_names, name);
    if (node == resources_.node_names.end() || !lost_nodes_.insert(name).second) return;
    allocator_->lose_node(static_cast<int>(node - resources_.node_names.begin()));
    context_.emit(Notice{Notice::Level::Warning, "lost the node " + name + "; nothing more starts there"});
  }

  /// What cannot start although nothing runs needs a node that was lost.
  void abandon_waiting() {
    while (const auto task = allocator_->abandon_next()) {
      conclude_unstarted(tasks_[*task].index,
                         {Cause::Launch, "too few nodes are left, after losing " +
                                             join({lost_nodes_.begin(), lost_nodes_.end()}, ", ")});
      admit_successors(*task);
    }
  }

  Instant running_time() const { return poller_.without_pauses(Clock::now()); }

  void report_wait_for_gpus() {
    if (allocator_->held_by_others().empty() || !running_.empty() || std::exchange(reported_wait_, true)) return;
    context_.emit(Notice{Notice::Level::Note, "waiting for a GPU that another sample-runner has leased"});
  }

  void tick() {
    if (!poller_.reached(next_tick_)) return;
    next_tick_ = poller_.now() + kTickInterval;
    poller_.reached(next_tick_);
    context_.emit(Tick{});
  }

  const std::vector<Plan>& plans_;
  RunRecord& record_;
  const RunContext& context_;
  Site& site_;
  Poller& poller_;
  Resources resources_;
  TaskList tasks_;
  InputRecorder inputs_;
  GoldenWriter golden_writer_;
  std::optional<Allocator> allocator_;
  std::map<JobId, Attempt> running_;
  std::set<std::string> lost_nodes_;
  Profile unused_profile_;
  std::optional<size_t> announced_;
  Instant began_;
  Instant next_tick_;
  bool stopping_ = false;
  bool reported_wait_ = false;
};

}  // namespace

Verdict apply_gates(Verdict verdict, const Past& past, const ExecuteOptions& options) {
  if (!options.forbids_new_skips || verdict.status() != Status::Skipped || !passed_before(past))
    return forbid_skip(std::move(verdict), options.forbidden_skips);
  const Cause cause = verdict.cause;
  Verdict failure = forbid_skip(std::move(verdict), {cause});
  failure.reason.insert(0, "newly ");
  return failure;
}

void execute(const std::vector<Plan>& plans, RunRecord& record, const RunContext& context) {
  Execution(plans, record, context).run();
}

}  // namespace sr
