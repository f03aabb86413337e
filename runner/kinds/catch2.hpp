#pragma once

#include "cases/kind.hpp"

namespace sr {

/// Versions 2.13 and 3.
class Catch2 final : public Kind {
 public:
  const Traits& traits() const override;
  CaseList list_cases(const Command& program) const override;
  void assign_selectors(CaseList& list) const override;
  void select(const TestCase& test, Strings& argv) const override;
  ReportRequest request_report(const TestCase* test, const std::string& file) const override;
  CaseReport read_report(const Evidence& evidence) const override;
};

}  // namespace sr
