#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "config/scope.hpp"
#include "machine/elf.hpp"
#include "model/imports.hpp"
#include "model/kind.hpp"

namespace sr {

/// What reading a sample's files showed.
struct Sample {
  std::string path;  ///< absolute
  std::string id;
  const Kind* kind = nullptr;
  ScopePtr scope;
  bool named = false;  ///< on the command line, not found in a folder
  /// For a source file, the executable that it stands for; else empty.
  std::string built_path;
  bool not_built = false;
  size_t importers = 0;  ///< other samples and their helpers that import it
  /// Changes when the file, a neighbour that it imports or its executable does.
  uint64_t fingerprint = 0;

  /// With the imports of its neighbouring modules in place of those modules. `leading` stops at the first neighbour.
  PythonSource python;
  bool imports_from_root = false;  ///< one of those modules is found only through the PATH folder
  Assignments own_rule;            ///< from a PEP 723 block
  std::unique_ptr<ElfInfo> elf;

  Language language() const { return kind->traits().language; }
  const std::string& program() const { return built_path.empty() ? path : built_path; }
  /// Such a module still runs, to show that it imports, but its pass checks nothing more.
  bool is_helper() const { return importers > 0 && python.only_defines && !python.has_main_guard; }
};

}  // namespace sr
