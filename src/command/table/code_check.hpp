// Refuses a table in which numbers such as -999 seem to stand for missing values.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "bregot/screening.hpp"
#include "table/columns.hpp"
#include "table/table.hpp"

namespace bregot::command {

class CodeCheck {
 public:
  /// `inputs` are the table's columns in the order of a row's values. The table must outlast it.
  CodeCheck(const Table& table, const Columns& columns, std::span<const std::size_t> inputs);

  /// `values` are [lines, inputs]. `targets` and `awake` may be empty.
  template <Precision Real>
  void add(std::span<const std::size_t> lines, const std::vector<Real>& values,
           const std::vector<Real>& targets, const std::vector<Real>& awake = {}) {
    if (!screen_ || lines.empty()) return;
    const Layout shape = {std::ssize(lines), std::ssize(values) / std::ssize(lines)};
    ScreenedRows<Real> rows{.values = view(values, shape), .numbers = lines};
    if (!targets.empty()) rows.targets = targets;
    if (!awake.empty()) rows.awake = view(awake, shape);
    screen_->add(rows);
  }
  /// What a state remembers of an input's earlier values.
  void add_range(std::size_t input, double low, double high);

  /// Throws if the rows have a code. Only all of them show what is far from the rest.
  void finish() const;

 private:
  const Table* table_;
  std::vector<std::size_t> columns_;         // The inputs, then the target.
  std::optional<MissingCodeScreen> screen_;  // Nothing under --missing none.
};

}  // namespace bregot::command
