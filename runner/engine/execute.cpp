#include "engine/execute.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <map>
#include <utility>

#include "engine/allocator.hpp"
#include "engine/attempts.hpp"
#include "engine/case_output.hpp"
#include "engine/input_recorder.hpp"
#include "engine/invocation.hpp"
#include "engine/job_starter.hpp"
#include "engine/placement.hpp"
#include "engine/replay.hpp"
#include "engine/reproduce.hpp"
#include "util/interrupt.hpp"
#include "util/job_control.hpp"
#include "util/path.hpp"
#include "verdict/hints.hpp"
#include "verdict/judge.hpp"
#include "verdict/judge_process.hpp"
#include "verdict/output_checks.hpp"

namespace sr {
namespace {

constexpr Seconds kTickInterval{0.1};

class Execution {
 public:
  Execution(const std::vector<Plan>& plans, RunRecord& record, const RunContext& context)
      : plans_(plans),
        record_(record),
        context_(context),
        supervisor_(context.supervisor),
        poller_(supervisor_.poller()),
        builder_(context.facts, supervisor_, context.options.embed_python),
        judge_facts_(context.facts.machine),
        starter_(context, builder_, judge_facts_),
        inputs_(context.facts.machine),
        gpus_(leasable_gpus(context.facts)),
        stop_deadline_(stop_deadline(context.facts)) {}

  void run() {
    const JobControl job_control;
    prepare();
    for (size_t index = 0; index < plans_.size() && !stopping_; ++index) {
      const std::optional<Verdict>& verdict = plans_[index].verdict;
      if (verdict && record_.results[index].status() == Status::NotRun) conclude(index, *verdict, {});
    }
    while (true) {
      check_allocation_deadline();
      stopping_ = stopping_ || interrupt::signal() != 0;
      if (stopping_) supervisor_.cancel_all(interrupt::was_repeated());
      while (auto lease = stopping_ ? std::nullopt : allocator_->next()) start(std::move(*lease));
      if (running_.empty() && !stopping_ && allocator_->held_by_others().empty()) abandon_waiting();
      if (running_.empty() && (stopping_ || !allocator_->has_waiting())) break;
      if (JobControl::is_stop_requested()) supervisor_.pause_while(JobControl::stop);
      report_wait_for_gpus();
      tick();
      for (auto& [job, outcome] : supervisor_.step()) finish(std::move(running_.extract(job).mapped()), outcome);
      record_.seconds = running_time() - began_;
    }
    for (Pending& pending : pending_) leave_pool(pending);
  }

 private:
  struct Pending {
    size_t index;
    Attempts attempts;
    std::vector<ImportPrefix*> warm;
    bool held = false;
    /// Other runs of a sample in its folder would overwrite one another's files, so each waits for the one before.
    bool waits_for_folder = false;
    std::optional<size_t> next_in_folder;
  };
  struct Running {
    Lease lease;
    Grant grant;
    std::unique_ptr<Replay> replay;
    InputRecorder::Named named_inputs;
    /// Set during a second run that tells whether this failure was an absence: see needs_ordered_output.
    std::optional<Verdict> doubtful_failure;
  };

