#pragma once

#include <string_view>

namespace sr {

/// What a file is to the samples, by its name.
enum class FileRole {
  Script,  ///< Python or shell
  Header,
  Source,   ///< compiled, perhaps into a library
  Library,  ///< built already
  BuildFile,
  Config,  ///< the runner's
  Inert,   ///< documents and caches, which matter only to a sample that names them
  Data,
};

FileRole role_of(std::string_view path);

}  // namespace sr
