#include "discovery/build_target.hpp"

#include <fmt/core.h>

#include "discovery/compiled_source.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"
#include "util/text_file.hpp"

namespace sr {
namespace {

using Way = BuildRule::Way;

bool has_makefile(const std::string& folder) {
  return is_file(folder + "/Makefile") || is_file(folder + "/makefile") || is_file(folder + "/GNUmakefile");
}

std::string find_makefile(const Sample& source) {
  for (std::string folder(parent_folder(source.path));; folder = parent_folder(folder)) {
    if (has_makefile(folder)) return folder;
    if (folder == source.scope->top || folder == "/") return {};
  }
}

/// The nearest project above the source, unless that is a part of another.
std::string find_cmake_project(const Sample& source) {
  static const Regex kProject(R"((?i)^\s*project\s*\()");
  static const Regex kStandsAlone(R"((?i)^\s*cmake_minimum_required\s*\()");
  static const Regex kHasParts(R"((?i)^\s*add_subdirectory\s*\()");
  const std::string& top = source.scope->top;
  std::string project;
  bool stands_alone = false;
  for (std::string folder(parent_folder(source.path)); folder != "/"; folder = parent_folder(folder)) {
    const std::string file = read_file(join_path(folder, "CMakeLists.txt")).value_or("");
    const std::string_view text = without_bom(file);
    // A project further out counts only if it has to do with what is below it.
    const bool names_it = kHasParts.search(text) || contains(text, relative_to(source.path, folder));
    const bool counts = project.empty() ? is_inside(folder, top) || names_it
                                        : kHasParts.search(text) && (!stands_alone || is_inside(folder, top));
    if (counts && kProject.search(text)) {
      project = folder;
      stands_alone = kStandsAlone.search(text);
    }
    if (exists(join_path(folder, ".git")) && !is_inside(parent_folder(folder), top)) break;
  }
  return project;
}

/// Without what stands under an #if, which may well be left out.
std::string unconditional_part(std::string_view text) {
  static const Regex kDirective(R"(\A\s*#\s*(if|endif))");
  std::string part;
  int depth = 0;
  for (const std::string_view line : split_lines(text)) {
    if (!contains(line, "#")) continue;
    if (const auto directive = kDirective.groups(line)) depth += directive->front() == "if" ? 1 : -1;
    if (depth <= 0) part.append(line) += '\n';
  }
  return part;
}

}  // namespace

BuildTarget plan_build(const Sample& source, std::string_view text, const Settings& settings) {
  static const Regex kMpi(
      R"((?i)^[ \t]*(#[ \t]*include[ \t]*[<"]mpif?\.h|include[ \t]*['"]mpif\.h|use[ \t:]+mpi(_f08)?\b)|\bMPI_Init(_thread)? *\()");
  static const Regex kCuda(
      R"(^[ \t]*#[ \t]*include[ \t]*[<"](cuda(_runtime\w*)?|cublas\w*|cufft\w*|curand|cusolver\w*|cusparse|nccl|nvrtc)\.h)");
  const std::string_view ending = extension(source.path);
  BuildTarget target{.rule = settings.build,
                     .arguments = settings.build_args,
                     .uses_mpi = kMpi.search(text),
                     .uses_cuda = ending == ".cu" || lower(ending) == ".cuf" || kCuda.search(unconditional_part(text))};
  Way& way = target.rule.way;
  const std::string cmake = way == Way::CMake || way == Way::Automatic ? find_cmake_project(source) : "";
  const std::string make = way == Way::Make || way == Way::Automatic ? find_makefile(source) : "";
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
