#include "mpi/identity.hpp"

#include "keeper/serve.hpp"
#include "util/error.hpp"

namespace sr {

std::optional<int> find_rank(const Environment& environment) {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PMI_ID", "SLURM_PROCID"}) {
    if (const auto rank = parse_number<int>(value_of(environment, name))) return rank;
  }
  return std::nullopt;
}

int own_rank(const Environment& environment) {
  if (const std::optional<int> rank = find_rank(environment)) return *rank;
  throw MachineError("the launcher did not say which rank this is: neither PMI_RANK nor PMIX_RANK is set");
}

std::vector<Handover> take_launcher_fds(const Environment& environment) {
  std::vector<Handover> handovers;
  for (const int fd : take_inherited_fds()) {
    if (value_of(environment, "PMI_FD") == std::to_string(fd)) handovers.push_back({fd, fd});
  }
  return handovers;
}

}  // namespace sr
