#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "machine/elf.hpp"
#include "model/kind.hpp"

namespace sr {

/// The cases of test programs. Each list is kept in a file until its binary, or a library of that, changes.
class CaseCache {
 public:
  /// With no `folder`, nothing is kept.
  explicit CaseCache(std::string folder = "") : folder_(std::move(folder)) {}

  /// The result stays where it is. `settings` is a hash of whatever else could change the list.
  /// Each `run` of a binary has a list of its own.
  const CaseList& cases_of(const Kind& kind, const Command& binary, const ElfInfo& elf, uint64_t settings,
                           const std::string& run);

 private:
  std::string folder_;
  std::deque<CaseList> lists_;
};

}  // namespace sr
