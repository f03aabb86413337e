#pragma once

#include <optional>
#include <string>
#include <string_view>

// Reads what launchers and MPI libraries print when a job goes wrong.
namespace sr {

/// A rank's stderr without the backtrace and notices that the MPI library adds after the rank's own last words.
std::string_view without_mpi_trailer(std::string_view rank_stderr);

/// What the MPI library itself says is wrong, on one line, where it could not start or was called before it had.
std::optional<std::string> find_mpi_complaint(std::string_view text);

struct Blame {
  int rank = 0;
  std::optional<int> abort_code;  ///< what the rank passed to MPI_Abort
  std::string what;
};

/// The rank that `text` blames for ending the job, by MPI_Abort, a fatal MPI error or leaving without MPI_Finalize.
std::optional<Blame> find_blame(std::string_view text);

/// If the rank printed the stack of its own abort: the call that met a fatal error, or "" if it called MPI_Abort
/// itself.
std::optional<std::string> find_abort_stack(std::string_view rank_stderr);

/// Whether Open MPI gave up while starting. Its word on why may be lost, since another process prints that.
bool is_open_mpi_start_failure(std::string_view rank_stderr);

/// The first sentence of a launcher's complaint, on one line.
std::string launcher_complaint(std::string_view text);

}  // namespace sr
