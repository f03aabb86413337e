#pragma once

#include "cluster/node.hpp"
#include "mpi/launchers.hpp"

namespace sr {

/// The other machines that samples run on: a Slurm allocation, or the hosts of a hostfile. Without either it is empty.
class Cluster {
 public:
  /// Throws UsageError for a bad hostfile, or for `srun` outside an allocation.
  Cluster(bool srun, const std::string& hostfile, Machine& machine, Launchers& launchers);

  bool is_slurm() const { return is_slurm_; }
  /// Whether such a sample runs there. With a hostfile, only MPI samples do.
  bool takes(bool is_mpi) const { return is_slurm_ || (is_mpi && !nodes_.empty()); }
  /// Without a survey, only as Slurm or the hostfile describes them.
  const std::vector<Node>& nodes() const { return nodes_; }

  /// Starts a process on each node, once, to ask for its GPUs and `questions` (see survey.hpp).
  void survey(const Strings& questions = {});
  /// Those of all nodes in turn, numbered through.
  const GpuFacts& gpus();
  /// Forgets the nodes that did not answer the survey, and returns them.
  std::vector<Node> drop_unreachable();

  /// "2 nodes · 4 GPUs"
  std::string describe() const;

  struct LaunchRequest {
    const Launcher* launcher = nullptr;  ///< null unless it uses MPI
    int ranks = 1;
    int cpus = 1;
    Placement placement;
    std::vector<int> nodes;  ///< positions; empty leaves the choice among the hosts to the launcher
    bool is_survey = false;
  };
  /// The launcher with its options, short of the program. It may write a file into `folder`.
  Command command(const LaunchRequest& request, const Environment& environment, const std::string& folder) const;

 private:
  /// Why one did not answer; empty if all did.
  std::string ask(const std::vector<int>& positions, const Strings& questions);

  Machine& machine_;
  Launchers& launchers_;
  bool is_slurm_;
  std::vector<Node> nodes_;
  bool surveyed_ = false;
  GpuFacts gpus_;
};

}  // namespace sr
