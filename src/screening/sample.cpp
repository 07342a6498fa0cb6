#include "src/screening/sample.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <unordered_map>

#include "src/core/require.hpp"
#include "src/screening/code_forms.hpp"

namespace bregot::detail {

SampleReader::SampleReader(const TableSample& sample) : sample_(&sample) {
  require(columns() > 0 && sample.names.size() == columns() && sample.cells.size() % columns() == 0,
          "a sample needs a name and a role for each column, and whole rows");
  const auto column_with = [&](ColumnRole wanted) {
    const auto found = std::ranges::find(sample.roles, wanted);
    const auto column = static_cast<std::size_t>(found - sample.roles.begin());
    return column < columns() ? std::optional(column) : std::nullopt;
  };
  target_ = column_with(ColumnRole::target);
  series_.resize(sample.cells.size() / columns());
  const std::optional<std::size_t> group = column_with(ColumnRole::group);
  if (!group) return;
  std::unordered_map<std::uint64_t, std::size_t> numbers;
  for (std::size_t row = 0; row < rows(); ++row) {
    const auto name = std::bit_cast<std::uint64_t>(cell(row, *group));
    series_[row] = numbers.try_emplace(name, numbers.size()).first->second;
  }
  series_count_ = numbers.size();
}

double SampleReader::number(std::size_t row, std::size_t column) const {
  const double value = cell(row, column);
  return std::isinf(value) || has_code_form(value) ? NAN : value;
}

SampledColumn SampleReader::column(std::size_t column) const {
  SampledColumn found;
  found.values.reserve(rows());
  found.rows.reserve(rows());
  for (std::size_t row = 0; row < rows(); ++row) {
    const double value = number(row, column);
    if (std::isnan(value)) continue;
    found.values.push_back(value);
    found.rows.push_back(row);
  }
  return found;
}

}  // namespace bregot::detail
