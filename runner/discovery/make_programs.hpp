#pragma once

#include <optional>

#include "model/sample.hpp"

namespace sr {

/// The program that the commands make from `source`, directly or through its object file. `commands` is what `make -n`
/// printed in the folder `project`.
std::optional<std::string> find_linked_program(std::string_view commands, const std::string& project,
                                               const std::string& source);

/// Where the last build found the source's program, so that discovery does not take that for a sample of its own.
std::string program_record_of(const Sample& source, const BuildTarget& target);

}  // namespace sr
