#include "store/durations.hpp"

#include <fmt/core.h>

#include "store/table_file.hpp"

namespace sr {
namespace {

constexpr std::string_view kDurationsTable = "durations";

// SECONDS  ID
bool read_into(const TableFile& file, Durations& durations) {
  return file.read([&](std::string_view line) {
    const size_t tab = line.find('\t');
    const auto seconds = parse_number<double>(line.substr(0, tab));
    if (seconds >= 0 && seconds < 1e9 && tab != std::string_view::npos)
      durations.emplace(line.substr(tab + 1), *seconds);
    return true;
  });
}

}  // namespace

Durations read_durations(const std::string& results_folder) {
  Durations durations;
  read_into({results_folder, kDurationsTable}, durations);
  return durations;
}

void update_durations(const std::string& results_folder, const RunRecord& record) {
  const TableFile file(results_folder, kDurationsTable);
  Durations all;
  if (!read_into(file, all)) return;
  for (const Result& result : record.results) {
    if (result.attempts > 0 && result.status() != Status::NotRun && !contains(result.id, "\n"))
      all[result.id] = result.seconds;
  }
  file.write([&](const TextSink& write) {
    for (const auto& [id, seconds] : all) write(fmt::format("{:.3f}\t{}\n", seconds.count(), id));
  });
}

}  // namespace sr
