#pragma once

#include <memory>
#include <span>

#include "model/cases.hpp"
#include "model/outcome.hpp"
#include "model/recipe.hpp"
#include "model/verdict.hpp"

namespace sr {

class JudgeFacts;
class Recogniser;
struct Plan;
struct Sample;

/// What runs a sample's program: the Python interpreter, the processor itself, or what its #! line names.
enum class Language { Python, Native, Script };

/// A kind of sample, such as a Python script or a program that is built with some test framework. The stages know only
/// this interface. The implementations are in runner/kinds, and have no state.
class Kind {
 public:
  struct Traits {
    std::string_view name;
    Language language;
    bool has_cases = false;
    bool splits_by_default = false;  ///< into a sample for each case
    std::string_view log_ending;     ///< of its artifact, if it has one
  };

  virtual ~Kind() = default;
  virtual const Traits& traits() const = 0;

  /// Finds the samples of this kind in one discovery. Null if the recogniser of another kind does that.
  virtual std::unique_ptr<Recogniser> make_recogniser(Machine& machine) const = 0;

  /// Runs `program`, a command to which options can be added. It fills in each case's name and tags.
  virtual CaseList list_cases(const Command& /*program*/) const { return {}; }
  /// Fills in the rest of each case.
  virtual void assign_selectors(CaseList& /*list*/) const {}

  /// Adds what is particular to `program`, one of the plan's. If the plan has its verdict, the recipe is only shown,
  /// and nothing may be probed for it.
  virtual void complete(const Plan& plan, const Sample& program, const RecipeContext& context,
                        ProcessRecipe& process) const = 0;

  /// Adds to `outcome` what its artifacts hold, before it is judged.
  virtual void read_artifacts(const Plan& /*plan*/, Outcome& /*outcome*/) const {}
  /// The verdict on one process, given the one that its exit status calls for.
  virtual Verdict refine(Verdict by_status, const ProcessOutcome& /*process*/, const Plan& /*plan*/,
                         JudgeFacts& /*facts*/) const {
    return by_status;
  }
};

using Kinds = std::span<const Kind* const>;

}  // namespace sr
