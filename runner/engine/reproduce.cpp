#include "engine/reproduce.hpp"

#include <algorithm>

#include "engine/invocation.hpp"
#include "engine/tool_command.hpp"
#include "plan/signs.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

/// Stands for the private folder until the words are quoted. No argument can hold a NUL.
constexpr std::string_view kTempMark("/\0", 2);

std::string quote(std::string_view word) {
  std::string quoted;
  for (size_t mark = word.find(kTempMark); mark != std::string_view::npos; mark = word.find(kTempMark)) {
    quoted += (mark > 0 ? shell_quote(word.substr(0, mark)) : "") + "\"$tmp\"";
    word.remove_prefix(mark + kTempMark.size());
  }
  return word.empty() && !quoted.empty() ? quoted : quoted + shell_quote(word);
}

std::string plain_line(const Plan& plan, const Strings& gpu_uuids, Machine& machine) {
  const Sample& sample = *plan.sample;
  Command command = invocation(plan, 0, std::string(kTempMark), gpu_uuids);
  Strings words;
  if (command.cwd != current_folder()) words = {"cd", quote(operand(shown_path(command.cwd))), "&&"};
  if (plan.settings->input) append(words, Strings{"printf %s", shell_quote(*plan.settings->input), "|"});

  const auto is_odd = [](const auto& entry) {
    return shell_quote(entry.first) != entry.first || entry.first.find_first_of("-.") != std::string::npos;
  };
  if (std::ranges::any_of(command.env, is_odd)) words.emplace_back("env");
  for (const auto& [name, value] : command.env) words.push_back(shell_quote(name) + "=" + quote(value));
  if (sample.imports_from_root) {
    words.push_back("PYTHONPATH=\"${PYTHONPATH:+$PYTHONPATH:}\"" + shell_quote(sample.scope->root));
  }
  if (plan.launch == Launch::Mpi) {
    const Launcher launcher = plan.launcher != nullptr ? *plan.launcher : Launcher{.command = "mpiexec"};
    words.push_back(shell_quote(launcher.command));
    words.push_back(shell_join(launcher.local_arguments(plan.processes, overlaid(machine.environment(), command.env))));
  }
  if (plan.runs_under_tool()) words.push_back(shell_join(tool_command(plan, machine, "")));
  if (sample.kind == SampleKind::Python) {
    const PythonFacts* python = machine.known_python();
    words.push_back(shell_quote(python != nullptr && python->problem.empty() ? python->command : "python3"));
    // Without this, an exception in one rank leaves the others waiting for ever.
    if (plan.launch == Launch::Mpi && mentions_mpi4py(sample)) words.emplace_back("-m mpi4py");
  } else if (is_inside(command.argv[0], command.cwd)) {
    command.argv[0] = "./" + std::string(relative_to(command.argv[0], command.cwd));
  }
  for (const std::string& word : command.argv) words.push_back(quote(word));
  const std::string line = join(words, " ");
  return contains(line, "\"$tmp\"") ? "tmp=$(mktemp -d) && " + line : line;
}

bool needs_runner_to_reproduce(const Plan& plan) {
  return plan.placement || plan.launch == Launch::Spawn || !plan.programs.empty() || !plan.start_method.empty() ||
         plan.is_compared() || plan.is_replayed() || plan.settings->repeats > 1;
}

}  // namespace

std::string reproduce_line(const Plan& plan, const Strings& gpu_uuids, Machine& machine, const Strings& own_flags) {
  if (!needs_runner_to_reproduce(plan)) return plain_line(plan, gpu_uuids, machine);
  const Sample& sample = *plan.sample;
  Strings words{own_command(), "run", operand(shown_path(sample.named ? sample.path : sample.scope->root)),
                "--only=" + plan.id};
  if (plan.tool != nullptr) words.push_back("--sanitize=" + std::string(plan.tool->name));
  append(words, own_flags);
  return shell_join(words);
}

std::string replay_line(const Plan& call, const Strings& own_flags) {
  Strings words;
  for (const auto& [name, value] : call.settings->env)
    words.push_back(name + "=" + fill_placeholders(value, call, "/tmp"));
  if (!words.empty()) words.insert(words.begin(), "env");
  append(words, Strings{own_command(), "run", operand(shown_path(call.sample->path))});
  if (call.runs_under_tool()) words.push_back("--sanitize=" + std::string(call.tool->name));
  std::ranges::copy_if(own_flags, std::back_inserter(words),
                       [](const std::string& flag) { return flag.starts_with("--python="); });
  return shell_join(words);
}

const std::string& own_command() {
  static const std::string command = [] {
    const std::string path = real_path("/proc/self/exe");
    if (real_path(find_program("sample-runner", current_environment()).value_or("/")) == path)
      return std::string("sample-runner");
    return contains(shown_path(path), "/") ? operand(shown_path(path)) : path;
  }();
  return command;
}

}  // namespace sr
