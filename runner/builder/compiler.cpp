#include "builder/compiler.hpp"

#include <array>

#include "builder/companions.hpp"
#include "config/launch_command.hpp"
#include "discovery/compiled_source.hpp"
#include "machine/toolkit.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

struct Toolchain {
  std::string_view variable;  ///< that names the compiler
  std::string_view compiler;
  std::string_view flags_variable;
  std::string_view mpi_variable;
  std::string_view mpi_compiler;
};

constexpr Toolchain kC{"CC", "cc", "CFLAGS", "MPICC", "mpicc"};
constexpr Toolchain kCxx{"CXX", "c++", "CXXFLAGS", "MPICXX", "mpicxx"};
constexpr Toolchain kFortran{"FC", "gfortran", "FFLAGS", "MPIFC", "mpifort"};
constexpr Toolchain kCudaFortran{"CUDAFC", "nvfortran", "FFLAGS"};
constexpr Toolchain kCuda{"CUDACXX", "nvcc", "CUDAFLAGS"};

/// How a header's name starts, and the library that it declares.
constexpr auto kCudaLibraries = std::to_array<std::pair<std::string_view, std::string_view>>({{"cublasLt", "cublasLt"},
                                                                                              {"cublas", "cublas"},
                                                                                              {"cufft", "cufft"},
                                                                                              {"curand.h", "curand"},
                                                                                              {"cusolver", "cusolver"},
                                                                                              {"cusparse", "cusparse"},
                                                                                              {"nvrtc", "nvrtc"},
                                                                                              {"nccl", "nccl"}});

const Toolchain& toolchain_of(const Sample& source) {
  if (is_fortran_source(source.path)) return source.build->uses_cuda ? kCudaFortran : kFortran;
  if (source.build->uses_cuda) return kCuda;
  return extension(source.path) == ".c" ? kC : kCxx;
}

}  // namespace

Command compile_command(const Sample& source, const Environment& environment) {
  static const Regex kOpenMp(
      R"((?i)^[ \t]*(#[ \t]*pragma[ \t]+omp\b|#[ \t]*include[ \t]*<omp\.h>|[!c*]\$omp\b|use[ \t]+omp_lib))");
  const auto words_of = [&](std::string_view variable, std::string_view otherwise = "") {
    const std::string_view value = trim(value_of(environment, variable));
    return split_shell_words(value.empty() ? otherwise : value).value_or(Strings{std::string(value)});
  };
  const BuildTarget& target = *source.build;
  const Toolchain& tools = toolchain_of(source);
  const bool is_nvcc = &tools == &kCuda;
  Command command{words_of(tools.variable, tools.compiler), std::string(parent_folder(source.path))};
  Strings& argv = command.argv;
  if (argv.empty()) argv.emplace_back(tools.compiler);
  const bool is_gfortran = contains(file_name(argv.front()), "gfortran");
  if (target.uses_mpi && !tools.mpi_compiler.empty() && !file_name(argv.front()).starts_with("mpi")) {
    // The wrappers take their compiler from these.
    for (const std::string prefix : {"OMPI_", "MPICH_"}) {
      const std::string name = prefix + std::string(tools.variable);
      if (!words_of(tools.variable).empty() && !environment.contains(name)) command.env[name] = join(argv, " ");
    }
    argv = words_of(tools.mpi_variable, tools.mpi_compiler);
  }
  argv.front() = (is_nvcc ? find_toolkit_program(argv.front(), environment) : find_program(argv.front(), environment))
                     .value_or(argv.front());
  if (is_nvcc && target.uses_mpi)
    append(argv, Strings{"-ccbin", words_of(kCxx.mpi_variable, kCxx.mpi_compiler).front()});

  const std::string text = read_file(source.path).value_or("");
  append(argv, words_of("CPPFLAGS"));
  append(argv, words_of(tools.flags_variable, "-O2 -g"));
  if (&tools == &kFortran) append(argv, words_of("FCFLAGS"));
  if (kOpenMp.search(text)) argv.emplace_back(is_nvcc ? "-Xcompiler=-fopenmp" : "-fopenmp");
  if (is_gfortran) argv.push_back("-J" + target.folder);  // or modules would land among the sources
  append(argv, companions_of(source.path));
  append(argv, Strings{source.path, "-o", source.built_path});
  if (!is_nvcc) append(argv, words_of("LDFLAGS"));
  append(argv, target.arguments);
  for (const auto& [header, library] : kCudaLibraries) {
    const auto is_included = [&, name = header](const char* opener) {
      return contains(text, opener + std::string(name));
    };
    if (is_nvcc && (is_included("include <") || is_included("include \""))) argv.push_back("-l" + std::string(library));
  }
  append(argv, words_of("LDLIBS"));
  if (&tools == &kC || &tools == &kCxx) append(argv, Strings{"-pthread", "-lm"});
  return command;
}

}  // namespace sr
