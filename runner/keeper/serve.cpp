#include "keeper/serve.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "keeper/spawn.hpp"
#include "keeper/tree.hpp"
#include "util/clock.hpp"
#include "util/files.hpp"
#include "util/poller.hpp"

namespace sr {
namespace {

constexpr Seconds kLifelinePatience{5};

/// Programs inherit default handling of every signal. The keeper itself blocks them all and reads two.
Fd take_over_signals() {
  sigset_t signals;
  sigfillset(&signals);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGTERM);
  return Fd(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

class Child {
 public:
  explicit Child(Channel& runner) : runner_(runner) {}

  void start(Message message) {
    const auto argv = message.words.begin() + 6;
    const std::string path = message.word(4).empty() ? *argv : std::exchange(*argv, message.words[4]);
    const auto env = argv + message.number(3);
    const Spawned spawned = spawn({.cwd = message.words[1].c_str(),
                                   .path = path.c_str(),
                                   .argv = pointers_to(argv, env).data(),
                                   .envp = pointers_to(env, message.words.end()).data(),
                                   .handovers = decode_targets(message.word(2), message.fds)});
    program_ = spawned.pid;
    message.fds.clear();
    lifeline_ = message.words[5];
    if (spawned.pid < 0) {
      runner_.send({"failed", std::to_string(spawned.error), spawned.step});
    } else {
      runner_.send({"started", std::to_string(spawned.pid)});
    }
  }

  void cut_lifeline() {
    if (lifeline_.empty() || program_ < 0) return;
    ::unlink(lifeline_.c_str());
    const Instant deadline = Clock::now() + kLifelinePatience;
    while (::waitpid(program_, nullptr, WNOHANG) == 0 && Clock::now() < deadline) ::usleep(5000);
  }

  void reap() {
    std::optional<int> ended;
    int status = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid == program_) ended = status;
    }
    const bool others = pid == 0;
    if (ended) {
      const std::chrono::nanoseconds now = Clock::now().time_since_epoch();
      runner_.send({"exited", std::to_string(*ended), std::to_string(now.count()), others ? "1" : "0"});
      program_ = -1;
      owes_idle_ = others;
    } else if (owes_idle_ && !others) {
      runner_.send({"idle"});
      owes_idle_ = false;
    }
  }

 private:
  Channel& runner_;
  pid_t program_ = -1;
  bool owes_idle_ = false;
  std::string lifeline_;
};

std::optional<int> serve(Channel& runner) {
  const Fd signals = take_over_signals();
  Child child(runner);
  Poller poller;
  while (runner.is_open()) {
    signalfd_siginfo signal{};
    if (poller.readable(signals.get()) && ::read(signals.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGTERM) break;
      child.reap();
    }
    if (auto message = poller.readable(runner.fd()) ? runner.receive() : std::nullopt) {
      if (message->name() == "release") return static_cast<int>(message->number(1));
      child.start(std::move(*message));
    }
    if (runner.is_open()) poller.wait();
  }
  child.cut_lifeline();
  return std::nullopt;
}

}  // namespace

std::vector<int> take_inherited_fds() {
  std::vector<int> fds;
  for (const FolderEntry& entry : list_folder("/proc/self/fd").value_or(std::vector<FolderEntry>())) {
    const int fd = parse_number<int>(entry.name).value_or(0);
    if (fd > STDERR_FILENO && ::fcntl(fd, F_SETFD, FD_CLOEXEC) == 0) fds.push_back(fd);
  }
  return fds;
}

std::optional<int> serve_as_keeper(Channel& runner) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const std::optional<int> code = serve(runner);
  kill_own_descendants();
  return code;
}

}  // namespace sr
