# Every dependency is found here. The optional ones set SR_HAVE_*, and one line says what each absence leaves out.

find_package(cereal 1.3 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(pugixml REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)

find_package(re2 QUIET)
if(NOT TARGET re2::re2) # Debian 12 describes it to pkg-config only
  pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET GLOBAL re2)
  add_library(re2::re2 ALIAS PkgConfig::RE2)
endif()

pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)
add_library(utf8proc::utf8proc ALIAS PkgConfig::UTF8PROC)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED) # only its header is used
add_library(xxHash::header INTERFACE IMPORTED)
set_target_properties(xxHash::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${XXHASH_INCLUDE_DIR}")

function(sr_note_absence have what)
  if(NOT ${have})
    message(STATUS "Left out: ${what}")
  endif()
endfunction()

if(SR_BUILD_TESTS OR SR_BUILD_SAMPLES)
  find_package(Catch2 2.13 QUIET)
  sr_note_absence(Catch2_FOUND "the tests and the Catch2 sample (no Catch2 2.13)")
endif()

pkg_check_modules(LIBDW QUIET IMPORTED_TARGET GLOBAL libdw libelf)
set(SR_HAVE_LIBDW ${LIBDW_FOUND})
sr_note_absence(SR_HAVE_LIBDW "native stacks of hangs and crashes (no libdw)")

if(SR_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  set(SR_HAVE_MPI ${MPI_CXX_FOUND})
endif()
sr_note_absence(SR_HAVE_MPI "doctor's MPI check and the MPI samples (no MPI headers); MPI samples still run")

if(SR_WITH_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES 75) # with PTX, which newer GPUs compile when the program starts
    endif()
    set(CMAKE_CUDA_STANDARD 17)
    enable_language(CUDA)
    find_package(CUDAToolkit QUIET)
    set(SR_HAVE_CUDA ${CUDAToolkit_FOUND})
  endif()
endif()
sr_note_absence(SR_HAVE_CUDA "the CUDA samples (no CUDA Toolkit)")

if(SR_WITH_NCCL AND SR_HAVE_CUDA)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME PATH_SUFFIXES include)
  # NVIDIA's wheel has only the versioned name.
  find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 HINTS ${CUDAToolkit_LIBRARY_DIR} ENV NCCL_HOME PATH_SUFFIXES lib)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    add_library(NCCL::nccl UNKNOWN IMPORTED)
    set_target_properties(NCCL::nccl PROPERTIES
      IMPORTED_LOCATION "${NCCL_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${NCCL_INCLUDE_DIR}")
    set(SR_HAVE_NCCL ON)
  endif()
endif()
sr_note_absence(SR_HAVE_NCCL "doctor's NCCL check and the NCCL sample (no NCCL)")

# The python3 on PATH, since that is the one the runner uses by default. It is asked for its own path, to see through
# a version manager's shim.
if(NOT Python3_EXECUTABLE)
  execute_process(COMMAND python3 -c "import sys; print(sys.executable, end='')"
    OUTPUT_VARIABLE python_on_path ERROR_QUIET)
  if(python_on_path)
    set(Python3_EXECUTABLE "${python_on_path}" CACHE FILEPATH "The interpreter that the host program embeds")
  endif()
endif()
find_package(Python3 3.9 QUIET COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Embed)
execute_process(COMMAND "${Python3_EXECUTABLE}" -c "import packaging; print(packaging.__path__[0], end='')"
  OUTPUT_VARIABLE own_packaging ERROR_QUIET)
# Python's packaging library, 22 or later. It is copied beside the bootstrap.
find_path(PYTHON_PACKAGING_DIR _tokenizer.py REQUIRED NO_CACHE NO_DEFAULT_PATH
  PATHS ${own_packaging} /usr/lib/python3/dist-packages/packaging)
if(SR_WITH_PYTHON AND Python3_Development.Embed_FOUND)
  set(PYBIND11_NOPYTHON ON)
  find_package(pybind11 2.10 QUIET CONFIG)
  set(SR_HAVE_PYTHON ${pybind11_FOUND})
endif()
sr_note_absence(SR_HAVE_PYTHON "the pybind11 host (no Python headers or pybind11); hosts run under python3 instead")
