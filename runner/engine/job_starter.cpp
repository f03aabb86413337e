#include "engine/job_starter.hpp"

#include "engine/placement.hpp"
#include "util/files.hpp"
#include "verdict/judge_process.hpp"

namespace sr {

uint64_t JobStarter::start(const Plan& plan, Grant& grant, const std::vector<int>& nodes) {
  Supervisor& supervisor = context_.supervisor;
  Workspace& workspace = supervisor.workspace();
  grant.temp_folder = plan.placement ? workspace.make_shared_folder() : workspace.make_temp_folder();
  grant.job_folder = plan.placement             ? workspace.make_shared_folder()
                     : plan.launcher != nullptr ? workspace.make_memory_folder()
                                                : "";
  JobSpec spec = builder_.build(plan, grant);
  listen_to(spec, plan);
  if (!plan.placement) return supervisor.start(std::move(spec));
  RemoteSpec remote = place_remotely(std::move(spec), plan, nodes, context_.facts, grant.job_folder);
  return supervisor.adopt(std::make_unique<RemoteJob>(std::move(remote), workspace, supervisor.poller()));
}

void JobStarter::remove_folders(const Plan& plan, const Grant& grant) {
  for (const std::string& path : context_.supervisor.workspace().discard_temp_folder(grant.temp_folder)) {
    context_.emit(
        Notice{Notice::Level::Warning, plan.id + " left a mount point at " + real_path(path) +
                                           "; it is untouched, so unmount it and remove the folders around it"});
  }
  if (!grant.job_folder.empty()) remove_tree(grant.job_folder);
}

void JobStarter::listen_to(JobSpec& spec, const Plan& plan) {
  spec.classify = [this, &plan](const ProcessOutcome& process) {
    const Verdict verdict = judge_process(process, plan, judge_facts_);
    if (verdict.status() == Status::Passed) return RankEnd::Passed;
    if (verdict.status() == Status::Skipped) return RankEnd::Skipped;
    return is_silent_failure(verdict, process) ? RankEnd::FailedSilently : RankEnd::Failed;
  };
  spec.on_note = [this, &plan](const std::string& note) {
    context_.emit(Notice{Notice::Level::Detail, plan.id + " starts cold or partly so: " + note});
  };
  if (context_.options.emit_output) {
    spec.on_line = [this, &plan](std::optional<int> rank, std::string_view line) {
      context_.emit(OutputLine{plan.id, rank, line});
    };
  }
}

}  // namespace sr
