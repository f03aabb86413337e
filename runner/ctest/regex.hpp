#pragma once

#include "util/regex.hpp"

namespace sr {

/// From CMake's dialect, in which a backslash only ever quotes the next character, braces are plain text, "." matches a
/// line end, and "^" and "$" match only at the ends of the whole text. Throws UsageError.
Regex from_cmake_regex(std::string_view pattern);

}  // namespace sr
