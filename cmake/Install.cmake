# What is installed beside the programs: the CMake package, the manual, completions, and a wheel's libraries.
include(CMakePackageConfigHelpers)

set(package share/cmake/SampleRunner)
foreach(file SampleRunnerConfig.cmake discover.cmake catch2_cases.cpp)
  sr_file(cmake/package/${file} ${package})
endforeach()
sr_file(cmake/package/include/sample_runner/catch2.hpp ${package}/include/sample_runner)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/${package}/SampleRunnerConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES "${PROJECT_BINARY_DIR}/${package}/SampleRunnerConfigVersion.cmake" DESTINATION "${SR_ROOT}${package}")

install(DIRECTORY docs DESTINATION "${SR_ROOT}share/doc/sample-runner")
install(FILES README.md DESTINATION "${SR_ROOT}share/doc/sample-runner")

function(sr_printed_by_runner file)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  add_custom_command(OUTPUT ${file} COMMAND sample-runner ${ARGN} > ${file} DEPENDS sample-runner)
  target_sources(sr-manual PRIVATE ${file})
  install(FILES "${PROJECT_BINARY_DIR}/${file}" DESTINATION "${SR_ROOT}${folder}")
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_target(sr-manual ALL)
  sr_printed_by_runner(share/man/man1/sample-runner.1 --man-page)
  sr_printed_by_runner(share/bash-completion/completions/sample-runner --completion bash)
  sr_printed_by_runner(share/zsh/site-functions/_sample-runner --completion zsh)
  sr_printed_by_runner(share/fish/vendor_completions.d/sample-runner.fish --completion fish)
endif()

if(SKBUILD)
  set(programs "$<TARGET_FILE:sample-runner>")
  if(SR_PORTABLE AND SR_HAVE_LIBDW)
    list(APPEND programs "$<TARGET_FILE:sr-unwind>")
  endif()
  install(CODE "set(programs \"${programs}\")\nset(folder \"${SR_ROOT}${SR_BUNDLE_DESTINATION}\")")
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
      PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
    file(MAKE_DIRECTORY "${folder}")
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME name)
      file(COPY_FILE "${library}" "${folder}/${name}") # a wheel cannot hold the links that lead to it
    endforeach()
  ]])
endif()

# Their licences, where Debian keeps them. ci/wheel adds those of conda-forge's builds.
if(SKBUILD AND NOT SR_PORTABLE)
  foreach(name libcereal-dev libcli11-dev libfmt-dev libpugixml-dev libre2-dev libtomlplusplus-dev libutf8proc-dev
      libxxhash-dev nlohmann-json3-dev pybind11-dev python3-packaging)
    install(FILES "/usr/share/doc/${name}/copyright" RENAME ${name}.copyright OPTIONAL
      DESTINATION "${SR_ROOT}${SR_BUNDLE_DESTINATION}")
  endforeach()
endif()
