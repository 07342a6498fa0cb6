#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "bregot/export.hpp"

namespace bregot {

/// Makes the command and other programs that go on from one state file take turns. It locks
/// `FILE.lock`, since the state itself may not exist, and is replaced. The system lifts the lock
/// however the process ends. Only a lock file that bregot made is removed afterwards. Errors are
/// `std::system_error`.
class BREGOT_API StateLock {
 public:
  /// Waits while another has the lock. Before that it calls `on_wait`, which may throw to give up.
  explicit StateLock(const std::filesystem::path& state, std::function<void()> on_wait = {});
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();

 private:
  struct File;
  std::unique_ptr<File> file_;
};

}  // namespace bregot
