#pragma once

#include "keeper/channel.hpp"
#include "supervise/outcome.hpp"
#include "util/clock.hpp"

namespace sr {

/// How long the other ranks get after one has skipped, so that the skip hides no bug, or has failed without saying why.
constexpr Seconds kPeerPatience{2};

/// One attempt at one sample, on this machine or on others.
class Job {
 public:
  virtual ~Job() = default;

  virtual void advance() = 0;
  /// A call from one of its rank proxies or Python processes.
  virtual void take_call(Channel channel, Message message) = 0;
  /// Ends it without a verdict.
  virtual void cancel(bool at_once) = 0;
  /// Whether a program is on its way to being started, and would be missed by `set_paused`.
  virtual bool is_starting() = 0;
  /// Stops its processes, or lets them go on.
  virtual void set_paused(bool paused) = 0;
  virtual bool is_done() const = 0;
  virtual Outcome take_outcome() = 0;
};

}  // namespace sr
