#include "discovery/build_target.hpp"

#include <fmt/core.h>

#include "discovery/compiled_source.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

using Way = BuildRule::Way;

bool has_cmake_project(const std::string& folder) {
  static const Regex kProject(R"((?i)^\s*project\s*\()");
  return kProject.search(read_file(join_path(folder, "CMakeLists.txt")).value_or(""));
}

bool has_makefile(const std::string& folder) {
  return is_file(folder + "/Makefile") || is_file(folder + "/makefile") || is_file(folder + "/GNUmakefile");
}

/// The nearest folder, from the source's own up to the top of its scope, that `holds_project`.
std::string find_project(const Sample& source, bool (*holds_project)(const std::string&)) {
  for (std::string folder(parent_folder(source.path));; folder = parent_folder(folder)) {
    if (holds_project(folder)) return folder;
    if (folder == source.scope->top || folder == "/") return {};
  }
}

}  // namespace

BuildTarget plan_build(const Sample& source, std::string_view text, const Settings& settings) {
  static const Regex kMpi(
      R"((?i)^[ \t]*(#[ \t]*include[ \t]*[<"]mpif?\.h|include[ \t]*['"]mpif\.h|use[ \t]+mpi(_f08)?\b)|^[ \t]+(call +)?MPI_Init)");
  static const Regex kCuda(
      R"(^[ \t]*#[ \t]*include[ \t]*[<"](cuda(_runtime\w*)?|cublas\w*|cufft\w*|curand|cusolver\w*|cusparse|nccl|nvrtc)\.h)");
  const std::string_view ending = extension(source.path);
  BuildTarget target{.rule = settings.build,
                     .arguments = settings.build_args,
                     .uses_mpi = kMpi.search(text),
                     .uses_cuda = ending == ".cu" || lower(ending) == ".cuf" || kCuda.search(text)};
  Way& way = target.rule.way;
  const std::string cmake = way == Way::CMake || way == Way::Automatic ? find_project(source, has_cmake_project) : "";
  const std::string make = way == Way::Make || way == Way::Automatic ? find_project(source, has_makefile) : "";
  // A Makefile further up is likely to be about something else, unless the source is in its src/.
  const std::string_view folder = parent_folder(source.path);
  const bool is_own_makefile = make == folder || (make == parent_folder(folder) && file_name(folder) == "src");
  if (way == Way::Automatic && is_own_makefile && make.size() > cmake.size()) way = Way::Make;
  if (way == Way::Automatic && !cmake.empty()) way = Way::CMake;
  if (way == Way::CMake || way == Way::Make) target.project = way == Way::CMake ? cmake : make;
  if ((way == Way::CMake || way == Way::Make) && target.project.empty()) target.project = folder;

  const std::string& unit = target.project.empty() ? source.path : target.project;
  const uint64_t key =
      Hash().add(real_path(unit)).add_each(target.project.empty() ? Strings() : target.arguments).value();
  target.folder = fmt::format("{}/{}-{:08x}", source.scope->build_root, file_name(unit), key >> 32U);
  return target;
}

}  // namespace sr
