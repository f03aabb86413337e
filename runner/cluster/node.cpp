#include "cluster/node.hpp"

#include <algorithm>
#include <climits>

namespace sr {

std::vector<Room> rooms_of(const std::vector<Node>& nodes, const std::vector<int>& fitting) {
  std::vector<Room> rooms;
  int position = 0;
  for (const Node& node : nodes) {
    Room& room = rooms.emplace_back(Room{node.slots > 0 ? node.slots : INT_MAX});
    for (size_t i = 0; i < node.gpus.size(); ++i, ++position)
      room.gpus += fitting.empty() || std::ranges::binary_search(fitting, position) ? 1 : 0;
  }
  return rooms;
}

std::optional<Placement> place_on(const std::vector<Room>& nodes, const PlacementRequest& request) {
  const int most = std::min(request.ranks, request.nodes > 0 ? request.nodes : static_cast<int>(nodes.size()));
  std::optional<Placement> oversubscribed;
  for (int count = request.nodes > 0 ? most : 1; count <= most; ++count) {
    const auto share = [&](int total) { return (total + count - 1) / count; };
    Placement placement{.nodes = count,
                        .slots_each = share(request.ranks) * request.cpus,
                        .gpus_each = share(request.gpus),
                        .is_arbitrary = request.nodes == 0 && request.gpus == 0};
    const auto has_gpus = [&](const Room& room) { return room.gpus >= placement.gpus_each; };
    const auto has_all = [&](const Room& room) { return has_gpus(room) && room.slots >= placement.slots_each; };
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
