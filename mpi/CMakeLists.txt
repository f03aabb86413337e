# Only the checks link MPI or NCCL. The stage and the proxy work with any launcher, on a machine without headers.
sr_stage(mpi ${CMAKE_CURRENT_SOURCE_DIR} AFTER machine USES fmt::fmt)
sr_helper(rank SOURCES rank_main.cpp USES sr_mpi)
sr_preload(mpi-observer observer/observer.cpp observer/blocking_calls.cpp observer/no_delay.cpp)
sr_helper(survey-hardware SOURCES survey_hardware_main.cpp USES ${CMAKE_DL_LIBS})

if(SR_HAVE_MPI)
  sr_helper(check-mpi SOURCES check_mpi_main.cpp USES MPI::MPI_CXX)
endif()
if(SR_HAVE_NCCL)
  sr_helper(check-nccl SOURCES check_nccl_main.cpp USES NCCL::nccl CUDA::cudart ${CMAKE_DL_LIBS})
endif()
