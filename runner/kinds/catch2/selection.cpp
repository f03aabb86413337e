// How to make a Catch2 binary run one case. Its filters ignore letter case and spaces at the ends, and have no escape
// for a "*" at either end or for a leading "exclude:".
#include <algorithm>
#include <map>

#include "kinds/catch2/catch2.hpp"
#include "util/escape.hpp"

namespace sr {
namespace {

std::string pattern_for(const TestCase& test) {
  const std::string name(trim(test.name));
  return name.starts_with("exclude:") ? "*" + name : name;
}

bool has_wildcard(std::string_view pattern) {
  return pattern.starts_with('*') || pattern.ends_with('*');
}

bool selects(const TestCase& by, const TestCase& test) {
  const std::string name = lower(trim(test.name));
  std::string pattern = lower(pattern_for(by));
  const bool any_start = pattern.starts_with('*');
  pattern.erase(0, any_start ? 1 : 0);
  const bool any_end = pattern.ends_with('*');
  pattern.resize(pattern.size() - (any_end ? 1 : 0));
  if (any_start) return any_end ? contains(name, pattern) : name.ends_with(pattern);
  return any_end ? name.starts_with(pattern) : name == pattern;
}

std::string quoted(const std::string& pattern) {
  std::string text = "\"";
  for (const char c : pattern) text.append(contains("\\,[]\"~", {&c, 1}) ? "\\" : "") += c;
  return text + '"';
}

/// With a filter that rules out as many of the other cases as one can.
void select_by_exclusion(TestCase& test, const std::vector<TestCase>& all) {
  std::string filter = quoted(pattern_for(test)) + "~[.]";
  for (const TestCase& other : all) {
    if (selects(test, other) && !selects(other, test)) filter += "~" + quoted(pattern_for(other));
    if (&other < &test && trim(other.name) == trim(test.name)) ++test.position;
  }
  test.arguments = {"--order", "decl", filter};
}

}  // namespace

void Catch2::select(const TestCase& test, Strings& argv) const {
  // A filter by tags has chosen the cases already. Beside a name, one with a comma would bring others along.
  const auto is_filter = [](const std::string& word) { return word.starts_with('[') || word.starts_with("~["); };
  if (!has(test.arguments, "--shard-index")) std::erase_if(argv, is_filter);
  append(argv, test.arguments);
}

void Catch2::assign_selectors(CaseList& list) const {
  std::map<std::string, int> alike;
  for (const TestCase& test : list.cases) ++alike[lower(trim(test.name))];
  std::map<std::string, int> labels;
  for (size_t index = 0; index < list.cases.size(); ++index) {
    TestCase& test = list.cases[index];
    const std::string name = test.label = valid_utf8(test.name);
    while (labels[test.label]++ > 0) test.label = name + " (" + std::to_string(labels[name]++) + ")";

    // Catch2 3 spells control characters as \xNN in its list, and they would then match nothing.
    const bool is_plain = alike[lower(trim(test.name))] == 1 && !has_wildcard(pattern_for(test)) &&
                          !trim(test.name).empty() && !contains(test.name, "\\x");
    if (is_plain) {
      test.arguments = {quoted(pattern_for(test))};
    } else if (list.version >= 3) {
      test.arguments = {"--order",       "decl",
                        "--shard-count", std::to_string(list.cases.size()),
                        "--shard-index", std::to_string(index)};
    } else {
      select_by_exclusion(test, list.cases);
    }
  }
}

}  // namespace sr
