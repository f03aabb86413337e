#pragma once

#include <cstdint>
#include <string>

#include "model/outcome.hpp"
#include "supervise/line_splitter.hpp"
#include "supervise/log_file.hpp"
#include "supervise/output_search.hpp"
#include "util/poller.hpp"

namespace sr {

/// One process's stdout or stderr, on its way to the log. Memory stays bounded whatever is written.
class Stream {
 public:
  Stream(std::string log_path, Watchlist& watchlist, LineSink sink)
      : log_(std::move(log_path)), search_(watchlist), lines_(std::move(sink)) {}

  /// The end for the process to write to. A terminal passes on bytes unchanged, as a pipe does.
  Fd open(bool as_terminal = false);

  void advance(Poller& poller);

  /// Takes what is in the pipe now. It does not wait for writers, so a daemon that holds the pipe holds up nothing.
  StreamOutcome finish();

  /// The end of what has been written up to now.
  const std::string& current_tail();

  /// Whether the last `advance` found so much waiting that the writer may have been blocked.
  bool was_full() const { return was_full_; }

  uint64_t size() const { return log_.written(); }

 private:
  bool pump();

  Fd pipe_;
  LogFile log_;
  OutputSearch search_;
  LineSplitter lines_;
  std::string tail_;
  bool is_terminal_ = false;
  bool was_full_ = false;
};

}  // namespace sr
