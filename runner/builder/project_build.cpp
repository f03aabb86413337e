#include <algorithm>
#include <set>

#include "builder/build.hpp"
#include "discovery/executables.hpp"
#include "discovery/make_programs.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {

// A project's own tool decides what is out of date.
namespace {

/// Whether make says that the Makefile has no such goal.
bool is_no_goal(std::string_view output) {
  return contains(output, "No rule to make target") && !contains(output, "needed by");
}

/// Builds all samples in one go. If that fails, it builds each by itself, to tell whose failure it is.
class ProjectBuild : public Build {
 public:
  ProjectBuild(std::vector<Sample*> samples, const BuildContext& context, const std::string& tool)
      : samples_(std::move(samples)),
        target_(*samples_.front()->build),
        jobs_(std::to_string(context.jobs)),
        tool_(find_program(tool, context.environment).value_or(tool)) {}

  std::optional<Command> next(const std::optional<StepResult>& last) final {
    const bool has_failed = last && !last->succeeded;
    switch (phase_) {
      case Phase::New:
        if (!contains(tool_, "/")) break;
        phase_ = Phase::Configuring;
        return command_ = configure();
      case Phase::Configuring:
        if (last && !take_configuration(*last)) {
          for (Sample* sample : samples_) fail_build(*sample, command_, last->output);
          return std::nullopt;
        }
        phase_ = Phase::BuildingAll;
        if (const auto command = build_all()) return command_ = *command;
        return std::nullopt;
      case Phase::BuildingAll:
        has_built_all_ = !has_failed;
        for (Sample* sample : samples_) {
          locate(*sample);
          if (!sample->verdict && (has_failed || !is_file(sample->built_path))) doubtful_.push_back(sample);
        }
        phase_ = Phase::BuildingEach;
        return build_next();
      case Phase::BuildingEach:
        if (has_failed && !is_no_goal(last->output)) fail_build(*doubtful_.back(), command_, last->output);
        locate(*doubtful_.back());
        doubtful_.pop_back();
        return build_next();
    }
    for (Sample* sample : samples_) skip_for_want_of(*sample, tool_);
    return std::nullopt;
  }

 protected:
  std::vector<Sample*> samples_;
  const BuildTarget& target_;
  std::string jobs_;
  std::string tool_;
  bool has_built_all_ = false;

 private:
  enum class Phase { New, Configuring, BuildingAll, BuildingEach };

  virtual Command configure() = 0;
  /// False if nothing can be built.
  virtual bool take_configuration(const StepResult& result) { return result.succeeded; }
  /// Nothing if the project has none of the samples.
  virtual std::optional<Command> build_all() = 0;
  virtual Command build_one(const Sample& sample) const = 0;
  /// Sets its `built_path`, if that is known only after the build.
  virtual void locate(Sample& /*sample*/) const {}

  std::optional<Command> build_next() {
    if (doubtful_.empty()) return std::nullopt;
    return command_ = build_one(*doubtful_.back());
  }

  Phase phase_ = Phase::New;
  Command command_;
  std::vector<Sample*> doubtful_;
};

class CMakeBuild final : public ProjectBuild {
 public:
  CMakeBuild(std::vector<Sample*> samples, const BuildContext& context)
      : ProjectBuild(std::move(samples), context, "cmake"),
        tree_(join_path(target_.folder, "cmake")),
        config_(samples_.front()->scope->build_config) {}

 private:
  /// Every time, so that a source which is new to the project has its target.
  Command configure() override {
    make_folders(tree_);
    CMakeTargets::request(tree_);
    Command command{{tool_, "-S", target_.project, "-B", tree_}, target_.project};
    if (!config_.empty()) command.argv.push_back("-DCMAKE_BUILD_TYPE=" + config_);
    append(command.argv, target_.arguments);
    return command;
  }

  std::optional<Command> build_all() override {
    const std::optional<CMakeTargets> targets = CMakeTargets::read(tree_, config_);
    Strings names;
    for (Sample* sample : samples_) {
      const CMakeExecutable* executable = targets ? targets->executable_of(sample->path) : nullptr;
      if (executable == nullptr) {
        sample->verdict = std::make_unique<Verdict>(Verdict{
            Cause::NotBuilt, "the CMake project in " + shown_path(target_.project) + " builds no executable from it",
            "turn its option on in 'build_args'"});
        continue;
      }
      sample->built_path = executable->paths.front();
      append(names, names_[sample] = targets->targets_of(sample->path));
    }
    return names.empty() ? std::nullopt : std::optional(build(names));
  }

  Command build_one(const Sample& sample) const override { return build(names_.at(&sample)); }

  Command build(const Strings& targets) const {
    Command command{{tool_, "--build", tree_, "--parallel", jobs_}, target_.project};
    if (!config_.empty()) append(command.argv, Strings{"--config", config_});
    command.argv.emplace_back("--target");
    append(command.argv, targets);
    return command;
  }

  std::string tree_;
  std::string config_;
  std::map<const Sample*, Strings> names_;
};

/// In place, since a Makefile knows no other way.
class MakefileBuild final : public ProjectBuild {
 public:
  MakefileBuild(std::vector<Sample*> samples, const BuildContext& context)
      : ProjectBuild(std::move(samples), context, "make") {}

 private:
  /// Asks what it would run if the sources had changed, which shows the program that each goes into.
  Command configure() override {
    Strings words{"-n", "-k", "-w"};
    for (const Sample* sample : samples_)
      append(words, Strings{"-W", std::string(relative_to(sample->path, target_.project)), "-W", sample->path});
    return make(words);
  }

  bool take_configuration(const StepResult& result) override {
    for (Sample* sample : samples_) {
      const auto program = find_linked_program(result.output, target_.project, sample->path);
      if (!program) continue;
      linked_.insert(sample);
      if (!sample->build->has_given_program) sample->built_path = *program;
      replace_file(program_record_of(*sample, target_), *program);
    }
    return true;
  }

  std::optional<Command> build_all() override { return make({"-k", "-j" + jobs_}); }

  Command build_one(const Sample& sample) const override {
    const std::string goal = operand(relative_to(sample.built_path, target_.project));
    if (linked_.contains(&sample) || is_file(sample.built_path)) return make({goal});
    // A built-in rule would compile it without the project's own flags.
    return make(has_built_all_ || !linked_.empty() ? Strings{"--no-builtin-rules", goal} : Strings());
  }

  void locate(Sample& sample) const override {
    if (!linked_.contains(&sample) && !sample.build->has_given_program && !is_file(sample.built_path))
      sample.built_path = ExecutableFinder::built_in_place(sample.path, target_.project);
  }

  Command make(const Strings& words) const {
    Command command{{tool_}, target_.project};
    append(command.argv, target_.arguments);
    append(command.argv, words);
    return command;
  }

  std::set<const Sample*> linked_;
};

}  // namespace

std::unique_ptr<Build> make_cmake_build(std::vector<Sample*> samples, const BuildContext& context) {
  return std::make_unique<CMakeBuild>(std::move(samples), context);
}

std::unique_ptr<Build> make_makefile_build(std::vector<Sample*> samples, const BuildContext& context) {
  return std::make_unique<MakefileBuild>(std::move(samples), context);
}

}  // namespace sr
