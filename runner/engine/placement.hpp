#pragma once

#include "engine/suite.hpp"
#include "remote/remote_job.hpp"
#include "schedule/scheduler.hpp"

// Joins plans to the machines that they run on: this one, a Slurm allocation, or the hosts of a hostfile.
namespace sr {

/// The GPUs that leases are made of.
GpuFacts leasable_gpus(Facts& facts);
Capacity capacity_of(const Facts& facts, const GpuFacts& gpus, int jobs_per_gpu);
Demand demand_of(const Plan& plan, const Facts& facts);

/// `job` as a launcher starts it on the `leased` nodes. `folder` is empty, and shared with them.
RemoteSpec place_remotely(JobSpec job, const Plan& plan, std::vector<int> leased, const Facts& facts,
                          const std::string& folder);

/// When to stop, so that all is over before Slurm ends the allocation.
std::optional<Instant> stop_deadline(const Facts& facts);

}  // namespace sr
