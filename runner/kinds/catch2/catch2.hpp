#pragma once

#include "kinds/test_program.hpp"

namespace sr {

/// Versions 2.13 and 3.
class Catch2 final : public TestProgramKind {
 public:
  const Traits& traits() const override;
  Signs signs() const override;
  CaseList list_cases(const Command& program) const override;
  void assign_selectors(CaseList& list) const override;
  void select(const TestCase& test, Strings& argv) const override;
  Artifact request_report(const TestCase* test) const override;
  CaseReport read_report(const Evidence& evidence) const override;
};

}  // namespace sr
