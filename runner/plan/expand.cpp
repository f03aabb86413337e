#include "plan/expand.hpp"

#include <algorithm>
#include <map>

#include "util/escape.hpp"

namespace sr {
namespace {

struct Expansion {
  const Wrappers& wrappers;
  Partners& partners;
  std::vector<Variant>& variants;

  void add(const Variant& whole, const RunSettings& runs) const {
    const Sample& sample = *whole.sample;
    for (const auto& [run, settings] : runs) {
      Variant base = whole;
      base.settings = settings;
      base.run = run;
      if (!run.empty()) base.id += "[" + valid_utf8(run) + "]";
      if (has_ranks(settings->launch.value_or(Launch::Spawn)))
        base.programs = partners.programs(sample, settings->processes);
      if (settings->start_methods.empty() || sample.language() != Language::Python) {
        add_wrappers(std::move(base));
        continue;
      }
      for (const std::string& method : settings->start_methods) {
        Variant variant = base;
        variant.id += "[" + method + "]";
        variant.start_method = method;
        add_wrappers(std::move(variant));
      }
    }
  }

  /// Each run is split into cases or not by its own settings, and has the cases that its own arguments select.
  void add_cases(const Sample& sample, const RunSettings& runs, RuleBook& rules, const CaseSource& cases_of) const {
    std::vector<std::string_view> labels;
    std::map<std::string_view, std::map<std::string, Variant>> cases;  // by label and run
    for (const auto& run : runs) {
      Variant whole{&sample, sample.id, run.second, run.first};
      const Settings& settings = *run.second;
      const bool by_default = settings.split_unless_set || sample.kind->traits().splits_by_default;
      if (settings.split_cases.value_or(by_default) && !settings.skip && settings.processes.empty() &&
          settings.command.argv.empty())
        whole.listing = cases_of(whole);
      if (whole.listing == nullptr || whole.listing->cases.empty()) {
        add(whole, {run});
        continue;
      }
      for (const TestCase& test : whole.listing->cases) {
        if (!cases.contains(test.label)) labels.emplace_back(test.label);
        whole.id = sample.id + "::" + test.label;
        whole.test_case = &test;
        cases[test.label].emplace(run.first, whole);
      }
    }
    for (const std::string_view label : labels) {
      const std::map<std::string, Variant>& by_run = cases[label];
      const Variant& any = by_run.begin()->second;
      for (const auto& run : rules.settings_of(sample, &any.test_case->label)) {
        // A rule for the case may give it runs that the binary does not have.
        const bool is_binarys = std::ranges::count(runs, run.first, &RunSettings::value_type::first) > 0;
        if (const auto own = by_run.find(run.first); own != by_run.end() || !is_binarys)
          add(own != by_run.end() ? own->second : any, {run});
      }
    }
  }

  void add_wrappers(Variant base) const {
    const size_t before = variants.size();
    for (const Wrapper* wrapper : wrappers) {
      base.wrapper = wrapper->choose_for(base);
      if (base.wrapper != nullptr) add_rank_counts(base, "[" + std::string(wrapper->traits().name) + "]");
    }
    if (variants.size() == before) add_rank_counts(base, "");
  }

  void add_rank_counts(const Variant& base, const std::string& ending) const {
    const Settings& settings = *base.settings;
    limit_samples(variants.size() + std::max<size_t>(1, settings.ranks.size()));
    if (settings.ranks.empty() || !base.programs.empty() || !has_ranks(settings.launch.value_or(Launch::Mpi))) {
      variants.emplace_back(base).id += ending;
      return;
    }
    for (const int ranks : settings.ranks) {
      Variant& variant = variants.emplace_back(base);
      variant.ranks = ranks;
      if (settings.ranks.size() > 1) {
        variant.family = base.id + ending;
        variant.id += "[" + std::to_string(ranks) + "p]";
      }
      variant.id += ending;
    }
  }
};

}  // namespace

std::vector<Variant> expand(const std::vector<Sample>& samples, RuleBook& rules, const Wrappers& wrappers,
                            Partners& partners, const CaseSource& cases_of) {
  std::vector<Variant> variants;
  variants.reserve(samples.size());
  const Expansion expansion{wrappers, partners, variants};
  for (const Sample& sample : samples) {
    const RunSettings runs = rules.settings_of(sample);
    if (sample.declared) {
      expansion.add({&sample, sample.id + "::" + valid_utf8(sample.declared->name)}, runs);
    } else if (sample.kind->traits().has_cases) {
      expansion.add_cases(sample, runs, rules, cases_of);
    } else {
      expansion.add({&sample, sample.id}, runs);
    }
  }
  // A client that is started with its server cannot run alone.
  std::erase_if(variants, [&](const Variant& v) {
    return v.programs.empty() && !v.sample->named && !v.sample->declared && partners.includes(*v.sample);
  });
  return variants;
}

}  // namespace sr
