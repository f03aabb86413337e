#include "impact/mentions.hpp"

#include <algorithm>
#include <cctype>

#include "discovery/recogniser.hpp"
#include "impact/file_roles.hpp"
#include "util/files.hpp"
#include "util/glob.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

constexpr size_t kLongestMention = 1024;

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_./+-*", {&c, 1}) || (c & 0x80) != 0;
}

std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words;
  for (const auto* at = line.begin(); (at = std::find_if(at, line.end(), is_in_word)) != line.end();) {
    words.emplace_back(at, std::find_if_not(at, line.end(), is_in_word));
    at = words.back().end();
  }
  return words;
}

/// What stands between any two quotes in a row, so that quotes within quotes, as in a notebook, do no harm.
std::vector<std::string_view> quoted_in(std::string_view line) {
  std::vector<std::string_view> parts;
  for (size_t at = line.find_first_of("\"'"); at != std::string_view::npos;) {
    const size_t end = line.find_first_of("\"'", at + 1);
    if (end == std::string_view::npos) break;
    parts.push_back(line.substr(at + 1, end - at - (line[end - 1] == '\\' ? 2 : 1)));
    at = end;
  }
  return parts;
}

/// With "*" for each field of a format string.
std::string as_glob(std::string_view text) {
  std::string glob;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t end = text[at] == '{'   ? text.find('}', at)
                       : text[at] == '%' ? text.find_first_of("dsif", at)
                                         : std::string_view::npos;
    glob += end == std::string_view::npos ? text[at] : '*';
    if (end != std::string_view::npos) at = end;
  }
  return glob;
}

}  // namespace

Mentions::Mentions(const std::set<std::string>& files) : files_(files) {
  for (const std::string_view file : files) {
    by_name_.emplace(file_name(file), file);
    if (file_name(file) == "__init__.py") by_name_.emplace(file_name(parent_folder(file)), parent_folder(file));
  }
}

bool Mentions::has_files_below(const std::string& folder) const {
  const auto first = files_.lower_bound(folder + "/");
  return first != files_.end() && is_inside(*first, folder);
}

Strings Mentions::files_below(const std::string& folder) const {
  return {files_.lower_bound(folder + "/"), files_.lower_bound(folder + char('/' + 1))};
}

bool Mentions::add_exactly(const std::string& path, const std::string& user, Strings& found) const {
  if (!files_.contains(path) && !has_files_below(path)) return false;
  if (!is_inside(user, path)) found.push_back(path);
  return true;
}

void Mentions::add_by_name(std::string_view name, Strings& found) const {
  const auto [first, last] = by_name_.equal_range(name);
  for (auto at = first; at != last; ++at) found.emplace_back(at->second);
}

void Mentions::add_path(std::string_view text, const std::string& folder, Strings& found) const {
  if (text.empty() || text.size() > kLongestMention) return;
  const std::string glob = as_glob(text);
  if (glob.starts_with('/') && add_exactly(real_path(normal_path(glob)), folder, found)) return;
  // As in "$(dirname $0)/data" and f"{here}/data".
  const std::string relative =
      glob.substr(std::min(glob.find_first_not_of(glob.starts_with("*/") ? "*/" : "/"), glob.size()));
  const std::string path = normal_path(join_path(glob.starts_with(folder + "/") ? "/" : folder, relative));
  const size_t wildcard = path.find('*');
  if (wildcard == std::string::npos) {
    // It may be relative to another folder, such as one of the compiler's.
    if (!add_exactly(path, folder, found) && !extension(path).empty()) add_by_name(file_name(path), found);
    return;
  }
  const std::string fixed = path.substr(0, path.rfind('/', wildcard));
  if (is_inside(folder, fixed) && (extension(path).empty() || contains(extension(path), "*"))) return;
  for (std::string& file : files_below(fixed)) {
    if (name_matches(path.substr(fixed.size()), std::string_view(file).substr(fixed.size())))
      found.push_back(std::move(file));
  }
}

/// A package stands for all its files, since it may load any of them.
void Mentions::add_module(std::string_view name, const std::string& folder, bool may_be_anywhere,
                          Strings& found) const {
  for (std::string_view base = folder; base.size() > 1; base = parent_folder(base)) {
    const std::string path = join_path(base, name);
    if (add_exactly(path + ".py", folder, found) || (has_files_below(path) && add_exactly(path, folder, found))) {
      if (base == folder) return;
      break;
    }
  }
  if (!may_be_anywhere) return;
  add_by_name(std::string(name) + ".py", found);
  const auto [first, last] = by_name_.equal_range(name);
  for (auto at = first; at != last; ++at) add_exactly(std::string(at->second), folder, found);
}

void Mentions::add_imports(std::string_view line, const std::string& folder, Strings& found) const {
  bool names_members = false;
  bool has_from = false;
  for (const std::string_view word : words_in(line)) {
    has_from |= word == "from";
    names_members |= has_from && word == "import";
    for (const std::string_view part : split(word, '.')) {
      if (!part.empty() && !contains(part, "/"))
        add_module(part, folder, !names_members && part.data() == word.data(), found);
    }
  }
}

Strings Mentions::in_file(const std::string& path) const {
  const std::string text = read_file(path, kLargestScan).value_or("");
  const std::string folder(parent_folder(path));
  const bool is_compiled = role_of(path) == FileRole::Source || role_of(path) == FileRole::Header;
  std::set<std::string_view> paths;
  Strings found;
  bool in_import = false;
  for (const std::string_view line : split_lines(text)) {
    for (const std::string_view word : words_in(line)) {
      // A sentence may end with a name.
      if (word.find_first_of("./") < word.size() - 1) paths.insert(word.substr(0, word.find_last_not_of('.') + 1));
    }
    for (const std::string_view part : quoted_in(line)) paths.insert(part);
    if (is_compiled || !(in_import || contains(line, "import") || contains(line, " -m "))) continue;
    add_imports(line, folder, found);
    in_import = line.ends_with('\\') || ((in_import || contains(line, "import (")) && !contains(line, ")"));
  }
  for (const std::string_view word : paths) add_path(word, folder, found);
  return found;
}

}  // namespace sr
