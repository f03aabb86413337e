#include "kinds/python/python.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "config/script_metadata.hpp"
#include "discovery/discover.hpp"
#include "discovery/non_samples.hpp"
#include "kinds/python/neighbours.hpp"
#include "kinds/python/notebook_file.hpp"
#include "kinds/python/package.hpp"
#include "kinds/python/shared_steps.hpp"
#include "model/plan.hpp"
#include "plan/signs.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"
#include "verdict/judge_process.hpp"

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
    if (extension(path) == ".ipynb") return read_as_notebook(file, sample);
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
    place_in_package(path, sample.python);
    neighbours_.follow(sample, !sample.python.module.empty()
                                   ? sample.python.module_root
                                   : std::string(parent_folder(file.is_link ? real_path(path) : path)));
    return Recognition{true};
  }

  void finish(Discovery& found) override {
    found.passed_over_notebooks = passed_over_notebooks_;
    for (Sample& sample : found.samples) sample.importers = neighbours_.importers_of(sample.path);
    // Such a helper cannot even be imported as a script.
    std::erase_if(found.samples, [&](const Sample& sample) {
      if (sample.named || !sample.is_helper() || !sample.python.has_relative_import) return false;
      found.passed_over["package module"].push_back(sample.path);
      return true;
    });
  }

 private:
  Recognition read_as_notebook(const Candidate& file, Sample& sample) {
    const std::string& path = sample.path;
    if (!file.is_wanted && !sample.scope->notebooks && !sample.scope->including_globs(path)) {
      ++passed_over_notebooks_;
      return {};
    }
    sample.kind = &kind_;
    if (struct stat status{};
        ::stat(path.c_str(), &status) == 0 && std::cmp_greater(status.st_size, kLargestNotebook)) {
      const std::string limit = std::to_string(kLargestNotebook >> 20U);
      sample.verdict = std::make_unique<Verdict>(
          Verdict{Cause::Launch, "the notebook is larger than the limit of " + limit + " MiB", "clear its outputs"});
      return {true};
    }
    std::optional<std::string> text = read_file(path, kLargestNotebook);
    sample.fingerprint = Hash().add(text.value_or("")).value();
    if (!text) return {true};  // its start says why
    const NotebookFile notebook = read_notebook(std::move(*text));
    if (!notebook.problem.empty()) {
      sample.verdict =
          std::make_unique<Verdict>(Verdict{Cause::Launch, as_reason("damaged notebook: " + notebook.problem)});
    } else if (!notebook.language.starts_with("python") && !notebook.language.starts_with("ipython")) {
      sample.verdict = std::make_unique<Verdict>(Verdict{
          Cause::Requirement, as_reason("needs a kernel for " + notebook.language), "only Python notebooks run"});
    } else {
      sample.python = scan_python(notebook.code);
      neighbours_.follow(sample, std::string(parent_folder(real_path(path))));
      sample.python.steps.leading.insert(sample.python.steps.leading.begin(), "%kernel");
      const auto need_ipython = [](Settings& settings) { settings.needs.modules.emplace_back("IPython"); };
      if (notebook.has_magics)
        sample.own_rule.push_back({"needs.modules", R"(["IPython"])", "its magics", need_ipython});
    }
    return {true};
  }

  const Kind& kind_;
  Neighbours neighbours_;
  size_t passed_over_notebooks_ = 0;
};

PythonRecipe shown_recipe(const Plan& plan, const Sample& script, const PythonFacts* python) {
  PythonRecipe recipe{.root = script.declared ? std::string(parent_folder(script.path)) : script.scope->root,
                      .folder = std::string(parent_folder(script.path))};
  if (!plan.start_method.empty()) recipe.options.push_back("start-method=" + plan.start_method);
  const PythonSource& source = script.python;
  recipe.shown_module = source.module;
  if (!source.module.empty()) append(recipe.settings, Strings{"module=" + source.module, "path=" + source.module_root});
  if (!plan.settings->figures) recipe.settings.emplace_back("figures=off");
  if (plan.settings->warnings_fail) recipe.settings.emplace_back("warnings=error");
  recipe.needs_runner = extension(script.path) == ".ipynb" || plan.settings->warnings_fail;
  if (!source.module.empty()) {
    recipe.shown_variables.push_back("PYTHONPATH=" + shell_quote(source.module_root) +
                                     "\"${PYTHONPATH:+:$PYTHONPATH}\"" +
                                     (script.imports_from_root ? ":" + shell_quote(recipe.root) : ""));
  } else if (script.imports_from_root) {
    recipe.shown_variables.push_back("PYTHONPATH=\"${PYTHONPATH:+$PYTHONPATH:}\"" + shell_quote(recipe.root));
  }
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

// Examples of torch.distributed count the GPUs themselves, and leave with 0 when there are too few.
Verdict PythonKind::refine(Verdict by_status, const ProcessOutcome& process, const Plan& plan,
                           JudgeFacts& /*facts*/) const {
  static const Regex kTooFew(R"((?i)\b(\d+) (?:or more )?gpus\b.*\b(?:exit|skip))");
  const std::string_view said = trim(process.out.tail);
  const auto is_distributed = [](const Import& import) { return import.module.starts_with("torch.distributed"); };
  if (by_status.status() != Status::Passed || said.empty() || contains(said, "\n") ||
      std::ranges::none_of(plan.sample->python.imports, is_distributed))
    return by_status;
  const auto found = kTooFew.groups(said);
  if (!found || parse_number<int>(found->front()) <= plan.gpus) return by_status;
  return {Cause::TooFewGpus, as_reason(said),
          "on a machine that has them, set gpus = " + found->front() + " in a rule"};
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
