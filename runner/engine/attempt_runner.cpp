#include "engine/attempt_runner.hpp"

#include <algorithm>
#include <utility>

#include "engine/check.hpp"
#include "engine/fork_safeguard.hpp"
#include "engine/log_name.hpp"
#include "engine/ordered_rerun.hpp"
#include "engine/profiling.hpp"
#include "engine/reproduce.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "verdict/criteria.hpp"
#include "verdict/hints.hpp"
#include "verdict/judge.hpp"
#include "verdict/judge_process.hpp"
#include "verdict/warnings.hpp"

namespace sr {
namespace {

/// The lease that a sample gets on an idle machine, and with one GPU always. A host that starts with it can serve the
/// sample even if an import reads CUDA_VISIBLE_DEVICES.
Strings likely_lease(const Plan& plan, const std::vector<Gpu>& gpus) {
  Strings uuids;
  for (size_t i = 0; i < gpus.size() && std::ssize(uuids) < plan.gpus; ++i) {
    if (plan.fitting_gpus.empty() || has(plan.fitting_gpus, static_cast<int>(i))) uuids.push_back(gpus[i].uuid);
  }
  return uuids;
}

}  // namespace

Demand AttemptRunner::demand_of(size_t task) {
  return site_.demand_of(tasks_.plan_of(task), profile_of(task));
}

std::optional<Recipe> AttemptRunner::preview(size_t task) {
  const Plan& plan = tasks_.plan_of(task);
  if (!plan.runs_python() || plan.placement) return std::nullopt;
  RecipeContext context = recipe_context(likely_lease(plan, gpus_));
  context.profile = profile_of(task);
  return make_recipe(plan, context);
}

void AttemptRunner::announce(size_t task) {
  const Plan& plan = tasks_.plan_of(task);
  if (plan.launcher == nullptr || plan.placement) return;
  RecipeContext context = recipe_context(likely_lease(plan, gpus_));
  context.log_prefix = log_prefix_of(task);
  site_.expect({&plan, make_recipe(plan, context), context.log_prefix, {task}});
}

std::string AttemptRunner::reproduce_unstarted(const Plan& plan) const {
  return reproduce(plan, make_recipe(plan, recipe_context()));
}

void AttemptRunner::start(Lease lease) {
  const size_t task = lease.task;
  const Plan& plan = tasks_.plan_of(task);
  Result& result = tasks_.result_of(task);
  result.gpus.clear();
  Attempt attempt{std::move(lease), recipe_context()};
  attempt.context.log_prefix = log_prefix_of(task);
  for (const int position : attempt.lease.gpus) {
    const Gpu& gpu = gpus_[static_cast<size_t>(position)];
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

void AttemptRunner::classify(const EndedRank& rank) {
  const Attempt& attempt = running_.at(rank.job);
  const Plan& plan = attempt.extra_job ? *attempt.extra_job->plan : tasks_.plan_of(attempt.lease.task);
  site_.classify(rank, classify_rank(rank.outcome, plan, context_.judge_facts));
}

std::optional<EndedAttempt> AttemptRunner::finish_job(FinishedJob& job, bool is_stopping) {
  Attempt attempt = std::move(running_.extract(job.job).mapped());
  Outcome& outcome = job.outcome;
  const size_t task = attempt.lease.task;
  if (outcome.cancelled) return abandon(std::move(attempt), EndedAttempt::End::Cancelled);
  if (attempt.extra_job) {
    judge_extra_job(attempt, outcome);
  } else if (!outcome.host_problem.empty()) {
    site_.release(task);
    notify(task, Notice::Level::Detail, "runs again, cold: " + outcome.host_problem);
    return abandon(std::move(attempt), EndedAttempt::End::HostFailed);
  } else {
    attempt.conclusion.verdict = verdict_on(outcome, task, true);
    if (attempt.conclusion.verdict.status() != Status::Passed && was_crowded_out(outcome)) {
      profile_of(task).runs_alone = true;
      notify(task, Notice::Level::Note, "ran out of memory on a shared GPU, and runs again alone");
      return abandon(std::move(attempt), EndedAttempt::End::CrowdedOut);
    }
    take_main_job(attempt, outcome, is_stopping);
  }
  while (!attempt.extra_job && !attempt.follow_ups.empty()) {
    attempt.extra_job = attempt.follow_ups.front()->begin(attempt.conclusion);
    if (!attempt.extra_job) attempt.follow_ups.pop_front();
  }
  if (!attempt.extra_job) return complete(std::move(attempt));
  start_extra_job(std::move(attempt));
  return std::nullopt;
}

RecipeContext AttemptRunner::recipe_context(Strings gpu_uuids) const {
  return {context_.machine, context_.options.embed_python, std::move(gpu_uuids)};
}

Profile& AttemptRunner::profile_of(size_t task) {
  const Plan& plan = tasks_.plan_of(task);
  if (!plan.runs_python() && plan.gpus == 0) return unused_profile_;
  Profile& profile = context_.profiles[plan.id];
  forget_if_changed(profile, tasks_.result_of(task).conditions.fingerprint);
  return profile;
}

std::string AttemptRunner::reproduce(const Plan& plan, const Recipe& recipe) const {
  return reproduce_line(plan, recipe, context_.machine.environment(), context_.options.own_flags);
}

std::string AttemptRunner::log_prefix_of(size_t task) {
  return join_path(context_.log_folder, log_name(tasks_.plan_of(task).id, tasks_.result_of(task).attempts + 1));
}

void AttemptRunner::notify(size_t task, Notice::Level level, const std::string& text) {
  context_.emit(Notice{level, tasks_.plan_of(task).id + " " + text});
}

Verdict AttemptRunner::verdict_on(Outcome& outcome, size_t task, bool may_update_golden) {
  const Plan& plan = tasks_.plan_of(task);
  plan.sample->kind->read_artifacts(plan, outcome);
  Verdict verdict = judge(outcome, plan, context_.judge_facts);
  if (plan.settings->criteria) verdict = apply_criteria(std::move(verdict), outcome, *plan.settings->criteria);
  if (verdict.status() != Status::Passed) return verdict;
  const OutputCheck check = check_output(outcome, plan, tasks_[task].attempts.reference());
  if (!check.golden_output || !context_.options.update_golden || plan.settings->expect_failure) return check.verdict;
  return may_update_golden ? golden_writer_.update(plan, *check.golden_output, check.verdict) : verdict;
}

void AttemptRunner::take_main_job(Attempt& attempt, const Outcome& outcome, bool is_stopping) {
  const size_t task = attempt.lease.task;
  const Plan& plan = tasks_.plan_of(task);
  Verdict& verdict = attempt.conclusion.verdict;
  tasks_[task].attempts.count_attempt(outcome);
  const std::string leaks = plan.settings->leaks_fail ? "" : describe_leaks(outcome);
  if (!leaks.empty()) notify(task, Notice::Level::Warning, leaks);
  for (const Hint& hint : add_hints(verdict, outcome, plan))
    notify(task, hint.is_warning ? Notice::Level::Warning : Notice::Level::Note, hint.text);
  learn(attempt, outcome, verdict.status() == Status::Passed);
  const auto has_place = [](const ProcessOutcome& rank) { return rank.python && !rank.python->place.empty(); };
  if (std::ranges::any_of(outcome.ranks, has_place))
    attempt.conclusion.reproduce = runner_line(plan, context_.options.own_flags);
  if (verdict.status() != Status::Failed || is_stopping) return;
  if (outcome.is_inexact_fork) attempt.follow_ups.push_front(make_fork_safeguard(plan, profile_of(task)));
  if (auto rerun = make_ordered_rerun(plan, outcome, context_.judge_facts))
    attempt.follow_ups.push_front(std::move(rerun));
}

void AttemptRunner::learn(const Attempt& attempt, const Outcome& outcome, bool has_passed) {
  const size_t task = attempt.lease.task;
  inputs_.record(tasks_.plan_of(task), attempt.named_inputs, outcome, has_passed, tasks_.result_of(task).conditions);
  if (has_passed) learn_from_pass(profile_of(task), outcome);
  tasks_.result_of(task).warnings =
      has_passed ? find_warnings(outcome, tasks_.plan_of(task)) : std::vector<PythonWarning>();
}

void AttemptRunner::start_extra_job(Attempt attempt) {
  const ExtraJob& extra = *attempt.extra_job;
  Recipe recipe = make_recipe(*extra.plan, attempt.context);
  if (extra.merges_streams) recipe.streams = Recipe::Streams::OneTerminal;
  const JobId job = site_.start({extra.plan, std::move(recipe), attempt.context.log_prefix + extra.log_suffix,
                                 attempt.lease, extra.inherits_temp_folder, extra.role == ExtraJob::Role::WarmRerun});
  running_.emplace(job, std::move(attempt));
}

void AttemptRunner::judge_extra_job(Attempt& attempt, Outcome& outcome) {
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

void AttemptRunner::keep_files(const Attempt& attempt) {
  const std::string folder = attempt.context.log_prefix + std::string(kKeptEnding);
  if (attempt.conclusion.verdict.status() == Status::Failed) site_.keep_files(attempt.lease.task, folder);
  Strings& files = tasks_.result_of(attempt.lease.task).files;
  files.clear();
  find_below(folder, [&](const std::string& path) {
    if (is_file(path)) files.push_back(path);
    return false;
  });
}

EndedAttempt AttemptRunner::abandon(Attempt attempt, EndedAttempt::End end) {
  site_.end_attempt(attempt.lease.task);
  return {end, std::move(attempt.lease)};
}

EndedAttempt AttemptRunner::complete(Attempt attempt) {
  const size_t task = attempt.lease.task;
  keep_files(attempt);
  site_.end_attempt(task);
  // Any further attempt starts cold, so nothing that forks share, such as the hash seed, is the same again.
  site_.release(task);
  auto& [verdict, reproduce, warnings, notes] = attempt.conclusion;
  for (const std::string& note : notes) notify(task, Notice::Level::Note, note);
  for (const std::string& warning : warnings) notify(task, Notice::Level::Warning, warning);
  return {EndedAttempt::End::Judged, std::move(attempt.lease), std::move(verdict), std::move(reproduce)};
}

}  // namespace sr
