#pragma once

#include "keeper/protocol.hpp"
#include "model/sample.hpp"

namespace sr {

/// The command that compiles and links a loose source, by its language and the usual variables such as CC and CFLAGS.
/// Its `env` holds only what it adds.
Command compile_command(const Sample& source, const Environment& environment);

}  // namespace sr
