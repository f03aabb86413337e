#pragma once

#include "kinds/test_program.hpp"

namespace sr {

class GoogleTest final : public TestProgramKind {
 public:
  const Traits& traits() const override;
  Signs signs() const override;
  CaseList list_cases(const Command& program) const override;
  void assign_selectors(CaseList& list) const override;
  Artifact request_report(const TestCase* test) const override;
  CaseReport read_report(const Evidence& evidence) const override;
};

}  // namespace sr
