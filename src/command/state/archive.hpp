// The bytes in which the command keeps its own part of a state.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace bregot::command {

static_assert(std::endian::native == std::endian::little);

/// Writes values or reads them back, so that a type lists its members once, in `keep(Archive&)`.
/// A number takes 8 bytes, and a string, list or optional has its length in front.
class Archive {
 public:
  struct Damaged : std::runtime_error {
    Damaged() : std::runtime_error("the state's notes are damaged") {}
  };

  /// For writing.
  Archive() = default;
  /// For reading. `bytes` must outlast it.
  explicit Archive(std::string_view bytes) : rest_(bytes), reading_(true) {}

  template <class... Values>
  void operator()(Values&... values) {
    (keep(values), ...);
  }
  /// What was read must hold this.
  static void require(bool holds) {
    if (!holds) throw Damaged();
  }
  [[nodiscard]] const std::string& written() const { return written_; }

 private:
  template <class T>
  void keep(T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      std::conditional_t<std::is_integral_v<T>, std::uint64_t, double> wide = value;
      copy(&wide, sizeof wide);
      value = static_cast<T>(wide);
    } else {
      value.keep(*this);
    }
  }
  void keep(std::string& text) {
    text.resize(length(text.size(), 1));
    copy(text.data(), text.size());
  }
  template <class T>
  void keep(std::vector<T>& values) {
    values.resize(length(values.size(), sizeof(double)));
    for (T& value : values) keep(value);
  }
  template <class T>
  void keep(std::optional<T>& value) {
    if (length(value ? 1 : 0, sizeof(double)) > 0) keep(value ? *value : value.emplace());
  }
  template <class A, class B>
  void keep(std::pair<A, B>& pair) {
    (*this)(pair.first, pair.second);
  }

  std::size_t length(std::size_t count, std::size_t least_bytes) {
    keep(count);
    require(!reading_ || count <= rest_.size() / least_bytes);
    return count;
  }
  void copy(void* place, std::size_t size) {
    if (!reading_) {
      written_.append(static_cast<const char*>(place), size);
      return;
    }
    require(size <= rest_.size());
    std::memcpy(place, rest_.data(), size);
    rest_.remove_prefix(size);
  }

  std::string written_;
  std::string_view rest_;
  bool reading_ = false;
};

}  // namespace bregot::command
