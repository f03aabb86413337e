// Fills page.html with data. The page puts that into the document as text only.
#include <algorithm>

#include "report/excerpt.hpp"
#include "report/formats.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/json.hpp"
#include "util/layout.hpp"

namespace sr {
namespace {

/// Shared among the failures, so that a browser can still open a run in which everything failed.
constexpr size_t kPageBudget = size_t{16} << 20U;
constexpr size_t kLeastBudget = 512;

JsonWriter to_json(const Result& result, size_t budget) {
  const Verdict& verdict = result.verdict;
  JsonWriter json;
  json.field("id", printable_line(result.name()))
      .field("status", to_string(result.status()))
      .field("cause", to_string(verdict.cause));
  json.field("reason", printable_line(full_reason(result))).field("remedy", printable_line(verdict.remedy));
  json.field("launch", to_string(result.launch)).field("ranks", result.ranks).field("attempts", result.attempts);
  json.field("started", result.started)
      .field("seconds", result.seconds)
      .field("slots", result.slots)
      .field("gpus", result.gpus);
  json.field("reproduce", printable_line(result.reproduce));
  if (result.status() != Status::Failed) return json;
  std::vector<JsonWriter> logs;
  for (const Excerpt& excerpt : explain_each_rank(result, budget)) {
    logs.emplace_back()
        .field("title", label_of(*excerpt.log))
        .field("text", excerpt.text)
        .field("open", !verdict.rank || excerpt.log->rank == verdict.rank);
  }
  return json.field("detail", printable(verdict.detail)).field("logs", logs);
}

}  // namespace

std::string html_report(const RunRecord& record) {
  const std::optional<std::string> page = read_file(helper_path("page.html"));
  if (!page) throw_errno("cannot read " + helper_path("page.html"));
  const size_t budget =
      std::clamp(kPageBudget / std::max<size_t>(1, record.totals().failed), kLeastBudget, kOutputBudget);
  JsonWriter json;
  json.field("started", record.header.started)
      .field("seconds", record.seconds)
      .field("machine", printable_line(record.header.machine));
  json.field("missing_shards", record.missing_shards);
  const std::string data =
      json.document("samples", record.results, [&](const Result& result) { return to_json(result, budget); });
  // Inside a script element, only "<" can end the data.
  return replace_all(*page, "@DATA@", replace_all(data, "<", "\\u003c"));
}

}  // namespace sr
