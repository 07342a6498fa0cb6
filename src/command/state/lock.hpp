#pragma once

#include <string>

#include "src/core/files/descriptor.hpp"

namespace bregot::command {

/// Makes runs on one state take turns. It locks a file beside the state, since the state itself may
/// not exist, and is replaced. The system lifts the lock however the process ends.
class StateLock {
 public:
  /// Waits, with a note, while another run has the lock.
  explicit StateLock(const std::string& state);
  StateLock(const StateLock&) = delete;
  StateLock& operator=(const StateLock&) = delete;
  ~StateLock();

 private:
  std::string path_;
  detail::Descriptor file_;
};

}  // namespace bregot::command
