#pragma once

#include <string>
#include <vector>

#include "keeper/channel.hpp"
#include "util/environment.hpp"

// A keeper starts one program at a time and is the subreaper of all that descends from it. So the processes below a
// keeper belong to exactly one sample, whatever sessions they start and whichever of their parents die.
//
// To the keeper:
//   start CWD TARGETS N NAME LIFELINE ARGV... ENV...
//                                             with descriptors, which TARGETS numbers for the program; N counts ARGV
//   release CODE                              exit with CODE
//   (end of file)                             the runner is gone: kill everything below, clean up, exit
// From the keeper:
//   started PID
//   failed ERRNO STEP                    the program could not be started; STEP is "chdir" or "exec"
//   declined REASON CONTEXT              only from a Python host: this script must not be forked from it
//   exited STATUS NANOSECONDS OTHERS     wait status and monotonic time; OTHERS is 1 while descendants remain
//   idle                                 after OTHERS was 1: the last descendant is gone
namespace sr {

struct Command {
  Strings argv;  ///< the first is the program's path
  std::string cwd;
  Environment env;
  std::string name;  ///< if set, the program finds this in its argv[0] in place of its path
  /// If set and the runner goes, the keeper removes this file and gives the program some seconds to end by itself.
  std::string lifeline;
};

/// Descriptor `source` of this process is to be descriptor `target` of the program.
struct Handover {
  int source;
  int target;
};

bool send_start(Channel& channel, const Command& command, const std::vector<Handover>& handovers);

/// Descriptor numbers as one word, and back.
std::string encode_targets(const std::vector<Handover>& handovers);
std::vector<Handover> decode_targets(std::string_view word, const std::vector<Fd>& sources);

/// How a process ended, as a sentence part: "exit code 3", "killed by SIGSEGV".
std::string describe_status(int wait_status);

}  // namespace sr
