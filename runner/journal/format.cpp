#include "journal/format.hpp"

#include <nlohmann/json.hpp>

#include <cstdint>
#include <fstream>
#include <unordered_map>

#include "util/error.hpp"
#include "util/files.hpp"
#include "util/json.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

using Json = nlohmann::json;

JsonWriter planned(std::string_view kind, const Result& result) {
  JsonWriter line;
  line.field("record", kind).field("id", result.id).field("fingerprint", std::to_string(result.fingerprint));
  line.field("launch", to_string(result.launch)).field("ranks", result.ranks);
  if (result.is_helper) line.field("helper", true);
  return line;
}

std::optional<int> optional_number(const Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? std::optional(object[key].get<int>()) : std::nullopt;
}

RunHeader read_header(const Json& line) {
  return {line.at("started"),
          line.at("folder"),
          line.at("arguments"),
          line.at("paths"),
          parse_shard(line.at("shard").get<std::string>()).value_or(Shard()),
          line.at("partial"),
          line.at("machine"),
          line.value("shard_prints", Strings())};
}

Result read_planned(const Json& line) {
  return {.id = line.at("id"),
          .fingerprint = parse_number<uint64_t>(line.at("fingerprint").get<std::string>()).value_or(0),
          .launch = parse_launch(line.at("launch").get<std::string>()).value_or(Launch::Direct),
          .ranks = line.at("ranks"),
          .is_helper = line.value("helper", false)};
}

Result read_result(const Json& line, const std::string& folder) {
  Result result = read_planned(line);
  result.verdict = {parse_cause(line.at("cause").get<std::string>()).value_or(Cause::NotRun), line.value("reason", ""),
                    line.value("remedy", ""), optional_number(line, "rank"), line.value("detail", "")};
  result.attempts = line.at("attempts");
  result.seconds = Seconds(line.at("seconds").get<double>());
  result.started = Seconds(line.at("started").get<double>());
  result.slots = line.value("slots", 1);
  result.hosts = line.value("hosts", Strings());
  result.gpus = line.at("gpus").get<std::vector<int>>();
  result.reproduce = line.at("reproduce");
  for (const Json& log : line.at("logs")) {
    // By its name alone, so that a run can be moved, and a stranger's journal cannot point outside its folder.
    const std::string path = join_path(folder + "/logs", file_name(log.at("file").get<std::string>()));
    result.logs.push_back({path, log.at("attempt"), optional_number(log, "rank")});
  }
  return result;
}

class Replay {
 public:
  explicit Replay(const std::string& folder) : folder_(folder) {}

  void take(const Json& line) {
    const std::string kind = line.at("record");
    if (kind == "run") {
      if (line.at("format") > kJournalFormat) {
        throw UsageError(shown_path(folder_) + " was written by a newer sample-runner (format " +
                         line["format"].dump() + ")");
      }
      run.record.header = read_header(line);
      run.record.results.clear();
      has_header = true;

    } else if (kind == "plan") {
      run.record.results.push_back(read_planned(line));
    } else if (kind == "result") {
      Result result = read_result(line, folder_);
      run.record.seconds = std::max(run.record.seconds, result.started + result.seconds);
      verdicts_[result.id] = std::move(result);
    } else if (kind == "end") {
      run.record.seconds = Seconds(line.at("seconds").get<double>());
    }
  }

  void fill_in_verdicts() {
    for (Result& result : run.record.results) {
      auto verdict = verdicts_.extract(result.id);
      if (verdict && verdict.mapped().fingerprint == result.fingerprint) result = std::move(verdict.mapped());
    }
    for (auto& entry : verdicts_) run.unplanned.push_back(std::move(entry.second));
  }

  StoredRun run;
  bool has_header = false;

 private:
  const std::string& folder_;
  std::unordered_map<std::string, Result> verdicts_;
};

}  // namespace

std::string run_line(const RunHeader& header) {
  JsonWriter line;
  line.field("record", "run").field("format", kJournalFormat).field("version", SR_VERSION);
  line.field("started", header.started).field("folder", header.folder).field("arguments", header.arguments);
  line.field("paths", header.paths).field("shard", to_string(header.shard)).field("partial", header.partial);
  if (!header.shard_prints.empty()) line.field("shard_prints", header.shard_prints);
  return line.field("machine", header.machine).text() + "\n";
}

std::string plan_line(const Result& result) {
  return planned("plan", result).text() + "\n";
}

std::string result_line(const Result& result) {
  const Verdict& verdict = result.verdict;
  JsonWriter line = planned("result", result);
  line.field("status", to_string(result.status())).field("cause", to_string(verdict.cause));
  if (!verdict.reason.empty()) line.field("reason", verdict.reason);
  if (!verdict.remedy.empty()) line.field("remedy", verdict.remedy);
  if (!verdict.detail.empty()) line.field("detail", verdict.detail);
  if (verdict.rank) line.field("rank", verdict.rank);
  std::vector<JsonWriter> logs(result.logs.size());
  for (size_t i = 0; i < logs.size(); ++i) {
    const LogRef& log = result.logs[i];
    logs[i].field("file", file_name(log.path)).field("attempt", log.attempt).field("rank", log.rank);
  }
  line.field("attempts", result.attempts).field("started", result.started).field("seconds", result.seconds);
  line.field("slots", result.slots);
  if (!result.hosts.empty()) line.field("hosts", result.hosts);
  return line.field("gpus", result.gpus).field("logs", logs).field("reproduce", result.reproduce).text() + "\n";
}

std::string end_line(Seconds seconds) {
  return JsonWriter().field("record", "end").field("seconds", seconds).text() + "\n";
}

std::optional<StoredRun> read_journal(const std::string& folder, bool header_only) {
  std::ifstream file(journal_path(folder));
  Replay replay(folder);
  for (std::string text; std::getline(file, text) && !(header_only && replay.has_header);) {
    if (trim(text).empty()) continue;
    try {
      replay.take(Json::parse(text, [](int depth, Json::parse_event_t, Json&) { return depth < 8; }));
    } catch (const Json::exception&) {
      ++replay.run.damaged_lines;
    }
    if (!replay.has_header) return std::nullopt;
  }
  if (!replay.has_header) return std::nullopt;
  replay.fill_in_verdicts();
  return std::move(replay.run);
}

std::string journal_path(const std::string& folder) {
  return join_path(folder, "journal.jsonl");
}

}  // namespace sr
