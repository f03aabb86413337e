#include "kinds/python/scanner.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "util/text_file.hpp"

namespace sr {
namespace {

using Tokens = std::span<const std::string_view>;

/// Stands for any string literal in a list of tokens.
constexpr std::string_view kString = "\"";
constexpr size_t kLongestModuleName = 512;

bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Cuts source into logical lines. Whatever stands inside brackets is dropped, except in an import.
class Lexer {
 public:
  explicit Lexer(std::string_view source) : text_(source) { at_ = text_.size() - without_bom(text_).size(); }

  bool next_line() {
    tokens.clear();
    int depth = 0;
    bool in_import = false;
    size_t line_start = at_;
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == '\n' || c == '\r') {
        line_start = ++at_;
        if (depth == 0 && !tokens.empty()) break;
      } else if (!skip_blank(c)) {
        if (tokens.empty()) indent = width(text_.substr(line_start, at_ - line_start));
        const std::string_view token = read_token(c);
        in_import = in_import || token == "import";
        if (c == ')' || c == ']' || c == '}') depth = std::max(depth - 1, 0);
        if (depth == 0 || in_import) tokens.push_back(token);
        if (c == '(' || c == '[' || c == '{') ++depth;
      }
    }
    return !tokens.empty();
  }

  std::vector<std::string_view> tokens;
  size_t indent = 0;
  bool saw_nccl = false;
  bool saw_cudasim = false;

 private:
  static size_t width(std::string_view blanks) {
    size_t columns = 0;
    for (const char c : blanks) columns = c == '\t' ? columns / 8 * 8 + 8 : (columns + 1) * (c == '\f' ? 0 : 1);
    return columns;
  }

  bool skip_blank(char c) {
    if (c == '#') {
      while (at_ < text_.size() && text_[at_] != '\n' && text_[at_] != '\r') ++at_;
    } else if (c == '\\') {
      skip_escape();
    } else if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else {
      return false;
    }
    return true;
  }

  void skip_escape() { at_ = std::min(text_.size(), at_ + (text_.substr(at_ + 1).starts_with("\r\n") ? 3 : 2)); }

  std::string_view read_token(char first) {
    if (first == '"' || first == '\'') return read_string(first);
    const size_t start = at_++;
    if (!is_word_byte(first)) return text_.substr(start, 1);
    while (at_ < text_.size() && is_word_byte(text_[at_])) ++at_;
    const std::string_view word = text_.substr(start, at_ - start);
    const bool quote_follows = at_ < text_.size() && (text_[at_] == '"' || text_[at_] == '\'');
    // An f-string runs code, so its prefix stays a token and it is never taken for a docstring.
    if (quote_follows && word.size() <= 2 && word.find_first_not_of("rRbBuU") == std::string_view::npos) {
      return read_string(text_[at_]);
    }
    return word;
  }

