#include "model/plan.hpp"

#include "util/path.hpp"

namespace sr {

std::string golden_path(const Plan& plan) {
  return normal_path(fill_placeholders(plan.settings->golden, plan, ""));
}

std::string fill_placeholders(std::string text, const Plan& plan, const std::string& temp_folder) {
  for (size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open)) {
    const std::string_view name = std::string_view(text).substr(open, text.find('}', open) - open + 1);
    std::optional<std::string> value;
    if (name == "{tmp}") value = temp_folder;
    if (name == "{dir}") value = parent_folder(plan.sample->path);
    if (name == "{stem}") value = stem(plan.sample->path);
    if (name == "{run}") value = plan.run;
    if (name == "{ranks}") value = std::to_string(plan.processes);
    if (value) text.replace(open, name.size(), *value);
    open += value ? value->size() : 1;
  }
  return text;
}

std::string working_folder(const Plan& plan, const std::string& temp_folder) {
  const std::string& cwd = plan.settings->cwd;
  return cwd.empty() ? std::string(parent_folder(plan.sample->path))
                     : normal_path(fill_placeholders(cwd, plan, temp_folder));
}

}  // namespace sr
