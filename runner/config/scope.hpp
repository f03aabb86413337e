#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/config_file.hpp"

namespace sr {

/// All the config that applies in one folder of one PATH.
struct Scope {
  std::string root;       ///< the PATH folder
  std::string real_root;  ///< the same with its links resolved
  std::string top;        ///< the root, or the folder of the outermost config file above it
  std::vector<std::shared_ptr<const ConfigFile>> files;  ///< weakest first

  std::string build_dir;    ///< empty when not set
  std::string source_root;  ///< the folder that build_dir mirrors
  Strings optional;
  Strings required;
  Strings gpu_modules;
  int max_ranks = 64;
  bool notebooks = false;
  bool builds = false;  ///< this and the next two as in ConfigFlags
  std::string build_config;
  std::string build_root;

  /// Of the rules for a source file, only the keys that decide which executable it stands for.
  Settings source_settings(const std::string& path) const;
  bool excludes(const std::string& path) const;
  /// The globs of `include` that match the file; nothing if no config has that key.
  std::optional<Strings> including_globs(std::string_view path) const;
};

/// Whether `names` holds the module, a package that it is part of, or a glob for either.
bool lists_module(const Strings& names, std::string_view module);

using ScopePtr = std::shared_ptr<const Scope>;

struct ConfigFlags {
  std::string config;             ///< --config
  std::string build_dir;          ///< --build-dir, absolute
  std::string default_build_dir;  ///< where no config has one
  std::string build_config;
  bool builds = false;  ///< --build
  bool notebooks = false;
  std::string build_root;  ///< where the runner puts what it builds
};

/// Finds config files and reads each once.
class ConfigLoader {
 public:
  explicit ConfigLoader(ConfigFlags flags) : flags_(std::move(flags)) {}

  /// The scope of a PATH folder: files from the repository's root down to it, then --config.
  ScopePtr root_scope(const std::string& root);

  /// The scope of a folder below `parent` that holds a config file.
  ScopePtr nested_scope(const Scope& parent, const std::string& folder);

  /// Every file read so far.
  std::vector<std::shared_ptr<const ConfigFile>> files() const;

 private:
  using Files = std::vector<std::shared_ptr<const ConfigFile>>;
  /// Those in `folder` that apply to `root`, weakest first.
  Files files_in(const std::string& folder, const std::string& root);
  std::shared_ptr<const ConfigFile> load(const std::string& path, const std::string& folder);
  ScopePtr combine(const std::string& root, std::vector<std::shared_ptr<const ConfigFile>> files) const;

  ConfigFlags flags_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const ConfigFile>> loaded_;
};

}  // namespace sr
