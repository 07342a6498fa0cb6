#include "run/group_memory.hpp"

#include <algorithm>
#include <filesystem>
#include <string>
#include <unordered_set>

#include "diagnostics.hpp"
#include "table/table.hpp"

namespace bregot::command {
namespace {

/// 0 if the table cannot be read twice.
Index count_groups(const TableFile& file, const std::string& column_name) {
  std::error_code ignored;
  if (file.path == "-" || !std::filesystem::is_regular_file(file.path, ignored)) return 0;
  const Hush hush;
  Table table(file, Totals::skip);
  const std::size_t column = table.column_named(column_name, "--group");
  std::unordered_set<std::string> names;
  while (table.next()) names.emplace(table.cell(column));
  return std::ssize(names);
}

}  // namespace

template <Precision Real>
void GroupMemory::check(const SeriesBatch<Real>& batch) try {
  constexpr double worth_counting = 128 << 20;
  if (!settings_->group || batch.series().size() <= checked_) return;
  checked_ = batch.series().size();
  // The estimate is for what is not yet held, so this asks what as many again would take.
  if (!counted_ && batch.memory_estimate(2 * checked_) > worth_counting) {
    counted_ = true;
    checked_ = std::max(checked_, count_groups(settings_->table, *settings_->group));
  }
  batch.require_memory(checked_, settings_->state_path.has_value());
} catch (const MemoryError& error) {
  throw InputError(
      "{}. Split the table by its groups, or take less with --precision f32, a lighter --rule or "
      "fewer --quantiles",
      error.what());
}

template void GroupMemory::check(const SeriesBatch<float>&);
template void GroupMemory::check(const SeriesBatch<double>&);

}  // namespace bregot::command
