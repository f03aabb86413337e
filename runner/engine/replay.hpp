#pragma once

#include <string>

#include "plan/plan.hpp"

namespace sr {

/// The calls that one attempt at a sample recorded, on their way through its tool. The recorder leaves a script for
/// each call (python/sample_runner/replay), and each is run as a sample would be.
class Replay {
 public:
  /// Makes the private `folder`. It is removed again unless a call fails.
  Replay(const Plan& plan, std::string folder);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay();

  const std::string& folder() const { return folder_; }

  /// Takes up the calls once the sample has passed. False if there are none.
  bool begin();
  /// Moves on to the next call; false if there is none.
  bool next();
  /// Null before the first.
  const Plan* call() const { return done_ > 0 ? &call_ : nullptr; }
  size_t number() const { return done_; }
  /// The verdict on the current call.
  void take(const Verdict& verdict, const Strings& own_flags);

  Verdict verdict() const;
  /// The command for the first call that failed; empty if none did.
  const std::string& reproduce() const { return reproduce_; }

 private:
  std::string folder_;
  const Strings& modules_;
  Sample script_;
  Plan call_;
  Strings scripts_;
  size_t done_ = 0;
  Strings failures_;
  std::string first_detail_;
  std::string reproduce_;
};

}  // namespace sr
