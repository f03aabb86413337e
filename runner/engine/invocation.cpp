#include "engine/invocation.hpp"

#include "engine/tool_command.hpp"
#include "util/path.hpp"

namespace sr {

Command invocation(const Plan& plan, int rank, const std::string& temp_folder, const Strings& gpu_uuids) {
  const Sample& program = plan.program_of(rank);
  const Settings& settings = *plan.settings;
  const RankCommand own = plan.programs.empty() ? RankCommand() : settings.processes[static_cast<size_t>(rank)];
  const auto filled = [&](const std::string& text) { return fill_placeholders(text, plan, temp_folder); };

  Command command{.cwd = working_folder(plan, temp_folder)};
  command.argv.push_back(program.kind == SampleKind::Python ? operand(relative_to(program.path, command.cwd))
                                                            : program.program());
  for (const std::string& argument : own.args ? *own.args : settings.args) command.argv.push_back(filled(argument));
  if (plan.test_case != nullptr) plan.sample->test_kind->select(*plan.test_case, command.argv);
  if (plan.runs_under_tool()) command.env = tool_environment(plan);
  if (!gpu_uuids.empty()) command.env["CUDA_VISIBLE_DEVICES"] = join(gpu_uuids, ",");
  for (const auto& [name, value] : overlaid(settings.env, own.env)) command.env[name] = filled(value);
  return command;
}

std::string working_folder(const Plan& plan, const std::string& temp_folder) {
  const std::string& cwd = plan.settings->cwd;
  return cwd.empty() ? std::string(parent_folder(plan.sample->path))
                     : normal_path(fill_placeholders(cwd, plan, temp_folder));
}

Environment rendezvous(int rank, int ranks, int port) {
  return {{"RANK", std::to_string(rank)},        {"LOCAL_RANK", std::to_string(rank)},
          {"WORLD_SIZE", std::to_string(ranks)}, {"LOCAL_WORLD_SIZE", std::to_string(ranks)},
          {"MASTER_ADDR", "127.0.0.1"},          {"MASTER_PORT", std::to_string(port)}};
}

std::string operand(std::string_view path) {
  return (path.starts_with('-') ? "./" : "") + std::string(path);
}

}  // namespace sr
