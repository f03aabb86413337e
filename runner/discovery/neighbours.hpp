#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "discovery/sample.hpp"
#include "machine/machine.hpp"

namespace sr {

/// Follows a script's imports into the modules beside it and in its PATH folder. Each is read once, however many
/// scripts import it.
class Neighbours {
 public:
  explicit Neighbours(Machine& machine) : machine_(&machine) {}

  /// Completes `sample.python`, `sample.neighbours` and `sample.fingerprint`. `folder` is the script's sys.path[0].
  void follow(Sample& sample, const std::string& folder);

  /// Whether any script so far, other than itself, imports this file.
  bool is_imported(const std::string& path) const { return imported_.contains(path); }

 private:
  struct Module {
    std::string file;
    std::string real_file;
    PythonSource source;
    uint64_t hash = 0;
  };
  struct Walk;

  /// `base` is a module's path without ".py" or "/__init__.py".
  const Module* load(const std::string& base);
  /// The folder on sys.path that provides a top-level module: the script's own, unless only the PATH folder has it.
  const std::string& home_of(std::string_view name, const Walk& walk);
  void visit(const std::vector<Import>& imports, const Import& through, std::string_view importer, Walk& walk);

  Machine* machine_;
  std::unordered_map<std::string, std::optional<Module>> modules_;
  std::unordered_map<std::string, bool> found_in_root_;  ///< by the module's path beside the script, and the PATH
  std::unordered_set<std::string> imported_;
};

/// Sources larger than this are scanned only this far.
constexpr size_t kLargestScan = size_t{64} << 20U;

}  // namespace sr
