#include "kinds/python/step_scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace sr {
namespace {

constexpr size_t kMostSteps = 256;

constexpr auto kBlockKeywords =
    std::to_array<std::string_view>({"if", "elif", "else", "try", "except", "finally", "for", "while", "with", "class",
                                     "async", "def", "match", "case"});
/// Methods by which libraries are configured before their parts are imported.
constexpr auto kSetupMethods =
    std::to_array<std::string_view>({"use", "setdefault", "filterwarnings", "simplefilter", "update"});
/// A line with one of these may change how later imports go.
constexpr auto kAffectsImports =
    std::to_array<std::string_view>({"environ", "putenv", "chdir", "sys", "site", "filterwarnings", "simplefilter",
                                     "importlib", "exec", "rc", "config"});
/// What follows one of these in a statement may not be evaluated.
constexpr auto kConditional = std::to_array<std::string_view>({"if", "and", "or", "for", "lambda", "assert"});

bool is_name(std::string_view token) {
  return is_word(token) && (token.front() < '0' || token.front() > '9');
}

/// The number of tokens of the dotted name that `tokens` starts with.
size_t dotted_length(Tokens tokens) {
  size_t length = 1;
  while (length + 1 < tokens.size() && tokens[length] == "." && is_name(tokens[length + 1])) length += 2;
  return length;
}

/// `import sys`, `sys.argv` and the like change nothing.
bool affects_imports(Tokens line) {
  if (line.front() == "import") return false;
  for (size_t i = 0; i < line.size(); ++i) {
    const bool is_harmless = line[i] == "sys" && i + 2 < line.size() && line[i + 1] == "." &&
                             line[i + 2] != "modules" && !contains(line[i + 2], "path");
    if (has(kAffectsImports, line[i]) && !is_harmless) return true;
  }
  return false;
}

}  // namespace

void StepScanner::take(const Lexer& line) {
  if (steps_.affects_imports) return;
  bool continues_try = false;
  for (; !scopes_.empty() && scopes_.back().indent >= line.indent; scopes_.pop_back())
    continues_try = scopes_.back().is_try;
  const Body body = scopes_.empty() ? Body::Runs : scopes_.back().body;
  Tokens tokens = line.all_tokens;
  const size_t leading = steps_.leading.size();
  if (body == Body::Runs && has(kBlockKeywords, tokens.front()) && has(line.tokens, ":")) {
    const Body inner = body_of(tokens, continues_try);
    scopes_.push_back({line.indent, inner, tokens.front() == "try" || tokens.front() == "except"});
    if (inner == Body::MayRun || (inner == Body::Runs && tokens.back() != ":")) steps_.is_inert = false;
  } else if (body == Body::Runs) {
    const bool is_own_line =
        line.indent == 0 && !has(tokens, ";") && line.text.find_first_of("\r\n") == std::string_view::npos;
    while (!tokens.empty()) take_statement(take_until(tokens, ";"), is_own_line ? line.text : "");
  }
  const bool is_spent = steps_.leading.size() + steps_.later.size() >= kMostSteps;
  if (is_spent) steps_.is_inert = false;
  // In a function too, which may be called at any later point.
  has_affecting_line_ |= steps_.leading.size() == leading && affects_imports(line.all_tokens);
  steps_.affects_imports = is_spent || (has_affecting_line_ && !steps_.is_inert);
}

ImportSteps StepScanner::finish() {
  steps_.is_inert &= !has_affecting_line_;
  steps_.affects_imports |= has_affecting_line_;
  return std::move(steps_);
}

StepScanner::Body StepScanner::body_of(Tokens header, bool continues_try) {
  const std::string_view keyword = header.front();
  if (keyword == "try" || keyword == "finally" || (keyword == "else" && continues_try)) return Body::Runs;
  // A host does not share an import that raises.
  if (keyword == "except") return steps_.is_inert ? Body::NeverRuns : Body::MayRun;
  if (keyword == "def") {
    const bool evaluates = has(header, ".") || std::ranges::count(header, "(") > 1;
    return evaluates ? Body::MayRun : Body::NeverRuns;
  }
  const std::string condition = keyword == "if" ? name_in(take_until(header, ":").subspan(1)) : "";
  if (condition == "TYPE_CHECKING" || condition == "typing.TYPE_CHECKING") return Body::NeverRuns;
  if (condition != "__name__==\"") return Body::MayRun;
  steps_.main_from = std::min(steps_.main_from, steps_.leading.size() + steps_.later.size());
  return Body::Runs;
}

