#pragma once

#include <string>

namespace sr {

/// Which sample a verdict is about. Unlike an id, it does not depend on the current folder.
struct Identity {
  std::string file;    ///< absolute, with the links of its PATH resolved
  std::string suffix;  ///< what its id has after the file's path: "::case", "[run]", "[4p]" and so on

  std::string key() const { return file + suffix; }
};

}  // namespace sr
