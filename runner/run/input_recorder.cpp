#include "run/input_recorder.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "plan/probed_facts.hpp"
#include "run/invocation.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

constexpr size_t kMostNamed = 1000;
constexpr size_t kLongestText = size_t{256} << 10U;
/// Stands for the private folder, in which no input can be.
constexpr std::string_view kNoFolder = "/nonexistent";

bool is_path_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_./+-", {&c, 1}) || (c & 0x80) != 0;
}

/// The words of a script that may be paths from its working folder. In Python, those are whole string literals.
void add_words_of(const Sample& script, const std::string& cwd, std::set<std::string>& paths) {
  const std::string text = read_file(script.path, kLongestText).value_or("");
  for (auto begin = text.begin(); begin != text.end() && paths.size() < kMostNamed;) {
    begin = std::find_if(begin, text.end(), is_path_character);
    const auto end = std::find_if_not(begin, text.end(), is_path_character);
    const bool is_literal =
        begin != text.begin() && end != text.end() && contains("'\"", {&*end, 1}) && begin[-1] == *end;
    std::string_view word(begin, end);
    begin = end;
    if (word.find_first_of("./") == std::string_view::npos || (script.kind == SampleKind::Python && !is_literal))
      continue;
    // As in "$(dirname $0)/program".
    if (word.starts_with('/')) word.remove_prefix(1);
    if (!word.empty() && !word.starts_with('/')) paths.insert(join_path(cwd, word));
  }
}

/// A word, or what follows its "=". A folder stands for the files in it, unless it holds the sample's own.
void add_argument(std::string_view word, const std::string& cwd, std::set<std::string>& paths) {
  if (word.starts_with('-')) word.remove_prefix(std::min(word.size() - 1, word.find('=')) + 1);
  if (word.empty() || word.starts_with(kNoFolder)) return;
  const std::string path = normal_path(join_path(cwd, word));
  if (is_inside(cwd, path) || is_inside(path, "/dev") || is_inside(path, "/proc") || path == "/tmp") return;
  paths.insert(path);
  if (!is_folder(path)) return;
  find_below(path, [&](const std::string& below) {
    paths.insert(below);
    return paths.size() >= kMostNamed;
  });
}

}  // namespace

InputRecorder::Named InputRecorder::find_named(const Plan& plan) {
  const Settings& settings = *plan.settings;
  std::set<std::string> arguments;
  std::set<std::string> words;
  for (int rank = 0; rank < std::max<int>(1, static_cast<int>(plan.programs.size())); ++rank) {
    const Sample& program = plan.program_of(rank);
    if (program.kind == SampleKind::Native && settings.args.empty() && settings.env.empty() && plan.programs.empty())
      continue;
    const Command command = invocation(plan, rank, std::string(kNoFolder), {});
    for (size_t i = 1; i < command.argv.size(); ++i) add_argument(command.argv[i], command.cwd, arguments);
    for (const auto& variable : command.env) add_argument(variable.second, command.cwd, arguments);
    if (program.kind != SampleKind::Native) add_words_of(program, std::string(parent_folder(program.path)), words);
  }
  Named named;
  // An argument counts while it names nothing, too, since its absence may be why the sample fails.
  for (const std::string& path : arguments) named.emplace_back(path, file_state(path).stamp);
  for (const std::string& path : words) {
    if (const FileState state = file_state(path); state.is_regular) named.emplace_back(path, state.stamp);
  }
  return named;
}

void InputRecorder::record(const Plan& plan, const Named& named, const Outcome& outcome, Conditions& conditions) {
  Inputs& inputs = conditions.inputs;
  const auto add = [&](const FileSetPtr& set) {
    if (!set->paths.empty() && std::ranges::count(inputs, set->key, &FileSet::key) == 0) inputs.push_back(set);
  };
  Strings paths;
  std::vector<uint64_t> stamps;
  for (const auto& [path, stamp] : named) {
    if (file_state(path).stamp != stamp) continue;
    paths.push_back(path);
    stamps.push_back(stamp);
  }
  if (!plan.settings->golden.empty()) {
    paths.push_back(golden_path(plan));
    stamps.push_back(file_state(paths.back()).stamp);
  }
  if (!paths.empty()) add(make_file_set(std::move(paths), std::move(stamps)));

  for (size_t rank = 0; rank < outcome.ranks.size(); ++rank) {
    const Sample& program = plan.program_of(static_cast<int>(rank));
    const ProcessOutcome& process = outcome.ranks[rank];
    if (program.elf) add(libraries_of(program, plan));
    for (const std::string& lines : process.loaded) add(loaded_set(lines));
    // Installing the module that it lacked changes one of these folders.
    if (process.python && std::ranges::any_of(process.python->errors,
                                              [](const PythonError& error) { return !error.missing_module.empty(); })) {
      Strings folders = process.python->package_folders;
      std::erase_if(folders, [&](const std::string& folder) { return is_inside(program.path, folder); });
      add(set_of(std::move(folders)));
    }
    // A script that left by os._exit has not said what it loaded.
    if (program.kind == SampleKind::Python && process.status == 0 && process.loaded.empty()) conditions.setup = 0;
  }
}

FileSetPtr InputRecorder::libraries_of(const Sample& program, const Plan& plan) {
  const std::vector<Dependency>& libraries = linked_libraries(program, plan, machine_);
  FileSetPtr& set = libraries_[&libraries];
  if (!set) {
    Strings paths;
    for (const Dependency& library : libraries) {
      if (!library.path.empty()) paths.push_back(library.path);
    }
    set = set_of(std::move(paths));
  }
  return set;
}

FileSetPtr InputRecorder::loaded_set(const std::string& lines) {
  FileSetPtr& set = loaded_[Hash().add(lines).value()];
  if (!set) {
    const std::vector<std::string_view> paths = split_lines(lines);
    set = set_of({paths.begin(), paths.end()});
  }
  return set;
}

/// A file that has changed since the run began may have been loaded before that.
FileSetPtr InputRecorder::set_of(Strings paths) {
  std::vector<uint64_t> stamps;
  for (const std::string& path : paths) {
    const FileState& state = states_.of(path);
    stamps.push_back(state.changed >= began_ && state.changed <= wall_time() ? kUncertainStamp : state.stamp);
  }
  return make_file_set(std::move(paths), std::move(stamps));
}

}  // namespace sr
