#include "kinds/native.hpp"

#include <algorithm>

#include "discovery/compiled_source.hpp"
#include "discovery/discover.hpp"
#include "kinds/test_program.hpp"
#include "model/plan.hpp"
#include "util/files.hpp"
#include "util/path.hpp"

namespace sr {
namespace {

class NativeRecogniser final : public Recogniser {
 public:
  NativeRecogniser(const Kind& kind, const std::vector<const TestProgramKind*>& frameworks)
      : kind_(kind), frameworks_(frameworks) {}

  std::optional<Recognition> read(Candidate& file, Sample& sample) override {
    if (is_compiled_source(sample.path)) return Recognition{read_source(sample)};
    if (!file.head() || !starts_like_elf(*file.head())) return std::nullopt;
    sample.fingerprint = file.fingerprint();
    const bool is_program = read_program(sample);
    // Archives and CI artifacts lose the executable bit. Device code and split debug information never had it.
    const std::string_view ending = extension(sample.path);
    const bool may_run = file.is_executable() || (!sample.elf->is_foreign && ending != ".debug" && ending != ".dbg");
    return Recognition{sample.named || (is_program && may_run)};
  }

  void finish(Discovery& found) override { found.passed_over_sources = passed_over_sources_; }

 private:
  bool read_source(Sample& sample) {
    const Scope& scope = *sample.scope;
    const std::string beside(without_extension(sample.path));
    sample.built_path =
        scope.build_dir.empty() ? beside : join_path(scope.build_dir, relative_to(beside, scope.source_root));
    const std::string text = sample.named ? "" : read_file(sample.path, kLargestScan).value_or("");
    // A test framework can bring the main. Such a source may be one of many in its executable, so it counts only if it
    // has its own.
    const auto is_used = [&](const TestProgramKind* kind) { return contains(text, kind->signs().header); };
    const bool has_cases = std::ranges::any_of(frameworks_, is_used) && is_file(sample.built_path);
    if (!sample.named && !has_cases && !defines_main(sample.path, text)) return false;
    if (!sample.named && scope.build_dir.empty()) {
      passed_over_sources_ += is_executable(beside) ? 0 : 1;
      return false;
    }
    sample.kind = &kind_;
    sample.not_built = !is_file(sample.built_path);
    sample.fingerprint = file_stamp(sample.built_path);
    if (starts_like_elf(read_file(sample.built_path, 8).value_or(""))) read_program(sample);
    return true;
  }

  /// False if it is a library or the like.
  bool read_program(Sample& sample) const {
    const std::string& program = sample.program();
    sample.kind = &kind_;
    sample.elf = std::make_unique<ElfInfo>(read_elf(program));
    const std::string_view name = file_name(program);
    if (!sample.elf->is_program || name.ends_with(".so") || contains(name, ".so.")) return false;
    if (const Kind* framework = framework_of(program, *sample.elf)) sample.kind = framework;
    return true;
  }

  const Kind* framework_of(const std::string& program, const ElfInfo& elf) const {
    std::vector<std::string_view> markers;
    for (const TestProgramKind* kind : frameworks_) {
      const auto is_its_library = [&](const std::string& library) {
        return library.starts_with(kind->signs().library);
      };
      if (std::ranges::any_of(elf.needed, is_its_library)) return kind;
      markers.push_back(kind->signs().marker);
    }
    const std::optional<size_t> found = find_constant(program, elf, markers);
    return found ? frameworks_[*found] : nullptr;
  }

  const Kind& kind_;
  const std::vector<const TestProgramKind*>& frameworks_;
  size_t passed_over_sources_ = 0;
};

}  // namespace

const Kind::Traits& NativeKind::traits() const {
  static const Traits kTraits{"native", Language::Native};
  return kTraits;
}

std::unique_ptr<Recogniser> NativeKind::make_recogniser(Machine& /*machine*/) const {
  return std::make_unique<NativeRecogniser>(*this, frameworks_);
}

void NativeKind::complete(const Plan& plan, const Sample& program, const RecipeContext& /*context*/,
                          ProcessRecipe& process) const {
  if (!plan.needs_observer()) return;
  if (!program.elf) {
    process.observation = Observation::Children;
  } else if (uses_own_loader(*program.elf)) {
    process.observation = Observation::Process;
  } else if (has_ranks(plan.launch)) {
    process.observation = Observation::Terminal;
  }
}

}  // namespace sr
