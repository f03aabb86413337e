#include "suite/suite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ctest/ctest.hpp"
#include "discovery/notes.hpp"
#include "engine/recipe_builder.hpp"
#include "impact/impact.hpp"
#include "plan/expand.hpp"
#include "plan/links.hpp"
#include "suite/probed_facts.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/interrupt.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

const CaseList* list_cases(const Variant& binary, const Selection& selection, Machine& machine, CaseCache& case_cache) {
  if (selection.only && selection.shard.count == 1) {
    const auto nearest = selection.only->lower_bound(binary.id);
    if (nearest == selection.only->end() || !nearest->starts_with(binary.id)) return nullptr;
  }
  Command command = with_temp_folder(make_process_recipe(Plan{binary}, 0, {machine}).command, "/tmp");
  Hash settings;
  for (const Strings& words : {command.argv, environment_entries(command.env)}) settings.add(join(words, "\n"));
  command.env = overlaid(machine.environment(), command.env);
  return &case_cache.cases_of(*binary.sample->kind, command, *binary.sample->elf, settings.value(), binary.run);
}

/// Adds those of `files` that are under none of the `paths`. False if it had them all.
bool add_files_outside(const Strings& paths, const Strings& files, Strings& outside) {
  const size_t before = outside.size();
  for (const std::string& file : files) {
    const auto holds = [&](const std::string& path) {
      return is_inside(real_path(file), real_path(path)) || is_inside(file, absolute_path(path));
    };
    if (std::ranges::none_of(paths, holds) && !has(outside, file)) outside.push_back(file);
  }
  return outside.size() > before;
}

/// Also adds the notices of the discovery and the rules.
void select_variants(std::vector<Variant> all, const RuleBook& rules, const SuiteOptions& options, Suite& suite) {
  Strings warnings = suite.discovery.warnings;
  append(warnings, rules.warnings(suite.discovery));
  std::set<std::string> unknown = options.selection.only.value_or(std::set<std::string>());
  for (const Variant& variant : all) unknown.erase(variant.id);
  Selection selection = options.selection;
  for (const std::string& line : selection.padded) {
    const std::string unmeant = unknown.contains(line) ? line : std::string(trim(line));
    unknown.erase(unmeant);
    if (selection.only) selection.only->erase(unmeant);
  }
  if (!unknown.empty())
    throw Error(ExitCode::NoSamples, "there is no sample with the id '" + *unknown.begin() + "'; 'list' shows the ids");
  suite.selected = select(std::move(all), selection);
  for (std::string& warning : warnings) suite.notices.push_back({Notice::Level::Warning, std::move(warning)});
  if (!options.wrappers.empty() && std::ranges::none_of(suite.selected.variants, &Variant::wrapper)) {
    suite.notices.push_back(
        {Notice::Level::Warning, "no sample runs under a sanitizer; a rule's 'sanitize' opts samples in"});
  }
  if (options.ctest_folders.empty() && !suite.discovery.ctest_folder.empty()) {
    suite.notices.push_back(
        {Notice::Level::Note, "found a CTest build folder; to run its tests as they are declared, pass --ctest " +
                                  shell_quote(operand(shown_path(suite.discovery.ctest_folder)))});
  }
  for (std::string& note : describe_passed_over(suite.discovery))
    suite.notices.push_back({Notice::Level::Note, std::move(note)});
}

}  // namespace

Strings SuiteOptions::sources() const {
  Strings all = paths;
  append(all, ctest_folders);
  return all;
}

Suite find_suite(const SuiteOptions& options, Machine& machine, const std::optional<BuildOptions>& build) {
  Strings further_files;
  for (;;) {
    Suite suite{.discovery = discover(options.paths, options.config, machine, options.kinds, further_files),
                .partners = Partners(machine, options.kinds),
                .case_cache = CaseCache(options.case_folder)};
    for (const std::string& folder : options.ctest_folders)
      discover_ctest(folder, options.config, machine, options.kinds, suite.discovery);
    const auto build_if = [&](const std::function<bool(const Sample&)>& is_wanted) {
      std::vector<Sample*> samples;
      for (Sample& sample : suite.discovery.samples) {
        if (sample.build && !sample.build->was_tried && is_wanted(sample)) samples.push_back(&sample);
      }
      if (!build || samples.empty()) return;
      const Instant began = Clock::now();
      build_samples(samples, *build, machine, options.kinds);
      suite.build_time += Clock::now() - began;
    };
    // Its cases have to be known before any is selected.
    build_if([](const Sample& sample) { return sample.build->has_cases; });

    RuleBook rules(options.overrides);
    std::vector<Variant> all =
        expand(suite.discovery.samples, rules, options.wrappers, suite.partners,
               [&](const Variant& binary) { return list_cases(binary, options.selection, machine, suite.case_cache); });
    if (add_files_outside(options.paths, files_named_by_after(all), further_files)) continue;
    link_variants(all);
    if (const std::string& ref = options.selection.changed_since; !ref.empty()) {
      const GitChanges changes = read_git_changes(options.paths, ref, options.own_files);
      for (std::string& note : mark_affected(all, changes, options.config.config))
        suite.notices.push_back({Notice::Level::Note, std::move(note)});
    }
    select_variants(std::move(all), rules, options, suite);

    std::set<const Sample*> needed;
    for (const Variant& variant : suite.selected.variants) {
      if (variant.sample->build && !variant.settings->skip) needed.insert(variant.sample);
    }
    build_if([&](const Sample& sample) { return needed.contains(&sample); });
    return suite;
  }
}

std::vector<Plan> plan_suite(Suite& suite, const SuiteOptions& options, Facts& facts) {
  facts.machine.check_flags();
  if (options.plan.mpi == MpiMode::Always || (!options.mpi.mpiexec.empty() && options.plan.mpi != MpiMode::Never)) {
    const Launcher* launcher = facts.launchers.usual();
    if (launcher == nullptr)
      throw MachineError("--mpi needs a launcher, and there is no mpiexec on PATH; install Open MPI or pass --mpiexec");
    if (!launcher->problem.empty() && !launcher->starts_steps())
      throw MachineError("the MPI launcher " + launcher->path + " does not work: " + launcher->problem);
  }
  ProbedFacts probed(facts.machine, facts.launchers, facts.cluster.get());
  std::vector<Plan> plans;
  plans.reserve(suite.selected.variants.size());
  for (Variant& variant : std::exchange(suite.selected.variants, {}))
    plans.push_back(make_plan(std::move(variant), options.plan, probed));
  for (Plan& plan : plans) {
    if (!plan.change.empty()) plan.why.insert(plan.why.begin(), plan.change);
  }
  interrupt::throw_if_requested();

  const auto forced =
      std::ranges::count_if(plans, [](const Plan& plan) { return plan.forced_into_mpi && !plan.verdict; });
  if (forced > 0) {
    suite.notices.push_back(
        {Notice::Level::Note,
         fmt::format("--mpi starts {} with no sign of MPI on several ranks; without the flag each runs once",
                     counted(static_cast<size_t>(forced), "sample"))});
  }
  if (const GpuFacts* gpus = facts.machine.known_gpus(); gpus != nullptr && !gpus->broken.empty()) {
    suite.notices.push_back(
        {Notice::Level::Warning, "the CUDA driver is broken, so no sample gets a GPU: " + gpus->broken});
  }
  return plans;
}

}  // namespace sr
