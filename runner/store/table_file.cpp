#include "store/table_file.hpp"

#include <fstream>

#include "util/path.hpp"

namespace sr {

TableFile::TableFile(const std::string& results_folder, std::string_view name)
    : path_(join_path(results_folder, name) + ".tsv"), header_("# sample-runner " + std::string(name) + ", format 1") {}

bool TableFile::read(const std::function<bool(std::string_view)>& take) const {
  if (!is_file(path_)) return true;
  std::ifstream file(path_);
  std::string line;
  if (!std::getline(file, line)) return true;
  // Writing replaces a link and leaves its target alone, so nothing is lost there.
  if (trim(line) != header_) return is_link(path_);
  while (std::getline(file, line)) {
    if (line.ends_with('\r')) line.pop_back();
    if (!take(line)) break;
  }
  return true;
}

std::string TableFile::describe_refusal() const {
  return shown_path(path_) + " is damaged, or was written by a newer sample-runner";
}

void TableFile::write(const std::function<void(const TextSink&)>& produce) const {
  replace_file_in_pieces(path_, [&](const TextSink& sink) {
    sink(header_ + "\n");
    produce(sink);
  });
}

}  // namespace sr
