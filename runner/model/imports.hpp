#pragma once

#include <string>
#include <vector>

#include "util/text.hpp"

namespace sr {

struct Import {
  /// Dotted, with its leading dots if relative. `from a import b` gives both "a" and "a.b".
  std::string module;
  bool in_function = false;
  bool guarded = false;  ///< inside `try` or `with suppress(…)`

  auto operator<=>(const Import&) const = default;
};

struct PythonSource {
  /// In order. Those under `if TYPE_CHECKING:` never run and are left out.
  std::vector<Import> imports;
  /// What the file imports before it does anything else, one step each: "a", "a.b", or "a:b" for `from a import b`.
  Strings leading;
  bool says_nccl = false;     ///< holds the string literal "nccl"
  bool says_cudasim = false;  ///< or the name of the variable that turns on numba's simulator
  bool has_relative_import = false;
  bool has_main_guard = false;
  /// Running it does no more than importing it: it only imports, defines and assigns.
  bool only_defines = true;
};

}  // namespace sr
