#pragma once

#include <deque>
#include <map>

#include "engine/golden_writer.hpp"
#include "engine/input_recorder.hpp"
#include "engine/recipe_builder.hpp"
#include "engine/run_context.hpp"
#include "engine/task_list.hpp"
#include "model/follow_up.hpp"

namespace sr {

struct EndedAttempt {
  /// Only an attempt that was judged counts.
  enum class End {
    Judged,
    Cancelled,
    HostFailed,  ///< the task has to run again, and will start cold
    CrowdedOut,  ///< the task has to run again, and now demands a GPU of its own
  };
  End end;
  Lease lease;
  Verdict verdict;        ///< if it was judged
  std::string reproduce;  ///< likewise
};

/// Takes each attempt from its lease to its verdict: the main job, and then the jobs of each follow-up in turn. It
/// decides neither which task starts nor whether one is tried again.
class AttemptRunner {
 public:
  /// `gpus` are by their positions in a lease.
  AttemptRunner(TaskList& tasks, const std::vector<Gpu>& gpus, const RunContext& context)
      : tasks_(tasks), gpus_(gpus), context_(context), site_(context.site), inputs_(context.machine) {}

  Demand demand_of(size_t task);
  /// As Site::Preview.
  std::optional<Recipe> preview(size_t task);
  /// Tells the site that the task is likely to start next.
  void announce(size_t task);
  std::string reproduce_unstarted(const Plan& plan) const;

  void start(Lease lease);
  bool any_running() const { return !running_.empty(); }
  /// Judges the rank, and gives the site the answer.
  void classify(const EndedRank& rank);
  /// Gives nothing if the attempt goes on with another job. A run that is stopping does not rerun a failure.
  std::optional<EndedAttempt> finish_job(FinishedJob& job, bool is_stopping);

 private:
  struct Attempt {
    Lease lease;
    RecipeContext context;
    InputRecorder::Named named_inputs;
    std::deque<std::unique_ptr<FollowUp>> follow_ups;
    std::optional<ExtraJob> extra_job;  ///< of the first follow-up, once the main job is over
    Conclusion conclusion;
  };

  RecipeContext recipe_context(Strings gpu_uuids = {}) const;
  /// Only the samples that could learn something have an entry.
  Profile& profile_of(size_t task);
  std::string reproduce(const Plan& plan, const Recipe& recipe) const;
  std::string log_prefix_of(size_t task);
  /// `text` goes after the sample's id.
  void notify(size_t task, Notice::Level level, const std::string& text);

  Verdict verdict_on(Outcome& outcome, size_t task, bool may_update_golden);
  void take_main_job(Attempt& attempt, const Outcome& outcome, bool is_stopping);
  void learn(const Attempt& attempt, const Outcome& outcome, bool has_passed);
  void start_extra_job(Attempt attempt);
  void judge_extra_job(Attempt& attempt, Outcome& outcome);

  void keep_files(const Attempt& attempt);
  EndedAttempt abandon(Attempt attempt, EndedAttempt::End end);
  EndedAttempt complete(Attempt attempt);

  TaskList& tasks_;
  const std::vector<Gpu>& gpus_;
  const RunContext& context_;
  Site& site_;
  InputRecorder inputs_;
  GoldenWriter golden_writer_;
  std::map<JobId, Attempt> running_;
  Profile unused_profile_;
};

}  // namespace sr
