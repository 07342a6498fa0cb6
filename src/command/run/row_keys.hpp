// What identifies a row in both a table and a file beside it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "table/columns.hpp"
#include "table/time_columns.hpp"

namespace bregot::command {

/// The times and the group that both have, and other labels if those leave rows alike.
class RowKeys {
 public:
  enum class Side : std::uint8_t { table, other };

  /// `inputs` are the columns of numbers in `other`.
  RowKeys(const Table& table, const Columns& columns, std::optional<std::size_t> group,
          const Table& other, std::span<const std::size_t> inputs);

  /// True if the two have no time and no group in common.
  [[nodiscard]] bool empty() const { return parts_.empty(); }
  /// Whether a row of the other file serves several of the table, as one for each date does.
  [[nodiscard]] bool shared() const { return shared_; }
  /// Whether this column of the other file is a part.
  [[nodiscard]] bool uses(std::size_t column) const;
  /// The key of the current row, as bytes.
  [[nodiscard]] std::string of(const Table& file, Side side) const;
  /// The same for people, in the table.
  [[nodiscard]] std::string spelled(const Table& table) const;

 private:
  struct Source {
    std::size_t column = 0;
    std::optional<TimeColumn> time;
    std::size_t reading = 0;  // Where a date has several.

    void append(std::string_view cell, std::string& key) const;
  };
  using Part = std::array<Source, 2>;

  void add_times(const Table& table, std::span<const TimeColumn> own, const Table& other,
                 std::span<const TimeColumn> others);
  void add_ids(const Table& table, std::size_t column, const Table& other);
  void add_namesake(const Table& table, std::size_t column, const Table& other);
  [[nodiscard]] static std::vector<std::string> sampled_keys(const Table& file, Side side,
                                                             std::span<const Part> parts);
  [[nodiscard]] bool repeats(const Table& file, Side side) const;

  std::vector<Part> parts_;
  bool shared_ = false;
};

}  // namespace bregot::command
