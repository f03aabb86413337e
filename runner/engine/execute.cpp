#include "engine/execute.hpp"

#include <algorithm>
#include <utility>

#include "engine/allocator.hpp"
#include "engine/attempt_runner.hpp"
#include "engine/litter.hpp"
#include "engine/task_list.hpp"
#include "store/changes.hpp"
#include "verdict/judge.hpp"

namespace sr {
namespace {

constexpr Seconds kTickInterval{0.1};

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
        runner_(tasks_, resources_.gpus, context) {}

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
      if (!runner_.any_running() && !stopping_ && allocator_->held_by_others().empty()) abandon_waiting();
      if (!runner_.any_running() && (stopping_ || !allocator_->has_waiting())) break;
      if (!stopping_ && runner_.any_running()) announce_next();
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
      Demand demand = runner_.demand_of(task);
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
        tasks_.size(), [&](size_t task) { return runner_.preview(task); }, std::move(listener));
    context_.emit(RunStarted{record_, forecasts});

    Strings shared_uuids;
    for (const Gpu& gpu : resources_.gpus) {
      if (resources_.shares_gpus) shared_uuids.push_back(gpu.uuid);
    }
    began_ = running_time() - record_.seconds;
    allocator_.emplace(capacity, tasks, shared_uuids, poller_);
  }

  void announce_next() {
    const std::optional<size_t> task = allocator_->first_in_line();
    if (task && std::exchange(announced_, task) != task) runner_.announce(*task);
  }

  void start_attempt(Lease lease) {
    const size_t task = lease.task;
    if (std::optional<Verdict> skip = tasks_.find_failed_link(task)) {
      allocator_->release(lease, false);
      conclude_unstarted(tasks_[task].index, std::move(*skip));
      return admit_successors(task);
    }
    tasks_.result_of(task).started = running_time() - began_;
    runner_.start(std::move(lease));
  }

  void take(News news) {
    for (const EndedRank& rank : news.ended_ranks) runner_.classify(rank);
    for (FinishedJob& job : news.finished) {
      for (const std::string& name : job.outcome.lost_nodes) lose_node(name);
      if (auto ended = runner_.finish_job(job, stopping_)) end_attempt(std::move(*ended));
    }
  }

  void end_attempt(EndedAttempt attempt) {
    const size_t task = attempt.lease.task;
    switch (attempt.end) {
      case EndedAttempt::End::Judged:
        return retry_or_conclude(attempt.lease, std::move(attempt.verdict), std::move(attempt.reproduce));
      case EndedAttempt::End::Cancelled:
        context_.emit(SampleFinished{tasks_[task].index, tasks_.result_of(task)});
        return allocator_->release(attempt.lease, false);
      case EndedAttempt::End::CrowdedOut:
        allocator_->change_demand(task, runner_.demand_of(task));
        [[fallthrough]];
      case EndedAttempt::End::HostFailed:
        return allocator_->release(attempt.lease, true);
    }
  }

  void retry_or_conclude(const Lease& lease, Verdict verdict, std::string reproduce) {
    const size_t task = lease.task;
    const Attempts::Next next = tasks_[task].attempts.take(verdict, !stopping_);
    allocator_->release(lease, next != Attempts::Next::Conclude);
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
    conclude(index, std::move(verdict), runner_.reproduce_unstarted(plans_[index]));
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
    if (allocator_->held_by_others().empty() || runner_.any_running() || std::exchange(reported_wait_, true)) return;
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
  AttemptRunner runner_;
  std::optional<Allocator> allocator_;
  std::set<std::string> lost_nodes_;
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
