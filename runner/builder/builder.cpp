#include "builder/builder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <utility>

#include "builder/build.hpp"
#include "discovery/reader.hpp"
#include "supervise/supervisor.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/interrupt.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

constexpr Seconds kStepTimeout{3600};
constexpr Seconds kLockInterval{0.1};
constexpr size_t kMostOutput = size_t{4} << 20U;

struct Unit {
  std::string folder;
  std::unique_ptr<Build> build;
  Fd lock;  ///< against other runners that share the results folder
};

std::deque<Unit> make_units(const std::vector<Sample*>& samples, const Environment& environment, int slots) {
  std::map<std::string, std::vector<Sample*>> by_folder;
  for (Sample* sample : samples) by_folder[sample->build->folder].push_back(sample);
  const BuildContext context{environment, std::max(1, slots / static_cast<int>(by_folder.size()))};
  std::deque<Unit> units;
  for (auto& [folder, members] : by_folder) {
    const BuildRule::Way way = members.front()->build->rule.way;
    units.push_back({folder, way == BuildRule::Way::CMake  ? make_cmake_build(members, context)
                             : way == BuildRule::Way::Make ? make_makefile_build(members, context)
                                                           : make_source_build(*members.front(), context)});
  }
  return units;
}

StepResult result_of(const Outcome& outcome) {
  const ProcessOutcome& process = outcome.ranks.front();
  if (outcome.timed_out) return {false, "error: the build did not end within an hour"};
  if (!process.start_error.empty()) return {false, "error: " + process.start_error};
  return {process.status == 0, read_file(process.out.log, kMostOutput).value_or("")};
}

class BuildRun {
 public:
  BuildRun(std::deque<Unit> units, const BuildOptions& options, const Environment& environment)
      : waiting_(std::move(units)), options_(options), environment_(environment) {}

  void run() {
    while (true) {
      for (size_t tries = waiting_.size(); tries > 0 && std::ssize(running_) < options_.slots; --tries) begin_next();
      if (waiting_.empty() && running_.empty()) return;
      supervisor().poller().reached(supervisor().poller().now() + kLockInterval);
      const News news = supervisor().step();
      interrupt::throw_if_requested();
      for (const FinishedJob& finished : news.finished)
        advance(std::move(running_.extract(finished.job).mapped()), result_of(finished.outcome));
    }
  }

 private:
  Supervisor& supervisor() { return supervisor_ ? *supervisor_ : supervisor_.emplace(environment_, PoolLimits()); }

  void begin_next() {
    Unit unit = std::move(waiting_.front());
    waiting_.pop_front();
    make_folders(unit.folder);
    unit.lock = Fd(::open(unit.folder.c_str(), O_RDONLY | O_CLOEXEC));
    if (::flock(unit.lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      unit.lock.reset();
      return waiting_.push_back(std::move(unit));
    }
    advance(std::move(unit), std::nullopt);
  }

  void advance(Unit unit, const std::optional<StepResult>& last) {
    std::optional<Command> command = unit.build->next(last);
    if (!command) return;
    if (!std::exchange(has_announced_, true) && options_.on_notice)
      options_.on_notice({Notice::Level::Note, "building; the logs are in " + shown_path(parent_folder(unit.folder))});
    // The first error is found by its English words.
    command->env = overlaid(
        overlaid(environment_,
                 {{"LANGUAGE", "en"}, {"PWD", command->cwd}, {"TMPDIR", supervisor().workspace().make_temp_folder()}}),
        command->env);
    const std::string log_prefix = join_path(unit.folder, "build");
    ::unlink((log_prefix + ".stdout").c_str());
    running_.emplace(
        supervisor().start(
            {{.ranks = {{std::move(*command)}}, .timeout = kStepTimeout, .streams = Recipe::Streams::OnePipe},
             log_prefix}),
        std::move(unit));
  }

  std::deque<Unit> waiting_;
  const BuildOptions& options_;
  const Environment& environment_;
  std::map<JobId, Unit> running_;
  std::optional<Supervisor> supervisor_;
  bool has_announced_ = false;
};

void read_executable(Sample& sample, SampleReader& reader) {
  sample.build->was_tried = true;
  sample.not_built = !is_file(sample.built_path);
  sample.fingerprint = Hash()
                           .add(sample.fingerprint)
                           .add(sample.verdict ? sample.verdict->reason : "")
                           .add(sample.verdict ? 0 : file_stamp(sample.built_path))
                           .value();
  std::optional<Sample> program =
      sample.verdict || sample.not_built ? std::nullopt : reader.read(sample.built_path, sample.scope, true, false);
  if (!program || !program->elf) return;
  sample.kind = program->kind;
  sample.elf = std::move(program->elf);
}

}  // namespace

void build_samples(const std::vector<Sample*>& samples, const BuildOptions& options, Machine& machine, Kinds kinds) {
  if (samples.empty()) return;
  const std::string& root = samples.front()->scope->build_root;
  make_folders(root);
  if (!exists(root + "/.gitignore")) replace_file(root + "/.gitignore", "*\n");
  BuildRun(make_units(samples, machine.environment(), options.slots), options, machine.environment()).run();
  SampleReader reader(machine, kinds);
  for (Sample* sample : samples) read_executable(*sample, reader);
}

}  // namespace sr
