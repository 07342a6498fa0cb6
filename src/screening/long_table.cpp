// In a long table, rows that differ only in the model have the same target.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "bregot/screening.hpp"
#include "src/screening/column_names.hpp"
#include "src/screening/sample.hpp"

namespace bregot {

using namespace detail;

namespace {

/// A cell's bits, under which NaN equals itself.
std::uint64_t identity(const SampleReader& sample, std::size_t row, std::size_t column) {
  const double cell = sample.cell(row, column);
  return std::isnan(cell) ? ~std::uint64_t{0} : std::bit_cast<std::uint64_t>(cell);
}

/// Whether the column tells one task from another, and is no row number or fact about the model.
bool identifies_task(const SampleReader& sample, std::size_t column, std::size_t models) {
  std::map<std::uint64_t, std::uint64_t> by_model;
  std::vector<std::uint64_t> cells;
  bool varies = false;
  for (std::size_t row = 0; row < sample.rows(); ++row) {
    const std::uint64_t cell = cells.emplace_back(identity(sample, row, column));
    varies =
        by_model.try_emplace(identity(sample, row, models), cell).first->second != cell || varies;
  }
  std::ranges::sort(cells);
  return varies && std::ranges::adjacent_find(cells) != cells.end();
}

bool names_models(const SampleReader& sample, std::size_t models,
                  std::span<const std::size_t> keys) {
  std::vector<std::size_t> task_columns;
  for (const std::size_t column : keys) {
    if (identifies_task(sample, column, models)) task_columns.push_back(column);
  }
  if (task_columns.empty()) return false;
  std::map<std::vector<std::uint64_t>, std::size_t> first_rows;
  std::map<std::uint64_t, std::size_t> rows_of_model;
  std::size_t most_of_one = 0;
  std::size_t shared = 0;    // Rows whose task another model had before.
  std::size_t agreeing = 0;  // Those of them with the same target.
  std::vector<std::uint64_t> task;
  for (std::size_t row = 0; row < sample.rows(); ++row) {
    task.clear();
    for (const std::size_t column : task_columns) task.push_back(identity(sample, row, column));
    const std::size_t first = first_rows.try_emplace(task, row).first->second;
    const auto same = [&](std::size_t column) {
      return identity(sample, row, column) == identity(sample, first, column);
    };
    most_of_one = std::max(most_of_one, ++rows_of_model[identity(sample, row, models)]);
    if (same(models)) continue;
    ++shared;
    if (const auto target = sample.target(); !target || same(*target)) ++agreeing;
  }
  return agreeing >= 2 && 10 * agreeing >= 9 * shared &&
         2 * agreeing >= sample.rows() - most_of_one;
}

}  // namespace

std::optional<std::size_t> find_model_column(const TableSample& table) {
  const SampleReader sample(table);
  if (sample.inputs() == Inputs::features) return std::nullopt;
  const bool one_learner = std::ranges::count(table.roles, ColumnRole::input) <= 1;
  std::vector<std::size_t> keys;
  for (std::size_t column = 0; column < sample.columns(); ++column) {
    using enum ColumnRole;
    const ColumnRole role = sample.role(column);
    if (role == label || role == key || role == group || role == undecided) keys.push_back(column);
  }
  // Best first, and then by name, so that the order of the columns does not matter.
  std::map<std::pair<int, std::string_view>, std::size_t> candidates;
  for (const std::size_t column : keys) {
    const std::string& name = sample.name(column);
    if (sample.role(column) == ColumnRole::group) continue;
    // A wide table may also have a label, such as a horizon, under which the target repeats.
    if (std::ranges::count(words_of(name), "model") > 0 && (one_learner || sample.target())) {
      candidates[{0, name}] = column;
    } else if (one_learner && sample.role(column) == ColumnRole::label) {
      candidates[{1, name}] = column;
    } else if (one_learner && hint_of(name) == NameHint::id) {
      candidates[{2, name}] = column;
    }
  }
  constexpr std::size_t most_keys = 64;  // The work grows with their square.
  if (keys.size() > most_keys) return std::nullopt;
  for (const auto& [rank, column] : candidates) {
    if (names_models(sample, column, keys)) return column;
  }
  return std::nullopt;
}

}  // namespace bregot