  void prepare() {
    const Capacity capacity = capacity_of(context_.facts, gpus_, context_.options.jobs_per_gpu);
    std::vector<Task> tasks;
    std::vector<Forecast> forecasts(plans_.size());
    std::map<std::string, size_t> last_in_folder;
    for (size_t index = 0; index < plans_.size(); ++index) {
      const Plan& plan = plans_[index];
      if (plan.verdict || record_.results[index].status() != Status::NotRun) continue;
      const auto stored = context_.durations.find(plan.id);
      const auto estimate = stored != context_.durations.end() ? std::optional(stored->second) : std::nullopt;
      Demand demand = demand_of(plan, context_.facts);
      const int slots = demand.slots;
      const double gpu_share = demand.gpus > 0 ? 1.0 * plan.gpus / (capacity.gpus * capacity.jobs_per_gpu) : 0;
      forecasts[index] = {estimate, std::max(gpu_share, 1.0 * slots / capacity.slots)};
      Pending& pending = pending_.emplace_back(Pending{index, {plan, record_.results[index]}, builder_.announce(plan)});
      if (const auto failure = record_.interrupted_retries.find(index); failure != record_.interrupted_retries.end())
        pending.attempts.resume_after(failure->second);
      queue_for_folder(last_in_folder);
      pending.held = !pending.attempts.find_reference(plans_, record_) || pending.waits_for_folder;
      record_.results[index].slots = slots;
      tasks.push_back({std::move(demand), estimate, pending.held});
    }
    supervisor_.hosts().open();
    context_.emit(RunStarted{record_, forecasts});

    Strings uuids;
    for (const Gpu& gpu : gpus_.devices) uuids.push_back(gpu.uuid);
    began_ = running_time() - record_.seconds;
    allocator_ = std::make_unique<Allocator>(
        capacity, tasks, gpus_.assumed || context_.facts.cluster.is_slurm() ? Strings() : uuids, poller_);
  }

  /// For the newest task. `last_in_folder` holds the tasks of its sample or case, which are adjacent.
  void queue_for_folder(std::map<std::string, size_t>& last_in_folder) {
    const size_t task = pending_.size() - 1;
    const Plan& plan = plans_[pending_[task].index];
    const Plan* before = task > 0 ? &plans_[pending_[task - 1].index] : nullptr;
    const auto case_of = [](const Plan& some) { return some.test_case != nullptr ? some.test_case->label : ""; };
    if (before == nullptr || before->sample != plan.sample || case_of(*before) != case_of(plan)) last_in_folder.clear();
    if (plan.settings->cwd.starts_with("{tmp}")) return;
    const auto [last, is_first] = last_in_folder.try_emplace(working_folder(plan, ""), task);
    if (is_first) return;
    pending_[std::exchange(last->second, task)].next_in_folder = task;
    pending_[task].waits_for_folder = true;
  }

  void start(Lease lease) {
    const Pending& pending = pending_[lease.task];
    const Plan& plan = plans_[pending.index];
    Result& result = record_.results[pending.index];
    result.started = running_time() - began_;
    result.gpus.clear();

    Grant grant{.log_prefix = join_path(context_.log_folder, log_name(plan.id, result.attempts + 1)),
                .warm = pending.warm,
                .port = plan.launch == Launch::Spawn && !plan.placement ? lease_port() : Port()};
    for (const int position : lease.gpus) {
      const Gpu& gpu = gpus_.devices[static_cast<size_t>(position)];
      if (!plan.placement) grant.gpu_uuids.push_back(gpu.uuid);  // Slurm names a step's GPUs itself
      result.gpus.push_back(gpu.ordinal);
    }
    std::unique_ptr<Replay> replay;
    if (plan.is_replayed()) {
      grant.recording =
          fmt::format("{}/recordings/{}", parent_folder(context_.log_folder), file_name(grant.log_prefix));
      replay = std::make_unique<Replay>(plan, grant.recording);
    }
    context_.emit(SampleStarted{pending.index});
    launch(plan, {std::move(lease), std::move(grant), std::move(replay), InputRecorder::find_named(plan)});
  }

  void launch(const Plan& plan, Running running) {
    const uint64_t job = starter_.start(plan, running.grant, running.lease.nodes);
    running_.emplace(job, std::move(running));
  }

