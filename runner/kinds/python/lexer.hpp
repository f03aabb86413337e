#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sr {

using Tokens = std::span<const std::string_view>;

/// Stands for any string literal in a list of tokens.
constexpr std::string_view kString = "\"";

/// Cuts Python source into logical lines of words, strings and single signs.
class Lexer {
 public:
  explicit Lexer(std::string_view source);

  bool next_line();

  std::vector<std::string_view> all_tokens;
  std::vector<std::string_view> tokens;  ///< without what stands inside brackets, except in an import
  std::string_view text;                 ///< from the line's first token to its last
  size_t indent = 0;
  bool saw_nccl = false;
  bool saw_cudasim = false;

 private:
  bool skip_blank(char c);
  void skip_escape();
  std::string_view read_token(char first);
  std::string_view read_string(char quote);
  void skip_field();

  std::string_view source_;
  size_t at_ = 0;
  size_t formatted_string_at_ = std::string_view::npos;
  int open_fields_ = 0;
};

bool is_word(std::string_view token);

/// Removes and returns the tokens before the first `separator`, which is removed too.
Tokens take_until(Tokens& tokens, std::string_view separator);

/// The dotted name at the start of "a . b as c".
std::string name_in(Tokens tokens);

}  // namespace sr
