#include "kinds/python/python.hpp"

#include <unistd.h>

#include <cerrno>

#include "config/script_metadata.hpp"
#include "discovery/discover.hpp"
#include "discovery/non_samples.hpp"
#include "kinds/python/neighbours.hpp"
#include "kinds/python/shared_steps.hpp"
#include "model/plan.hpp"
#include "plan/signs.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

/// By a #! line that names no particular interpreter, for which the runner's may then stand.
bool asks_for_python(Candidate& file) {
  static const Regex kLine(R"(\A#! ?/usr/bin/env +python3?[ \t]*\n)");
  return file.is_executable() && file.head() && file.head()->starts_with("#!") && kLine.search(*file.head());
}

class PythonRecogniser final : public Recogniser {
 public:
  PythonRecogniser(const Kind& kind, Machine& machine) : kind_(kind), neighbours_(machine) {}

  std::optional<Recognition> read(Candidate& file, Sample& sample) override {
    const std::string& path = sample.path;
    const bool has_extension = extension(path) == ".py";
    if (!has_extension && !asks_for_python(file)) return std::nullopt;
    if (!file.is_wanted) {
      if (is_private_module(path)) return Recognition();
      const std::string_view unsafe = describe_unsafe_script(path, has_extension ? "" : *file.head());
      if (!unsafe.empty()) return Recognition{false, unsafe};
    }
    const std::string text = read_file(path, kLargestScan).value_or("");
    sample.kind = &kind_;
    sample.fingerprint = Hash().add(text).value();
    sample.python = scan_python(text);
    sample.own_rule = read_script_metadata(text, path);
    neighbours_.follow(sample, std::string(parent_folder(file.is_link ? real_path(path) : path)));
    return Recognition{true};
  }

  void finish(Discovery& found) override {
    for (Sample& sample : found.samples) sample.importers = neighbours_.importers_of(sample.path);
    // Such a helper cannot even be imported as a script.
    std::erase_if(found.samples, [&](const Sample& sample) {
      if (sample.named || !sample.is_helper() || !sample.python.has_relative_import) return false;
      found.passed_over["package module"].push_back(sample.path);
      return true;
    });
  }

 private:
  const Kind& kind_;
  Neighbours neighbours_;
};

PythonRecipe shown_recipe(const Plan& plan, const Sample& script, const PythonFacts* python) {
  PythonRecipe recipe{.root = script.declared ? std::string(parent_folder(script.path)) : script.scope->root,
                      .folder = std::string(parent_folder(script.path))};
  if (!plan.start_method.empty()) recipe.options.push_back("start-method=" + plan.start_method);
  if (script.imports_from_root)
    recipe.shown_variables.push_back("PYTHONPATH=\"${PYTHONPATH:+$PYTHONPATH:}\"" + shell_quote(recipe.root));
  const std::string& named = plan.settings->python;
  recipe.shown_interpreter = {shell_quote(!named.empty()                                 ? named
                                          : python != nullptr && python->problem.empty() ? python->command
                                                                                         : "python3")};
  // Without this, an exception in one rank leaves the others waiting for ever.
  if (plan.launch == Launch::Mpi && mentions_mpi4py(script)) recipe.shown_interpreter.emplace_back("-m mpi4py");
  return recipe;
}

}  // namespace

const Kind::Traits& PythonKind::traits() const {
  static const Traits kTraits{"Python", Language::Python};
  return kTraits;
}

std::unique_ptr<Recogniser> PythonKind::make_recogniser(Machine& machine) const {
  return std::make_unique<PythonRecogniser>(*this, machine);
}

void PythonKind::complete(const Plan& plan, const Sample& program, const RecipeContext& context,
                          ProcessRecipe& process) const {
  process.command.argv.front() = operand(relative_to(program.path, process.command.cwd));
  Machine& machine = context.machine;
  PythonRecipe& recipe = process.python.emplace(
      shown_recipe(plan, program, plan.verdict ? machine.known_python() : &machine.python(plan.settings->python)));
  if (plan.verdict) return;

  const PythonFacts& python = machine.python(plan.settings->python);
  const bool embeds =
      context.embed_python && plan.launch != Launch::Direct && !plan.is_wrapped() && plan.settings->wrap.argv.empty();
  recipe.interpreter = python.argv(embeds);
  recipe.environment = python.environment;
  if (embeds && plan.settings->warm && python.problem.empty() && !context.profile.starts_cold) {
    const ImportSteps& steps = program.python.steps;
    recipe.shared_imports = choose_leading_steps(steps, python);
    if (context.log_prefix.empty())
      recipe.early_imports = choose_early_steps(steps, *recipe.shared_imports, context.profile.imports, python);
  }
  if (python.takes_preloads) process.observers.crashes = Observation::Process;
  if (plan.needs_observer() && python.takes_preloads) process.observers.mpi = Observation::Process;
  if (!python.problem.empty())
    process.problem = "cannot start: " + python.problem + (plan.settings->python.empty() ? "; pass --python" : "");
  if (::access(program.path.c_str(), R_OK) != 0)
    process.problem = "cannot read " + program.id + ": " + errno_text(errno);
}

}  // namespace sr
