#pragma once

#include "machine/python.hpp"
#include "model/imports.hpp"

namespace sr {

/// The leading steps that are worth sharing. The standard library's imports are cheap, and leaving them to the script
/// lets scripts that list them differently share a host. Of mpi4py only the package is taken, since its parts start
/// MPI.
Strings choose_leading_steps(const ImportSteps& steps, const PythonFacts& python);

/// The imports that a host may make early, after the `leading` steps: those that the script made when it last passed,
/// if that is `known`, and else those that its text shows.
Strings choose_early_steps(const ImportSteps& steps, const Strings& leading, const std::optional<Strings>& known,
                           const PythonFacts& python);

}  // namespace sr
