#include "impact/impact.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "impact/file_roles.hpp"
#include "impact/mentions.hpp"
#include "model/plan.hpp"
#include "util/files.hpp"
#include "util/interrupt.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

/// What the variant's rules name, with each word relative to its working folder or to its config's.
Strings named_by_rules(const Variant& variant, const Mentions& mentions) {
  const Settings& settings = *variant.settings;
  const Plan plan{variant};
  Strings found;
  const auto add = [&](const Strings& words, const std::string& folder) {
    for (const std::string& word : words) {
      if (word.empty()) continue;
      const std::string path = fill_placeholders(replace_all(word, "{ranks}", "*"), plan, "");
      mentions.add_path(path.substr(path.starts_with('-') ? path.find('=') + 1 : 0), real_path(folder), found);
    }
  };
  const std::string cwd =
      has_private_folder(plan) ? std::string(parent_folder(variant.sample->path)) : working_folder(plan, "");
  for (const Strings& words : {settings.args, settings.required_files, settings.mpiexec_args, settings.build_args,
                               Strings{settings.golden, settings.input_file, settings.program}})
    add(words, cwd);
  for (const auto& variable : settings.env) add({variable.second}, cwd);
  for (const RankCommand& rank : settings.processes) add(rank.args.value_or(Strings()), cwd);
  for (const RuleCommand* command : {&settings.command, &settings.wrap, &settings.check, &settings.build.command}) {
    add(command->argv, command->folder);
    add(command->argv, cwd);
  }
  if (const std::optional<Probe>& probe = settings.needs.probe) add(probe->argv, probe->folder);
  return found;
}

/// Which files use which, from the samples on.
class Impact {
 public:
  Impact(std::vector<Variant>& variants, const GitChanges& changes)
      : variants_(variants), changes_(changes), mentions_(changes.files) {
    for (const Variant& variant : variants) {
      if (!variant.sample->declared) roots_.insert(variant.sample->scope->real_root);
      paths_.push_back(as_git_spells(variant.sample->path));
      samples_.insert(paths_.back());
      samples_.insert(real_path(paths_.back()));
    }
    for (size_t index = 0; index < variants.size(); ++index) {
      Strings used = named_by_rules(variants[index], mentions_);
      used.push_back(paths_[index]);
      for (const Sample* program : variants[index].programs) used.push_back(as_git_spells(program->path));
      for (const std::string& path : used) explore(path).variants.push_back(index);
    }
    for (const std::string& path : changes.files) {
      if (is_linked_in(path) && is_under_roots(path)) explore(path);
    }
  }

  /// Marks the variants that the file affects. False if it may affect any.
  bool attribute(const std::string& path) {
    const bool is_used = nodes_.contains(path);
    if (is_used && !spread(path)) return false;
    if (samples_.contains(path)) return true;
    const FileRole role = role_of(path);
    const std::string folder(parent_folder(path));
    if (role == FileRole::Config) return mark_below(folder, path) || file_name(path) == kConfigName;
    if (role == FileRole::Inert || (role == FileRole::Data && is_used)) return true;
    if (!is_under_roots(path) || is_folder(path)) return false;
    if (role == FileRole::BuildFile) return mark_below(folder, path);
    if (role == FileRole::Data) return mark_nearest(path);
    return role != FileRole::Library && (is_used || !exists(path));
  }

 private:
  struct Node {
    std::vector<const std::string*> users;
    std::vector<size_t> variants;
    bool is_affected = false;
  };

  bool is_under_roots(const std::string& path) const {
    return std::ranges::any_of(roots_, [&](const std::string& root) { return is_inside(path, root); });
  }

  /// A source that is no sample. Only the build knows which programs it becomes part of.
  bool is_linked_in(const std::string& path) const {
    return role_of(path) == FileRole::Source && !samples_.contains(path) && !changes_.deleted_programs.contains(path);
  }

  Strings used_by(const std::string& path) const {
    if (is_link(path)) return {real_path(path)};
    if (!changes_.files.contains(path) && is_folder(path)) return mentions_.files_below(path);
    const FileRole role = role_of(path);
    const bool is_code = role == FileRole::Script || role == FileRole::Header || role == FileRole::Source;
    const bool is_program = samples_.contains(path) || (role == FileRole::Data && is_executable(path));
    if ((!is_code && !is_program) || read_file(path, 4) == "\177ELF") return {};
    return mentions_.in_file(path);
  }

