#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cases/cases.hpp"
#include "config/settings.hpp"
#include "discovery/sample.hpp"
#include "plan/identity.hpp"
#include "plan/tool.hpp"

namespace sr {

/// A sample with its rules applied: one of its runs, at one of its rank counts.
struct Variant {
  const Sample* sample = nullptr;
  std::string id;
  std::shared_ptr<const Settings> settings;
  std::string run;  ///< its name, if the sample has `runs`
  int ranks = 0;    ///< as a rule gives it; 0 if none does
  /// For one of several rank counts, the id without the count. A family's members are adjacent, the smallest first.
  std::string family;
  std::vector<const Sample*> programs;  ///< of each rank, if a rule has `processes`
  std::string start_method;             ///< multiprocessing's default, if a rule has `start_methods`
  const Tool* tool = nullptr;
  const CaseList* listing = nullptr;  ///< if it is a test program and was asked for its cases
  const TestCase* test_case = nullptr;

  /// Whether the tool checks recorded calls, while the sample itself runs without it.
  bool is_replayed() const {
    return tool != nullptr && sample->kind == SampleKind::Python && !settings->sanitize.replay.empty();
  }
  bool runs_under_tool() const { return tool != nullptr && tool->kind != Tool::Kind::None && !is_replayed(); }
  Identity identity() const;
  bool runs_python() const;
  Seconds timeout() const;
  const Sample& program_of(int rank) const { return programs.empty() ? *sample : *programs[static_cast<size_t>(rank)]; }
  /// Whether its output is held against that of its family's smallest count.
  bool is_compared() const { return !family.empty() && settings->compare; }
};

/// Changes when the sample, a neighbour that it imports or what the config says of it does.
uint64_t fingerprint(const Variant& variant);

}  // namespace sr
