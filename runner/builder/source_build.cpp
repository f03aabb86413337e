#include <unistd.h>

#include <algorithm>
#include <set>

#include "builder/build.hpp"
#include "builder/compiler.hpp"
#include "config/placeholders.hpp"
#include "discovery/compiled_source.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

/// What a compiler reads, found without its help, so that it works for any compiler and for a rule's own command.
class InputHash {
 public:
  InputHash(const Command& command, const Sample& source) {
    hash_.add_each(command.argv).add_each(environment_entries(command.env));
    Strings library_folders;
    Strings libraries;
    for (size_t at = 0; at < command.argv.size(); ++at) {
      const std::string& word = command.argv[at];
      const auto value = [&](size_t skip) {
        return word.size() > skip || at + 1 == command.argv.size() ? word.substr(skip) : command.argv[at + 1];
      };
      if (word.starts_with("-I") || word.starts_with("-isystem"))
        header_folders_.push_back(join_path(command.cwd, value(word[1] == 'I' ? 2 : 8)));
      if (word.starts_with("-L")) library_folders.push_back(join_path(command.cwd, value(2)));
      if (word.starts_with("-l")) libraries.push_back("lib" + value(2) + ".a");
    }
    for (const std::string& word : command.argv) {
      if (word != source.built_path && !word.starts_with('-')) add(join_path(command.cwd, word));
    }
    for (const std::string& folder : library_folders) {
      for (const std::string& library : libraries) add(join_path(folder, library));
    }
    add(source.path);
  }

  uint64_t value() const { return hash_.value(); }

 private:
  bool add(const std::string& path, bool is_included = false) {
    static const Regex kInclude(R"((?i)^[ \t]*#?[ \t]*include[ \t]*["'<][^"'>\n]+)");
    if (!is_file(path)) return false;
    if (!seen_.insert(real_path(path)).second) return true;
    hash_.add(path).add(file_stamp(path));
    const std::string text = is_included || is_compiled_source(path) ? read_file(path).value_or("") : "";
    size_t at = 0;
    while (const auto line = kInclude.find(text, at, text.size())) {
      at = static_cast<size_t>(line->data() - text.data()) + line->size();
      const std::string_view name = line->substr(line->find_first_of("\"'<") + 1);
      bool is_found = add(join_path(parent_folder(path), name), true);
      for (size_t i = 0; i < header_folders_.size() && !is_found; ++i)
        is_found = add(join_path(header_folders_[i], name), true);
    }
    return true;
  }

  Hash hash_;
  Strings header_folders_;
  std::set<std::string> seen_;
};

class SourceBuild final : public Build {
 public:
  SourceBuild(Sample& sample, const BuildContext& context)
      : sample_(sample), environment_(context.environment), stamp_file_(join_path(sample.build->folder, "inputs")) {}

  std::optional<Command> next(const std::optional<StepResult>& last) override {
    if (!last) return begin();
    if (!last->succeeded) {
      fail_build(sample_, command_, last->output);
    } else if (!is_file(sample_.built_path)) {
      fail_build(sample_, command_, "error: its build command did not write {out}");
    } else {
      replace_file(stamp_file_, stamp());
    }
    return std::nullopt;
  }

 private:
  std::optional<Command> begin() {
    const BuildTarget& target = *sample_.build;
    const auto fill = [&](const std::string& text) {
      return substitute(text, [&](std::string_view name) { return placeholder_of(sample_, name); });
    };
    if (target.rule.way == BuildRule::Way::Command) {
      command_ = {resolve_command(target.rule.command, environment_, fill), std::string(parent_folder(sample_.path))};
    } else {
      std::ranges::transform(target.arguments, sample_.build->arguments.begin(), fill);
      command_ = compile_command(sample_, environment_);
    }
    // A script of the project's own that is not there is a mistake, and no absence.
    const std::string& program = command_.argv.front();
    if (!contains(program, "/") || (target.rule.way != BuildRule::Way::Command && !exists(program))) {
      skip_for_want_of(sample_, command_.argv.front());
      return std::nullopt;
    }
    inputs_ = InputHash(command_, sample_).value();
    if (read_file(stamp_file_) == stamp()) return std::nullopt;
    if (is_inside(sample_.built_path, target.folder)) ::unlink(sample_.built_path.c_str());
    make_folders(std::string(parent_folder(sample_.built_path)));
    return command_;
  }

  std::string stamp() const {
    return "format 1 " + std::to_string(inputs_) + " " + std::to_string(file_stamp(sample_.built_path)) + "\n";
  }

  Sample& sample_;
  const Environment& environment_;
  std::string stamp_file_;
  Command command_;
  uint64_t inputs_ = 0;
};

}  // namespace

std::unique_ptr<Build> make_source_build(Sample& sample, const BuildContext& context) {
  return std::make_unique<SourceBuild>(sample, context);
}

}  // namespace sr
