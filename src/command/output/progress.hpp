#pragma once

#include <chrono>
#include <cstddef>

namespace bregot::command {

/// Keeps a line about a long run up to date on standard error, if that is a terminal.
class Progress {
 public:
  /// `most` rows make a block. With `stoppable`, as on a terminal, blocks are kept short in time.
  Progress(std::size_t most, bool stoppable);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// How many rows to take next.
  [[nodiscard]] std::size_t block() const { return block_; }
  /// After each block.
  void add(std::size_t rows);

 private:
  using Clock = std::chrono::steady_clock;

  std::size_t most_;
  bool terminal_;
  bool paced_;
  std::size_t block_;
  std::size_t rows_ = 0;
  Clock::time_point start_ = Clock::now();
  Clock::time_point block_start_ = start_;
  Clock::time_point due_;
};

}  // namespace bregot::command
