#pragma once

#include <string>
#include <string_view>

#include "report/background_writer.hpp"

namespace sr {

enum class ColourMode { Auto, Always, Never };
enum class Style { Plain, Good, Bad, Caution, Faint };

/// Lines of output, with one more below them that is redrawn in place when the output is a terminal.
class Terminal {
 public:
  Terminal(int fd, ColourMode colour);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  bool is_interactive() const { return interactive_; }
  std::string styled(Style style, std::string_view text) const;

  /// Text is written as it is, so make it printable first. It is held until `flush`.
  void line(std::string_view text);

  /// As `line`, for the runner's own workflow commands. `line` defuses those under GitHub Actions.
  void command(std::string_view text);
  /// Cut to the terminal's width. Empty removes it.
  void set_status(std::string text);

  /// It does not wait for the reader. If that has gone, this asks the run to stop, as SIGPIPE would.
  void flush();
  BackgroundWriter& writer() { return writer_; }

 private:
  int fd_;
  BackgroundWriter writer_;
  bool interactive_;
  bool colour_;
  bool defuses_commands_;
  std::string pending_;
  std::string status_;
  std::string status_shown_;
};

/// The start of printable `text` that fits in `columns`, with "…" if something was cut.
std::string fit_to_width(std::string_view text, size_t columns);

}  // namespace sr
