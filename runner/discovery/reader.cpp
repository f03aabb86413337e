#include "discovery/reader.hpp"

#include <algorithm>

#include "config/script_metadata.hpp"
#include "discovery/compiled_source.hpp"
#include "discovery/non_samples.hpp"
#include "util/escape.hpp"
#include "util/files.hpp"
#include "util/glob.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

/// Enough for the directives of a batch script.
constexpr size_t kHeadSize = 4096;

/// A byte order mark keeps the kernel from seeing the "#!". That is a failure to report, not a file to pass over.
bool starts_like_script(std::string_view head) {
  return head.starts_with("#!") || head.starts_with("\xEF\xBB\xBF#!");
}

/// Whether one of the `include` globs that match the file asks for it by its name, and not just for its folder.
bool is_asked_for(const Strings& globs, std::string_view path) {
  return std::ranges::any_of(globs, [&](const std::string& glob) {
    const std::string_view last = file_name(glob);
    const bool is_general = last.find_first_not_of('*') == std::string_view::npos || last == "*.py";
    return !is_general && name_matches(last, file_name(path));
  });
}

/// By a #! line that names no particular interpreter, for which the runner's may then stand.
bool asks_for_python(const std::string& path) {
  static const Regex kLine(R"(\A#! ?/usr/bin/env +python3?[ \t]*\n)");
  return kLine.search(read_file(path, 64).value_or("")) && is_executable(path);
}

const Kind* kind_of(const std::string& program, const ElfInfo& elf, Kinds kinds) {
  std::vector<std::string_view> markers;
  for (const Kind* kind : kinds) {
    const auto is_its_library = [&](const std::string& library) { return library.starts_with(kind->traits().library); };
    if (std::ranges::any_of(elf.needed, is_its_library)) return kind;
    markers.push_back(kind->traits().marker);
  }
  const std::optional<size_t> found = find_constant(program, elf, markers);
  return found ? kinds[*found] : nullptr;
}

/// Reads the sample's program as an ELF file. False if it is a library or the like.
bool read_native(Sample& sample, Kinds kinds) {
  const std::string& program = sample.program();
  sample.kind = SampleKind::Native;
  sample.elf = std::make_unique<ElfInfo>(read_elf(program));
  const std::string_view name = file_name(program);
  if (!sample.elf->is_program || name.ends_with(".so") || contains(name, ".so.")) return false;
  sample.test_kind = kind_of(program, *sample.elf, kinds);
  return true;
}

}  // namespace

std::optional<Sample> SampleReader::read(const std::string& path, const ScopePtr& scope, bool named, bool is_link) {
  std::optional<Strings> globs = named ? std::nullopt : scope->including_globs(path);
  // A source also answers to the name of its executable.
  if (globs && globs->empty() && is_compiled_source(path)) globs = scope->including_globs(without_extension(path));
  if (globs && globs->empty()) return std::nullopt;
  const bool is_wanted = named || (globs && is_asked_for(*globs, path));

  Sample sample{.path = path, .scope = scope, .named = named};
  if (extension(path) == ".py") {
    if (!is_wanted && (is_private_module(path) || !keep_unless(describe_unsafe_script(path, ""), path)))
      return std::nullopt;
    read_python(sample, is_link);
  } else if (is_compiled_source(path)) {
    if (!read_source(sample, named)) return std::nullopt;
  } else if (!read_other(sample, is_wanted) && !named) {
    return std::nullopt;
  } else if (sample.kind == SampleKind::Script && asks_for_python(path)) {
    read_python(sample, is_link);
  }
  sample.id = valid_utf8(relative_to(path, current_folder()));
  return sample;
}

bool SampleReader::read_other(Sample& sample, bool is_wanted) {
  const std::string& path = sample.path;
  if (!is_wanted && is_backup(path)) return false;
  const bool executable = is_executable(path);
  const std::optional<std::string> head = read_file(path, kHeadSize);
  sample.fingerprint = Hash().add(file_stamp(path)).add(head.value_or("")).value();
  if (!head) return executable;  // it may well be a program, and starting it will tell
  if (starts_like_elf(*head)) {
    if (!read_native(sample, kinds_)) return false;
    // Archives and CI artifacts lose the executable bit. Device code and split debug information never had it.
    return executable || (!sample.elf->is_foreign && extension(path) != ".debug" && extension(path) != ".dbg");
  }
  if (!starts_like_script(*head)) return false;
  const std::string_view unsafe = describe_unsafe_script(path, *head);
  return is_wanted || keep_unless(unsafe.empty() && !executable ? "non-executable script" : unsafe, path);
}

bool SampleReader::keep_unless(std::string_view kind, const std::string& path) {
  if (!kind.empty()) passed_over_[kind].push_back(path);
  return kind.empty();
}

void SampleReader::read_python(Sample& sample, bool is_link) {
  const std::string text = read_file(sample.path, kLargestScan).value_or("");
  sample.kind = SampleKind::Python;
  sample.fingerprint = Hash().add(text).value();
  sample.python = scan_python(text);
  sample.own_rule = read_script_metadata(text, sample.path);
  neighbours_.follow(sample, std::string(parent_folder(is_link ? real_path(sample.path) : sample.path)));
}

bool SampleReader::read_source(Sample& sample, bool named) {
  const Scope& scope = *sample.scope;
  const std::string beside(without_extension(sample.path));
  sample.built_path =
      scope.build_dir.empty() ? beside : join_path(scope.build_dir, relative_to(beside, scope.source_root));
  const std::string text = named ? "" : read_file(sample.path, kLargestScan).value_or("");
  // A test framework can bring the main. Such a source may be one of many in its executable, so it counts only if it
  // has its own.
  const auto is_used = [&](const Kind* kind) { return contains(text, kind->traits().header); };
  const bool has_cases = std::ranges::any_of(kinds_, is_used) && is_file(sample.built_path);
  if (!named && !has_cases && !defines_main(sample.path, text)) return false;
  if (!named && scope.build_dir.empty()) {
    passed_over_sources_ += is_executable(beside) ? 0 : 1;
    return false;
  }
  sample.kind = SampleKind::Native;
  sample.not_built = !is_file(sample.built_path);
  sample.fingerprint = file_stamp(sample.built_path);
  if (starts_like_elf(read_file(sample.built_path, 8).value_or(""))) read_native(sample, kinds_);
  return true;
}

}  // namespace sr
