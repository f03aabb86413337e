#include "sites/task_folders.hpp"

#include "util/error.hpp"
#include "util/files.hpp"

namespace sr {

const std::string& TaskFolders::prepare(JobRequest& request, std::string (Workspace::*make)()) {
  const size_t task = request.lease.task;
  if (!folders_.contains(task)) folders_[task] = {request.plan->id, (workspace_.*make)()};
  Folder& folder = folders_.at(task);
  const std::string copy = folder.path + std::string(kCopyName);
  try {
    if (!request.recipe.copied_folder.empty() && !exists(copy)) copier_.copy(request.recipe.copied_folder, copy, make);
  } catch (const MachineError& error) {
    make_folders(copy);
    for (ProcessRecipe& rank : request.recipe.ranks) rank.problem = "cannot make {copy}: " + std::string(error.what());
  }
  if (!folder.stamps && request.recipe.mentions(kTempMark)) folder.stamps = stamp_temp_folder(folder.path);
  return folder.path;
}

void TaskFolders::keep_files(size_t task, const std::string& target) const {
  const auto folder = folders_.find(task);
  if (folder != folders_.end() && folder->second.stamps)
    keep_written_files(*folder->second.stamps, folder->second.path, target);
}

Strings TaskFolders::remove(size_t task) {
  const auto folder = folders_.extract(task);
  if (!folder) return {};
  Strings warnings;
  for (const std::string& path : workspace_.discard_temp_folder(folder.mapped().path)) {
    warnings.push_back(folder.mapped().id + " left a mount point at " + real_path(path) +
                       "; it is untouched, so unmount it and remove the folders around it");
  }
  return warnings;
}

}  // namespace sr
