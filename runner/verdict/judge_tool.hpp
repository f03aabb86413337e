#pragma once

#include "plan/plan.hpp"
#include "supervise/outcome.hpp"

namespace sr {

/// The verdict on a process that ran under a sanitizer, given its `own`. A pass needs proof that the tool saw the
/// whole of it.
Verdict judge_tool(Verdict own, const ProcessOutcome& process, const Tool& tool);

}  // namespace sr
