#pragma once

#include <string>
#include <string_view>

#include "util/environment.hpp"
#include "util/text.hpp"

namespace sr {

/// Implementations whose launchers and libraries do not work with one another's. Started by the wrong launcher, most
/// MPI libraries quietly make each process a world of its own.
enum class MpiFlavor { OpenMpi4, OpenMpi5, Mpich, Unknown };

/// Shows in a library's complaint about a guard variable.
constexpr std::string_view kWrongLauncherMark = "sample-runner-wrong-launcher";

struct Dialect {
  MpiFlavor flavor;
  std::string_view name;
  /// Matches the output of `mpiexec --version`; its group is the version.
  std::string_view version_pattern;
  /// Matches the real file name of the MPI library.
  std::string_view library_pattern;
  /// Lets it start as root, and start more ranks than there are cores.
  Strings root_flags;
  Strings oversubscribe_flags;
  /// Keeps it from pinning every job to the same first cores, unless the user set one of `binding_settings`.
  Strings unbind_flags;
  Strings binding_settings;
  /// Names the folder for shared-memory segments, which a killed rank leaves behind.
  std::string_view segment_folder_variable;
  /// For ranks. Makes the library of another flavor fail where it would start a world of one.
  Environment guards;
  /// The process management interface through which its libraries find their peers.
  std::string_view pmi;
  /// The option that names a hostfile, and what stands between a host and its slots in one.
  std::string_view hostfile_flag = "-f";
  std::string_view slots_separator = ":";
};

const Dialect& dialect_of(MpiFlavor flavor);

/// The flavor and version that `mpiexec --version` printed.
std::pair<MpiFlavor, std::string> recognise_launcher(std::string_view version_text);
MpiFlavor recognise_library(std::string_view real_file_name);

/// Without the identity of an MPI job that encloses this process. The user's own settings stay.
Environment without_job_identity(Environment environment);

}  // namespace sr