  void finish(Running running, Outcome& outcome) {
    Pending& pending = pending_[running.lease.task];
    const Plan& plan = plans_[pending.index];
    starter_.remove_folders(plan, running.grant);
    for (const std::string& name : outcome.lost_nodes) lose_node(name);
    // Any further attempt starts cold, so nothing that forks share, such as the hash seed, is the same again.
    leave_pool(pending);
    if (outcome.cancelled) {
      context_.emit(SampleFinished{pending.index, record_.results[pending.index]});
      allocator_->release(running.lease, false);
    } else if (outcome.host_lost) {
      context_.emit(Notice{Notice::Level::Detail, plan.id + " runs again, cold: its host died"});
      allocator_->release(running.lease, true);
    } else if (const Plan* call = running.replay ? running.replay->call() : nullptr) {
      const Verdict verdict = judge(outcome, *call, judge_facts_);
      pending.attempts.add_to_attempt(outcome, verdict.status() != Status::Passed);
      running.replay->take(verdict, context_.options.own_flags);
      replay_next(std::move(running));
    } else if (running.doubtful_failure) {
      const Verdict verdict = judge(outcome, plan, judge_facts_);
      pending.attempts.add_to_attempt(outcome, false);
      end_attempt(running, verdict.status() == Status::Skipped ? verdict : *running.doubtful_failure);
    } else {
      if (plan.test_case != nullptr) restore_case_output(outcome, plan);
      pending.attempts.count_attempt(outcome);
      Verdict verdict = verdict_on(outcome, plan, pending.attempts);
      inputs_.record(plan, running.named_inputs, outcome, verdict.status() == Status::Passed,
                     record_.results[pending.index].conditions);
      const auto is_doubtful = [&](const ProcessOutcome& rank) {
        return needs_ordered_output(rank, plan, judge_facts_);
      };
      if (verdict.status() == Status::Failed && !stopping_ && std::ranges::any_of(outcome.ranks, is_doubtful))
        return run_with_ordered_output(plan, std::move(running), std::move(verdict));
      if (!running.replay || verdict.status() != Status::Passed) return end_attempt(running, std::move(verdict));
      if (!running.replay->begin()) context_.emit(Notice{Notice::Level::Warning, plan.id + " made no call to replay"});
      replay_next(std::move(running));
    }
  }

  void run_with_ordered_output(const Plan& plan, Running running, Verdict failure) {
    running.doubtful_failure = std::move(failure);
    running.grant.merges_streams = true;
    running.grant.log_prefix += ".ordered";
    running.grant.warm.clear();
    launch(plan, std::move(running));
  }

  /// The calls run one after another, on the sample's own lease.
  void replay_next(Running running) {
    Replay& replay = *running.replay;
    if (!replay.next()) return end_attempt(running, replay.verdict());
    running.grant.log_prefix =
        fmt::format("{}/{}.call{}", context_.log_folder, file_name(replay.folder()), replay.number());
    running.grant.warm.clear();
    launch(*replay.call(), std::move(running));
  }

  Verdict verdict_on(const Outcome& outcome, const Plan& plan, const Attempts& attempts) {
    if (!plan.settings->leaks_fail) {
      const std::string leaks = describe_leaks(outcome);
      if (!leaks.empty()) context_.emit(Notice{Notice::Level::Warning, plan.id + " " + leaks});
    }
    Verdict verdict = judge(outcome, plan, judge_facts_);
    const bool may_update = context_.options.update_golden && !plan.settings->expect_failure;
    if (verdict.status() == Status::Passed)
      verdict = check_output(outcome, plan, attempts.reference(), may_update ? &golden_owners_ : nullptr);
    for (const Hint& hint : add_hints(verdict, outcome, plan))
      context_.emit(Notice{hint.is_warning ? Notice::Level::Warning : Notice::Level::Note, plan.id + " " + hint.text});
    return verdict;
  }

  void end_attempt(const Running& running, Verdict verdict) {
    Pending& pending = pending_[running.lease.task];
    const Attempts::Next next = pending.attempts.take(verdict, !stopping_);
    allocator_->release(running.lease, next != Attempts::Next::Conclude);
    if (next == Attempts::Next::Retry) {
      Result attempt = record_.results[pending.index];
      attempt.verdict = std::move(verdict);
      attempt.awaits_retry = true;
      attempt.finished = wall_time();
      attempt.reproduce = reproduce_line(plans_[pending.index], running.grant.gpu_uuids, context_.facts.machine,
                                         context_.options.own_flags);
      context_.emit(SampleRetried{pending.index, attempt});
    } else if (next == Attempts::Next::Conclude) {
      if (running.replay) record_.results[pending.index].reproduce = running.replay->reproduce();
      conclude(pending.index, std::move(verdict), running.grant.gpu_uuids);
      admit_successors(running.lease.task);
    }
  }