  Node& explore(const std::string& start) {
    const auto [first, is_new] = nodes_.try_emplace(start);
    Node& node = first->second;
    std::vector<const std::string*> open;
    if (is_new) open.push_back(&first->first);
    while (!open.empty()) {
      interrupt::throw_if_requested();
      const std::string* user = open.back();
      open.pop_back();
      for (std::string& path : used_by(*user)) {
        const auto [used, is_unseen] = nodes_.try_emplace(std::move(path));
        used->second.users.push_back(user);
        if (is_unseen) open.push_back(&used->first);
      }
    }
    return node;
  }

  /// False if it reaches a source that may be linked into any sample.
  bool spread(const std::string& changed) {
    const std::string name = shown_path(changed);
    for (std::vector<const std::string*> open{&changed}; !open.empty();) {
      const std::string& path = *open.back();
      open.pop_back();
      Node& node = nodes_.at(path);
      if (std::exchange(node.is_affected, true)) continue;
      if (is_linked_in(path)) return false;
      for (const size_t index : node.variants)
        mark(index, changes_.changed.contains(paths_[index]) ? "changed" : "uses " + name + ", which changed");
      append(open, node.users);
    }
    return true;
  }

  void mark(size_t index, const std::string& why) {
    if (variants_[index].change.empty()) variants_[index].change = why;
  }

  /// False if there is no sample below `folder`.
  bool mark_below(const std::string& folder, const std::string& changed) {
    const auto [known, is_new] = marked_folders_.try_emplace(folder, false);
    for (size_t index = 0; is_new && index < variants_.size(); ++index) {
      if (!is_inside(paths_[index], folder) && !is_inside(variants_[index].identity().file, folder)) continue;
      mark(index, "may depend on " + shown_path(changed) + ", which changed");
      known->second = true;
    }
    return known->second;
  }

  bool mark_nearest(const std::string& path) {
    for (std::string folder(parent_folder(path)); is_under_roots(folder) && folder.size() > 1;
         folder = parent_folder(folder)) {
      if (mark_below(folder, path)) return true;
    }
    return false;
  }

  std::vector<Variant>& variants_;
  const GitChanges& changes_;
  Mentions mentions_;
  std::set<std::string> roots_;
  Strings paths_;  ///< of each variant's file
  std::unordered_set<std::string> samples_;
  std::unordered_map<std::string, Node> nodes_;
  std::unordered_map<std::string, bool> marked_folders_;
};

void mark_followers(std::vector<Variant>& variants) {
  std::unordered_multimap<std::string_view, Variant*> followers;
  std::vector<const Variant*> open;
  for (Variant& variant : variants) {
    for (const Link& link : variant.links) {
      if (link.waits()) followers.emplace(link.id, &variant);
    }
    if (!variant.change.empty()) open.push_back(&variant);
  }
  while (!open.empty()) {
    const Variant& earlier = *open.back();
    open.pop_back();
    const auto [first, last] = followers.equal_range(earlier.id);
    for (auto at = first; at != last; ++at) {
      if (!at->second->change.empty()) continue;
      at->second->change = "comes after " + earlier.id + ", which is affected";
      open.push_back(at->second);
    }
  }
}

}  // namespace

Strings mark_affected(std::vector<Variant>& variants, const GitChanges& changes, const std::string& config) {
  Strings notes = changes.notes;
  if (changes.changed.empty()) return notes;
  const std::string given_config = config.empty() ? "" : real_path(absolute_path(config));
  Impact impact(variants, changes);
  Strings unattributed;
  for (const std::string& path : changes.changed) {
    if (path == given_config || !impact.attribute(path)) unattributed.push_back(shown_path(path));
  }
  if (!unattributed.empty()) {
    for (Variant& variant : variants) {
      if (variant.change.empty()) variant.change = "may depend on " + unattributed.front() + ", which changed";
    }
    notes.push_back("every sample is affected, since any may depend on " + unattributed.front() +
                    (unattributed.size() > 1 ? " and " + counted(unattributed.size() - 1, "other changed file") : ""));
  }
  mark_followers(variants);
  return notes;
}

}  // namespace sr
