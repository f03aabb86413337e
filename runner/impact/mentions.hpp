#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "util/text.hpp"

namespace sr {

/// Finds the files and folders that a text names. It reads words, not a language, so it errs towards too many.
class Mentions {
 public:
  /// `files` are all that can be named, and must outlive it.
  explicit Mentions(const std::set<std::string>& files);

  /// In a program: its includes, its imports, and the paths in its strings and commands.
  Strings in_file(const std::string& path) const;
  /// Adds what one path stands for, which may be relative to `folder` and may have wildcards.
  void add_path(std::string_view text, const std::string& folder, Strings& found) const;

  Strings files_below(const std::string& folder) const;

 private:
  bool has_files_below(const std::string& folder) const;
  /// False if it is neither a file nor a folder. A folder that holds `user` is not added: it would stand for all.
  bool add_exactly(const std::string& path, const std::string& user, Strings& found) const;
  void add_by_name(std::string_view name, Strings& found) const;
  void add_module(std::string_view name, const std::string& folder, bool may_be_anywhere, Strings& found) const;
  void add_imports(std::string_view line, const std::string& folder, Strings& found) const;

  const std::set<std::string>& files_;
  std::unordered_multimap<std::string_view, std::string_view> by_name_;  ///< also packages, by their folder's name
};

}  // namespace sr
