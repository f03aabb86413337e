#pragma once

#include <string>
#include <vector>

#include "util/text.hpp"

namespace sr {

struct TestCase {
  std::string name;
  Strings tags;       ///< in lower case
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

}  // namespace sr
