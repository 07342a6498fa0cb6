// NumPy's .npy files.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "table/source.hpp"

namespace bregot::command {

inline constexpr std::string_view npy_signature = "\x93NUMPY";

/// A memory-mapped array of numbers with one or two axes. The pages that have been read are given
/// back, so resident memory does not grow with the rows.
class NpyArray {
 public:
  /// Whether the source is a regular file with NumPy's signature. Consumes nothing.
  static bool is_in(const Source& source);

  explicit NpyArray(const Source& source);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  /// Any other element is 0 or within the range of a float.
  [[nodiscard]] bool holds_doubles() const;
  /// Lasts until the next call. Fast when the rows are taken in order, or in reverse.
  std::span<const double> row(std::size_t index);

  /// Converts `count` consecutive elements, and puts them `step` apart.
  using Convert = void (*)(const char* from, std::size_t count, bool swapped, double* to,
                           std::size_t step);

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(char* start) const;
  };

  void read_header(const std::string& name);
  void read_tile(std::size_t row);
  /// For an element that is about to be read, with those after it.
  const char* element(std::size_t index);

  std::unique_ptr<char, Unmap> map_{nullptr, Unmap{0}};
  std::size_t data_ = 0;  // Where the elements start in the file.
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t element_bytes_ = 0;
  Convert convert_ = nullptr;
  bool swapped_ = false;
  bool by_columns_ = false;

  std::vector<double> tile_;  // Whole rows, from `tile_first_` on.
  std::size_t tile_first_ = 0;
  std::size_t resident_from_ = 0;  // The first byte read since pages were last given back.
};

}  // namespace bregot::command
