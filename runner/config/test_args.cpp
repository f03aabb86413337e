// cuda-samples' test_args.json: for each executable's stem, `skip`, `min_gpus`, and `args` or `runs`.
#include "config/config_file.hpp"
#include "config/keys.hpp"
#include "util/glob.hpp"

namespace sr {
namespace {

/// The same entry in the keys of a rule.
Value as_rule(const Value& entry, const std::vector<std::string_view>& valid) {
  Value rule = entry;
  rule.items.clear();
  for (Value member : entry.table()) {
    if (!has(valid, member.key)) member.reject_key(valid);
    if (member.key == "skip") member.boolean();
    if (member.key == "min_gpus") {
      member.integer(0, 1'000'000);
      member.key = "gpus";
    }
    if (member.key == "runs") {
      if (entry.find("args") != nullptr) continue;
      if (member.type != Value::Type::List) member.expected("a list");
      for (Value& run : member.items) run = as_rule(run, {"args", "skip"});
      // Skipping the sample as a whole beats a run's "skip": false.
      for (Value& run : member.items) {
        std::erase_if(run.items, [](const Value& item) { return item.key == "skip" && !item.boolean(); });
      }
    }
    rule.items.push_back(std::move(member));
  }
  return rule;
}

}  // namespace

ConfigFile read_test_args(const Value& root, const std::string& folder) {
  // The file lists the samples of every platform, so many entries match nothing.
  ConfigFile config{.folder = folder, .rules_must_match = false};
  for (const Value& entry : root.table()) {
    const Value rule = as_rule(entry, {"skip", "min_gpus", "args", "runs"});
    const std::string glob = literal_glob(entry.key);
    config.rules.add({{glob, glob + ".*"}, read_assignments(rule, folder), entry.where, true});
  }
  return config;
}

}  // namespace sr
