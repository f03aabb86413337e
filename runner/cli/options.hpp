#pragma once

#include <optional>
#include <string>

#include "engine/run_context.hpp"
#include "report/console.hpp"
#include "report/formats.hpp"
#include "store/baseline.hpp"
#include "suite/suite.hpp"

namespace sr {

enum class Subcommand { Run, List, Doctor, Report, Init, Manual };

struct Options {
  Subcommand subcommand = Subcommand::Run;
  Strings arguments;  ///< as typed, without the subcommand
  SuiteOptions suite;
  ExecuteOptions execute;
  ConsoleOptions console;
  ReportTargets reports;
  std::string results = ".sample-runner";
  std::string label;
  std::shared_ptr<const Baseline> baseline;
  bool resume = false;
  bool rerun_failed = false;
  /// Set when the last run's selection was dropped. It leaves out the samples that no run was ever to cover.
  bool only_known_samples = false;
  bool watch = false;
  size_t min_ran = 0;
  int skip_exit_code = 0;
  std::string manual;  ///< "man", or the shell to complete for

  /// stdout, unless a report goes there.
  int console_fd() const { return takes_stdout(reports) ? 2 : 1; }
};

/// Nothing if it has printed the help or the version. Throws UsageError.
std::optional<Options> parse_options(Strings arguments);

}  // namespace sr
