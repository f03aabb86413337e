#include "plan/variant.hpp"

#include "util/hash.hpp"

namespace sr {

Seconds Variant::timeout() const {
  const Seconds scaled = settings->timeout * settings->timeout_scale;
  if (!runs_under_tool()) return scaled;
  return scaled * (settings->sanitize.slowdown > 0 ? settings->sanitize.slowdown : tool->slowdown);
}

uint64_t fingerprint(const Variant& variant) {
  const Scope& scope = *variant.sample->scope;
  Hash hash;
  hash.add(variant.sample->fingerprint).add(variant.ranks).add(scope.max_ranks);
  for (const Sample* program : variant.programs) hash.add(program->fingerprint);
  for (const Assignment& assignment : variant.settings->trace) {
    if (!assignment.origin.starts_with("--")) hash.add(assignment.key).add(assignment.value);
  }
  for (const Strings* names : {&scope.optional, &scope.required}) {
    for (const std::string& name : *names) hash.add(name);
    hash.add(names->size());
  }
  return hash.value();
}

}  // namespace sr
