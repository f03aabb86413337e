#include "model/node.hpp"

#include <algorithm>
#include <climits>

namespace sr {

std::vector<NodeCapacity> capacities_of(const std::vector<Node>& nodes, const std::vector<int>& fitting) {
  std::vector<NodeCapacity> capacities;
  int position = 0;
  for (const Node& node : nodes) {
    NodeCapacity& capacity = capacities.emplace_back(NodeCapacity{node.slots > 0 ? node.slots : INT_MAX});
    for (size_t i = 0; i < node.gpus.size(); ++i, ++position)
      capacity.gpus += fitting.empty() || std::ranges::binary_search(fitting, position) ? 1 : 0;
  }
  return capacities;
}

std::optional<Placement> place_on(const std::vector<NodeCapacity>& nodes, const PlacementRequest& request) {
  const int most = std::min(request.ranks, request.nodes > 0 ? request.nodes : static_cast<int>(nodes.size()));
  std::optional<Placement> oversubscribed;
  for (int count = request.nodes > 0 ? most : 1; count <= most; ++count) {
    const auto share = [&](int total) { return (total + count - 1) / count; };
    Placement placement{.nodes = count,
                        .slots_each = share(request.ranks) * request.cpus,
                        .gpus_each = share(request.gpus),
                        .is_arbitrary = request.nodes == 0 && request.gpus == 0};
    const auto has_gpus = [&](const NodeCapacity& node) { return node.gpus >= placement.gpus_each; };
    const auto has_all = [&](const NodeCapacity& node) { return has_gpus(node) && node.slots >= placement.slots_each; };
    if (std::ranges::count_if(nodes, has_all) >= count) return placement;
    placement.oversubscribed = true;
    if (std::ranges::count_if(nodes, has_gpus) >= count) oversubscribed = placement;
  }
  return oversubscribed;
}

std::vector<int> assign_ranks_to_nodes(int ranks, int nodes) {
  std::vector<int> places;
  for (int node = 0; node < nodes; ++node)
    places.insert(places.end(), ranks / nodes + (node < ranks % nodes ? 1 : 0), node);
  return places;
}

}  // namespace sr
