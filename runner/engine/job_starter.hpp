#pragma once

#include <cstdint>

#include "engine/execute.hpp"
#include "engine/job_builder.hpp"
#include "verdict/facts.hpp"

namespace sr {

/// Starts jobs, here or on other machines, each with folders of its own.
class JobStarter {
 public:
  JobStarter(const RunContext& context, JobBuilder& builder, JudgeFacts& judge_facts)
      : context_(context), builder_(builder), judge_facts_(judge_facts) {}

  /// Adds the folders to `grant`, and returns the supervisor's number for the job. `plan` must outlive it.
  uint64_t start(const Plan& plan, Grant& grant, const std::vector<int>& nodes);
  void remove_folders(const Plan& plan, const Grant& grant);

 private:
  void listen_to(JobSpec& spec, const Plan& plan);

  const RunContext& context_;
  JobBuilder& builder_;
  JudgeFacts& judge_facts_;
};

}  // namespace sr
