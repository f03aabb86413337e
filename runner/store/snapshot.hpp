#pragma once

#include "store/merge.hpp"

namespace sr {

/// What one folder says of one label.
struct FolderSnapshot {
  RunRecord record;
  std::vector<Shard> shards;  ///< those that it covers, if it is sharded
  std::string source;         ///< the folder, as it was given
};

/// For a run's folder, that run. For a results folder, one for each label: its newest run, the newest of each other
/// shard whose samples are unchanged, and laid over them the last verdicts. Remarks go into `merged`.
std::vector<FolderSnapshot> load_snapshots(const std::string& given, Merged& merged);

}  // namespace sr
