#pragma once

#include <vector>

#include "builder/builder.hpp"
#include "discovery/discover.hpp"
#include "plan/partners.hpp"
#include "plan/planner.hpp"
#include "plan/select.hpp"
#include "sites/registry.hpp"
#include "store/events.hpp"
#include "suite/case_cache.hpp"

namespace sr {

struct SuiteOptions {
  Strings paths;
  Strings ctest_folders;
  ConfigFlags config;
  Assignments overrides;  ///< flags that stand for a rule's key
  Kinds kinds;
  std::string case_folder;  ///< for the lists of cases
  Strings own_files;  ///< the results folder, and reports that are read or written: no change to them affects a sample
  Wrappers wrappers;
  Selection selection;
  PlanFlags plan;
  MachineFlags machine;
  MpiFlags mpi;
  ClusterFlags cluster;
  int slots = 0;  ///< 0 for the usable cores, or the allocation's CPUs

  /// The paths, and the CTest folders.
  Strings sources() const;
};

/// The machine, as far as it has been probed.
struct Facts {
  explicit Facts(const SuiteOptions& options);
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;

  /// "2 jobs · no GPU · Open MPI 4.1.4 · Python 3.11.7"
  std::string describe(bool embed_python) const;

  Machine machine;
  Launchers launchers;
  std::unique_ptr<Cluster> cluster;  ///< null if samples run only on this machine
  int cores;
  int slots;
};

/// The selected samples. Variants and plans point into the members before them.
struct Suite {
  Discovery discovery;
  Partners partners;
  CaseCache case_cache;
  Selected selected;
  std::vector<Notice> notices;
  Seconds build_time{};
};

/// Discovers, applies rules and selects. It runs test programs to list their cases. With `build`, it also compiles what
/// is selected and has to be.
Suite find_suite(const SuiteOptions& options, Machine& machine, const std::optional<BuildOptions>& build = {});

/// Turns the selected variants into plans, probing what they need.
std::vector<Plan> plan_suite(Suite& suite, const SuiteOptions& options, Facts& facts);

}  // namespace sr
