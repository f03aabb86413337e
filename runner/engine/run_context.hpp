#pragma once

#include <set>
#include <string>

#include "model/site.hpp"
#include "store/durations.hpp"
#include "store/events.hpp"
#include "verdict/facts.hpp"

namespace sr {

struct ExecuteOptions {
  int jobs_per_gpu = 1;  ///< or kShareByMemory
  bool fail_fast = false;
  std::set<Cause> forbidden_skips;
  bool forbids_new_skips = false;
  bool update_golden = false;
  bool embed_python = true;
  bool emit_output = false;  ///< as OutputLine events
  Strings own_flags;         ///< those of the command line that bear on how a sample runs
};

struct RunContext {
  Machine& machine;
  JudgeFacts& judge_facts;
  Site& site;
  const ExecuteOptions& options;
  const Durations& durations;
  Profiles& profiles;  ///< which the run brings up to date
  std::string log_folder;
  Listener emit;
  std::string results_folder;
};

}  // namespace sr
