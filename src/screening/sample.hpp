// Reads the columns of a `TableSample`.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bregot/screening.hpp"

namespace bregot::detail {

/// Fewer rows than this show a pattern too often by chance.
inline constexpr std::size_t enough_rows = 8;

/// The values that a column has, and their rows.
struct SampledColumn {
  std::vector<double> values;
  std::vector<std::size_t> rows;
};

class SampleReader {
 public:
  /// It must outlast this. Throws `ArgumentError` if its sizes disagree.
  explicit SampleReader(const TableSample& sample);

  [[nodiscard]] std::size_t rows() const { return series_.size(); }
  [[nodiscard]] std::size_t columns() const { return sample_->roles.size(); }
  [[nodiscard]] Inputs inputs() const { return sample_->inputs; }
  [[nodiscard]] ColumnRole role(std::size_t column) const { return sample_->roles[column]; }
  [[nodiscard]] const std::string& name(std::size_t column) const { return sample_->names[column]; }
  [[nodiscard]] std::optional<std::size_t> target() const { return target_; }
  /// From 0. Without groups, all rows have one.
  [[nodiscard]] std::size_t series_of(std::size_t row) const { return series_[row]; }
  [[nodiscard]] std::size_t series_count() const { return series_count_; }

  [[nodiscard]] double cell(std::size_t row, std::size_t column) const {
    return sample_->cells[row * columns() + column];
  }
  /// NaN also for what is infinite or like a code for a missing value, which would hide the rest.
  [[nodiscard]] double number(std::size_t row, std::size_t column) const;
  [[nodiscard]] SampledColumn column(std::size_t column) const;

 private:
  const TableSample* sample_;
  std::optional<std::size_t> target_;
  std::vector<std::size_t> series_;
  std::size_t series_count_ = 1;
};

}  // namespace bregot::detail
