#include "store/profiles.hpp"

#include <fmt/core.h>

#include <map>

#include "store/table_file.hpp"

namespace sr {
namespace {

constexpr std::string_view kProfilesTable = "profiles";
constexpr std::string_view kNotKnown = "-";

// FINGERPRINT  STARTS_COLD  RUNS_ALONE  GPU_BYTES  IMPORTS  ID
bool read_into(const TableFile& file, Profiles& profiles) {
  return file.read([&](std::string_view line) {
    const auto fields = split(line, '\t');
    if (fields.size() != 6) return true;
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
    return true;
  });
}

}  // namespace

Profiles read_profiles(const std::string& results_folder) {
  Profiles profiles;
  read_into({results_folder, kProfilesTable}, profiles);
  return profiles;
}

void update_profiles(const std::string& results_folder, const Profiles& before, const Profiles& after) {
  const TableFile file(results_folder, kProfilesTable);
  Profiles stored;
  if (before == after || !read_into(file, stored)) return;
  std::map<std::string, Profile> all(stored.begin(), stored.end());
  for (const auto& [id, profile] : after) {
    if (!before.contains(id) || before.at(id) != profile) all[id] = profile;
  }
  file.write([&](const TextSink& write) {
    for (const auto& [id, profile] : all) {
      if (id.find_first_of("\t\n") != std::string::npos) continue;
      write(fmt::format("{}\t{:d}\t{:d}\t{}\t{}\t{}\n", profile.fingerprint, profile.starts_cold, profile.runs_alone,
                        profile.gpu_memory, profile.imports ? join(*profile.imports, " ") : kNotKnown, id));
    }
  });
}

}  // namespace sr