void StepScanner::take_statement(Tokens statement, std::string_view own_line) {
  if (statement.empty()) return;
  if (statement.front() == "import" || statement.front() == "from") return take_import(statement);
  if (steps_.is_inert && !is_inert(statement) && !take_setup(statement, own_line)) steps_.is_inert = false;
  if (!steps_.is_inert && !affects_imports(statement)) take_attributes(statement);
  // The name may stand for something else from here on.
  Tokens rest = statement;
  const Tokens assigned = has(statement, "=") ? take_until(rest, "=") : Tokens();
  if (has(assigned, ".") || has(assigned, "(")) return;
  for (const std::string_view name : assigned) targets_.erase(std::string(name));
}

void StepScanner::take_import(Tokens statement) {
  const bool is_from = statement.front() == "from";
  statement = statement.subspan(1);
  const std::string package = is_from ? name_in(take_until(statement, "import")) : "";
  const auto add_with_parents = [&](const std::string& module) {
    for (size_t dot = module.find('.'); !module.starts_with('.') && dot != std::string::npos;
         dot = module.find('.', dot + 1))
      add(module.substr(0, dot));
    add(module);
  };
  if (is_from) add_with_parents(package);
  while (!statement.empty() && steps_.leading.size() + steps_.later.size() < kMostSteps) {
    Tokens item = take_until(statement, ",");
    const std::string name = name_in(take_until(item, "as"));
    if (name.empty()) continue;
    is_from ? add(fmt::format("{}:{}", package, name)) : add_with_parents(name);
    if (name == "*") targets_.clear();
    const std::string alias = name_in(item);
    const std::string bound = !alias.empty() ? alias : name.substr(0, name.find('.'));
    targets_[bound] = is_from ? fmt::format("{}.{}", package, name) : alias.empty() ? bound : name;
  }
}

/// `a.b.use(LITERALS)`, `a.b = LITERAL` or `a.b[LITERAL] = LITERAL`, where an import bound `a`.
bool StepScanner::take_setup(Tokens statement, std::string_view own_line) {
  const auto target = targets_.find(statement.front());
  const size_t length = dotted_length(statement);
  const auto is_ascii = [](char c) { return c >= ' ' && c <= '~'; };  // so its encoding does not matter
  if (target == targets_.end() || own_line.empty() || length == statement.size() ||
      !std::ranges::all_of(own_line, is_ascii))
    return false;
  const Tokens rest = statement.subspan(length);
  const bool is_call = rest.front() == "(" && has(kSetupMethods, statement[length - 1]);
  const bool is_assignment = (rest.front() == "[" && has(rest, "=")) || (rest.front() == "=" && length > 1);
  if ((!is_call && !is_assignment) || !is_literal(rest)) return false;
  steps_.leading.push_back("!" + target->first + " " + target->second + " " + std::string(own_line));
  return true;
}

bool StepScanner::is_inert(Tokens statement) const {
  if (statement.front() == "pass" || is_literal(statement)) return true;
  if (statement.size() < 3 || !is_name(statement.front())) return false;
  if (statement.front() == "print") return statement[1] == "(" && is_literal(statement.subspan(1));
  if (statement[1] != "=") return false;
  const Tokens value = statement.subspan(2);
  return is_literal(value) || (name_in(value) == "logging.getLogger__name__" && targets_.contains("logging"));
}

/// It names nothing but constants and keyword arguments, so it runs no code.
bool StepScanner::is_literal(Tokens value) const {
  for (size_t i = 0; i < value.size(); ++i) {
    const std::string_view token = value[i];
    if (!is_name(token)) continue;
    const bool is_keyword = i > 0 && (value[i - 1] == "(" || value[i - 1] == ",") && i + 2 < value.size() &&
                            value[i + 1] == "=" && value[i + 2] != "=";
    const bool is_constant = token == "True" || token == "False" || token == "None" || token == "__doc__" ||
                             (token.ends_with("Warning") && !targets_.contains(token));
    if (!is_keyword && !is_constant) return false;
  }
  return true;
}

void StepScanner::take_attributes(Tokens statement) {
  if (std::ranges::find_first_of(statement, kConditional) != statement.end()) return;
  for (size_t i = 0; i < statement.size(); ++i) {
    const auto target = i > 0 && statement[i - 1] == "." ? targets_.end() : targets_.find(statement[i]);
    const size_t length = target != targets_.end() ? dotted_length(statement.subspan(i)) : 0;
    if (length > 1) add("@" + target->second + name_in(statement.subspan(i + 1, length - 1)));
  }
}

void StepScanner::add(std::string step) {
  if (step.empty() || has(steps_.leading, step) || has(steps_.later, step) || steps_.later.size() >= kMostSteps) return;
  if (steps_.is_inert || !has_affecting_line_)
    (steps_.is_inert ? steps_.leading : steps_.later).push_back(std::move(step));
}

}  // namespace sr
