#include "sites/local.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "machine/cores.hpp"
#include "stacks/summary.hpp"
#include "util/files.hpp"
#include "util/interrupt.hpp"
#include "util/job_control.hpp"
#include "util/stack_request.hpp"

namespace sr {
namespace {

/// The variables that all ranks agree on, for the launcher to pass on. Ranks keep only the others.
Environment take_common_environment(std::vector<ProcessRecipe>& ranks) {
  Environment common = ranks.front().command.env;
  for (const ProcessRecipe& rank : ranks) {
    std::erase_if(common, [&](const auto& entry) {
      const auto found = rank.command.env.find(entry.first);
      return found == rank.command.env.end() || found->second != entry.second;
    });
  }
  for (ProcessRecipe& rank : ranks)
    std::erase_if(rank.command.env, [&](const auto& entry) { return common.contains(entry.first); });
  return common;
}

Notice notice_of(const StackAnswer& answer, const Plan& plan) {
  constexpr size_t kMostStacks = 8;
  const auto& [stacks, advice] = answer.dump;
  const std::string summary = summarise(stacks, has_ranks(plan.launch));
  const std::string where = summary.empty() ? "" : ": " + summary;
  if (answer.purpose == StackPurpose::Stall) {
    return {Notice::Level::Warning,
            fmt::format("{} has been blocked in MPI for {:.0f}s{}{}", plan.id, answer.seconds.count(), where,
                        plan.settings->stall_timeout ? "" : "; --stall-timeout would end it")};
  }
  return {Notice::Level::Answer, fmt::format("{}, after {:.1f}s{}", plan.id, answer.seconds.count(), where),
          std::string(trim(format_stacks(stacks, has_ranks(plan.launch), kMostStacks) + "\n" + advice))};
}

}  // namespace

LocalSite::LocalSite(Machine& machine, SiteSetup setup, const std::string& shared_parent)
    : machine_(machine),
      setup_(setup),
      supervisor_(
          machine.environment(),
          {.warming = std::min(setup.slots, setup.cores), .memory = usable_memory() / 4, .keep = setup.keeps_hosts},
          shared_parent) {}

Resources LocalSite::resources() {
  const GpuFacts gpus = machine_.known_gpus() != nullptr ? *machine_.known_gpus() : GpuFacts();
  return {.capacity = {setup_.slots, static_cast<int>(gpus.devices.size()), setup_.jobs_per_gpu},
          .gpus = gpus.devices,
          .shares_gpus = !gpus.assumed};
}

Demand LocalSite::demand_of(const Plan& plan) const {
  return {std::min(setup_.slots, plan.slots()), plan.gpus, plan.fitting_gpus, plan.settings->locks};
}

void LocalSite::begin_run(size_t tasks, const Preview& preview, SiteListener listener) {
  listener_ = std::move(listener);
  supervisor_.hosts().drop_if_stale();
  for (size_t task = 0; task < tasks; ++task) {
    const std::optional<Recipe> recipe = preview(task);
    for (size_t rank = 0; recipe && rank < recipe->ranks.size(); ++rank)
      warm_[task].push_back(expect(recipe->ranks[rank], static_cast<int>(rank)));
  }
  supervisor_.hosts().open();
}

/// Tells the host pool that the process is coming. Null if it starts cold.
ImportPrefix* LocalSite::expect(const ProcessRecipe& process, int rank) {
  const std::optional<PythonRecipe>& python = process.python;
  if (!python || !python->shared_imports || !python->options.empty() || !process.unset_variables.empty())
    return nullptr;
  const auto host_command = [&] {
    Command command{python->interpreter, python->folder, inherited_environment(process)};
    append(command.argv, Strings{bootstrap_path(), "host"});
    const std::string temp_folder = supervisor_.workspace().make_temp_folder();
    command.env["PWD"] = command.cwd;
    command.env["TMPDIR"] = temp_folder;
    command.env = overlaid(std::move(command.env), process.command.env);
    return with_temp_folder(std::move(command), temp_folder);
  };
  return supervisor_.hosts().expect({process.command.env, rank, process.observers, python->interpreter}, host_command,
                                    *python->shared_imports);
}

void LocalSite::release(size_t task) {
  if (const auto entry = warm_.extract(task)) {
    for (ImportPrefix* prefix : entry.mapped()) supervisor_.hosts().finished(prefix);
  }
}

Environment LocalSite::inherited_environment(const ProcessRecipe& process) {
  Environment environment = machine_.environment();
  if (process.python) environment = overlaid(std::move(environment), process.python->environment);
  for (const std::string& name : process.unset_variables) environment.erase(name);
  if (machine_.gpus_are_narrowed()) {
    Strings uuids;
    for (const Gpu& gpu : machine_.gpus().devices) uuids.push_back(gpu.uuid);
    environment["CUDA_VISIBLE_DEVICES"] = join(uuids, ",");
  }
  return environment;
}

JobSpec LocalSite::make_spec(JobRequest& request, const std::string& temp_folder) {
  JobSpec spec{std::move(request.recipe), std::move(request.log_prefix)};
  for (ProcessRecipe& rank : spec.ranks) {
    rank.command = with_temp_folder(std::move(rank.command), temp_folder);
    for (std::string& word : rank.prefix) word = replace_all(word, kTempMark, temp_folder);
  }
  const Plan* const plan = request.plan;
  spec.on_note = [this, plan](const std::string& note) {
    listener_.on_notice({Notice::Level::Detail, plan->id + " starts cold or partly so: " + note});
  };
  spec.on_stacks = [this, plan](const StackAnswer& answer) {
    if (answer.purpose != StackPurpose::Final) listener_.on_notice(notice_of(answer, *plan));
  };
  if (listener_.on_line) {
    spec.on_line = [this, plan](std::optional<int> rank, std::string_view line) {
      listener_.on_line({plan->id, rank, line});
    };
  }
  return spec;
}

JobId LocalSite::start(JobRequest request) {
  const Plan& plan = *request.plan;
  Workspace& workspace = supervisor_.workspace();
  const std::string& temp_folder = temp_folder_for(request, &Workspace::make_temp_folder);
  Holdings held{plan.launcher != nullptr ? workspace.make_memory_folder() : "",
                plan.launch == Launch::Spawn ? lease_port() : Port()};
  JobSpec spec = make_spec(request, temp_folder);
  if (const auto warm = warm_.find(request.lease.task); warm != warm_.end()) spec.warm = warm->second;

  for (int rank = 0; rank < plan.processes; ++rank) {
    ProcessRecipe& process = spec.ranks[static_cast<size_t>(rank)];
    Environment environment = inherited_environment(process);
    environment["PWD"] = process.command.cwd;
    environment["TMPDIR"] = temp_folder;
    if (plan.launch == Launch::Spawn)
      environment = overlaid(std::move(environment), rendezvous(rank, plan.processes, held.port.number));
    process.command.env = overlaid(std::move(environment), process.command.env);
  }
  if (plan.launcher != nullptr) {
    spec.launcher =
        plan.launcher->job(plan.processes, spec.ranks.front().command.cwd, take_common_environment(spec.ranks),
                           held.job_folder, setup_.slots > setup_.cores);
    for (ProcessRecipe& rank : spec.ranks)
      rank.command.env = overlaid(rank.command.env, plan.launcher->rank_environment());
  }
  const JobId job = supervisor_.start(std::move(spec));
  holdings_.emplace(job, std::move(held));
  return job;
}

News LocalSite::wait() {
  if (JobControl::is_stop_requested()) supervisor_.pause_while(JobControl::stop);
  if (stack_request::take()) supervisor_.request_stacks(StackPurpose::Requested);
  News news = supervisor_.step();
  for (const FinishedJob& finished : news.finished) {
    const std::string folder = holdings_.extract(finished.job).mapped().job_folder;
    if (!folder.empty()) remove_tree(folder);
  }
  return news;
}

const std::string& LocalSite::temp_folder_for(const JobRequest& request, std::string (Workspace::*make)()) {
  const size_t task = request.lease.task;
  if (!request.inherits_temp_folder) end_attempt(task);
  if (!temp_folders_.contains(task)) temp_folders_[task] = {request.plan->id, (supervisor_.workspace().*make)()};
  return temp_folders_.at(task).path;
}

void LocalSite::end_attempt(size_t task) {
  const auto folder = temp_folders_.extract(task);
  if (!folder) return;
  for (const std::string& path : supervisor_.workspace().discard_temp_folder(folder.mapped().path)) {
    listener_.on_notice(
        {Notice::Level::Warning, folder.mapped().id + " left a mount point at " + real_path(path) +
                                     "; it is untouched, so unmount it and remove the folders around it"});
  }
}

void LocalSite::end_run() {
  while (!warm_.empty()) release(warm_.begin()->first);
  supervisor_.workspace().retire_parked();
}

StopRequest LocalSite::stop_request() {
  if (interrupt::signal() == 0) return StopRequest::None;
  return interrupt::was_repeated() ? StopRequest::Immediate : StopRequest::Graceful;
}

Environment rendezvous(int rank, int ranks, int port) {
  return {{"RANK", std::to_string(rank)},        {"LOCAL_RANK", std::to_string(rank)},
          {"WORLD_SIZE", std::to_string(ranks)}, {"LOCAL_WORLD_SIZE", std::to_string(ranks)},
          {"MASTER_ADDR", "127.0.0.1"},          {"MASTER_PORT", std::to_string(port)}};
}

}  // namespace sr
