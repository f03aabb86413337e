#include <algorithm>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "util/interrupt.hpp"

namespace sr {
namespace {

using Fingerprints = std::unordered_map<std::string, uint64_t>;

/// Keeps the variants that are new or differ from `known`, and brings that up to date.
void keep_changed(Suite& suite, Fingerprints& known) {
  Fingerprints now;
  for (const Variant& variant : suite.variants) now[variant.id] = fingerprint(variant);
  keep_variants(suite.variants, [&](const Variant& variant) {
    return !known.contains(variant.id) || known[variant.id] != now[variant.id];
  });
  known = std::move(now);
}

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
  Fingerprints known;
  ExitCode code = ExitCode::Success;
  std::string last_problem;
  Seconds reading_time{};
  bool is_first = true;
  do {
    try {
      const Instant began = Clock::now();
      Suite suite = find_suite(options.suite, session.machine());
      if (is_first) require_samples(suite, options, session.console());
      keep_changed(suite, known);
      reading_time = Clock::now() - began;
      last_problem.clear();
      if (suite.variants.empty()) continue;
      if (!is_first) session.console().terminal().line("");
      code = session.run(suite, !is_first);
      is_first = false;
      if (interrupt::signal() == 0)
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
