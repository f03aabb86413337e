# Read by CTest each time it starts, after sample_runner_discover has set the _sample_runner_* variables.

# Run from the folder above, so that ids begin with the folder's name wherever the build tree is.
get_filename_component(_sample_runner_above "${_sample_runner_folder}" DIRECTORY)
set(_sample_runner_command "${_sample_runner_program}" run "${_sample_runner_folder}" --no-github ${_sample_runner_build_dir})
if(CTEST_CONFIGURATION_TYPE)
  list(APPEND _sample_runner_command "--build-config=${CTEST_CONFIGURATION_TYPE}")
endif()
list(APPEND _sample_runner_command ${_sample_runner_ARG_ARGS})

# `sample-runner list --cmake` writes the calls of this. Each test has its own results, or a later one would prune them.
function(_sample_runner_add_test id key slots)
  add_test("${_sample_runner_ARG_PREFIX}${id}" ${_sample_runner_command}
    "--only=${id}" --jobs=${slots} --skip-exit-code=77 "--results=${_sample_runner_file}/${key}")
  set(labels sample ${ARGN} ${_sample_runner_ARG_LABELS})
  set_tests_properties("${_sample_runner_ARG_PREFIX}${id}" PROPERTIES
    PROCESSORS ${slots} SKIP_RETURN_CODE 77 LABELS "${labels}" WORKING_DIRECTORY "${_sample_runner_above}")
endfunction()

execute_process(
  COMMAND ${_sample_runner_command} --dry-run -q "--results=${_sample_runner_file}" "--cmake=${_sample_runner_file}/tests.cmake"
  WORKING_DIRECTORY "${_sample_runner_above}" RESULT_VARIABLE _sample_runner_code OUTPUT_QUIET ERROR_QUIET)
if(_sample_runner_code EQUAL 0)
  include("${_sample_runner_file}/tests.cmake")
else()
  # Fails with the runner's complaint, and lets the project's other tests run.
  add_test("${_sample_runner_ARG_PREFIX}${_sample_runner_folder} (cannot be listed)" ${_sample_runner_command} --dry-run)
endif()
