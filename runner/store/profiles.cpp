#include "store/profiles.hpp"

#include <fmt/core.h>

#include <map>

#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

constexpr std::string_view kProfilesFile = "profiles.tsv";
constexpr std::string_view kProfilesHeader = "# sample-runner profiles, format 1\n";
constexpr std::string_view kNotKnown = "-";

}  // namespace

// FINGERPRINT  STARTS_COLD  RUNS_ALONE  GPU_BYTES  IMPORTS  ID
Profiles read_profiles(const std::string& results_folder) {
  const std::string text = read_file(join_path(results_folder, kProfilesFile)).value_or("");
  Profiles profiles;
  if (!text.starts_with(kProfilesHeader)) return profiles;
  for (const std::string_view line : split_lines(text)) {
    const auto fields = split(line, '\t');
    if (fields.size() != 6) continue;
    Profile profile{.fingerprint = parse_number<uint64_t>(fields[0]).value_or(0),
                    .starts_cold = fields[1] == "1",
                    .gpu_memory = parse_number<uint64_t>(fields[3]).value_or(0),
                    .runs_alone = fields[2] == "1"};
    if (fields[4] != kNotKnown) {
      profile.imports.emplace();
      for (const std::string_view module : split(fields[4], ' ')) {
        if (!module.empty()) profile.imports->emplace_back(module);
      }
    }
    profiles.emplace(fields[5], std::move(profile));
  }
  return profiles;
}

void update_profiles(const std::string& results_folder, const Profiles& before, const Profiles& after) {
  const std::string path = join_path(results_folder, kProfilesFile);
  if (before == after ||
      read_file(path, kProfilesHeader.size()).value_or(std::string(kProfilesHeader)) != kProfilesHeader)
    return;
  const Profiles stored = read_profiles(results_folder);
  std::map<std::string, Profile> all(stored.begin(), stored.end());
  for (const auto& [id, profile] : after) {
    if (!before.contains(id) || before.at(id) != profile) all[id] = profile;
  }
  std::string text(kProfilesHeader);
  for (const auto& [id, profile] : all) {
    if (id.find_first_of("\t\n") != std::string::npos) continue;
    text += fmt::format("{}\t{:d}\t{:d}\t{}\t{}\t{}\n", profile.fingerprint, profile.starts_cold, profile.runs_alone,
                        profile.gpu_memory, profile.imports ? join(*profile.imports, " ") : kNotKnown, id);
  }
  replace_file(path, text);
}

}  // namespace sr
