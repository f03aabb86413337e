#include "catch.hpp"
#include "mpi/dialect.hpp"
#include "mpi/identity.hpp"
#include "mpi/tuning.hpp"

using namespace sr;

TEST_CASE("launchers and libraries are told apart by make") {
  CHECK(recognise_launcher("mpiexec (OpenRTE) 4.1.4\n").first == MpiFlavor::OpenMpi4);
  CHECK(recognise_launcher("mpiexec (Open MPI) 5.0.8\n").first == MpiFlavor::OpenMpi5);
  CHECK(recognise_launcher("HYDRA build details:\n    Version:    4.0.2\n").second == "4.0.2");
  CHECK(recognise_library("libmpi.so.40.30.4") == MpiFlavor::OpenMpi4);
  CHECK(recognise_library("libmpi.so.40.40.7") == MpiFlavor::OpenMpi5);
  CHECK(recognise_library("libmpi.so.12.4.0") == MpiFlavor::Mpich);
  CHECK(recognise_library("libmpi_cray.so.12") == MpiFlavor::CrayMpich);
  CHECK(recognise_library("libmpi_gnu_123.so.12.0.0") == MpiFlavor::CrayMpich);
  CHECK(recognise_library("libmpi_abi.so.1") == MpiFlavor::Unknown);
  CHECK(recognise_launcher("mpirun (Open MPI) 4.1.7rc1\n").first == MpiFlavor::OpenMpi4);
  CHECK(recognise_launcher("mpiexec version 1.2.12 revision d3dd612f9372\n").first == MpiFlavor::Unknown);
  CHECK(recognise_launcher("Intel(R) MPI Library for Linux* OS, Version 2021.16 Build 20250513\n") ==
        std::pair(MpiFlavor::IntelMpi, std::string("2021.16")));
  CHECK(can_start(MpiFlavor::IntelMpi, MpiFlavor::Mpich));
  CHECK_FALSE(can_start(MpiFlavor::Mpich, MpiFlavor::CrayMpich));
}

TEST_CASE("an enclosing job's identity goes and the user's settings stay") {
  const Environment settings{{"OMPI_MCA_btl", "self"}, {"PMIX_MCA_gds", "hash"},      {"OMPI_CC", "gcc"},
                             {"PMIX_PREFIX", "/opt"},  {"PMI_MAX_KVS_ENTRIES", "99"}, {"PALS_FANOUT", "8"},
                             {"FLUX_URI", "local://x"}};
  const Environment identity{
      {"OMPI_COMM_WORLD_RANK", "0"}, {"PMI_FD", "6"},      {"PMIX_RANK", "0"},      {"OMPI_MCA_ess", "pmi"},
      {"PMIX_SERVER_URI41", "x"},    {"PALS_RANKID", "3"}, {"FLUX_TASK_RANK", "1"}, {"MV2_COMM_WORLD_SIZE", "2"}};
  CHECK(without_job_identity(overlaid(settings, identity)) == settings);
}

TEST_CASE("tuning adds to the site's exclusions and yields to any choice of transport") {
  CHECK(skip_fabric_probes({.site = {{"btl", "^uct"}}}, {}).at("OMPI_MCA_btl") == "^uct,ofi");
  CHECK(skip_fabric_probes({.site = {{"btl", "self,ofi"}}}, {}).empty());
  CHECK(skip_fabric_probes({.user = {{"pml", "cm"}}}, {}).empty());
  CHECK(skip_fabric_probes({}, {{"FI_PROVIDER", "tcp"}}).empty());
}
