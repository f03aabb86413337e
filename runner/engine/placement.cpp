#include "engine/placement.hpp"

#include <algorithm>

#include "cluster/slurm.hpp"
#include "engine/invocation.hpp"

namespace sr {
namespace {

constexpr Seconds kLeastMargin{10};
constexpr Seconds kMostMargin{60};

/// The first hosts that have the GPUs, those with the slots too before the others.
std::vector<int> choose_hosts(const Plan& plan, const std::vector<Node>& hosts) {
  const Placement& placement = plan.placement.value();
  const std::vector<Room> rooms = rooms_of(hosts, plan.fitting_gpus);
  std::vector<int> chosen;
  for (const bool has_slots : {true, false}) {
    for (size_t i = 0; i < rooms.size(); ++i) {
      if (rooms[i].gpus >= placement.gpus_each && (rooms[i].slots >= placement.slots_each) == has_slots)
        chosen.push_back(static_cast<int>(i));
    }
  }
  chosen.resize(static_cast<size_t>(placement.nodes));
  return chosen;
}

}  // namespace

GpuFacts leasable_gpus(Facts& facts) {
  if (facts.cluster.is_slurm()) return facts.cluster.gpus();
  const GpuFacts* gpus = facts.machine.known_gpus();
  return gpus != nullptr ? *gpus : GpuFacts();
}

Capacity capacity_of(const Facts& facts, const GpuFacts& gpus, int jobs_per_gpu) {
  Capacity capacity{facts.slots, static_cast<int>(gpus.devices.size()), jobs_per_gpu};
  if (!facts.cluster.is_slurm()) return capacity;
  for (const Node& node : facts.cluster.nodes())
    capacity.nodes.push_back({node.slots, static_cast<int>(node.gpus.size())});
  return capacity;
}

Demand demand_of(const Plan& plan, const Facts& facts) {
  Demand demand{std::min(facts.slots, plan.processes * plan.settings->cpus), plan.gpus, plan.fitting_gpus,
                plan.settings->locks};
  if (!plan.placement) return demand;
  // This machine may be one of the hosts, so nothing else runs here meanwhile.
  if (!facts.cluster.is_slurm()) return {facts.slots};
  demand.gpus = plan.placement->gpus_each;
  demand.nodes = plan.placement->nodes;
  demand.slots_each = plan.placement->oversubscribed ? -1 : plan.placement->slots_each;
  return demand;
}

RemoteSpec place_remotely(JobSpec job, const Plan& plan, std::vector<int> leased, const Facts& facts,
                          const std::string& folder) {
  const Cluster& cluster = facts.cluster;
  const Placement& placement = plan.placement.value();
  if (!cluster.is_slurm()) leased = placement.is_arbitrary ? std::vector<int>() : choose_hosts(plan, cluster.nodes());
  if (!leased.empty()) leased.resize(static_cast<size_t>(placement.nodes));  // a replayed call takes only the first
  // mpiexec reads some of the sample's own settings, such as a binding policy.
  Environment environment = facts.machine.environment();
  for (const auto& [name, value] : plan.settings->env) {
    if (contains(name, "_MCA_")) environment[name] = value;
  }
  job.launcher =
      cluster.command({plan.launcher, plan.processes, plan.settings->cpus, placement, leased}, environment, folder);

  std::vector<RankOrder> orders(job.ranks.size());
  const std::vector<int> places = assign_ranks_to_nodes(plan.processes, static_cast<int>(leased.size()));
  const auto node_of = [&](size_t rank) -> const Node& {
    return cluster.nodes()[static_cast<size_t>(leased[static_cast<size_t>(places[rank])])];
  };
  for (size_t rank = 0; rank < places.size(); ++rank) {
    orders[rank] = {
        .node = node_of(rank).name, .has_gpu = !node_of(rank).gpus.empty(), .needs_port = plan.launch == Launch::Spawn};
    if (plan.launch != Launch::Spawn) continue;
    Environment variables = rendezvous(static_cast<int>(rank), plan.processes, 0);
    variables["LOCAL_RANK"] =
        std::to_string(std::count(places.begin(), places.begin() + static_cast<std::ptrdiff_t>(rank), places[rank]));
    variables["LOCAL_WORLD_SIZE"] = std::to_string(std::ranges::count(places, places[rank]));
    if (leased.size() > 1) variables["MASTER_ADDR"] = node_of(0).address;
    variables.erase("MASTER_PORT");  // rank 0 finds one that is free where it is
    Environment& own = job.ranks[rank].command.env;
    own.erase("MASTER_PORT");
    own = overlaid(std::move(own), variables);
  }
  return {std::move(job), folder, std::move(orders), cluster.is_slurm()};
}

std::optional<Instant> stop_deadline(const Facts& facts) {
  const std::optional<Seconds> left =
      facts.cluster.is_slurm() ? slurm::time_left(facts.machine.environment()) : std::nullopt;
  if (!left) return std::nullopt;
  return Instant(Clock::now()) + *left - std::clamp(*left / 10, kLeastMargin, kMostMargin);
}

}  // namespace sr
