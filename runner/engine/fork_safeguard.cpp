#include "engine/fork_safeguard.hpp"

#include <utility>

namespace sr {
namespace {

class ForkSafeguard final : public FollowUp {
 public:
  ForkSafeguard(const Plan& plan, Profile& profile) : plan_(plan), profile_(profile) {}

  std::optional<ExtraJob> begin(Conclusion& conclusion) override {
    if (conclusion.verdict.status() != Status::Failed) return std::nullopt;
    return ExtraJob{.plan = &plan_, .log_suffix = ".warm", .role = ExtraJob::Role::WarmRerun};
  }

  std::optional<ExtraJob> take(const Verdict& verdict, Conclusion& conclusion) override {
    if (!std::exchange(has_run_warm_, true)) {
      if (verdict.status() != Status::Failed) return std::nullopt;
      return ExtraJob{.plan = &plan_, .log_suffix = ".cold", .role = ExtraJob::Role::Replacement};
    }
    if (verdict.status() != Status::Passed) return std::nullopt;
    conclusion.notes.push_back("passed cold and will start so from now on; in a warm host's fork it failed twice: " +
                               conclusion.verdict.reason);
    conclusion.verdict = verdict;
    profile_.starts_cold = true;
    return std::nullopt;
  }

 private:
  const Plan& plan_;
  Profile& profile_;
  bool has_run_warm_ = false;
};

}  // namespace

std::unique_ptr<FollowUp> make_fork_safeguard(const Plan& plan, Profile& profile) {
  return std::make_unique<ForkSafeguard>(plan, profile);
}

}  // namespace sr
