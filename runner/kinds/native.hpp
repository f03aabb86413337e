#pragma once

#include <vector>

#include "model/kind.hpp"

namespace sr {

class TestProgramKind;

/// An ELF program, or a source file that stands for the program built from it.
class NativeKind : public Kind {
 public:
  /// A program is of the first of `frameworks` whose signs it has.
  explicit NativeKind(std::vector<const TestProgramKind*> frameworks = {}) : frameworks_(std::move(frameworks)) {}
  const Traits& traits() const override;
  std::unique_ptr<Recogniser> make_recogniser(Machine& machine) const override;
  void complete(const Plan& plan, const Sample& program, const RecipeContext& context,
                ProcessRecipe& process) const override;

 private:
  std::vector<const TestProgramKind*> frameworks_;
};

}  // namespace sr
