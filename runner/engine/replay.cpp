#include "engine/replay.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/reproduce.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"
#include "verdict/judge_process.hpp"

namespace sr {
namespace {

constexpr size_t kMostInReason = 3;
constexpr size_t kMostInDetail = 50;

/// What of a sample's rule still holds for one of its calls.
std::shared_ptr<const Settings> for_a_call(const Plan& plan) {
  auto settings = std::make_shared<Settings>();
  for (const auto& [name, value] : plan.settings->env) settings->env[name] = fill_placeholders(value, plan, "{tmp}");
  settings->cpus = plan.settings->cpus;
  settings->timeout = plan.settings->timeout;
  settings->timeout_scale = plan.settings->timeout_scale;
  settings->leaks_fail = plan.settings->leaks_fail;
  settings->sanitize = plan.settings->sanitize;
  settings->sanitize.replay.clear();
  return settings;
}

/// A script's first line is a comment that names its call.
std::string name_of(const std::string& script) {
  const std::string head = read_file(script, 512).value_or("");
  return head.starts_with("# ") ? head.substr(2, head.find('\n') - 2) : std::string(stem(script));
}

}  // namespace

Replay::Replay(const Plan& plan, std::string folder)
    : folder_(std::move(folder)),
      modules_(plan.settings->sanitize.replay),
      script_{.kind = SampleKind::Python, .scope = plan.sample->scope},
      call_{{.sample = &script_, .id = plan.id, .settings = for_a_call(plan), .tool = plan.tool}} {
  call_.nccl = plan.nccl;
  if (plan.placement)
    call_.placement = Placement{.slots_each = plan.settings->cpus, .gpus_each = plan.placement->gpus_each};
  const std::string parent(parent_folder(folder_));
  if (is_link(parent)) throw MachineError(shown_path(parent) + " is a symbolic link; remove it");
  make_folders(parent);
  remove_tree(folder_);  // of an attempt that was cut short
  if (::mkdir(folder_.c_str(), S_IRWXU) != 0) throw_errno("cannot create " + shown_path(folder_));
}

Replay::~Replay() {
  if (failures_.empty()) remove_tree(folder_);
  ::rmdir(std::string(parent_folder(folder_)).c_str());
}

bool Replay::begin() {
  for (const FolderEntry& entry : list_folder(folder_).value_or(std::vector<FolderEntry>())) {
    if (extension(entry.name) == ".py") scripts_.push_back(join_path(folder_, entry.name));
  }
  return !scripts_.empty();
}

bool Replay::next() {
  if (done_ == scripts_.size()) return false;
  script_.path = scripts_[done_++];
  return true;
}

void Replay::take(const Verdict& verdict, const Strings& own_flags) {
  if (verdict.status() == Status::Passed) return;
  failures_.push_back(name_of(script_.path) + ": " + verdict.reason);
  if (failures_.size() > 1) return;
  if (verdict.cause == Cause::Sanitizer) first_detail_ = verdict.detail;
  reproduce_ = replay_line(call_, own_flags);
}

Verdict Replay::verdict() const {
  if (scripts_.empty()) return {Cause::None, "made no call of " + join(modules_, " or ") + " to replay"};
  if (failures_.empty()) return {Cause::None, "replayed " + counted(scripts_.size(), "call")};
  const auto first = [&](size_t most) {
    return Strings(failures_.begin(),
                   failures_.begin() + static_cast<std::ptrdiff_t>(std::min(most, failures_.size())));
  };
  return {
      .cause = Cause::Sanitizer,
      .reason = as_reason(join(first(kMostInReason), "; ")),
      .detail = fmt::format("{}\n{} of {} failed:\n{}\nrecorded in {}", first_detail_, failures_.size(),
                            counted(scripts_.size(), "call"), join(first(kMostInDetail), "\n"), shown_path(folder_))};
}

}  // namespace sr
