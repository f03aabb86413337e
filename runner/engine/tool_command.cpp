#include "engine/tool_command.hpp"

#include <algorithm>

#include "util/error.hpp"
#include "util/layout.hpp"

namespace sr {
namespace {

/// The tool matches mangled names, as "_ZN2ns3fooEPf" for ns::foo(float*). This may match more kernels, never fewer.
std::string for_mangled_names(const std::string& pattern) {
  std::string fitted;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const bool is_literal = at > 0 && (pattern[at - 1] == '\\' || pattern[at - 1] == '[');
    fitted += is_literal || (pattern[at] != '^' && pattern[at] != '$') ? pattern.substr(at, 1)
              : pattern[at] == '^'                                     ? "^_Z[A-Z]*[0-9]+"
                                                                       : "";
  }
  return replace_all(fitted, "::", "[0-9]+");
}

Strings compute_sanitizer_arguments(const Plan& plan, const std::string& report) {
  const Strings& own = plan.settings->sanitize.args;
  // Without an error code of its own, it exits with 0 on findings.
  Strings words{"--tool", std::string(plan.tool->name), "--error-exitcode", "86"};
  if (!report.empty()) append(words, Strings{"--log-file", report});
  append(words, own);
  const auto offer = [&](const std::string& option, const std::string& value) {
    if (std::ranges::none_of(own, [&](const std::string& word) { return word.starts_with(option); }))
      append(words, Strings{option, value});
  };
  offer("--target-processes", "all");
  offer("--launch-timeout", "0");  // or it gives up on a script that imports for over a minute
  // NCCL tries calls that it expects to fail.
  if (plan.tool->name == "memcheck") offer("--report-api-errors", plan.nccl ? "no" : "explicit");
  // Left alone, each racecheck starts a worker for every core of the machine.
  if (plan.tool->name == "racecheck") offer("--racecheck-num-workers", std::to_string(plan.settings->cpus + 1));
  const std::string& kernels = plan.settings->sanitize.kernels;
  // Filters add up.
  if (for_mangled_names(kernels) != kernels)
    append(words, Strings{"--kernel-name", "regex=" + for_mangled_names(kernels)});
  if (!kernels.empty()) append(words, Strings{"--kernel-name", "regex=" + kernels});
  return words;
}

Strings valgrind_arguments(const Plan& plan, const std::string& report) {
  Strings words{"--tool=memcheck", "--trace-children=yes", "--vgdb=no", "--leak-check=no",
                "--suppressions=" + helper_path("valgrind.supp")};
  // CPython itself computes with bytes that it never set.
  if (plan.sample->kind == SampleKind::Python) words.emplace_back("--undef-value-errors=no");
  // A process that went on to an exec would start its log anew, and lose the finding.
  append(words, Strings{"--error-exitcode=86", "--exit-on-first-error=yes"});
  if (!report.empty()) words.push_back("--log-file=" + report + ".%p");
  return words;
}

}  // namespace

std::string find_tool(const Tool& tool, Machine& machine) {
  if (tool.kind == Tool::Kind::None) return {};
  const bool is_cuda = tool.kind == Tool::Kind::Cuda;
  if (const auto& path = is_cuda ? machine.compute_sanitizer() : machine.valgrind()) return *path;
  throw MachineError(is_cuda ? std::string(tool.name) +
                                   " needs compute-sanitizer, which is neither on PATH nor in the CUDA Toolkit; "
                                   "install it, or set CUDA_HOME"
                             : "valgrind is not on PATH; install it");
}

Strings tool_command(const Plan& plan, Machine& machine, std::string_view report) {
  Strings words{find_tool(*plan.tool, machine)};
  append(words, (plan.tool->kind == Tool::Kind::Cuda ? compute_sanitizer_arguments : valgrind_arguments)(
                    plan, std::string(report)));
  return words;
}

Environment tool_environment(const Plan& plan) {
  Environment variables{{"SAMPLE_RUNNER_TOOL", std::string(plan.tool->name)}};
  // Python's own allocator would hide where its objects end.
  if (plan.tool->kind == Tool::Kind::Valgrind && plan.sample->kind == SampleKind::Python)
    variables["PYTHONMALLOC"] = "malloc";
  return variables;
}

}  // namespace sr
