#pragma once

#include <span>

#include "cases/cases.hpp"
#include "keeper/protocol.hpp"

namespace sr {

/// A kind of test program: one that is built with a test framework, holds cases, and reports on them. The stages know
/// only this interface. The implementations are in runner/kinds.
class Kind {
 public:
  struct Traits {
    std::string_view name;        ///< of the framework
    std::string_view library;     ///< how the name of its shared library starts
    std::string_view marker;      ///< a text in every program that links it statically
    std::string_view header;      ///< a text in every source that uses it
    std::string_view log_ending;  ///< for the copy of its report
    /// Matches near the start or the end of a report which says that the other ranks need not be waited for.
    std::string_view give_up_pattern;
    bool splits_by_default = false;  ///< into a sample for each case
  };

  /// What is added to a command to get a report.
  struct ReportRequest {
    Strings arguments;
    Environment variables;
  };

  struct Evidence {
    std::string_view report;    ///< empty if none was written; it may have been cut short
    std::string_view out;       ///< the end of stdout
    const TestCase* test_case;  ///< null if the program ran whole
  };

  virtual ~Kind() = default;

  virtual const Traits& traits() const = 0;
  /// Runs `program`, a command to which options can be added. It fills in each case's name and tags.
  virtual CaseList list_cases(const Command& program) const = 0;
  /// Fills in the rest of each case.
  virtual void assign_selectors(CaseList& list) const = 0;
  /// Changes the program's arguments so that just this case runs.
  virtual void select(const TestCase& test, Strings& argv) const { append(argv, test.arguments); }
  /// All files whose names start with `file` make up the report. Empty if none is wanted.
  virtual ReportRequest request_report(const TestCase* test, const std::string& file) const = 0;
  virtual CaseReport read_report(const Evidence& evidence) const = 0;
};

using Kinds = std::span<const Kind* const>;

}  // namespace sr
