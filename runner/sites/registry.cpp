#include "sites/registry.hpp"

#include "sites/cluster_site.hpp"
#include "sites/hostfile/hostfile.hpp"
#include "sites/slurm/slurm.hpp"
#include "util/error.hpp"

namespace sr {

std::unique_ptr<Cluster> make_cluster(const ClusterFlags& flags, Machine& machine, Launchers& launchers) {
  if (flags.srun) return std::make_unique<SlurmCluster>(machine);
  if (!flags.hostfile.empty()) return std::make_unique<HostfileCluster>(flags.hostfile, machine, launchers);
  return nullptr;
}

std::unique_ptr<Site> make_site(Machine& machine, Cluster* cluster, const SiteSetup& setup) {
  if (cluster == nullptr) return std::make_unique<LocalSite>(machine, setup);
  if (setup.jobs_per_gpu == kShareByMemory)
    throw UsageError("--jobs-per-gpu auto sees only this machine's GPUs; with srun or a hostfile, give a number");
  return std::make_unique<ClusterSite>(machine, *cluster, setup);
}

}  // namespace sr
