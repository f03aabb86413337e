#pragma once

#include <map>

#include "keeper/keeper.hpp"
#include "sites/cluster.hpp"

namespace sr {

/// The Slurm allocation that the runner is in. Each job is a step of it.
class SlurmCluster final : public Cluster, StepLaunchers {
 public:
  /// Throws UsageError outside an allocation.
  explicit SlurmCluster(Machine& machine);
  Command command(const LaunchRequest& request, const Environment& environment,
                  const std::string& folder) const override;
  std::optional<Seconds> time_left() const override;
  LauncherReport read_launcher_errors(std::string_view text) const override;
  StepLaunchers* step_launchers() override { return this; }

 private:
  const Launcher& launcher_for(MpiFlavor flavor, std::string_view pmi) override;

  std::optional<Captured> plugins_;
  std::map<std::pair<MpiFlavor, std::string>, Launcher> launchers_;
};

}  // namespace sr
