#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "descriptor.hpp"

namespace bregot::command {

/// An array in a temporary file. The file has no name, so it goes however the process ends.
class Spool {
 public:
  /// `remedy` is the user's way to do without the file, for errors.
  explicit Spool(std::string remedy);

  /// Its offset stays at the start.
  [[nodiscard]] int descriptor() const { return file_.get(); }

  /// `first` counts values of type `T`.
  template <class T>
  void write(std::size_t first, std::span<T> values) {
    write_bytes(first * sizeof(T), std::as_bytes(values));
  }
  template <class T>
  void read(std::size_t first, std::span<T> values) const {
    read_bytes(first * sizeof(T), std::as_writable_bytes(values));
  }

 private:
  void write_bytes(std::size_t offset, std::span<const std::byte> bytes);
  void read_bytes(std::size_t offset, std::span<std::byte> bytes) const;
  [[noreturn]] void fail(const char* verb, int cause) const;

  std::string folder_;
  std::string remedy_;
  Descriptor file_;
};

}  // namespace bregot::command
