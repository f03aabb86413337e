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
  install(CODE "set(program \"$<TARGET_FILE:sample-runner>\")\nset(folder \"${SR_ROOT}${SR_BUNDLE_DESTINATION}\")")
  install(CODE [[
    file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" RESOLVED_DEPENDENCIES_VAR libraries
      PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so")
    file(MAKE_DIRECTORY "${folder}")
    foreach(library IN LISTS libraries)
      cmake_path(GET library FILENAME name)
      file(COPY_FILE "${library}" "${folder}/${name}") # a wheel cannot hold the links that lead to it
    endforeach()
    # Their licences, where Debian keeps them.
    foreach(name libcereal libcli11 libfmt libpugixml libre2 libtomlplusplus libutf8proc libxxhash nlohmann-json3 pybind11)
      file(COPY_FILE "/usr/share/doc/${name}-dev/copyright" "${folder}/${name}.copyright" RESULT ignored)
    endforeach()
    file(COPY_FILE /usr/share/doc/python3-packaging/copyright "${folder}/packaging.copyright" RESULT ignored)
  ]])
endif()
