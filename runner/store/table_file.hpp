#pragma once

#include <string>

#include "util/files.hpp"

namespace sr {

/// NAME.tsv in a results folder: lines of tab-separated fields, below one that names the format.
class TableFile {
 public:
  TableFile(const std::string& results_folder, std::string_view name);

  const std::string& path() const { return path_; }

  /// Gives `take` each line without its ending, for as long as it returns true. A missing file has no lines.
  /// Returns false if the file is damaged or of a newer format. Such a file must not be written.
  bool read(const std::function<bool(std::string_view)>& take) const;
  /// The start of a message about a file that `read` refused.
  std::string describe_refusal() const;

  /// Replaces the file with the lines that `produce` writes.
  void write(const std::function<void(const TextSink&)>& produce) const;

 private:
  std::string path_;
  std::string header_;
};

}  // namespace sr
