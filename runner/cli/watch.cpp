#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "cli/commands.hpp"
#include "cli/conclude.hpp"
#include "cli/session.hpp"
#include "util/hash.hpp"
#include "util/interrupt.hpp"

namespace sr {
namespace {

/// What each sample last ran with, to tell when it is to run again.
class Watched {
 public:
  /// Keeps the variants that are new, or that have changed or whose inputs have.
  void keep_changed(Suite& suite) {
    FileStates files;
    std::unordered_map<std::string, State> now;
    suite.selected.keep([&](const Variant& variant) {
      const auto known = samples_.extract(variant.id);
      State& state = now[variant.id] = known ? std::move(known.mapped()) : State();
      const bool has_changed = std::exchange(state.fingerprint, fingerprint(variant)) != fingerprint(variant);
      const uint64_t inputs = digest(state.inputs, files);
      return std::exchange(state.digest, inputs) != inputs || has_changed;
    });
    samples_ = std::move(now);
    if (suite.selected.variants.empty()) rounds_in_a_row_ = 0;
  }

  /// An input that changed during the round calls for another. Samples that write one another's inputs would keep that
  /// up for ever, so there is a limit.
  void take_results(const RunRecord& record) {
    constexpr int kMostRoundsInARow = 3;
    FileStates files;
    for (const Result& result : record.results) {
      State& state = samples_[result.id];
      if (!result.has_verdict()) continue;
      state.has_failed = result.status() == Status::Failed;
      // A failure may come before the sample has loaded all that it did last time, or has said what it loaded.
      if (!state.has_failed) state.inputs.clear();
      for (const FileSetPtr& set : result.conditions.inputs) {
        const auto has_its_files = [&](const FileSetPtr& known) { return known->paths == set->paths; };
        if (std::ranges::none_of(state.inputs, has_its_files)) state.inputs.push_back(set);
      }
      state.digest = files.are_current(result.conditions.inputs) ? digest(state.inputs, files) : 0;
    }
    if (++rounds_in_a_row_ < kMostRoundsInARow) return;
    for (auto& sample : samples_) sample.second.digest = digest(sample.second.inputs, files);
  }

  size_t failures() const {
    return static_cast<size_t>(
        std::ranges::count_if(samples_, [](const auto& sample) { return sample.second.has_failed; }));
  }

 private:
  struct State {
    uint64_t fingerprint = 0;
    Inputs inputs;
    uint64_t digest = 0;  ///< of the inputs as they were last seen
    bool has_failed = false;
  };

  static uint64_t digest(const Inputs& inputs, FileStates& files) {
    Hash hash;
    for (const FileSetPtr& set : inputs) hash.add(files.current_key(*set));
    return hash.value();
  }

  std::unordered_map<std::string, State> samples_;
  int rounds_in_a_row_ = 0;
};

/// False if interrupted.
bool pause(Seconds duration) {
  Poller poller;
  const Instant end = poller.now() + duration;
  while (interrupt::signal() == 0 && !poller.reached(end)) {
    poller.readable(interrupt::fd());
    poller.wait();
  }
  return interrupt::signal() == 0;
}

}  // namespace

// The tree is read again and again rather than watched with inotify, which sees nothing on the network disks that
// clusters use. The pause grows with the tree, so that this stays at a tenth of one core.
ExitCode watch_command(const Options& options) {
  constexpr Seconds kShortestPause{0.2};
  Session session(options);
  Watched watched;
  ExitCode code = ExitCode::Success;
  std::string last_problem;
  Seconds reading_time{};
  bool is_first = true;
  do {
    try {
      const Instant began = Clock::now();
      Suite suite = session.find();
      if (is_first) require_samples(suite, options, session.console());
      watched.keep_changed(suite);
      reading_time = Clock::now() - began;
      last_problem.clear();
      if (suite.selected.variants.empty()) continue;
      session.facts().machine.dependencies() = {};
      if (!is_first) session.console().terminal().line("");
      code = session.run(suite, !is_first);
      is_first = false;
      watched.take_results(session.record());
      if (interrupt::signal() != 0) break;
      if (const size_t others = watched.failures() - session.record().totals().failed; others > 0)
        session.console().on(Notice{Notice::Level::Warning, "still failing: " + counted(others, "other sample")});
      session.console().on(Notice{Notice::Level::Note, "watching for changes; Ctrl-C stops"});
    } catch (const UsageError& error) {
      if (is_first) throw;
      // A config that is half edited is no reason to stop.
      if (std::exchange(last_problem, error.what()) != error.what())
        session.console().on(Notice{Notice::Level::Warning, error.what()});
    }
  } while (pause(std::max(kShortestPause, 9 * reading_time)));
  return code;
}

}  // namespace sr
