#pragma once

#include <map>

#include "model/site.hpp"
#include "schedule/port.hpp"
#include "supervise/supervisor.hpp"

namespace sr {

struct SiteSetup {
  int slots = 1;
  int cores = 1;
  int jobs_per_gpu = 1;
  bool keeps_hosts = false;  ///< from one run to the next
};

/// This machine.
class LocalSite : public Site {
 public:
  /// `shared_parent` is as for Workspace.
  LocalSite(Machine& machine, SiteSetup setup, const std::string& shared_parent = "");

  Resources resources() override;
  Demand demand_of(const Plan& plan) const override;
  void begin_run(size_t tasks, const Preview& preview, SiteListener listener) override;
  void release(size_t task) override;
  void end_attempt(size_t task) override;
  void end_run() override;
  JobId start(JobRequest request) override;
  News wait() override;
  void classify(const EndedRank& rank, RankEnd how) override { supervisor_.classify(rank, how); }
  Poller& poller() override { return supervisor_.poller(); }
  StopRequest stop_request() override;
  void cancel_all(bool at_once) override { supervisor_.cancel_all(at_once); }

 protected:
  /// What a job holds until it is over.
  struct Holdings {
    std::string job_folder;  ///< for MPI's shared memory, or for the exchange with other machines
    Port port;               ///< where a spawned group meets
  };

  /// That of the request's job. `make` is called unless it inherits one.
  const std::string& temp_folder_for(const JobRequest& request, std::string (Workspace::*make)());
  /// What the process inherits from this machine.
  Environment inherited_environment(const ProcessRecipe& process);
  /// With its callbacks, and with `temp_folder` filled in.
  JobSpec make_spec(JobRequest& request, const std::string& temp_folder);

  Machine& machine_;
  SiteSetup setup_;
  SiteListener listener_;
  std::map<JobId, Holdings> holdings_;
  Supervisor supervisor_;

 private:
  ImportPrefix* expect(const ProcessRecipe& process, int rank);

  struct TaskFolder {
    std::string id;
    std::string path;
  };
  std::map<size_t, TaskFolder> temp_folders_;          ///< by task
  std::map<size_t, std::vector<ImportPrefix*>> warm_;  ///< by task
};

/// What torchrun tells a rank, for a group on one machine.
Environment rendezvous(int rank, int ranks, int port);

}  // namespace sr
