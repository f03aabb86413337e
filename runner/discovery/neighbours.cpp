#include "discovery/neighbours.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "discovery/compiled_source.hpp"
#include "util/files.hpp"
#include "util/hash.hpp"
#include "util/interrupt.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

std::string_view top_level(std::string_view module) {
  return module.substr(0, module.find_first_of(".:"));
}

/// Whether the folder holds an extension module of this name, or the source that one is built from.
bool holds_extension(const std::string& folder, std::string_view name) {
  return std::ranges::any_of(list_folder(folder).value_or(std::vector<FolderEntry>()), [&](const FolderEntry& entry) {
    const std::string_view ending = extension(entry.name);
    return top_level(entry.name) == name &&
           (ending == ".so" || ending == ".pyx" || ending == ".i" || is_compiled_source(entry.name));
  });
}

}  // namespace

struct Neighbours::Walk {
  const std::string& folder;
  Sample& sample;
  /// By real path, since links can give one file any number of names.
  std::set<std::tuple<std::string_view, bool, bool>> seen;
  std::vector<std::pair<const Module*, Import>> waiting;
};

const Neighbours::Module* Neighbours::load(const std::string& base) {
  const auto [entry, is_new] = modules_.try_emplace(base);
  if (is_new) {
    for (const char* ending : {"/__init__.py", ".py"}) {
      const std::string file = base + ending;
      if (!is_file(file)) continue;
      const std::string text = read_file(file, kLargestScan).value_or("");
      entry->second = Module{file, real_path(file), scan_python(text), Hash().add(text).value()};
      break;
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

// The PATH folder comes last on sys.path, so whatever the script's folder or the interpreter provides hides it.
const std::string& Neighbours::home_of(std::string_view name, const Walk& walk) {
  const std::string& root = walk.sample.scope->root;
  if (root == walk.folder) return root;
  const std::string beside = join_path(walk.folder, name);
  const auto [entry, is_new] = found_in_root_.try_emplace(beside + '\0' + root);
  if (is_new) {
    const std::string in_root = join_path(root, name);
    entry->second = (load(in_root) != nullptr || is_folder(in_root)) && load(beside) == nullptr && !is_folder(beside) &&
                    !holds_extension(walk.folder, name) && !machine_->has_module(std::string(name));
  }
  return entry->second ? root : walk.folder;
}

void Neighbours::visit(const std::vector<Import>& imports, const Import& through, std::string_view importer,
                       Walk& walk) {
  for (Import import : imports) {
    import.in_function |= through.in_function;
    import.guarded |= through.guarded;
    const size_t dots = std::min(import.module.find_first_not_of('.'), import.module.size());
    std::string base = dots == 0 ? home_of(top_level(import.module), walk) : std::string(importer);
    for (size_t i = 0; i < dots; ++i) base = parent_folder(base);

    bool is_neighbour = dots > 0;
    for (const std::string_view part : split(std::string_view(import.module).substr(dots), '.')) {
      if (!part.empty()) base.append("/").append(part);  // empty for the package itself, in `from . import a`
      const Module* module = load(base);
      if (module == nullptr) continue;  // a folder without __init__.py may still hold the next part
      is_neighbour = true;
      if (walk.seen.emplace(module->real_file, import.in_function, import.guarded).second)
        walk.waiting.emplace_back(module, import);
    }
    if (!is_neighbour || lists_module(walk.sample.scope->gpu_modules, import.module))
      walk.sample.python.imports.push_back(std::move(import));
  }
}

void Neighbours::follow(Sample& sample, const std::string& folder) {
  Walk walk{folder, sample, {}, {}};
  visit(std::exchange(sample.python.imports, {}), {}, sample.path, walk);
  if (walk.waiting.empty()) return;

  Hash fingerprint = Hash().add(sample.fingerprint);
  for (size_t next = 0; next < walk.waiting.size(); ++next) {
    interrupt::throw_if_requested();
    const auto [module, through] = walk.waiting[next];
    fingerprint.add(module->hash);
    if (!has(sample.neighbours, module->file)) sample.neighbours.push_back(module->file);
    if (module->file != sample.path) imported_.insert(module->file);
    visit(module->source.imports, through, module->file, walk);
  }
  sample.fingerprint = fingerprint.value();

  std::set<Import> distinct;
  std::erase_if(sample.python.imports, [&](const Import& import) { return !distinct.insert(import).second; });
  Strings& leading = sample.python.leading;
  leading.erase(
      std::ranges::find_if(leading,
                           [&](const std::string& step) {
                             const std::string base = join_path(home_of(top_level(step), walk), top_level(step));
                             return load(base) != nullptr ||
                                    std::ranges::any_of(sample.neighbours,
                                                        [&](const std::string& file) { return is_inside(file, base); });
                           }),
      leading.end());
}

}  // namespace sr
