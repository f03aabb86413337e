#include "kinds/python/shared_steps.hpp"

#include <algorithm>

#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

bool is_mpi_part(std::string_view step) {
  return package_of_step(step) == "mpi4py" && !step.starts_with('!') && step != "mpi4py";
}

bool is_third_party(std::string_view step, const PythonFacts& python) {
  const std::string_view package = package_of_step(step);
  return !package.empty() && !python.standard_modules.contains(package) && !is_mpi_part(step);
}

/// Of the standard library, a host sets up only what third-party imports depend on.
bool can_run_in_host(const std::string& statement, const PythonFacts& python) {
  const std::string_view package = package_of_step(statement);
  return !python.standard_modules.contains(package) || package == "warnings" ||
         (package == "os" && contains(statement, "environ"));
}

/// The longest start of a dotted name that is an installed module.
std::string module_part(std::string_view name, const PythonFacts& python) {
  std::string longest;
  for (std::string path : python.search_path) {
    std::string module;
    for (const std::string_view part : split(name, '.')) {
      path = join_path(path, part);
      if (!is_file(path + "/__init__.py") && !is_file(path + ".py")) break;
      module.append(module.empty() ? "" : ".").append(part);
    }
    if (module.size() > longest.size()) longest = std::move(module);
  }
  return longest;
}

}  // namespace

Strings choose_leading_steps(const ImportSteps& steps, const PythonFacts& python) {
  Strings chosen;
  bool has_started_mpi = false;
  for (const std::string& step : steps.leading) {
    if (step.starts_with('!') && (has_started_mpi || !can_run_in_host(step, python))) break;
    has_started_mpi |= is_mpi_part(step);
    if (step.starts_with('!') || is_third_party(step, python)) chosen.push_back(step);
  }
  while (!chosen.empty() && chosen.back().starts_with('!')) chosen.pop_back();
  return chosen;
}

Strings choose_early_steps(const ImportSteps& steps, const Strings& leading, const std::optional<Strings>& known,
                           const PythonFacts& python) {
  Strings made;
  for (const std::string& step : leading) made.push_back(replace_all(step, ":", "."));
  Strings chosen;
  const auto choose = [&](char mark, const std::string& module) {
    if (!is_third_party(module, python) || has(made, module)) return;
    made.push_back(module);
    chosen.push_back(mark + module);
  };
  for (const std::string& module : known.value_or(Strings())) choose('?', module);
  const auto affects_imports = [&](const std::string& step) {
    return step.starts_with('!') && !has(leading, step) && python.standard_modules.contains(package_of_step(step));
  };
  if (known || std::ranges::any_of(steps.leading, affects_imports)) return chosen;
  for (const std::string& step : steps.later) {
    if (!is_third_party(step, python)) continue;
    if (!step.starts_with('@') && !contains(step, ":")) {
      choose('?', step);
      continue;
    }
    const std::string module = module_part(replace_all(step.substr(step.starts_with('@') ? 1 : 0), ":", "."), python);
    if (contains(module, ".")) choose(step.starts_with('@') ? '@' : '?', module);
  }
  return chosen;
}

}  // namespace sr
