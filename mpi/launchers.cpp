#include "mpi/launchers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "machine/deadline.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

Strings launchers_on_path(const Environment& environment) {
  Strings paths;
  // Debian gives each flavor's launcher a suffix, and lets "mpiexec" stand for one of them.
  for (const char* name : {"mpiexec", "mpirun", "mpiexec.openmpi", "mpiexec.mpich", "mpiexec.hydra"}) {
    append(paths, find_programs(name, environment));
  }
  return paths;
}

std::string describe(const MpiLibrary& library) {
  std::string name(dialect_of(library.flavor).name);
  if (library.flavor == MpiFlavor::OpenMpi4) name += " 4";
  if (library.flavor == MpiFlavor::OpenMpi5) name += " 5";
  return fmt::format("{} ({})", name, library.path);
}

}  // namespace

const Launcher* Launchers::usual() {
  if (!usual_) {
    usual_ = first_mpiexec();
    // For a program whose library is not known, the MPI on PATH is the best guess. Both Open MPIs use the same PMI.
    const bool is_mpich = *usual_ != nullptr && (*usual_)->flavor == MpiFlavor::Mpich;
    const MpiFlavor flavor = is_mpich ? MpiFlavor::Mpich : MpiFlavor::OpenMpi4;
    if (steps_ != nullptr) usual_ = &steps_->launcher_for(flavor, dialect_of(flavor).pmi);
  }
  return *usual_;
}

const Launcher* Launchers::first_mpiexec() {
  const Environment& environment = machine_.environment();
  const bool named = !flags_.mpiexec.empty();
  const Strings paths = named ? find_programs(flags_.mpiexec, environment) : launchers_on_path(environment);
  if (named && paths.empty())
    throw MachineError("--mpiexec: " + flags_.mpiexec + " was not found or is not executable");
  return paths.empty() ? nullptr : &probed(paths.front());
}

LauncherChoice Launchers::choose(const MpiLibrary& library) {
  const bool is_step = steps_ != nullptr && library.flavor != MpiFlavor::Unknown;
  const Launcher* const first =
      is_step ? &steps_->launcher_for(library.flavor, library.links_pmix ? "pmix" : dialect_of(library.flavor).pmi)
              : usual();
  if (first == nullptr) return {};
  if (!first->problem.empty()) return {first, "", first->path + " does not work: " + first->problem};
  if (library.flavor == MpiFlavor::Unknown || first->flavor == MpiFlavor::Unknown || first->flavor == library.flavor)
    return {first};

  const auto [entry, is_new] = choices_.try_emplace(library.path);
  if (!is_new) return entry->second;
  Strings candidates = find_programs(join_path(parent_folder(parent_folder(library.path)), "bin/mpiexec"), {});
  append(candidates, launchers_on_path(machine_.environment()));
  const std::string clash =
      fmt::format("it uses {}, but {} is {}", describe(library), first->command, first->description());
  for (const std::string& path : candidates) {
    const Launcher& other = probed(path);
    if (other.flavor == library.flavor)
      return entry->second = {&other, clash + ", so " + other.command + " starts it", ""};
  }
  return entry->second = {first, "", clash + "; pass --mpiexec with the launcher of its own MPI"};
}

MpiLibrary Launchers::library_of(const ElfInfo& elf, const std::string& program, const Environment& environment) {
  for (const Dependency& needed : machine_.dependencies().of(elf, program, value_of(environment, "LD_LIBRARY_PATH"))) {
    if (!is_mpi_library(needed.name) || needed.path.empty()) continue;
    if (const MpiLibrary& library = identified(needed.path); library.flavor != MpiFlavor::Unknown) return library;
  }
  return {};
}

const MpiLibrary& Launchers::library_of_mpi4py(const Environment& changes, const std::string& interpreter) {
  const auto [entry, is_new] = mpi4py_.try_emplace({changes, interpreter});
  const PythonFacts& python = machine_.python(interpreter);
  if (is_new && python.problem.empty()) {
    const Environment environment = overlaid(overlaid(machine_.environment(), python.environment), changes);
    const Strings answer = ask_python(python, {"mpi4py"}, environment).front();
    if (answer.size() == 2 && answer[0] == "yes") entry->second = identified(answer[1]);
  }
  return entry->second;
}

const Launcher* Launchers::declared(const std::string& path) {
  return path.empty() || steps_ != nullptr || !flags_.mpiexec.empty() || !is_executable(path) ? nullptr : &probed(path);
}

const Launcher* Launchers::with_options(const Launcher& launcher, const Strings& options) {
  Launcher& copy = with_options_.try_emplace({&launcher, options}, launcher).first->second;
  copy.user_options = options;
  return &copy;
}

const Launcher& Launchers::probed(const std::string& path) {
  if (!launchers_.contains(path)) launchers_.emplace(path, probe_launcher(path, machine_.environment(), flags_.tune));
  return launchers_.at(path);
}

const MpiLibrary& Launchers::identified(const std::string& path) {
  const auto [entry, is_new] = libraries_.try_emplace(path);
  if (is_new) {
    entry->second.path = real_path(path);
    entry->second.flavor = recognise_library(file_name(entry->second.path));
    const Strings needed = read_elf(path).needed;
    // A Fortran program may link only the library of the bindings.
    for (const std::string& name : needed) {
      if (entry->second.flavor == MpiFlavor::Unknown) entry->second.flavor = recognise_library(name);
    }
    entry->second.links_pmix =
        std::ranges::any_of(needed, [](const std::string& name) { return name.starts_with("libpmix."); });
  }
  return entry->second;
}

}  // namespace sr
