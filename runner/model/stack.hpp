#pragma once

#include <string>
#include <vector>

namespace sr {

struct Frame {
  enum class Owner {
    User,
    Library,  ///< the system's, or an installed package's
    Api,      ///< a call into MPI, CUDA or NCCL, without the frames inside it
  };

  std::string function;  ///< "module+0xOFFSET" if it has no name
  std::string file;      ///< empty without debug information
  int line = 0;
  std::string module;  ///< the file name of its program or library; empty in Python
  Owner owner = Owner::User;

  auto operator<=>(const Frame&) const = default;
};

/// A stack that one thread of each of these ranks has.
struct Stack {
  std::vector<int> ranks;
  std::string process;  ///< its command line, if it is a descendant of the rank's program
  bool is_main_thread = true;
  std::vector<Frame> frames;  ///< innermost first
};

/// Where the threads of one rank or of a whole job were.
struct StackDump {
  std::vector<Stack> stacks;
  std::string advice;  ///< what would have given more
};

}  // namespace sr