  std::string_view read_string(char quote) {
    const std::string_view triple = quote == '"' ? R"(""")" : "'''";
    const std::string_view delimiter = text_.substr(at_).starts_with(triple) ? triple : triple.substr(0, 1);
    at_ += delimiter.size();
    const size_t start = at_;
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == quote && text_.substr(at_).starts_with(delimiter)) {
        saw_nccl = saw_nccl || text_.substr(start, at_ - start) == "nccl";
        saw_cudasim = saw_cudasim || text_.substr(start, at_ - start) == "NUMBA_ENABLE_CUDASIM";
        at_ += delimiter.size();
        break;
      }
      if (c == '\n' && delimiter.size() == 1) break;
      if (c == '\\') {
        skip_escape();
      } else {
        ++at_;
      }
    }
    return kString;
  }

  std::string_view text_;
  size_t at_ = 0;
};

struct Block {
  size_t indent = 0;
  bool in_function = false;
  bool guarded = false;
  bool dead = false;
  bool in_definition = false;  ///< of a function or class
};

/// Removes and returns the tokens before the first `separator`, which is removed too.
Tokens take_until(Tokens& tokens, std::string_view separator) {
  const auto count = static_cast<size_t>(std::ranges::find(tokens, separator) - tokens.begin());
  const Tokens taken = tokens.first(count);
  tokens = tokens.subspan(std::min(count + 1, tokens.size()));
  return taken;
}

/// The dotted name at the start of "a . b as c".
std::string name_in(Tokens tokens) {
  std::string name;
  for (const std::string_view token : take_until(tokens, "as")) {
    if (token != "(" && token != ")" && name.size() < kLongestModuleName) name += token;
  }
  return name;
}

/// Whether a statement only sets things up, as opposed to computing, printing or checking something.
bool is_setup(Tokens statement) {
  constexpr auto kKeywords =
      std::to_array<std::string_view>({"import", "from", "@", "pass", "del", "raise", "type", kString});
  constexpr auto kConfiguring = std::to_array<std::string_view>(
      {"sys.path.", "os.environ.", "logging.", "warnings.", "matplotlib.", "mpl.", "plt.rc", "plt.style.", "__all__."});
  if (statement.front() == "assert") return false;
  if (has(kKeywords, statement.front()) || has(statement, "=") || has(statement, ":")) return true;
  const std::string callee = name_in(statement);
  return std::ranges::any_of(kConfiguring, [&](std::string_view prefix) { return callee.starts_with(prefix); });
}

class Scanner {
 public:
  PythonSource scan(std::string_view source) {
    Lexer lexer(source);
    while (lexer.next_line()) line(lexer.tokens, lexer.indent);
    result_.says_nccl = lexer.saw_nccl;
    result_.says_cudasim = lexer.saw_cudasim;
    return std::move(result_);
  }

 private:
  void line(Tokens tokens, size_t indent) {
    while (!blocks_.empty() && blocks_.back().indent >= indent) blocks_.pop_back();
    constexpr std::array<std::string_view, 14> kOpeners{"if",    "elif", "else",  "try",   "except", "finally", "for",
                                                        "while", "with", "class", "async", "def",    "match",   "case"};
    if (has(kOpeners, tokens.front()) && has(tokens, ":")) open_block(take_until(tokens, ":"), indent);
    while (!tokens.empty()) statement(take_until(tokens, ";"));
  }

  void open_block(Tokens header, size_t indent) {
    const std::string_view keyword = header.front();
    // The block before, at the same depth, tells a try's `else` from an if's.
    const bool continues_try = keyword == "else" && !except_indents_.empty() && except_indents_.back() == indent;
    while (!except_indents_.empty() && except_indents_.back() >= indent) except_indents_.pop_back();
    if (keyword == "except") except_indents_.push_back(indent);

    Block block = blocks_.empty() ? Block() : blocks_.back();
    block.indent = indent;
    block.in_function |= has(header, "def");
    block.in_definition |= block.in_function || keyword == "class";
    block.guarded |=
        keyword == "try" || keyword == "except" || continues_try || (keyword == "with" && has(header, "suppress"));
    block.dead |= keyword == "if" && header.back() == "TYPE_CHECKING" && (header.size() == 2 || header[2] == ".");
    result_.has_main_guard |= keyword == "if" && has(header, "__name__");
    blocks_.push_back(block);
    leading_ = false;
  }

  void statement(Tokens tokens) {
    if (tokens.empty()) return;
    if (result_.only_defines && (blocks_.empty() || !blocks_.back().in_definition))
      result_.only_defines = is_setup(tokens);
    if (tokens.front() == "import") {
      for (tokens = tokens.subspan(1); !tokens.empty();) add(name_in(take_until(tokens, ",")));
    } else if (tokens.front() == "from") {
      tokens = tokens.subspan(1);
      const std::string package = name_in(take_until(tokens, "import"));
      add(package);
      while (!tokens.empty()) add_member(package, name_in(take_until(tokens, ",")));
    } else if (std::ranges::count(tokens, kString) != std::ssize(tokens)) {
      leading_ = false;
    }
  }

  void add(const std::string& module) {
    if (module.empty()) return;
    record(module);
    result_.has_relative_import |= module.starts_with('.');
    leading_ = leading_ && !module.starts_with('.');
    for (size_t dot = module.find('.'); leading_ && dot != std::string::npos; dot = module.find('.', dot + 1)) {
      lead(module.substr(0, dot));
    }
    if (leading_) lead(module);
  }

  void add_member(const std::string& package, const std::string& member) {
    if (package.empty() || member.empty()) return;
    if (member != "*") record(package + (package.ends_with('.') ? "" : ".") + member);
    if (leading_) lead(package + ":" + member);
  }

  void record(std::string module) {
    const Block block = blocks_.empty() ? Block() : blocks_.back();
    if (!block.dead) result_.imports.push_back({std::move(module), block.in_function, block.guarded});
  }

  void lead(std::string step) {
    constexpr size_t kMostSteps = 256;
    if (!has(result_.leading, step)) result_.leading.push_back(std::move(step));
    leading_ = result_.leading.size() < kMostSteps;
  }

  PythonSource result_;
  std::vector<Block> blocks_;
  std::vector<size_t> except_indents_;
  bool leading_ = true;
};

}  // namespace

PythonSource scan_python(std::string_view source) {
  return Scanner().scan(source);
}

}  // namespace sr
