#include "discovery/make_programs.hpp"

#include <algorithm>

#include "config/launch_command.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"
#include "util/regex.hpp"

namespace sr {

std::optional<std::string> find_linked_program(std::string_view commands, const std::string& project,
                                               const std::string& source) {
  static const Regex kFolder(R"(\Ag?make\S*: (Entering|Leaving) directory [`'](.*)'\z)");
  const std::string joined = replace_all(std::string(commands), "\\\n", " ");
  Strings folders{project};
  Strings made{source};  // it, and the object files that come from it
  for (const std::string_view line : split_lines(joined)) {
    if (const auto change = kFolder.groups(line)) {
      if (change->front() == "Entering") folders.push_back(change->back());
      if (change->front() == "Leaving" && folders.size() > 1) folders.pop_back();
      continue;
    }
    const Strings words = split_shell_words(line).value_or(Strings());
    const auto path_of = [&](const std::string& word) { return normal_path(join_path(folders.back(), word)); };
    const auto input = std::ranges::find_if(words, [&](const std::string& word) { return has(made, path_of(word)); });
    if (input == words.end()) continue;
    const auto flag = std::ranges::find(words, "-o");
    const std::string output = flag != words.end() && flag + 1 != words.end() ? flag[1] : "";
    if (has(words, "-c") || has(words, "-dc") || extension(output) == ".o") {
      made.push_back(path_of(output.empty() ? std::string(stem(*input)) + ".o" : output));
    } else if (!output.empty() && !has(words, "-shared") &&
               !has(Strings{".d", ".ptx", ".cubin", ".fatbin", ".s", ".i"}, extension(output))) {
      return path_of(output);
    }
  }
  return std::nullopt;
}

std::string program_record_of(const Sample& source, const BuildTarget& target) {
  return target.folder + "/program-" + std::to_string(Hash().add(source.path).value());
}

}  // namespace sr
