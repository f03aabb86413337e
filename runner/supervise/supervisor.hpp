#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "supervise/local_job.hpp"

namespace sr {

/// Runs jobs side by side, on one thread. When it goes, so does every process that it started.
class Supervisor {
 public:
  Supervisor(const Environment& environment, PoolLimits limits, const std::string& shared_parent = "")
      : workspace_(environment, shared_parent), hosts_(workspace_, limits) {}

  Workspace& workspace() { return workspace_; }
  HostPool& hosts() { return hosts_; }
  Poller& poller() { return poller_; }

  uint64_t start(JobSpec spec);
  uint64_t adopt(std::unique_ptr<Job> job);

  /// Waits for something to happen, deals with it, and returns the jobs that are now over.
  std::vector<std::pair<uint64_t, Outcome>> step();

  void cancel_all(bool at_once);

  /// Keeps every job stopped while `pause` runs, which then is no part of their time. If a program is just being
  /// started, it does nothing: call it again after the next step.
  void pause_while(const std::function<void()>& pause);

 private:
  void take_calls();

  Poller poller_;
  Workspace workspace_;
  HostPool hosts_;
  std::vector<Channel> callers_;
  std::map<uint64_t, std::unique_ptr<Job>> jobs_;
  uint64_t last_id_ = 0;
  std::optional<Instant> pause_deadline_;
};

}  // namespace sr
