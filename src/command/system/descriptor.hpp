#pragma once

#include <unistd.h>

#include <utility>

namespace bregot::command {

/// Owns a POSIX file descriptor; a negative one stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }

  /// Closes the file and takes `number` in its place. False if closing failed.
  bool reset(int number = -1) {
    const int old = std::exchange(number_, number);
    return old < 0 || ::close(old) == 0;
  }

 private:
  int number_ = -1;
};

}  // namespace bregot::command
