#pragma once

#include <vector>

#include "cli/options.hpp"
#include "suite/suite.hpp"
#include "util/error.hpp"

// How a command ends: its last words, and its exit code.
namespace sr {

/// Throws the error for exit code 4 if `suite` is empty.
void require_samples(const Suite& suite, const Options& options, Console& console);

/// Prints the summary, writes the reports and returns the exit code that the results call for.
ExitCode conclude(const RunRecord& record, const Options& options, Console& console, std::vector<Notice> remarks);

}  // namespace sr
