#include "suite/case_cache.hpp"

#include <sys/stat.h>

#include "machine/libraries.hpp"
#include "util/error.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

// A stored list is words that end in NUL: this, the identity, the framework's version, and each case's name and tags.
constexpr std::string_view kFormat = "sample-runner cases, format 2";

void add_file(Hash& hash, const std::string& path) {
  struct stat status {};
  ::stat(path.c_str(), &status);
  hash.add(file_stamp(path)).add(status.st_ino).add(status.st_ctim.tv_sec).add(status.st_ctim.tv_nsec);
}

std::string identity_of(const Command& binary, const ElfInfo& elf, uint64_t settings) {
  Hash hash = Hash().add(settings);
  add_file(hash, binary.argv.front());
  for (const std::string& name : elf.needed) {
    add_file(hash, find_library(name, binary.env, search_path_of(elf, binary.argv.front())).value_or(""));
  }
  return std::to_string(hash.value());
}

CaseList load(const std::string& file, const std::string& identity) {
  const std::string text = read_file(file).value_or("");
  const std::vector<std::string_view> words = split(text, '\0');
  if (words.size() < 4 || words.size() % 2 != 0 || words[0] != kFormat || words[1] != identity) return {};
  CaseList list{.version = parse_number<int>(words[2]).value_or(0)};
  for (size_t at = 3; at + 2 < words.size(); at += 2) {
    const auto tags = split(words[at + 1], ']');
    list.cases.push_back({std::string(words[at]), Strings(tags.begin(), tags.end())});
  }
  return list;
}

void store(const std::string& file, const std::string& identity, const CaseList& list) {
  Strings words{std::string(kFormat), identity, std::to_string(list.version)};
  for (const TestCase& test : list.cases) append(words, Strings{test.name, join(test.tags, "]")});
  const std::string folder(parent_folder(file));
  try {
    make_folders(folder);
    if (is_link(folder)) return;
    replace_file(join_path(folder, ".gitignore"), "*\n");
    replace_file(file, join(words, {"\0", 1}) + '\0');
  } catch (const MachineError&) {
    return;  // it is only asked again next time
  }
}

}  // namespace

const CaseList& CaseCache::cases_of(const Kind& kind, const Command& binary, const ElfInfo& elf, uint64_t settings,
                                    const std::string& run) {
  const std::string file = join_path(folder_, std::to_string(Hash().add(binary.argv.front()).add(run).value()));
  const std::string identity = identity_of(binary, elf, settings);
  CaseList& list = lists_.emplace_back(folder_.empty() ? CaseList() : load(file, identity));
  if (list.version == 0) {
    list = kind.list_cases(binary);
    if (!folder_.empty() && list.version > 0 && list.problem.empty()) store(file, identity, list);
  }
  kind.assign_selectors(list);
  return list;
}

}  // namespace sr
