#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "util/clock.hpp"
#include "util/environment.hpp"
#include "util/regex.hpp"
#include "util/text.hpp"
#include "util/version.hpp"

namespace sr {

enum class Launch { Direct, Embedded, Mpi, Spawn };

/// Whether its processes are numbered ranks, even if there is only one.
inline bool has_ranks(Launch launch) {
  return launch == Launch::Mpi || launch == Launch::Spawn;
}
std::string_view to_string(Launch launch);
std::optional<Launch> parse_launch(std::string_view name);

struct Settings;

/// One `key = value` of a rule or flag, checked and ready to apply.
struct Assignment {
  std::string key;     ///< empty to leave it out of the trace
  std::string value;   ///< as written
  std::string origin;  ///< "file:line", or a flag
  std::function<void(Settings&)> apply;
};
using Assignments = std::vector<Assignment>;

/// One of several ways to run a sample.
struct NamedRun {
  std::string name;
  Assignments assignments;
};

/// A program of the user's that says, by its exit code, whether the machine is fit for a sample.
struct Probe {
  Strings argv;
  std::string folder;
};

struct Needs {
  Strings modules;  ///< each with an optional version specifier
  Strings libraries;
  Strings programs;
  Strings variables;
  std::optional<VersionRange> compute_capability;
  std::optional<VersionRange> cuda;
  uint64_t gpu_memory = 0;
  std::optional<Probe> probe;
  std::string python;     ///< PEP 723 requires-python
  Strings distributions;  ///< PEP 723 dependencies

  bool mention_gpu() const { return compute_capability || cuda || gpu_memory > 0; }
};

/// One entry of `processes`. What it leaves out comes from the sample and its rule.
struct RankCommand {
  std::string program;  ///< as written
  std::string folder;   ///< of the config file
  std::optional<Strings> args;
  Environment env;
};

/// A command that a rule gives.
struct RuleCommand {
  Strings argv;        ///< empty if there is none
  std::string folder;  ///< of the config file, which a program's path is relative to
};

/// Globs of other samples.
struct SampleGlobs {
  Strings globs;
  std::string folder;  ///< that they are relative to
};

enum class RunLines { Off, First, All };

/// How a source is compiled.
struct BuildRule {
  enum class Way { None, Automatic, CMake, Make, Command };
  Way way = Way::None;
  RuleCommand command;
};

/// What makes a test pass, where a project says so in place of the usual rules. The patterns see the output as one
/// text.
struct PassCriteria {
  std::vector<Regex> pass;  ///< if there are any, one must match, and the exit code does not count
  std::vector<Regex> fail;
  std::vector<Regex> skip;
  bool skips_on_success = false;  ///< exit code 0 is its skip code
  bool is_inverted = false;       ///< it passes by failing

  bool reads_output() const { return !pass.empty() || !fail.empty() || !skip.empty(); }
};

/// How two outputs are held against each other. With no tolerance given, whole numbers must be equal.
struct Comparison {
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<Regex> lines;
  std::optional<double> int_rtol;  ///< for two whole numbers
  std::vector<Regex> ignored_lines;
  bool ignores_spaces = false;
};

/// What --sanitize does with a sample.
struct Sanitize {
  std::optional<bool> wanted;  ///< unset leaves it to whether the tool suits the sample
  std::string kernels;
  Strings replay;  ///< modules whose calls are checked in place of the whole script
  Strings args;    ///< for the tool
  bool all_calls = false;
  uint64_t max_size = uint64_t{1} << 30U;  ///< of a recording
  int slowdown = 0;                        ///< 0 for the tool's usual one
};

constexpr int kAllSlots = 1 << 30;
constexpr int kAllGpus = -1;
constexpr int kOptionalGpu = -2;
/// Automake's exit code for a skipped test.
constexpr int kSkipCode = 77;

/// What the rules say about a sample. Where they say nothing, the plan infers.
struct Settings {
  std::optional<Launch> launch;
  std::vector<int> ranks;
  std::optional<int> gpus;  ///< a least number, kAllGpus or kOptionalGpu
  std::optional<bool> nccl;
  int cpus = 1;
  int nodes = 0;             ///< 0 for as few as will hold it
  std::optional<int> slots;  ///< in all, if that is not its ranks times `cpus`
  Strings locks;
  Strings tags;
  SampleGlobs after;
  /// A project's own list of tests runs it as it is, so its name and libraries impose no need.
  bool is_declared = false;

  RunLines run_lines = RunLines::Off;
  std::string program;  ///< the executable that a source stands for
  BuildRule build;
  Strings build_args;

  RuleCommand command;
  std::string python;   ///< empty for the usual interpreter
  std::string mpiexec;  ///< empty for the usual launcher
  Strings mpiexec_args;
  RuleCommand wrap;
  Strings args;
  std::vector<NamedRun> runs;
  std::vector<RankCommand> processes;
  Strings start_methods;
  Environment env;
  Strings unset_variables;
  std::string cwd;
  std::optional<std::string> input;
  std::string input_file;
  Strings required_files;  ///< it fails unless they exist when it starts
  Seconds timeout{300};
  std::optional<Seconds> stall_timeout;
  double timeout_scale = 1;
  int retries = 0;
  int repeats = 1;
  bool warm = true;
  bool figures = true;
  bool warnings_fail = false;
  std::optional<bool> names_gpus_by_index;
  std::optional<bool> split_cases;
  bool split_unless_set = false;  ///< by --cases

  Needs needs;
  std::optional<std::string> skip;

  bool leaks_fail = true;
  bool keeps_descendants = false;  ///< they go on until the run ends, as the servers of a fixture do
  std::optional<PassCriteria> criteria;
  RuleCommand check;
  std::optional<std::string> expect_failure;
  std::vector<int> skip_exit_codes{kSkipCode};
  std::vector<Regex> skip_output;
  std::vector<Regex> skip_errors;
  std::vector<Regex> expect_output;
  std::vector<Regex> reject_output;
  Strings expect_files;
  std::string golden;
  std::optional<Comparison> compare;
  Sanitize sanitize;

  Strings notes;  ///< for `list -v`

  /// For each key that was set, the assignment that won.
  Assignments trace;

  void apply(const Assignments& assignments);
  /// Settles keys of different rules that contradict each other. Throws UsageError where the meaning is unclear.
  void resolve_conflicts();
  std::string origin_of(std::string_view key) const;
};

/// An assignment that no config file spells out.
template <class Field, class Content>
Assignment assign(std::string key, std::string value, std::string origin, Field Settings::*field, Content content) {
  return {std::move(key), std::move(value), std::move(origin),
          [field, content = Field(std::move(content))](Settings& settings) { settings.*field = content; }};
}

}  // namespace sr
