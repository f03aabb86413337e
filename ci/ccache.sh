# shellcheck shell=bash
# Sourced by the scripts that build. CMake takes the launcher from the environment, also in the builds that tests make.
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_SLOPPINESS=pch_defines,time_macros
fi
