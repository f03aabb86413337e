#include "cli/recall.hpp"

#include <algorithm>
#include <utility>

#include "cli/flags.hpp"
#include "store/store.hpp"
#include "util/error.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

/// Newest first, and all of one label.
std::vector<RunHeader> last_headers(const Options& options) {
  std::vector<RunHeader> headers;
  for (Store::Run& run : Store(absolute_path(options.results)).headers()) {
    const std::string& label = headers.empty() ? options.label : headers.front().label;
    if (run.header.label == label || (headers.empty() && label.empty())) headers.push_back(std::move(run.header));
  }
  if (!headers.empty()) return headers;
  throw UsageError("there is no earlier run in " + options.results +
                   (options.label.empty() ? "" : " with the label '" + options.label + "'"));
}

/// The last run, or an earlier one whose PATHs hold its own.
const RunHeader& widest_of(const std::vector<RunHeader>& headers) {
  const RunHeader* widest = &headers.front();
  for (const RunHeader& other : headers) {
    const auto is_held = [&](const std::string& root) {
      return std::ranges::any_of(other.roots, [&](const std::string& outer) { return is_inside(root, outer); });
    };
    if (other.roots != widest->roots && std::ranges::all_of(widest->roots, is_held) &&
        std::ranges::all_of(other.paths, exists))
      widest = &other;
  }
  return *widest;
}

/// The arguments of a run that was started in another folder, with each path made absolute.
Strings with_absolute_paths(const RunHeader& header) {
  Options unused;
  std::map<std::string, std::string, std::less<>> value_types;
  for (const Flag& flag : define(kCommands.front(), unused).flags) {
    for (const std::string_view name : split(flag.names, ',')) value_types.emplace(name, flag.value);
  }
  const auto resolved = [&](std::string_view type, const std::string& value) {
    const bool is_path = type == "FILE" || type == "DIR" || (type == "EXE" && contains(value, "/"));
    return is_path && value != "-" ? join_path(header.folder, value) : value;
  };
  Strings words{"--results=" + join_path(header.folder, unused.results)};
  std::string awaited;
  bool only_paths = false;
  for (const std::string& word : header.arguments) {
    const size_t equals = word.find('=');
    if (!awaited.empty()) {
      words.push_back(resolved(std::exchange(awaited, {}), word));
    } else if (only_paths || !word.starts_with('-')) {
      words.push_back(resolved("DIR", word));
    } else if (equals != std::string::npos) {
      words.push_back(word.substr(0, equals + 1) +
                      resolved(value_types[word.substr(0, equals)], word.substr(equals + 1)));
    } else {
      words.push_back(word);
      awaited = value_types[word];
      only_paths = word == "--";
    }
  }
  return words;
}

Options parse_as_run(Strings arguments, const Strings& added) {
  arguments.insert(std::ranges::find(arguments, "--"), added.begin(), added.end());
  arguments.insert(arguments.begin(), "run");
  return parse_options(std::move(arguments)).value_or(Options());
}

}  // namespace

void recall_arguments(Options& options) {
  if (!options.suite.paths.empty() || !options.suite.ctest_folders.empty()) return;
  if (!options.resume && !options.rerun_failed)
    throw UsageError("name a folder of samples, as in 'sample-runner samples/'");
  const std::vector<RunHeader> headers = last_headers(options);
  RunHeader header = headers.front();
  const bool has_other_shards = std::ranges::any_of(headers, [&](const RunHeader& other) {
    return other.shard.count == header.shard.count && other.shard != header.shard;
  });
  // In place of "auto", which meant something only in its job array.
  Strings added;
  if (header.shard.count > 1)
    added.push_back("--shard=" + to_string(options.rerun_failed && has_other_shards ? Shard() : header.shard));
  if (header.folder != current_folder()) {
    header.arguments = with_absolute_paths(header);
    // Results that were copied with their tree must not run the samples of the original.
    if (real_path(parse_as_run(header.arguments, added).results) != real_path(absolute_path(options.results)))
      throw UsageError("the last run was started in " + header.folder + "; go there, or name the PATH");
  }
  append(added, options.arguments);
  Selection typed = options.suite.selection;
  Options recalled = parse_as_run(header.arguments, added);
  if (options.subcommand == Subcommand::List) {  // plans as the run would, and must not overwrite its reports
    recalled.subcommand = Subcommand::List;
    recalled.reports = options.reports;
    recalled.console = options.console;
  }
  options = std::move(recalled);

  // A narrowed rerun must not narrow the next one, which would then pass over the other failures.
  Selection& selection = options.suite.selection;
  const bool is_narrowed = selection.keep != typed.keep || selection.exclude != typed.exclude ||
                           selection.only != typed.only || selection.tags != typed.tags ||
                           selection.excluded_tags != typed.excluded_tags ||
                           selection.changed_since != typed.changed_since;
  if ((!options.rerun_failed && !header.partial) || selection.shard.count > 1) return;
  if (is_narrowed) {
    typed.shard = selection.shard;
    typed.durations = selection.durations;
    selection = typed;
  }
  // Two of these flags are relative to the PATH, and --ctest needs none.
  const bool keeps_paths = !options.suite.ctest_folders.empty() || !options.suite.config.config.empty() ||
                           !options.suite.config.build_dir.empty();
  Strings paths;
  for (const std::string& path : options.suite.paths) paths.push_back(valid_utf8(absolute_path(path)));
  const bool is_widened = !keeps_paths && paths != widest_of(headers).paths;
  if (is_widened) options.suite.paths = widest_of(headers).paths;
  options.only_known_samples = is_narrowed || is_widened;
}

Strings own_arguments(const Options& options) {
  Strings arguments = options.arguments;
  std::erase_if(arguments, [](const std::string& word) {
    return word == "--resume" || word == "--rerun-failed" || word == "--watch";
  });
  return arguments;
}

}  // namespace sr
