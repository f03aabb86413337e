#include "plan/probed_facts.hpp"

#include "plan/signs.hpp"
#include "util/error.hpp"

namespace sr {

const GpuFacts& ProbedFacts::gpus(bool needed, bool is_mpi) {
  const GpuFacts& facts = cluster_.takes(is_mpi) ? cluster_.gpus() : machine_.gpus();
  if (needed && !facts.broken.empty()) {
    throw MachineError("the CUDA driver is broken: " + facts.broken +
                       "\nSee 'sample-runner doctor', or set CUDA_VISIBLE_DEVICES= to run without GPUs.");
  }
  return facts;
}

const std::vector<Dependency>& linked_libraries(const Sample& program, const Variant& variant, Machine& machine) {
  const Environment& own = variant.settings->env;
  const std::string_view path =
      value_of(own.contains("LD_LIBRARY_PATH") ? own : machine.environment(), "LD_LIBRARY_PATH");
  return machine.dependencies().of(*program.elf, program.program(), path);
}

const std::vector<Dependency>& ProbedFacts::dependencies(const Sample& program, const Variant& variant) {
  return linked_libraries(program, variant, machine_);
}

LauncherChoice ProbedFacts::launcher(const Variant& variant) {
  if (launchers_.usual() == nullptr) return {};
  const Sample& sample = variant.program_of(0);
  const Environment& changes = variant.settings->env;
  if (sample.elf) {
    return launchers_.choose(
        launchers_.library_of(*sample.elf, sample.program(), overlaid(machine_.environment(), changes)));
  }
  return launchers_.choose(mentions_mpi4py(sample) ? launchers_.library_of_mpi4py(changes) : MpiLibrary());
}

}  // namespace sr
