#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "keeper/protocol.hpp"
#include "supervise/line_splitter.hpp"
#include "supervise/observer.hpp"
#include "supervise/outcome.hpp"
#include "util/regex.hpp"

namespace sr {

class ImportPrefix;

/// Marks a command as a Python script. Its argv is then the script and its arguments.
struct ScriptSpec {
  Strings interpreter;  ///< the start of the command line for a cold start
  std::string root;     ///< goes at the end of sys.path
  /// Its place among the warm hosts; null to start it cold.
  ImportPrefix* warm = nullptr;
  Strings options;  ///< for start.py; only a cold start takes any
};

/// For a test program that is to write a report to kCaseReport.
struct ReportSpec {
  Environment variables;  ///< apart from the command's, since they cannot pass through a launcher
  std::string log_ending;
  std::string give_up_pattern;  ///< as in Kind::Traits
};

struct ProcessSpec {
  /// Under a launcher, `command.env` holds only what is added to the environment that the launcher gives the rank.
  Command command;
  std::optional<ScriptSpec> script;
  std::optional<ReportSpec> report;
  Strings tool;                     ///< a sanitizer and its arguments, to run it under
  std::vector<Handover> handovers;  ///< beside its standard streams
  std::string problem;              ///< why it cannot be started, if that is known beforehand
  Observation observation = Observation::None;
  bool merges_streams = false;  ///< stdout and stderr are one terminal, which keeps their order
};

enum class RankEnd {
  Passed,
  Skipped,
  FailedSilently,  ///< a peer may be about to say why
  Failed,
};

struct JobSpec {
  std::vector<ProcessSpec> ranks;
  bool numbered = false;  ///< its processes are ranks, even if there is only one
  size_t first_rank = 0;  ///< on a node, which runs one rank of many
  /// The launcher and its arguments. The rank proxy is added as the program.
  std::optional<Command> launcher;
  std::optional<std::string> input;  ///< for rank 0
  Seconds timeout{};
  std::string log_prefix;
  std::vector<Regex> watched;
  /// The ranks above 0 start only when rank 0 initialises MPI. If it never does, it was a serial program.
  bool peers_on_demand = false;

  /// Lets a job end as soon as one rank has failed.
  std::function<RankEnd(const ProcessOutcome&)> classify;
  /// Optional. `rank` is empty for a single process and for the launcher.
  std::function<void(std::optional<int> rank, std::string_view line)> on_line;
  /// Optional. Called when a rank is about to initialise MPI.
  std::function<void(const ProcessOutcome&)> on_mpi_init;
  /// Optional. Hears why a script did not start warm.
  std::function<void(const std::string&)> on_note;

  std::string log_prefix_of(size_t index) const {
    return numbered ? log_prefix + ".rank" + std::to_string(first_rank + index) : log_prefix;
  }

  LineSink sink_of(size_t index) const {
    if (!on_line) return {};
    const auto rank = numbered ? std::optional(static_cast<int>(index)) : std::nullopt;
    return [this, rank](std::string_view line) { on_line(rank, line); };
  }
};

}  // namespace sr
