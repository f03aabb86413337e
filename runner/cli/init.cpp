#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "discovery/launch_lines.hpp"
#include "kinds/registry.hpp"
#include "plan/signs.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/glob.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

std::string toml_string(std::string_view text) {
  return '"' + replace_all(replace_all(printable_line(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

class Draft {
 public:
  Draft(std::string root, const Options& options) : root_(std::move(root)), facts_(options.suite) {
    // Any build_dir makes discovery keep the sources that have a main.
    found_ = discover({root_}, {.build_dir = "/nonexistent"}, facts_.machine, all_kinds());
  }

  std::string write() {
    text_ =
        "# Written by 'sample-runner init'. Commented settings are suggestions: remove the # from those you want.\n"
        "# 'sample-runner list -v .' shows the plan, and where each setting comes from.\n";
    add_build_dir();
    add_notebooks();
    add_helpers();
    add_optional();
    add_build_rule();
    add_torchrun_rule();
    add_rules();
    return std::move(text_);
  }

  size_t samples() const { return found_.samples.size() - helpers_.size(); }
  const Strings& findings() const { return findings_; }

  /// What to give --ctest; empty if the tree declares no tests.
  std::string ctest_folder() const {
    static const Regex kHasTests(R"((?i)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\b))");
    if (!found_.ctest_folder.empty()) return shell_quote(operand(shown_path(found_.ctest_folder)));
    return kHasTests.search(read_file(join_path(root_, "CMakeLists.txt")).value_or("")) ? "BUILD_FOLDER" : "";
  }

 private:
  /// Matches this file and no other.
  std::string glob_for(const std::string& path) const {
    const std::string_view relative = relative_to(path, root_);
    return (contains(relative, "/") ? "" : "./") + literal_glob(relative);
  }

  /// The modules that the tree itself provides under this name: beside any script, or at its root.
  bool is_local(const std::string& module) const {
    return local_names_.contains(module) || exists(join_path(root_, module + ".py")) ||
           is_file(join_path(root_, module + "/__init__.py"));
  }

  ptrdiff_t count_sources() const {
    return std::ranges::count_if(found_.samples, [](const Sample& sample) { return !sample.built_path.empty(); });
  }

  void add_build_rule() {
    if (count_sources() == 0) return;
    text_ +=
        "\n## In place of build_dir, this has the runner compile the sources.\n# [[sample]]\n# match = \"*\"\n# build "
        "= true\n";
  }

  void add_build_dir() {
    const ptrdiff_t sources = count_sources();
    if (sources == 0) return;
    findings_.push_back(counted(static_cast<size_t>(sources), "compiled sample"));
    text_ += fmt::format(
        "\n# {} with a main. Each stands for the executable at the same place under build_dir;\n"
        "# \".\" is for programs that are built beside their sources.\n# build_dir = \"build\"\n",
        counted(static_cast<size_t>(sources), "source file"));
  }

  void add_helpers() {
    for (const Sample& sample : found_.samples) {
      if (sample.language() == Language::Python) local_names_.emplace(stem(sample.path));
    }
    std::string lines;
    for (const Sample& sample : found_.samples) {
      const size_t count = sample.importers;
      if (count == 0) continue;
      // One with a __main__ guard is meant to be run as well.
      const bool is_helper = !sample.python.has_main_guard;
      if (is_helper) helpers_.insert(&sample);
      lines += fmt::format("  {}{},  # imported by {}\n", is_helper ? "" : "# ", toml_string(glob_for(sample.path)),
                           counted(count, "other file"));
    }
    lines += scripts_among_compiled_samples();
    if (!helpers_.empty()) findings_.push_back(counted(helpers_.size(), "helper module"));
    text_ += "\n# Files that are no samples.\n" +
             (lines.empty() ? "# exclude = [\"common*.py\"]\n" : "exclude = [\n" + lines + "]\n");
  }

  /// Such scripts tend to build, plot or submit the examples.
  std::string scripts_among_compiled_samples() const {
    std::set<std::string_view> folders;
    for (const Sample& sample : found_.samples) {
      if (sample.language() == Language::Native) folders.insert(parent_folder(sample.path));
    }
    std::string lines;
    for (const Sample& sample : found_.samples) {
      const std::string_view folder = parent_folder(sample.path);
      const auto below = folders.lower_bound(std::string(folder) + "/");
      const bool is_among = folders.contains(folder) || (below != folders.end() && is_inside(*below, folder));
      if (sample.language() == Language::Script && is_among)
        lines += fmt::format("  # {},  # a script among compiled examples\n", toml_string(glob_for(sample.path)));
    }
    return lines;
  }

  void add_optional() {
    const auto is_script = [](const Sample& sample) { return sample.language() == Language::Python; };
    if (std::ranges::none_of(found_.samples, is_script) || !facts_.machine.python().problem.empty()) return;
    const PythonFacts& python = facts_.machine.python();
    std::map<std::string, std::set<const Sample*>> users;
    for (const Sample& sample : found_.samples) {
      for (const Import& import : sample.python.imports) {
        const std::string module = import.module.substr(0, import.module.find('.'));
        const bool is_settled =
            python.standard_modules.contains(module) || lists_module(sample.scope->optional, module);
        if (!import.guarded && !is_settled && !helpers_.contains(&sample) && !is_local(module))
          users[module].insert(&sample);
      }
    }
    if (users.empty()) return;
    findings_.push_back(counted(users.size(), "third-party import"));
    Strings questions;
    for (const auto& entry : users) questions.push_back("module " + entry.first);
    auto answers = ask_python(python, questions, overlaid(facts_.machine.environment(), python.environment));
    text_ +=
        "\n# A sample that lacks one of these modules is skipped, as for torch, cupy and mpi4py. Lacking any other, it "
        "fails.\n"
        "# Leave out the library that the samples are about.\noptional = [\n";
    auto answer = answers.begin();
    for (const auto& [module, samples] : users) {
      text_ += fmt::format("  # {},  # {}{}\n", toml_string(module), counted(samples.size(), "sample"),
                           (answer++)->front() == "absent" ? "; not installed here" : "");
    }
    text_ += "]\n";
  }

  void add_notebooks() {
    if (found_.passed_over_notebooks == 0) return;
    findings_.push_back(counted(found_.passed_over_notebooks, "notebook"));
    text_ += "\n# This runs the " + findings_.back() + " too.\n# notebooks = true\n";
  }

  void add_torchrun_rule() {
    std::string globs;
    for (const Sample& sample : found_.samples) {
      if (!helpers_.contains(&sample) && expects_torchrun(sample))
        globs += "#   " + toml_string(glob_for(sample.path)) + ",\n";
    }
    if (globs.empty()) return;
    findings_.push_back(counted(static_cast<size_t>(std::ranges::count(globs, '\n')), "script") + " for torchrun");
    text_ +=
        "\n## These are written for torchrun. The runner can start their ranks as it would.\n# [[sample]]\n# match = "
        "[\n" +
        globs + "# ]\n# launch = \"spawn\"\n# ranks = 2\n";
  }

  void add_rules() {
    const auto has_line = [&](const Sample& sample) {
      const auto is_usable = [](const LaunchLine& line) { return line.problem.empty(); };
      return !helpers_.contains(&sample) && std::ranges::any_of(read_launch_lines(sample), is_usable);
    };
    if (const auto count = static_cast<size_t>(std::ranges::count_if(found_.samples, has_line)); count > 0) {
      findings_.push_back(counted(count, "sample") + " with a launch line");
      text_ += fmt::format(
          "\n## The comments of {} say how it is started. This takes ranks and arguments from there.\n# [[sample]]\n# "
          "match = \"*\"\n# run_lines = \"first\"\n",
          counted(count, "sample"));
      return;
    }
    text_ +=
        "\n## A rule gives samples what they cannot run without.\n# [[sample]]\n# match = \"solvers/**\"\n# ranks = "
        "4\n# args = [\"--size\", \"64\"]\n";
  }

  std::string root_;
  Facts facts_;
  Discovery found_;
  std::set<const Sample*> helpers_;
  std::set<std::string> local_names_;
  Strings findings_;
  std::string text_;
};

}  // namespace

ExitCode init_command(const Options& options) {
  const std::string& given = options.suite.paths.front();
  if (!is_folder(given)) throw UsageError("'" + given + "' is not a folder");
  const std::string root = absolute_path(given);
  const std::string path = join_path(root, kConfigName);
  const std::string refusal = shown_path(path) + " exists, and is left as it is; move it away to get a new one";
  if (exists(path)) throw UsageError(refusal);

  Draft draft(root, options);
  const std::string text = draft.write();
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file && errno == EEXIST) throw UsageError(refusal);
  if (!file || !write_all(file.get(), text)) throw_errno("cannot write " + shown_path(path));

  Terminal terminal(STDOUT_FILENO, options.console.colour);
  Strings findings{counted(draft.samples(), "sample")};
  append(findings, draft.findings());
  terminal.line(fmt::format("wrote {}: {}", printable_line(shown_path(path)), join(findings, ", ")));
  terminal.line("next: read it, then run 'sample-runner list " + shell_quote(given) + "'");
  if (const std::string folder = draft.ctest_folder(); !folder.empty())
    terminal.line("or, since it has CTest tests, which need no config: sample-runner --ctest " +
                  printable_line(folder));
  return ExitCode::Success;
}

}  // namespace sr
