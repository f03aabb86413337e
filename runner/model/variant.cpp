#include "model/variant.hpp"

#include <algorithm>

#include "util/escape.hpp"
#include "util/hash.hpp"
#include "util/path.hpp"

namespace sr {

Identity Variant::identity() const {
  const Scope& scope = *sample->scope;
  return {valid_utf8(join_path(scope.real_root, relative_to(sample->path, scope.root))), id.substr(sample->id.size())};
}

bool Variant::runs_python() const {
  return sample->language() == Language::Python ||
         std::ranges::count(programs, Language::Python, &Sample::language) > 0;
}

Seconds Variant::timeout() const {
  const Seconds scaled = settings->timeout * settings->timeout_scale;
  if (!is_wrapped()) return scaled;
  return scaled * (settings->sanitize.slowdown > 0 ? settings->sanitize.slowdown : wrapper->traits().slowdown);
}

uint64_t fingerprint(const Variant& variant) {
  const Scope& scope = *variant.sample->scope;
  Hash hash;
  // With its place, since the inputs that a copy of the tree has are other files.
  hash.add(variant.identity().file).add(variant.sample->fingerprint).add(variant.ranks).add(scope.max_ranks);
  for (const Sample* program : variant.programs) hash.add(program->fingerprint);
  for (const Assignment& assignment : variant.settings->trace) {
    if (!assignment.origin.starts_with("--")) hash.add(assignment.key).add(assignment.value);
  }
  return hash.add_each(scope.optional).add_each(scope.required).value();
}

const std::vector<Dependency>& linked_libraries(const Sample& program, const Variant& variant, Machine& machine) {
  const Environment& own = variant.settings->env;
  const std::string_view path =
      value_of(own.contains("LD_LIBRARY_PATH") ? own : machine.environment(), "LD_LIBRARY_PATH");
  return machine.dependencies().of(*program.elf, program.program(), path);
}

}  // namespace sr
