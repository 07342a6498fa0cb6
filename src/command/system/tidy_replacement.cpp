#include "system/tidy_replacement.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <utility>

namespace bregot::command {
namespace {

/// The temporary names that a fatal signal must remove; there is room for every output.
std::array<std::atomic<const char*>, 8> unfinished;

void remove_unfinished(int signal) {
  for (const auto& slot : unfinished) {
    if (const char* path = slot.load()) ::unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void exchange_unfinished(const char* before, const char* after) {
  for (auto& slot : unfinished) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

void remove_on_signal(const char* path) {
  exchange_unfinished(nullptr, path);
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    // One that is ignored, as under nohup, or that asks for a stop, is not fatal.
    if (action.sa_handler == SIG_DFL) std::signal(signal, remove_unfinished);
  }
}

}  // namespace

TidyReplacement::TidyReplacement(std::string path, detail::Contents contents, Writers writers)
    : Replacement(std::move(path), contents, writers) {
  remove_on_signal(temporary());
}

TidyReplacement::~TidyReplacement() {
  discard();
  exchange_unfinished(temporary(), nullptr);
}

}  // namespace bregot::command
