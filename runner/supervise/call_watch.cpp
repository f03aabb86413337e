#include "supervise/call_watch.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "stacks/threads.hpp"
#include "util/files.hpp"

namespace sr {
namespace {

/// What the idle helper threads of MPI and CUDA may use, as a share of one core and on top of that.
constexpr double kIdleShare = 0.005;
constexpr double kIdleTicks = 2;

std::span<const CallTable::Slot> slots_of(const CallTable& table) {
  return std::span(table.slots).first(std::min<size_t>(table.slots_taken, table.slots.size()));
}

bool is_in_call(const CallTable::Slot& slot) {
  return slot.steps % 2 == 1;
}

uint64_t processor_ticks(pid_t process, pid_t thread) {
  const std::string stat =
      read_file("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread) + "/stat").value_or("");
  const std::vector<std::string_view> fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 14) return 0;
  return parse_number<uint64_t>(fields[12]).value_or(0) + parse_number<uint64_t>(fields[13]).value_or(0);
}

}  // namespace

void CallWatch::add(pid_t process, const Fd& table) {
  struct stat status {};
  if (::fstat(table.get(), &status) != 0 || status.st_size != sizeof(CallTable)) return;
  void* const memory = ::mmap(nullptr, sizeof(CallTable), PROT_READ, MAP_SHARED, table.get(), 0);
  if (memory == MAP_FAILED) return;
  processes_.push_back({process, {static_cast<const CallTable*>(memory), [memory](const CallTable*) {
                                    ::munmap(memory, sizeof(CallTable));
                                  }}});
}

std::vector<BlockedCall> CallWatch::calls() const {
  std::vector<BlockedCall> calls;
  for (const Observed& process : processes_) {
    for (const CallTable::Slot& slot : slots_of(*process.table)) {
      if (is_in_call(slot))
        calls.push_back({slot.thread, {slot.name.data(), ::strnlen(slot.name.data(), slot.name.size())}, slot.caller});
    }
  }
  return calls;
}

uint64_t CallWatch::ticks_of_other_threads(const std::vector<BlockedCall>& calls) const {
  uint64_t ticks = 0;
  for (const Observed& process : processes_) {
    for (const pid_t thread : threads_of(process.pid)) {
      if (std::ranges::count(calls, thread, &BlockedCall::thread) == 0) ticks += processor_ticks(process.pid, thread);
    }
  }
  return ticks;
}

Seconds CallWatch::look(Instant now, uint64_t output) {
  std::erase_if(processes_, [](const Observed& process) { return ::getpgid(process.pid) < 0; });
  uint64_t progress = output + processes_.size();
  bool is_blocked = !processes_.empty();
  for (const Observed& process : processes_) {
    const auto slots = slots_of(*process.table);
    for (const CallTable::Slot& slot : slots) progress += slot.steps;
    is_blocked = is_blocked && !process.table->is_incomplete && std::ranges::any_of(slots, is_in_call);
  }
  if (std::exchange(progress_, progress) != progress || !is_blocked) {
    since_ = now;
    ticks_at_start_.reset();
    return {};
  }
  // Another thread may be computing what the ranks wait for.
  const uint64_t ticks = ticks_of_other_threads(calls());
  const double idle =
      kIdleTicks + kIdleShare * Seconds(now - since_).count() * static_cast<double>(::sysconf(_SC_CLK_TCK));
  if (ticks_at_start_ && (ticks < *ticks_at_start_ || static_cast<double>(ticks - *ticks_at_start_) > idle)) {
    since_ = now;
    ticks_at_start_.reset();
  }
  if (!ticks_at_start_) ticks_at_start_ = ticks;
  return now - since_;
}

}  // namespace sr
