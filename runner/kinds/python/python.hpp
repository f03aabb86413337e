#pragma once

#include "model/kind.hpp"

namespace sr {

/// A Python script or notebook, which the runner's bootstrap starts: in a warm host if it can.
class PythonKind final : public Kind {
 public:
  const Traits& traits() const override;
  std::unique_ptr<Recogniser> make_recogniser(Machine& machine) const override;
  void complete(const Plan& plan, const Sample& program, const RecipeContext& context,
                ProcessRecipe& process) const override;
  Verdict refine(Verdict by_status, const ProcessOutcome& process, const Plan& plan, JudgeFacts& facts) const override;
};

}  // namespace sr
