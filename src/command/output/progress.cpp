#include "output/progress.hpp"

#include <unistd.h>

#include <algorithm>

#include "diagnostics.hpp"
#include "text.hpp"

namespace bregot::command {

using namespace std::chrono_literals;

Progress::Progress(std::size_t most, bool stoppable)
    : most_(most),
      terminal_(::isatty(STDERR_FILENO) == 1),
      paced_(stoppable || terminal_),
      block_(paced_ ? 1 : most),
      due_(start_ + 1s) {}

Progress::~Progress() { show_status(""); }

void Progress::add(std::size_t rows) {
  if (!paced_) return;
  rows_ += rows;
  const Clock::time_point now = Clock::now();
  const bool quick = now - block_start_ < 100ms;
  block_ = std::clamp<std::size_t>(quick ? 2 * block_ : block_ / 2, 1, most_);
  block_start_ = now;
  if (!terminal_ || now < due_) return;
  due_ = now + 200ms;
  const double seconds = std::chrono::duration<double>(now - start_).count();
  const auto pace = static_cast<std::size_t>(static_cast<double>(rows_) / seconds);
  show_status(fmt::format("bregot: {} in {:.0f} s, {} a second", counted(rows_, "row"), seconds,
                          counted(pace, "row")));
}

}  // namespace bregot::command
