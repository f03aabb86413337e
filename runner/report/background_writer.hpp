#pragma once

#include <memory>
#include <string_view>
#include <thread>

namespace sr {

/// Writes to a descriptor from a thread of its own, so that a reader which stops reading holds up nothing. What waits
/// is kept in memory up to a megabyte, and then in an unnamed temporary file. A regular file is written directly.
class BackgroundWriter {
 public:
  explicit BackgroundWriter(int fd);
  BackgroundWriter(const BackgroundWriter&) = delete;
  BackgroundWriter& operator=(const BackgroundWriter&) = delete;
  ~BackgroundWriter();

  void write(std::string_view text);

  /// Whether so much is waiting that whatever can be spared should be left out.
  bool is_full() const;
  bool is_idle() const;

  /// Waits until all is written. Unless `is_patient`, and after an interrupt, it gives up on a reader that has stopped.
  void drain(bool is_patient);

  /// The errno of a write that failed, or 0.
  int error() const;

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;  ///< the thread keeps it alive if it has to be left behind
  std::thread thread_;
  bool is_direct_;
};

}  // namespace sr
