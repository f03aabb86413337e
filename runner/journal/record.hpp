#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/cause.hpp"
#include "plan/select.hpp"
#include "util/clock.hpp"

namespace sr {

struct LogRef {
  std::string path;  ///< absolute
  int attempt = 1;
  std::optional<int> rank;  ///< none for a single process and for the launcher

  bool is_launchers() const { return path.ends_with(".launcher.stdout") || path.ends_with(".launcher.stderr"); }
  /// "stdout", "stderr", "sanitizer" or "catch2".
  std::string_view stream() const { return std::string_view(path).substr(path.rfind('.') + 1); }
};

/// All that is kept of one sample. Until it has a verdict, its cause is NotRun.
struct Result {
  std::string id;
  uint64_t fingerprint = 0;
  Launch launch = Launch::Direct;
  int ranks = 1;

  Verdict verdict{Cause::NotRun};
  int attempts = 0;
  Seconds seconds{};
  Seconds started{};  ///< of its last attempt, in the run's running time
  int slots = 1;
  std::vector<int> gpus;  ///< ordinals of its lease
  Strings hosts;          ///< of each rank that started, if on other machines
  std::vector<LogRef> logs;
  std::string reproduce;
  bool is_helper = false;  ///< as in Sample

  Status status() const { return verdict.status(); }
  bool has_ranks() const { return sr::has_ranks(launch); }
};

struct RunHeader {
  std::string started;  ///< ISO 8601, UTC
  std::string folder;   ///< where the command was typed
  Strings arguments;
  Strings paths;  ///< absolute
  Shard shard;
  /// Whether it covers only some of what its arguments select, as after --rerun-failed.
  bool partial = false;
  std::string machine;   ///< as on the console's first line
  Strings shard_prints;  ///< as in Selected
};

struct Totals {
  size_t passed = 0;
  size_t failed = 0;
  size_t skipped = 0;
  size_t not_run = 0;
  size_t flaky = 0;    ///< among the passed
  size_t helpers = 0;  ///< likewise
};

struct RunRecord {
  RunHeader header;
  std::vector<Result> results;  ///< in the plan's order
  Seconds seconds{};
  std::vector<int> missing_shards;  ///< of merged runs

  Totals totals() const;
};

}  // namespace sr
