#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cli/options.hpp"
#include "store/history.hpp"
#include "store/journal.hpp"
#include "store/last_verdicts.hpp"
#include "suite/suite.hpp"
#include "util/error.hpp"

namespace sr {

/// Wires the stages together for one `run` command, which is one run or, with --watch, many.
class Session {
 public:
  explicit Session(const Options& options)
      : options_(options), facts_(options.suite), console_(options.console_fd(), options.console) {}

  /// Takes up the last run of the same paths, if there is one, for the next call of `run`.
  void resume(Suite& suite);

  /// Plans, runs and reports `suite`. `partial` says that it is only some of what the arguments select.
  /// If none fails, it goes on with the rest of `wider`.
  ExitCode run(Suite& suite, bool partial, std::optional<Selected> wider = {});

  /// Finds the samples, and builds those that have to be.
  Suite find();

  Console& console() { return console_; }
  Facts& facts() { return facts_; }
  /// Of the last call of `run`.
  const RunRecord& record() const { return record_; }

 private:
  void run_selected(Suite& suite, bool partial, std::vector<Result> finished);
  void start_record(Suite& suite, const std::vector<Plan>& plans, bool partial);
  void compare_record(std::vector<Notice>& notices);
  void execute_recorded(const std::vector<Plan>& plans, const std::vector<size_t>& taken_over,
                        const std::vector<Notice>& notices);
  void tidy_store();

  const Options& options_;
  Facts facts_;
  Console console_;
  std::unique_ptr<Site> site_;
  std::optional<Journal> journal_;
  std::optional<StoredRun> resumed_;
  std::optional<LastVerdicts> last_verdicts_;  ///< set with `resumed_`
  std::optional<History> history_;
  RunRecord record_;
  Profiles stored_profiles_;
  Profiles profiles_;
  bool has_searched_ = false;
};

}  // namespace sr
