#include "engine/job_builder.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <utility>

#include "engine/invocation.hpp"
#include "engine/tool_command.hpp"
#include "plan/signs.hpp"
#include "supervise/reports.hpp"
#include "supervise/start_error.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"
#include "verdict/output_checks.hpp"

namespace sr {
namespace {

/// The leading imports that are worth sharing. The standard library's are cheap, and leaving them to the script lets
/// scripts that list them differently share a host. Of mpi4py only the package is taken, since its parts start MPI.
Strings shareable_imports(const Sample& sample, const PythonFacts& python) {
  Strings steps;
  for (const std::string& step : sample.python.leading) {
    const std::string_view package = std::string_view(step).substr(0, step.find_first_of(".:"));
    if (!python.standard_modules.contains(package) && (package != "mpi4py" || step == package)) steps.push_back(step);
  }
  return steps;
}

/// The lease that a sample gets on an idle machine, and with one GPU always. A host that starts with it can serve the
/// sample even if an import reads CUDA_VISIBLE_DEVICES.
Strings likely_lease(const Plan& plan, const GpuFacts* gpus) {
  Strings uuids;
  for (size_t i = 0; gpus != nullptr && i < gpus->devices.size() && std::ssize(uuids) < plan.gpus; ++i) {
    if (plan.fitting_gpus.empty() || has(plan.fitting_gpus, static_cast<int>(i)))
      uuids.push_back(gpus->devices[i].uuid);
  }
  return uuids;
}

Strings bootstrap_options(const Plan& plan, const std::string& recording) {
  Strings options;
  if (!plan.start_method.empty()) options.push_back("start-method=" + plan.start_method);
  if (plan.is_replayed()) {
    const Sanitize& sanitize = plan.settings->sanitize;
    append(options, Strings{"record=" + join(sanitize.replay, ","), "folder=" + recording,
                            "kernels=" + sanitize.kernels, "max-size=" + std::to_string(sanitize.max_size),
                            sanitize.all_calls ? "calls=all" : "calls=distinct"});
  }
  return options;
}

void request_report(const Kind& kind, const TestCase* test, ProcessSpec& spec) {
  Kind::ReportRequest request = kind.request_report(test, std::string(kCaseReport));
  // A rule that sets one of them wants a report of its own.
  const auto is_set = [&](const auto& variable) { return spec.command.env.contains(variable.first); };
  std::erase_if(request.variables, is_set);
  if (request.arguments.empty() && request.variables.empty()) return;
  append(spec.command.argv, request.arguments);
  spec.report = {std::move(request.variables), std::string(kind.traits().log_ending),
                 std::string(kind.traits().give_up_pattern)};
}

/// Without what belongs to this host, or what the launcher has its own word on.
Environment for_other_hosts(Environment environment) {
  static const Regex kLocal(
      R"(\A(HOSTNAME|HOST|DISPLAY|TMPDIR|XDG_RUNTIME_DIR|\w+_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL)\z|\A(SSH_|SLURM|SRUN_|OMPI_|PRTE_|PMIX_))");
  std::erase_if(environment, [](const auto& entry) { return kLocal.search(entry.first); });
  return environment;
}

/// The variables that all ranks agree on, for the launcher to pass on. Ranks keep only the others.
Environment take_common_environment(std::vector<ProcessSpec>& ranks) {
  Environment common = ranks.front().command.env;
  for (const ProcessSpec& rank : ranks) {
    std::erase_if(common, [&](const auto& entry) {
      const auto found = rank.command.env.find(entry.first);
      return found == rank.command.env.end() || found->second != entry.second;
    });
  }
  for (ProcessSpec& rank : ranks)
    std::erase_if(rank.command.env, [&](const auto& entry) { return common.contains(entry.first); });
  return common;
}

}  // namespace

bool JobBuilder::embeds(const Plan& plan) const {
  return embed_python_ && plan.launch != Launch::Direct && !plan.runs_under_tool();
}

Observation JobBuilder::observation_of(const Plan& plan, const Sample& program) {
  const bool drives_mpi = program.kind == SampleKind::Script && starts_mpi_launcher(program);
  if (!has_ranks(plan.launch) && !plan.may_call_mpi && !drives_mpi) return Observation::None;
  const bool takes_library = program.kind == SampleKind::Python ? facts_.machine.python().takes_preloads
                                                                : !program.elf || uses_own_loader(*program.elf);
  if (!takes_library) return program.elf && has_ranks(plan.launch) ? Observation::Terminal : Observation::None;
  const bool is_itself = (program.elf || program.kind == SampleKind::Python) && !plan.runs_under_tool();
  return is_itself ? Observation::Process : Observation::Children;
}

Environment JobBuilder::environment_of(const Sample& program) {
  Machine& machine = facts_.machine;
  Environment environment = machine.environment();
  if (program.kind == SampleKind::Python) environment = overlaid(std::move(environment), machine.python().environment);
  if (machine.gpus_are_narrowed()) {
    Strings uuids;
    for (const Gpu& gpu : machine.gpus().devices) uuids.push_back(gpu.uuid);
    environment["CUDA_VISIBLE_DEVICES"] = join(uuids, ",");
  }
  return environment;
}

std::vector<ImportPrefix*> JobBuilder::announce(const Plan& plan) {
  if (!embeds(plan) || plan.placement || !plan.settings->warm || !bootstrap_options(plan, "").empty()) return {};
  std::vector<ImportPrefix*> nodes(static_cast<size_t>(plan.processes));
  for (int rank = 0; rank < plan.processes; ++rank) {
    const Sample& program = plan.program_of(rank);
    if (program.kind != SampleKind::Python || !facts_.machine.python().problem.empty()) continue;
    const Environment changes = invocation(plan, rank, "{tmp}", likely_lease(plan, facts_.machine.known_gpus())).env;
    nodes[static_cast<size_t>(rank)] = supervisor_.hosts().expect(
        {changes, rank, observation_of(plan, program)}, [&] { return host_command(program, changes); },
        shareable_imports(program, facts_.machine.python()));
  }
  return nodes;
}

Command JobBuilder::host_command(const Sample& script, const Environment& changes) {
  Command command{facts_.machine.python().argv(true), std::string(parent_folder(script.path)), environment_of(script)};
  append(command.argv, Strings{bootstrap_path(), "host"});
  command.env["PWD"] = command.cwd;
  command.env["TMPDIR"] = supervisor_.workspace().make_temp_folder();
  for (const auto& [name, value] : changes) command.env[name] = replace_all(value, "{tmp}", command.env["TMPDIR"]);
  return command;
}

ProcessSpec JobBuilder::process(const Plan& plan, int rank, const Grant& grant) {
  const Sample& program = plan.program_of(rank);
  ProcessSpec spec{.command = invocation(plan, rank, grant.temp_folder, grant.gpu_uuids)};
  if (program.test_kind != nullptr) request_report(*program.test_kind, plan.test_case, spec);
  Environment environment = plan.placement ? for_other_hosts(environment_of(program)) : environment_of(program);
  environment["PWD"] = spec.command.cwd;
  if (!plan.placement) environment["TMPDIR"] = grant.temp_folder;
  if (plan.launch == Launch::Spawn && !plan.placement)
    environment = overlaid(std::move(environment), rendezvous(rank, plan.processes, grant.port.number));
  spec.command.env = overlaid(std::move(environment), spec.command.env);

  if (program.kind == SampleKind::Python) {
    const PythonFacts& python = facts_.machine.python();
    ImportPrefix* const warm = grant.warm.empty() ? nullptr : grant.warm[static_cast<size_t>(rank)];
    spec.script =
        ScriptSpec{python.argv(embeds(plan)), program.scope->root, warm, bootstrap_options(plan, grant.recording)};
    if (!python.problem.empty()) spec.problem = "cannot start: " + python.problem + "; pass --python";
    if (::access(program.path.c_str(), R_OK) != 0)
      spec.problem = "cannot read " + program.id + ": " + errno_text(errno);
  } else if (program.kind == SampleKind::Script) {
    spec.problem = check_env_interpreter(spec.command);
  }
  spec.merges_streams = grant.merges_streams;
  spec.observation = observation_of(plan, program);
  if (plan.runs_under_tool()) spec.tool = tool_command(plan, facts_.machine, kToolReport);
  return spec;
}

JobSpec JobBuilder::build(const Plan& plan, const Grant& grant) {
  JobSpec job{.numbered = has_ranks(plan.launch),
              .input = plan.settings->input,
              .timeout = plan.timeout(),
              .log_prefix = grant.log_prefix,
              .watched = watched_patterns(*plan.settings)};
  for (int rank = 0; rank < plan.processes; ++rank) job.ranks.push_back(process(plan, rank, grant));
  job.peers_on_demand =
      plan.mpi_on_demand && plan.launcher != nullptr && job.ranks[0].observation != Observation::Terminal;
  if (plan.launcher != nullptr && !plan.placement) {
    job.launcher = plan.launcher->job(plan.processes, job.ranks.front().command.cwd, take_common_environment(job.ranks),
                                      grant.job_folder, facts_.slots > facts_.cores);
  }
  for (ProcessSpec& rank : job.ranks) {
    if (plan.launcher != nullptr) rank.command.env = overlaid(rank.command.env, plan.launcher->rank_environment());
  }
  return job;
}

std::string log_name(const std::string& id, int attempt) {
  constexpr size_t kLongest = 100;
  std::string name = id.substr(id.size() - std::min(id.size(), kLongest));
  for (char& c : name) {
    if (std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '_' && c != '.') c = c == '/' ? '-' : '_';
  }
  name.erase(0, name.find_first_not_of(".-"));
  return fmt::format("{}.{:012x}{}", name, Hash().add(id).value() >> 16U,
                     attempt > 1 ? fmt::format(".try{}", attempt) : "");
}

}  // namespace sr
