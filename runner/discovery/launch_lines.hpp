#pragma once

#include "model/sample.hpp"

namespace sr {

/// A line such as "$ mpiexec -n 4 python ring.py --size 64" in a comment or docstring, which starts this very file.
struct LaunchLine {
  int number = 0;
  std::string text;
  std::string problem;  ///< why it cannot be used
  std::optional<Launch> launch;
  int ranks = 0;  ///< 0 if it does not say
  Strings args;
  Environment env;
  std::string input_file;
};

/// Without those that repeat an earlier one, or that give neither a launcher nor an argument.
std::vector<LaunchLine> find_launch_lines(std::string_view source, std::string_view path);
/// This reads the file.
std::vector<LaunchLine> read_launch_lines(const Sample& sample);

/// The settings that the first usable line gives, or a run for each. They also note the lines that were passed over.
Assignments as_assignments(const std::vector<LaunchLine>& lines, RunLines which, const Sample& sample);

}  // namespace sr
