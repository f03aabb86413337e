#include "kinds/script.hpp"

#include "discovery/non_samples.hpp"
#include "discovery/recogniser.hpp"
#include "model/plan.hpp"
#include "plan/signs.hpp"
#include "supervise/start_error.hpp"

namespace sr {
namespace {

class ScriptRecogniser final : public Recogniser {
 public:
  explicit ScriptRecogniser(const Kind& kind) : kind_(kind) {}

  std::optional<Recognition> read(Candidate& file, Sample& sample) override {
    sample.kind = &kind_;
    sample.fingerprint = file.fingerprint();
    if (sample.named) return Recognition{true};
    if (!file.head()) return Recognition{file.is_executable()};  // it may well be a program, and starting it will tell
    if (!starts_like_script(*file.head())) return Recognition();
    if (file.is_wanted) return Recognition{true};
    std::string_view unsafe = describe_unsafe_script(sample.path, *file.head());
    if (unsafe.empty() && !file.is_executable()) unsafe = "non-executable script";
    return Recognition{unsafe.empty(), unsafe};
  }

 private:
  const Kind& kind_;
};

}  // namespace

const Kind::Traits& ScriptKind::traits() const {
  static const Traits kTraits{"script", Language::Script};
  return kTraits;
}

std::unique_ptr<Recogniser> ScriptKind::make_recogniser(Machine& /*machine*/) const {
  return std::make_unique<ScriptRecogniser>(*this);
}

void ScriptKind::complete(const Plan& plan, const Sample& program, const RecipeContext& context,
                          ProcessRecipe& process) const {
  if (plan.verdict) return;
  if (plan.needs_observer() || starts_mpi_launcher(program)) process.observers.mpi = Observation::Children;
  const Environment& own = process.command.env;
  process.problem =
      check_env_interpreter(program.program(), own.contains("PATH") ? own : context.machine.environment());
}

}  // namespace sr
