#pragma once

#include <map>

#include "model/site.hpp"
#include "schedule/port.hpp"
#include "sites/gpu_monitor.hpp"
#include "sites/hardware_survey.hpp"
#include "sites/task_folders.hpp"
#include "sites/warm_starts.hpp"
#include "sites/written_files.hpp"

namespace sr {

struct SiteSetup {
  int slots = 1;
  int cores = 1;
  int jobs_per_gpu = 1;      ///< or kShareByMemory
  bool keeps_hosts = false;  ///< from one run to the next
  std::string results_folder;
};

/// This machine.
class LocalSite : public Site {
 public:
  /// `shared_parent` is as for Workspace.
  LocalSite(Machine& machine, const SiteSetup& setup, const std::string& shared_parent = "");

  Resources resources() override;
  Demand demand_of(const Plan& plan, const Profile& profile) const override;
  std::vector<int> gpu_load() const override;
  void begin_run(size_t tasks, const Preview& preview, SiteListener listener) override;
  void release(size_t task) override { warm_starts_.release(task); }
  void keep_files(size_t task, const std::string& target) override { temp_folders_.keep_files(task, target); }
  void end_attempt(size_t task) override;
  void end_run() override;
  JobId start(JobRequest request) override;
  void expect(JobRequest&& request) override;
  News wait() override;
  void classify(const EndedRank& rank, RankEnd how) override { supervisor_.classify(rank, how); }
  Poller& poller() override { return supervisor_.poller(); }
  StopRequest stop_request() override;
  void cancel_all(bool at_once) override;

 protected:
  /// What a job holds until it is over.
  struct Holdings {
    std::string job_folder;           ///< for MPI's shared memory, or for the exchange with other machines
    Port port;                        ///< where a spawned group meets
    std::optional<size_t> warm_task;  ///< its task, if it may start warm
    Strings expected_globs;           ///< as the rule has them
    ExpectedFiles expected_files;
  };

  /// That of the request's job. `make` is called unless it inherits one.
  /// It also gets the copy that the job asks for.
  const std::string& temp_folder_for(JobRequest& request, std::string (Workspace::*make)());
  /// What the process inherits from this machine.
  Environment inherited_environment(const ProcessRecipe& process);
  /// With its callbacks, and with `temp_folder` filled in.
  JobSpec make_spec(JobRequest& request, const std::string& temp_folder, Holdings& held);

  Machine& machine_;
  SiteSetup setup_;
  SiteListener listener_;
  std::map<JobId, Holdings> holdings_;
  Supervisor supervisor_;

 private:
  JobId launch(JobRequest request, bool is_held);
  bool has_plain_launcher(const JobRequest& request) const;
  void drop_expected();
  void watch_gpus(JobId job, const std::vector<int>& gpus);

  TaskFolders temp_folders_{supervisor_.workspace(), setup_.results_folder};
  WarmStarts warm_starts_{supervisor_};
  std::optional<GpuMonitor> gpu_monitor_;
  HardwareSurvey hardware_survey_{machine_, supervisor_.workspace()};

  /// A job whose launcher has started ahead.
  struct Expected {
    size_t task = 0;
    Strings key;
    JobId job = 0;
  };
  std::optional<Expected> expected_;
  /// Such jobs that were not needed and are ending, with their temporary folders.
  std::map<JobId, std::string> dropped_;
};

}  // namespace sr
