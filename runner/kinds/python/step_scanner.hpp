#pragma once

#include <map>

#include "kinds/python/lexer.hpp"
#include "model/imports.hpp"

namespace sr {

/// Finds a file's ImportSteps, line by line. Whatever it does not know to be harmless ends the leading steps.
class StepScanner {
 public:
  void take(const Lexer& line);
  ImportSteps finish();

 private:
  enum class Body {
    Runs,
    NeverRuns,  ///< or not before it is called
    MayRun,
  };
  struct Scope {
    size_t indent;
    Body body;
    bool is_try;
  };

  Body body_of(Tokens header, bool continues_try);
  void take_statement(Tokens statement, std::string_view own_line);
  void take_import(Tokens statement);
  bool take_setup(Tokens statement, std::string_view own_line);
  bool is_inert(Tokens statement) const;
  bool is_literal(Tokens value) const;
  void take_attributes(Tokens statement);
  void add(std::string step);

  ImportSteps steps_;
  bool has_affecting_line_ = false;
  std::vector<Scope> scopes_;
  std::map<std::string, std::string, std::less<>> targets_;  ///< what each name that an import bound stands for
};

}  // namespace sr
