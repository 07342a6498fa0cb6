#include "state/stop.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <stdexcept>
#include <vector>

namespace bregot::command {
namespace {

std::atomic<int> asked = 0;
std::atomic<std::int64_t> asked_at = 0;  // In milliseconds.
// Set before the handler is.
std::array<void (*)(int), NSIG> usual;
std::vector<int> waited_on;
int empty_file = -1;

void ask_for_stop(int signal) {
  const int cause = errno;
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (asked == 0) {
    asked_at = now;
    asked = signal;
    for (const int descriptor : waited_on) ::dup2(empty_file, descriptor);
  } else if (now - asked_at > 1000) {  // timeout(1) sends each signal twice.
    std::signal(signal, usual[static_cast<std::size_t>(signal)]);
    std::raise(signal);
  }
  errno = cause;
}

/// The descriptors through which `table` is read, if a read can wait on it.
std::vector<int> descriptors_of(const std::string& table) {
  constexpr int most_descriptors = 256;
  struct stat wanted{};
  const int result = table == "-" ? ::fstat(STDIN_FILENO, &wanted) : ::stat(table.c_str(), &wanted);
  std::vector<int> found;
  if (result != 0 || S_ISREG(wanted.st_mode)) return found;
  for (int descriptor = 0; descriptor < most_descriptors; ++descriptor) {
    struct stat open{};
    if (descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO) continue;
    if (::fstat(descriptor, &open) != 0) continue;
    if (open.st_dev == wanted.st_dev && open.st_ino == wanted.st_ino) found.push_back(descriptor);
  }
  return found;
}

}  // namespace

void stop_on_signals(const std::string& table) {
  waited_on = descriptors_of(table);
  empty_file = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    usual[static_cast<std::size_t>(signal)] = action.sa_handler;
    // What the caller ignores, as nohup does, stays ignored.
    if (action.sa_handler != SIG_IGN) std::signal(signal, ask_for_stop);
  }
}

int stop_signal() { return asked; }

bool next_unless_stopped(TimeOrder& rows) {
  try {
    return asked == 0 && rows.next() && asked == 0;
  } catch (const InputError&) {
    if (asked == 0) throw;
    return false;
  }
}

void give_up_if_stopped() {
  if (asked != 0) throw std::runtime_error("stopped before the first round, so nothing is saved");
}

void obey_stop() {
  if (asked == 0) return;
  std::signal(asked, SIG_DFL);
  std::raise(asked);
}

}  // namespace bregot::command
