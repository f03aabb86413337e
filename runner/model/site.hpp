#pragma once

#include <functional>

#include "model/news.hpp"
#include "model/notice.hpp"
#include "model/plan.hpp"
#include "model/recipe.hpp"
#include "schedule/resources.hpp"
#include "util/poller.hpp"

namespace sr {

/// What a site offers to one run.
struct Resources {
  Capacity capacity;
  std::vector<Gpu> gpus;     ///< by their positions in a lease
  bool shares_gpus = false;  ///< other runners on this machine may lease them too
  Strings node_names;        ///< of `capacity.nodes`
};

struct JobRequest {
  const Plan* plan;  ///< it outlives the job
  Recipe recipe;
  std::string log_prefix;
  Lease lease;
  bool inherits_temp_folder = false;  ///< as in ExtraJob
  bool may_start_warm = true;
};

struct SiteListener {
  std::function<void(const Notice&)> on_notice;
  std::function<void(const OutputLine&)> on_line;  ///< optional
};

enum class StopRequest { None, Graceful, Immediate };

/// Where jobs run. The engine knows only this interface. The implementations are in runner/sites. When a site goes, so
/// does every process that it started.
class Site {
 public:
  virtual ~Site() = default;

  virtual Resources resources() = 0;
  virtual Demand demand_of(const Plan& plan, const Profile& profile) const = 0;
  /// For each GPU, how many of its shares are in use by its memory, whoever holds that. Empty if it is not measured.
  virtual std::vector<int> gpu_load() const { return {}; }

  /// Gives the likely recipe of a task that could gain from being prepared for, as by a warm host.
  using Preview = std::function<std::optional<Recipe>(size_t task)>;
  /// Begins a run of that many tasks.
  virtual void begin_run(size_t tasks, const Preview& preview, SiteListener listener) = 0;
  /// Gives up what was prepared for the task. Its further jobs start cold.
  virtual void release(size_t task) = 0;

  /// Copies to `target` what the task's last job wrote in {tmp} or {copy}, if it was given either.
  virtual void keep_files(size_t /*task*/, const std::string& /*target*/) {}
  /// Removes the temporary folder of the task's last job.
  virtual void end_attempt(size_t task) = 0;
  virtual void end_run() = 0;

  virtual JobId start(JobRequest request) = 0;
  /// Tells of the job that is likely to be started next, so that its launcher can start up meanwhile.
  virtual void expect(JobRequest&& /*request*/) {}
  /// Until something happens, or a deadline of `poller` has come.
  virtual News wait() = 0;
  /// The answer to one of the last wait's `ended_ranks`.
  virtual void classify(const EndedRank& rank, RankEnd how) = 0;
  virtual Poller& poller() = 0;

  /// Whether the user or the site's time limit has asked for the run to end.
  virtual StopRequest stop_request() = 0;
  /// Ends every job without a verdict.
  virtual void cancel_all(bool at_once) = 0;
};

}  // namespace sr
