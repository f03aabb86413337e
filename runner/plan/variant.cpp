#include "plan/variant.hpp"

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
  return sample->kind == SampleKind::Python || std::ranges::count(programs, SampleKind::Python, &Sample::kind) > 0;
}

Seconds Variant::timeout() const {
  const Seconds scaled = settings->timeout * settings->timeout_scale;
  if (!runs_under_tool()) return scaled;
  return scaled * (settings->sanitize.slowdown > 0 ? settings->sanitize.slowdown : tool->slowdown);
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

}  // namespace sr
