#pragma once

#include "keeper/channel.hpp"
#include "model/outcome.hpp"

namespace sr {

/// "KIND JOB RANK" and then words of the form NAME=VALUE, as python/sample_runner/bootstrap/errors.py writes them.
PythonEnding read_python_report(const Message& message);

}  // namespace sr
