#pragma once

#include "model/sample.hpp"

namespace sr {

/// How the source is to be built under these settings, whose `build` asks for it. `text` is what it holds.
BuildTarget plan_build(const Sample& source, std::string_view text, const Settings& settings);

}  // namespace sr
