#pragma once

#include "plan/select.hpp"

namespace sr {

/// Each variant's shard, from 1. The rank counts of one run stay together, and so do linked samples. Without
/// `durations`, they are dealt out in turn by sorted id.
std::vector<int> assign_shards(const std::vector<Variant>& variants, int count, const Milliseconds* durations);

}  // namespace sr
