#include "keeper/observer.hpp"

namespace sr {

void preload_observer(Environment& environment, Observation scope, std::string_view token, Workspace& workspace) {
  if (scope != Observation::Process && scope != Observation::Children) return;
  // AddressSanitizer refuses to start unless the name of the first library holds "libasan.so", lest that library
  // replace malloc. This one does not. The option that lifts the check would be lost if a script set ASAN_OPTIONS.
  workspace.preload(environment, "mpi-observer.so", "mpi-observer.fits-before-libasan.so");
  std::string& setting = environment["SAMPLE_RUNNER_OBSERVER"] = scope == Observation::Process ? "self" : "children";
  if (!token.empty()) setting.append(" ").append(token).append(" ").append(workspace.socket_path());
}

}  // namespace sr
