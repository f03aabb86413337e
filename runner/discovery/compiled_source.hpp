#pragma once

#include <string_view>

namespace sr {

/// Whether the name is that of a C, C++, CUDA or Fortran source file.
bool is_compiled_source(std::string_view path);

/// Whether such a file defines a program's entry point, outside comments and strings.
bool defines_main(std::string_view path, std::string_view source);

bool is_fortran_source(std::string_view path);

}  // namespace sr