  /// Lets start what waited for `task`: the next run in its folder, and the rank counts that follow it in its family.
  /// Each of those starts once a smaller one has passed, to be compared with that, or once none of them can.
  void admit_successors(size_t task) {
    if (const auto next = pending_[task].next_in_folder) {
      pending_[*next].waits_for_folder = false;
      admit_if_ready(*next);
    }
    const std::string& family = plans_[pending_[task].index].family;
    for (; task < pending_.size() && !family.empty() && plans_[pending_[task].index].family == family; ++task)
      admit_if_ready(task);
  }

  void admit_if_ready(size_t task) {
    Pending& pending = pending_[task];
    if (!pending.held || pending.waits_for_folder || !pending.attempts.find_reference(plans_, record_)) return;
    pending.held = false;
    allocator_->admit(task);
  }

  void conclude(size_t index, Verdict verdict, const Strings& gpu_uuids) {
    Result& result = record_.results[index];
    result.verdict = forbid_skip(std::move(verdict), context_.options.forbidden_skips);
    result.finished = wall_time();
    if (result.reproduce.empty())
      result.reproduce = reproduce_line(plans_[index], gpu_uuids, context_.facts.machine, context_.options.own_flags);
    context_.emit(SampleFinished{index, result});
    stopping_ = stopping_ || (context_.options.fail_fast && result.status() == Status::Failed);
  }

  void lose_node(const std::string& name) {
    const Cluster& cluster = context_.facts.cluster;
    const auto node = std::ranges::find(cluster.nodes(), name, &Node::name);
    if (!cluster.is_slurm() || node == cluster.nodes().end() || !lost_nodes_.insert(name).second) return;
    allocator_->lose_node(static_cast<int>(node - cluster.nodes().begin()));
    context_.emit(Notice{Notice::Level::Warning, "lost the node " + name + "; nothing more starts there"});
  }

  /// What cannot start although nothing runs needs a node that was lost.
  void abandon_waiting() {
    while (const auto task = allocator_->abandon_next()) {
      conclude(pending_[*task].index,
               {Cause::Launch,
                "too few nodes are left, after losing " + join({lost_nodes_.begin(), lost_nodes_.end()}, ", ")},
               {});
      admit_successors(*task);
    }
  }

  void check_allocation_deadline() {
    if (stopping_ || !stop_deadline_ || Clock::now() < *stop_deadline_) return;
    context_.emit(Notice{Notice::Level::Warning, "the allocation's time is nearly up"});
    interrupt::request(SIGTERM);
  }

  Instant running_time() const { return poller_.without_pauses(Clock::now()); }

  void leave_pool(Pending& pending) {
    for (ImportPrefix* node : std::exchange(pending.warm, {})) supervisor_.hosts().finished(node);
  }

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
  Supervisor& supervisor_;
  Poller& poller_;
  JobBuilder builder_;
  ProbedJudgeFacts judge_facts_;
  JobStarter starter_;
  InputRecorder inputs_;
  GoldenOwners golden_owners_;
  GpuFacts gpus_;
  std::optional<Instant> stop_deadline_;
  std::set<std::string> lost_nodes_;
  std::unique_ptr<Allocator> allocator_;

  std::vector<Pending> pending_;  ///< by task
  std::map<uint64_t, Running> running_;
  Instant began_;
  Instant next_tick_;
  bool stopping_ = false;
  bool reported_wait_ = false;
};

}  // namespace

void execute(const std::vector<Plan>& plans, RunRecord& record, const RunContext& context) {
  Execution(plans, record, context).run();
}

}  // namespace sr
