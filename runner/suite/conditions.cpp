#include "suite/conditions.hpp"

#include <bit>

#include "suite/probed_facts.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"

namespace sr {
namespace {

/// Not the whole environment, which differs from one login or batch job to the next.
bool bears_on_verdicts(std::string_view variable) {
  static const Regex kNames(
      R"(\A(PYTHON(PATH|HOME|WARNINGS|OPTIMIZE|HASHSEED|DEVMODE)\z|LD_|OMP_|NCCL_|UCX_|OMPI_MCA_|MPIR_|[A-Z]+SAN_OPTIONS\z))");
  return kNames.search(variable);
}

std::string as_flag(const std::string& flag, const std::string& program, const Environment& environment) {
  const std::optional<std::string> path = program.empty() ? std::nullopt : find_program(program, environment);
  return path ? flag + " " + shell_quote(absolute_path(*path)) : "";
}

}  // namespace

ConditionsBuilder::ConditionsBuilder(Facts& facts, const SuiteOptions& suite, const ExecuteOptions& options)
    : machine_(facts.machine),
      options_(options),
      python_flag_(as_flag("--python", machine_.python_command(), machine_.environment())),
      mpiexec_flag_(as_flag("--mpiexec", suite.mpi.mpiexec, machine_.environment())) {
  Hash hash;
  for (const auto& [name, value] : machine_.environment()) {
    if (bears_on_verdicts(name)) hash.add(name).add(value);
  }
  for (const Cause cause : options.forbidden_skips) hash.add(to_string(cause));
  if (options.forbids_new_skips) hash.add("--fail-on-new-skip");
  common_ = hash.value();
}

std::string ConditionsBuilder::tools_of(const Variant& variant) const {
  return variant.runs_python() ? std::string(trim(python_flag_ + " " + mpiexec_flag_)) : mpiexec_flag_;
}

Conditions ConditionsBuilder::of(const Plan& plan) {
  const Settings& settings = *plan.settings;
  Hash setup = Hash().add(common_).add(to_string(plan.launch)).add(plan.processes).add(plan.gpus);
  setup.add(plan.placement.has_value()).add(std::bit_cast<uint64_t>(plan.timeout().count()));
  setup.add_each(settings.wrap.argv).add_each(settings.mpiexec_args).add(static_cast<int>(settings.run_lines));
  setup.add(settings.retries).add(settings.repeats).add(options_.update_golden && !settings.golden.empty());
  if (settings.stall_timeout) setup.add(std::bit_cast<uint64_t>(settings.stall_timeout->count()));
  if (plan.verdict) {
    setup.add(to_string(plan.verdict->cause));
  } else if (plan.runs_python()) {
    const PythonFacts& python = machine_.python(settings.python);
    setup.add(python.executable).add(python.version).add_each(python.options).add(options_.embed_python);
  }
  if (const Launcher* launcher = plan.launcher)
    setup.add(launcher->path).add(launcher->version).add(launcher->may_tune);
  for (int rank = 0; rank < plan.program_count(); ++rank) {
    const Sample& program = plan.program_of(rank);
    if (program.language() == Language::Script) setup.add(value_of(machine_.environment(), "PATH"));
    if (program.elf) setup.add(libraries_of(program, plan));
  }
  return {.fingerprint = fingerprint(plan), .setup = setup.value(), .tools = tools_of(plan)};
}

/// Where the loader finds them. What they hold is among the inputs.
uint64_t ConditionsBuilder::libraries_of(const Sample& program, const Plan& plan) {
  const std::vector<Dependency>& libraries = linked_libraries(program, plan, machine_);
  const auto [entry, is_new] = libraries_.try_emplace(&libraries);
  if (is_new) {
    Hash hash;
    for (const Dependency& library : libraries) hash.add(library.path);
    entry->second = hash.value();
  }
  return entry->second;
}

}  // namespace sr
