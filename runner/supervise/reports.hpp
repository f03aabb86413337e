#pragma once

#include <string>

#include "supervise/job_spec.hpp"

namespace sr {

// In a command's arguments, these stand for files in a folder that is made when the process starts. No real argument
// can hold a NUL.
/// A sanitizer's report goes here. Anything may follow the name, for one report from each process.
constexpr std::string_view kToolReport("\0/tool", 6);
constexpr std::string_view kCaseReport("\0/cases", 7);

/// The files that one process and its sanitizer write for the runner.
class Reports {
 public:
  /// Takes over the empty `folder`.
  Reports(std::string folder, const ProcessSpec& spec) : folder_(std::move(folder)), spec_(spec) {}
  Reports(const Reports&) = delete;
  Reports& operator=(const Reports&) = delete;
  ~Reports();

  /// Puts `command` under the process's tool, if it has one, and fills in the files' names.
  void prepare(Command& command) const;
  /// Whether the test program's report is complete, and tells of something other than a pass.
  bool case_gave_up() const;
  /// Turns the files into logs. Under a tool, the status in `outcome` becomes that of its target.
  void collect(ProcessOutcome& outcome, const std::string& log_prefix) const;

 private:
  std::string gather(std::string_view name, const std::string& log) const;

  std::string folder_;
  const ProcessSpec& spec_;
};

}  // namespace sr
