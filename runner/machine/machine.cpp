#include "machine/machine.hpp"

#include "machine/toolkit.hpp"
#include "util/error.hpp"

namespace sr {

const GpuFacts& Machine::gpus() {
  if (!gpus_) {
    GpuFacts facts = flags_.assume_gpus ? assume_gpus(*flags_.assume_gpus, environment_) : probe_gpus(environment_);
    if (gpus_are_narrowed() && facts.broken.empty()) narrow_gpus(facts, flags_.devices);
    gpus_ = std::move(facts);
  }
  return *gpus_;
}

const PythonFacts& Machine::python() {
  if (!python_) python_ = probe_python(flags_.python.empty() ? "python3" : flags_.python, environment_);
  if (!flags_.python.empty() && !python_->problem.empty()) throw UsageError("--python: " + python_->problem);
  return *python_;
}

bool Machine::has_module(const std::string& name) {
  const auto [entry, is_new] = modules_.try_emplace(name);
  if (is_new && python().problem.empty()) {
    entry->second =
        python_->standard_modules.contains(name) ||
        ask_python(*python_, {"module " + name}, overlaid(environment_, python_->environment))[0][0] == "yes";
  }
  return entry->second;
}

const std::optional<std::string>& Machine::compute_sanitizer() {
  if (!compute_sanitizer_) compute_sanitizer_ = find_toolkit_program("compute-sanitizer", environment_);
  return compute_sanitizer_;
}

const std::optional<std::string>& Machine::valgrind() {
  if (!valgrind_) valgrind_ = find_program("valgrind", environment_);
  return valgrind_;
}

void Machine::check_flags() {
  if (gpus_are_narrowed()) gpus();
  if (!flags_.python.empty()) python();
}

}  // namespace sr
