#include "ctest/regex.hpp"

#include <algorithm>
#include <cctype>

#include "util/text.hpp"

namespace sr {
namespace {

std::string literal(char c) {
  return (std::ispunct(static_cast<unsigned char>(c)) != 0 ? "\\" : "") + std::string(1, c);
}

}  // namespace

Regex from_cmake_regex(std::string_view pattern) {
  std::string translated = "(?s-m)";
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\\' && at + 1 < pattern.size()) {
      translated += literal(pattern[++at]);
    } else if (c == '[') {
      // A "]" that comes first is a member, and so is any backslash.
      const size_t first = at + (pattern.substr(at).starts_with("[^") ? 2 : 1);
      const size_t end = std::min(pattern.find(']', first + 1), pattern.size());
      translated += pattern.substr(at, first - at);
      for (size_t i = first; i < end; ++i)
        translated += pattern[i] == '-' && i > first && i + 1 < end ? "-" : literal(pattern[i]);
      translated += pattern.substr(end, 1);
      at = end;
    } else {
      translated += c == '{' || c == '}' ? literal(c) : std::string(1, c);
    }
  }
  return Regex(translated);
}

}  // namespace sr
