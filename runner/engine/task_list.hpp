#pragma once

#include <map>

#include "engine/attempts.hpp"

namespace sr {

/// The plans that are to run, as the scheduler's tasks, and what each has to wait for beside resources. Runs of a
/// sample in one folder would overwrite one another's files, so each waits for the one before. A rank count that is
/// compared waits until a smaller one has passed, or until none of them can.
class TaskList {
 public:
  struct Entry {
    size_t index;  ///< among the plans and the results
    Attempts attempts;
    bool held = false;
    bool waits_for_folder = false;
    std::optional<size_t> next_in_folder;
  };

  /// Of the plans that have no verdict, neither of their own nor in `record`.
  TaskList(const std::vector<Plan>& plans, RunRecord& record);

  size_t size() const { return entries_.size(); }
  Entry& operator[](size_t task) { return entries_[task]; }
  const Plan& plan_of(size_t task) const { return plans_[entries_[task].index]; }
  Result& result_of(size_t task) { return record_.results[entries_[task].index]; }

  /// Once `task` has its verdict: the held tasks that may now start.
  std::vector<size_t> release_successors(size_t task);

 private:
  /// For the newest task. `last_in_folder` holds the tasks of its sample or case, which are adjacent.
  void queue_for_folder(std::map<std::string, size_t>& last_in_folder);

  const std::vector<Plan>& plans_;
  RunRecord& record_;
  std::vector<Entry> entries_;
};

}  // namespace sr
