#include "model/recipe.hpp"

#include "util/text.hpp"

namespace sr {

Command with_temp_folder(Command command, const std::string& folder) {
  const auto fill = [&](std::string& text) { text = replace_all(std::move(text), kTempMark, folder); };
  for (std::string& word : command.argv) fill(word);
  for (auto& variable : command.env) fill(variable.second);
  fill(command.cwd);
  return command;
}

}  // namespace sr
