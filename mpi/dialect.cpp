// The launchers that the runner knows. A new one is a value of MpiFlavor and a row here.
#include "mpi/dialect.hpp"

#include <algorithm>
#include <array>

#include "util/regex.hpp"

namespace sr {
namespace {

const std::array<Dialect, 4>& dialects() {
  static const std::string mark(kWrongLauncherMark);
  static const std::array<Dialect, 4> table{{
      {.flavor = MpiFlavor::OpenMpi4,
       .name = "Open MPI",
       .version_pattern = R"(\((?:OpenRTE|Open MPI)\) ([1-4]\.\S+))",
       .library_pattern = R"(^libmpi\.so\.(20|40\.[0-3]?\d)\.)",
       .root_flags = {"--allow-run-as-root"},
       .oversubscribe_flags = {"--oversubscribe"},
       .unbind_flags = {"--bind-to", "none"},
       .binding_settings = {"hwloc_base_binding_policy", "rmaps_base_mapping_policy", "hwloc_base_cpu_list"},
       .segment_folder_variable = "OMPI_MCA_btl_vader_backing_directory",
       .guards = {{"PMI_PORT", mark}},
       .pmi = "pmix",
       .hostfile_flag = "--hostfile",
       .slots_separator = " slots="},
      {.flavor = MpiFlavor::OpenMpi5,
       .name = "Open MPI",
       .version_pattern = R"(\((?:Open MPI|PRRTE)\) (\d\S+))",
       .library_pattern = R"(^libmpi\.so\.(40\.[4-9]\d|80)\.)",
       .root_flags = {"--allow-run-as-root"},
       .oversubscribe_flags = {"--oversubscribe"},
       .unbind_flags = {"--bind-to", "none"},
       .binding_settings = {"hwloc_base_binding_policy", "hwloc_default_binding_policy",
                            "rmaps_default_mapping_policy"},
       .segment_folder_variable = "OMPI_MCA_btl_sm_backing_directory",
       .guards = {{"PMI_PORT", mark}, {"OMPI_MCA_rte", mark}},
       .pmi = "pmix",
       .hostfile_flag = "--hostfile",
       .slots_separator = " slots="},
      {.flavor = MpiFlavor::Mpich,
       .name = "MPICH",
       .version_pattern = R"((?:HYDRA build details:\s+Version:|Intel\(R\) MPI Library.*Version)\s+(\S+))",
       .library_pattern = R"(^(libmpich\.so|libmpi\.so\.12\b))",
       // Open MPI 4 comes to pml only after it has started a daemon, which often garbles the complaint.
       .guards = {{"OMPI_MCA_pml", mark}, {"OMPI_MCA_rte", mark}},
       .pmi = "pmi2"},
      {.flavor = MpiFlavor::Unknown, .name = "an unknown MPI", .pmi = "pmix"},
  }};
  return table;
}

bool is_job_identity(std::string_view name) {
  static const Regex kIdentity(
      "^(PMI_|PMIX_|HYDI_|MPI_LOCAL(N?RANKS|RANKID)$|MPIR_CVAR_CH3_INTERFACE_HOSTNAME$|OPAL_USER_PARAMS_GIVEN$"
      "|PRTE_(LAUNCHED|SHARED_FS)$"
      "|OMPI_(COMM_WORLD_|WORLD_|APP_CTX_|NUM_APP_CTX|ARGV|COMMAND|FILE_LOCATION|FIRST_RANKS|UNIVERSE_SIZE|LIBDIR_LOC"
      "|TOOL_NAME|VERSION|PARENT_PORT)"
      "|OMPI_MCA_(ess$|ess_|initial_wdir|mpi_oversubscribe|num_procs|cpu_type|pmix$|PREFIXES|shmem_RUNTIME_QUERY_hint"
      "|orte_(app_num|bound_at_launch|ess_|hnp_uri|launch$|local_daemon_uri|num_nodes|precondition_transports"
      "|base_applied_binding|tmpdir_base|\\w*session_dir)))");
  const bool is_setting = name.starts_with("PMIX_MCA_") || name == "PMIX_INSTALL_PREFIX" || name == "PMIX_DEBUG";
  return !is_setting && kIdentity.search(name);
}

}  // namespace

const Dialect& dialect_of(MpiFlavor flavor) {
  return *std::ranges::find(dialects(), flavor, &Dialect::flavor);
}

std::pair<MpiFlavor, std::string> recognise_launcher(std::string_view version_text) {
  for (const Dialect& dialect : dialects()) {
    if (dialect.flavor == MpiFlavor::Unknown) break;
    if (const auto found = Regex(std::string(dialect.version_pattern)).groups(version_text)) {
      return {dialect.flavor, found->front()};
    }
  }
  return {MpiFlavor::Unknown, ""};
}

MpiFlavor recognise_library(std::string_view real_file_name) {
  return std::ranges::find_if(
             dialects(),
             [&](const Dialect& dialect) { return Regex(std::string(dialect.library_pattern)).search(real_file_name); })
      ->flavor;
}

Environment without_job_identity(Environment environment) {
  std::erase_if(environment, [](const auto& entry) {
    const std::string& name = entry.first;
    const bool may_be = contains(name, "PMI") || contains(name, "MPI") || name.starts_with("HYDI_") ||
                        name.starts_with("OPAL_") || name.starts_with("PRTE_");
    return entry.second == kWrongLauncherMark || (may_be && is_job_identity(name));
  });
  return environment;
}

}  // namespace sr
