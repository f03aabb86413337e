#include "plan/rules.hpp"

#include <algorithm>
#include <utility>

#include "config/placeholders.hpp"
#include "discovery/launch_lines.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

std::shared_ptr<const Settings> finished(Settings settings) {
  settings.resolve_conflicts();
  return std::make_shared<Settings>(std::move(settings));
}

/// From the weakest to the strongest.
RunSettings combine(const Assignments& declared, const std::vector<const Rule*>& rules, const Assignments& own_rule,
                    const Assignments& flags) {
  std::vector<const Assignments*> layers{&declared};
  layers.reserve(rules.size() + 3);
  for (const Rule* rule : rules) layers.push_back(&rule->assignments);
  layers.push_back(&own_rule);
  layers.push_back(&flags);

  Settings common;
  size_t runs_layer = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    common.apply(*layers[i]);
    if (std::ranges::count(*layers[i], "runs", &Assignment::key) > 0) runs_layer = i;
  }
  if (common.runs.empty()) return {{"", finished(std::move(common))}};

  // A run's keys rank with the rule that lists it: above that rule's own, below those of later rules.
  limit_samples(common.runs.size() * std::max<size_t>(1, common.ranks.size()));
  // Each run gets a copy of the settings, which must not hold the whole list again.
  const std::vector<NamedRun> runs = std::exchange(common.runs, {});
  const auto listed = std::ranges::find(common.trace, "runs", &Assignment::key);
  RunSettings result;
  for (const NamedRun& run : runs) {
    listed->value = run.name;
    Settings settings = common;
    settings.apply(run.assignments);
    for (size_t i = runs_layer + 1; i < layers.size(); ++i) settings.apply(*layers[i]);
    result.emplace_back(run.name, finished(std::move(settings)));
  }
  return result;
}

}  // namespace

void limit_samples(size_t count) {
  if (count > kMostSamples)
    throw UsageError("with their runs and rank counts, more than the limit of 1,000,000 samples");
}

RunSettings RuleBook::settings_of(const Sample& sample, const std::string* test_case) {
  Rules rules;
  if (sample.declared) test_case = &sample.declared->name;
  const bool is_first_case = test_case != nullptr && std::exchange(last_with_cases_, &sample) != &sample;
  for (const auto& file : sample.scope->files) {
    std::vector<std::string_view> names{relative_to(sample.listed_path(), file->folder)};
    // A source also answers to the name of its executable.
    if (!sample.built_path.empty()) names.push_back(without_extension(names.front()));
    std::set<const Rule*> matching;
    for (const std::string_view name : names) {
      for (const Rule* rule : file->rules.matching(name, test_case)) matching.insert(rule);
      for (const Rule* rule : is_first_case ? file->rules.concerning(name) : Rules()) tried_on_cases_.insert(rule);
    }
    append(rules, matching);
  }
  const auto [entry, is_new] = shared_.try_emplace(rules);
  if (is_new) {
    used_.insert(rules.begin(), rules.end());
    entry->second = combine({}, rules, {}, flags_);
  }
  if (sample.declared) return combine(sample.declared->settings, rules, sample.own_rule, flags_);
  RunSettings runs = sample.own_rule.empty() ? entry->second : combine({}, rules, sample.own_rule, flags_);
  const RunLines wanted = runs.front().second->run_lines;
  if (wanted == RunLines::Off) return runs;
  // A rule's own `runs` replace those of the lines.
  const Assignments lines =
      as_assignments(read_launch_lines(sample), runs.front().first.empty() ? wanted : RunLines::First, sample);
  return lines.empty() ? runs : combine(lines, rules, sample.own_rule, flags_);
}

// PATH may cover only a part of a config's folder, so a rule that no sample matched is tried on the rest of it.
Strings RuleBook::warnings(const Discovery& discovery) const {
  std::map<std::string, const Rule*> idle;  // by origin, since --config is read once for each PATH
  std::set<std::string> busy;
  for (const auto& file : discovery.configs) {
    std::set<const Rule*> unmatched;
    for (const Rule& rule : file->rules.all()) {
      if (file->rules_must_match && !used_.contains(&rule)) unmatched.insert(&rule);
    }
    const auto cross_out = [&](const std::string& path) {
      const std::string_view relative = relative_to(path, file->folder);
      for (const std::string_view name : {relative, without_extension(relative)}) {
        for (const Rule* rule : file->rules.concerning(name)) {
          if (!tried_on_cases_.contains(rule)) unmatched.erase(rule);
        }
      }
      return unmatched.empty();
    };
    // A rule for the tests of a build folder waits for --ctest.
    std::erase_if(unmatched, [&](const Rule* rule) {
      const std::string glob = rule->globs.empty() ? "" : rule->globs.front();
      return !tried_on_cases_.contains(rule) && contains(glob, "::") &&
             is_folder(join_path(file->folder, glob.substr(0, glob.find("::"))));
    });
    if (!unmatched.empty()) find_below(file->folder, cross_out);
    for (const Rule& rule : file->rules.all()) {
      if (unmatched.contains(&rule)) {
        idle.emplace(rule.origin, &rule);
      } else {
        busy.insert(rule.origin);
      }
    }
  }
  Strings warnings;
  for (const auto& file : discovery.configs) {
    for (const Rule& rule : file->rules.all()) {
      for (const Assignment& assignment : rule.assignments) {
        std::string warning = find_mistyped_placeholder(assignment);
        if (!warning.empty() && !has(warnings, warning)) warnings.push_back(std::move(warning));
      }
    }
  }
  for (const auto& [origin, rule] : idle) {
    if (busy.contains(origin)) continue;
    warnings.push_back(origin + ": the rule for '" + join(rule->globs, "', '") + "' matches no " +
                       (tried_on_cases_.contains(rule) ? "case" : "file"));
  }
  return warnings;
}

}  // namespace sr
