#include "engine/recipe_builder.hpp"

#include "verdict/output_checks.hpp"

namespace sr {

ProcessRecipe make_process_recipe(const Plan& plan, int rank, const RecipeContext& context) {
  const Sample& program = plan.program_of(rank);
  const Settings& settings = *plan.settings;
  const RankCommand own = plan.programs.empty() ? RankCommand() : settings.processes[static_cast<size_t>(rank)];
  const std::string temp_folder(kTempMark);

  ProcessRecipe process{.command = {{program.program()}, working_folder(plan, temp_folder)}};
  Command& command = process.command;
  for (const std::string& argument : own.args ? *own.args : settings.args)
    command.argv.push_back(fill_placeholders(argument, plan, temp_folder));
  if (!context.gpu_uuids.empty()) command.env["CUDA_VISIBLE_DEVICES"] = join(context.gpu_uuids, ",");
  for (const auto& [name, value] : overlaid(settings.env, own.env))
    command.env[name] = fill_placeholders(value, plan, temp_folder);

  program.kind->complete(plan, program, context, process);
  if (plan.wrapper != nullptr) plan.wrapper->wrap(plan, context, process);
  return process;
}

Recipe make_recipe(const Plan& plan, const RecipeContext& context) {
  Recipe recipe{.numbered = has_ranks(plan.launch),
                .input = plan.settings->input,
                .timeout = plan.timeout(),
                .watched = watched_patterns(*plan.settings)};
  for (int rank = 0; rank < (plan.verdict ? 1 : plan.processes); ++rank)
    recipe.ranks.push_back(make_process_recipe(plan, rank, context));
  recipe.peers_on_demand =
      plan.mpi_on_demand && plan.launcher != nullptr && recipe.ranks[0].observation != Observation::Terminal;
  return recipe;
}

}  // namespace sr
