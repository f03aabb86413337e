#pragma once

#include <memory>

#include "sites/cluster.hpp"
#include "sites/local.hpp"

namespace sr {

struct ClusterFlags {
  bool srun = false;
  std::string hostfile;
};

/// Null if samples run only on this machine.
std::unique_ptr<Cluster> make_cluster(const ClusterFlags& flags, Machine& machine, Launchers& launchers);

/// `cluster` may be null. Its nodes share the results folder.
std::unique_ptr<Site> make_site(Machine& machine, Cluster* cluster, const SiteSetup& setup);

}  // namespace sr
