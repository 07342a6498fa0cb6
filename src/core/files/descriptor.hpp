#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>

namespace bregot::detail {

/// Owns a POSIX file descriptor; a negative one stands for none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return number_; }

  /// A path to the file, even if it has no name.
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(number_); }

  /// All of it, or else false with the cause in `errno`.
  [[nodiscard]] bool write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(::write(number_, bytes.data(), bytes.size()));
      if (count < 0) return false;
      bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return true;
  }

  /// Closes the file and takes `number` in its place. False if closing failed.
  bool reset(int number = -1) {
    const int old = std::exchange(number_, number);
    return old < 0 || ::close(old) == 0;
  }

 private:
  int number_ = -1;
};

}  // namespace bregot::detail
