#pragma once

#include <cstdint>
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

/// What a warm host could do for a file, as the steps of python/sample_runner/bootstrap/steps.py.
struct ImportSteps {
  /// What it imports and sets up before it does anything else: "a.b", "a:b" and "!NAME TARGET TEXT".
  Strings leading;
  /// What it is sure to import further down, or to use of a package that may load it lazily: "a.b", "a:b" and "@a.b".
  Strings later;
  /// How many of both come before `if __name__ == "__main__":`.
  size_t main_from = SIZE_MAX;
  bool is_inert = true;          ///< it does nothing beside its leading steps
  bool affects_imports = false;  ///< after `later`, it may change how imports go, as through sys.path
};

/// The top-level module that a step imports or uses; empty for a relative import.
inline std::string_view package_of_step(std::string_view step) {
  step.remove_prefix(step.starts_with('!')                            ? step.find(' ') + 1
                     : step.starts_with('@') || step.starts_with('?') ? 1
                                                                      : 0);
  return step.substr(0, step.find_first_of(".: "));
}

struct PythonSource {
  /// In order. Those under `if TYPE_CHECKING:` never run and are left out.
  std::vector<Import> imports;
  ImportSteps steps;
  bool says_nccl = false;     ///< holds the string literal "nccl"
  bool says_cudasim = false;  ///< or the name of the variable that turns on numba's simulator
  bool has_relative_import = false;
  /// For a script that runs as `python -m` would: its name, and the folder that holds its top package.
  std::string module;
  std::string module_root;
  bool has_main_guard = false;
  /// Running it does no more than importing it: it only imports, defines and assigns.
  bool only_defines = true;
};

}  // namespace sr
