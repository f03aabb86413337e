#pragma once

#include <string>
#include <vector>

#include "util/text.hpp"

namespace sr {

struct TestCase {
  std::string name;
  Strings tags;       ///< in lower case; at least those that bear on the plan
  std::string label;  ///< its name, with a number if an earlier case has the same
  Strings arguments;  ///< make the program run it
  /// Its place among the cases of just this name that then run.
  size_t position = 0;
};

/// What a test program said when it was asked for its cases.
struct CaseList {
  int version = 0;              ///< of its framework; 0 if it did not answer, and so is to run whole
  std::vector<TestCase> cases;  ///< in the order of their declaration, without those that run only on request
  std::string problem;          ///< why there is no list, though it should have one
};

/// What a test program's report says of one case, or of the whole program.
struct CaseReport {
  enum class Result {
    Unknown,     ///< the exit status decides
    Missing,     ///< the case did not run
    Unfinished,  ///< it began, and did not end
    Passed,
    Skipped,
    Failed,
  };

  Result result = Result::Missing;
  /// The first failure with its file and line, or the skip's message. For Unknown, a sign of a failure, which then
  /// keeps an exit code from counting as a skip. For Unfinished, the case that was running, if that is known.
  std::string reason;
  std::string detail;     ///< every failure, with what was logged for it
  std::string exception;  ///< the text of the one that ended it, if nothing else failed
  /// Whether an exit code other than 0 says nothing about this case, as when another had to run with it and failed.
  bool excuses_exit_code = false;
  std::string out;  ///< what the framework kept from reaching stdout
  std::string err;
};

}  // namespace sr
