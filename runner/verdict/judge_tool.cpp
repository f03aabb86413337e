#include "verdict/judge_tool.hpp"

#include <fmt/core.h>

#include "keeper/protocol.hpp"
#include "supervise/log_file.hpp"
#include "util/files.hpp"
#include "verdict/findings.hpp"
#include "verdict/judge_process.hpp"

namespace sr {

Verdict judge_tool(Verdict own, const ProcessOutcome& process, const Tool& tool) {
  const ToolOutcome& outcome = *process.tool;
  const ToolReport report = read_tool_report(read_file(outcome.log, kLargestLog).value_or(""));
  // A sample may learn from a failed call that it has to skip.
  if (report.finding && (!report.finding->is_api_error || own.status() != Status::Skipped)) {
    return {.cause = Cause::Sanitizer,
            .reason = as_reason(report.finding->summary),
            .detail = report.finding->text + report.bad_summary};
  }
  const auto unproven = [&](std::string_view what) {
    std::string why = report.complaint;
    if (why.empty() && !outcome.target_ended) why = last_line(process.err.tail);
    if (why.empty() && outcome.status) why = describe_status(*outcome.status);
    return Verdict{Cause::Sanitizer, as_reason(fmt::format("{} {}: {}", tool.name, what, why))};
  };
  if (!outcome.target_ended && !process.python && !process.mpi.abort_code && !process.case_gave_up)
    return unproven("did not run the sample to its end");
  if (own.status() != Status::Passed) return own;
  if (!report.complaint.empty()) return unproven("could not check the sample");
  if (!report.bad_summary.empty()) return {Cause::Sanitizer, as_reason(report.bad_summary)};
  if (!report.has_summary) return unproven("wrote no summary");
  return outcome.status == 0 ? own : unproven("failed");
}

}  // namespace sr
