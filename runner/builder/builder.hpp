#pragma once

#include <functional>

#include "machine/machine.hpp"
#include "model/notice.hpp"
#include "model/sample.hpp"

namespace sr {

struct BuildOptions {
  int slots = 1;
  std::function<void(const Notice&)> on_notice;
};

/// Brings the executables of the samples up to date, side by side. Each then has what its executable shows, or the
/// verdict on its build.
void build_samples(const std::vector<Sample*>& samples, const BuildOptions& options, Machine& machine, Kinds kinds);

}  // namespace sr
