#include "impact/file_roles.hpp"

#include <array>

#include "config/config_file.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

struct RoleRow {
  FileRole role;
  std::string_view names;  ///< in lower case: whole names, and extensions with their dot
};

constexpr auto kRoleRows = std::to_array<RoleRow>({
    {FileRole::BuildFile,
     " cmakelists.txt makefile gnumakefile makefile.am makefile.in meson.build setup.py setup.cfg "},
    {FileRole::Script, " .py .sh .bash "},
    {FileRole::Header, " .h .hh .hpp .hxx .cuh .inc .inl .ipp .tpp .fh "},
    {FileRole::Source,
     " .c .cc .cpp .cxx .cu .hip .f .for .f77 .f90 .f95 .f03 .f08 .cuf .pyx .pxd .rs .s .cmake .mk .in "},
    {FileRole::Library, " .so .a .o "},
    {FileRole::Inert,
     " .md .rst .adoc .ipynb .pyc readme readme.txt license license.txt copying notice authors changelog codeowners "
     ".gitignore .gitkeep "},
});

}  // namespace

FileRole role_of(std::string_view path) {
  const std::string name = lower(file_name(path));
  if (name == kConfigName || name == kProjectName) return FileRole::Config;
  if (contains(name, ".so.")) return FileRole::Library;
  const std::string whole = " " + name + " ";
  const std::string ending = " " + std::string(extension(name)) + " ";
  for (const RoleRow& row : kRoleRows) {
    if (contains(row.names, ending) || (!contains(name, " ") && contains(row.names, whole))) return row.role;
  }
  return FileRole::Data;
}

}  // namespace sr
