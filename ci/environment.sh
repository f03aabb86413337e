# shellcheck shell=bash
# Sourced by the scripts that build.

# Where ci/setup could not use apt, it has put the toolchain and the libraries here.
if [[ -d .tools/conda ]]; then
  export PATH=$PWD/.tools/conda/bin:$PATH CMAKE_PREFIX_PATH=$PWD/.tools/conda
fi

# CMake takes the launcher from the environment, also in the builds that tests make.
if command -v ccache >/dev/null; then
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache
  export CCACHE_SLOPPINESS=pch_defines,time_macros
fi
