#pragma once

#include <string>

#include "engine/suite.hpp"
#include "schedule/port.hpp"
#include "supervise/supervisor.hpp"

namespace sr {

/// What one attempt at a sample is given.
struct Grant {
  std::string temp_folder;
  std::string job_folder;  ///< for MPI's shared memory, or for the exchange with other machines
  Strings gpu_uuids;
  std::string log_prefix;
  std::vector<ImportPrefix*> warm;  ///< of each rank; empty to start them all cold
  std::string recording;            ///< the folder for the calls that are to be replayed
  bool merges_streams = false;      ///< as in ProcessSpec
  Port port;                        ///< where a spawned group meets
};

/// Turns plans into what the supervisor runs.
class JobBuilder {
 public:
  JobBuilder(Facts& facts, Supervisor& supervisor, bool embed_python)
      : facts_(facts), supervisor_(supervisor), embed_python_(embed_python) {}

  /// Tells the host pool that this sample is coming. Gives each rank that may start warm its place, and the others
  /// null.
  std::vector<ImportPrefix*> announce(const Plan& plan);

  /// Without its callbacks.
  JobSpec build(const Plan& plan, const Grant& grant);

 private:
  bool embeds(const Plan& plan) const;
  Observation observation_of(const Plan& plan, const Sample& program);
  Environment environment_of(const Sample& program);
  Command host_command(const Sample& script, const Environment& changes);
  ProcessSpec process(const Plan& plan, int rank, const Grant& grant);

  Facts& facts_;
  Supervisor& supervisor_;
  bool embed_python_;
};

/// The start of the names of a sample's logs: readable, and unlike any other sample's.
std::string log_name(const std::string& id, int attempt);

}  // namespace sr
