// A table of forecasts in either layout, cut into origins.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "bregot/combiner.hpp"
#include "src/streams/combine/origin_rows.hpp"
#include "src/streams/combine/table_reader.hpp"

namespace bregot::combining {

inline constexpr std::size_t most_levels = 1000;

class ForecastTable {
 public:
  /// A column of values; its model and level are places in `models()` and `levels()`, if it has its
  /// own.
  struct ValueColumn {
    std::size_t column;
    Code model, level;
    Numbers values;
  };

  /// The reader must outlive it.
  ForecastTable(const TableReader& reader, const CombinerOptions& options, Clock& clock,
                std::vector<std::string>& notes);

  [[nodiscard]] const TableReader& reader() const { return *reader_; }
  [[nodiscard]] const TableLayout& layout() const { return layout_; }
  /// Whether each model has columns of its own.
  [[nodiscard]] bool is_wide() const { return !layout_.model; }
  /// The combination's own.
  [[nodiscard]] const std::string& own_name() const { return own_name_; }
  /// The levels of the upper ends of the option `intervals`.
  [[nodiscard]] const std::vector<Level>& uppers() const { return uppers_; }
  /// The codes of these two are in the runs.
  [[nodiscard]] const Labels& series() const { return series_; }
  [[nodiscard]] const Labels& models() const { return models_; }
  [[nodiscard]] const Coded<Level>& levels() const { return levels_; }
  [[nodiscard]] const std::vector<ValueColumn>& value_columns() const { return columns_; }
  /// The levels of a wide table that some other model than these has a column for.
  [[nodiscard]] std::vector<Level> levels_without(const std::set<Key>& models) const;

  /// In rising order.
  [[nodiscard]] const std::vector<Tick>& origins() const { return origins_; }
  /// The rows that count, by origin and then in the table's order.
  [[nodiscard]] std::span<const RowRun> runs() const { return runs_; }
  [[nodiscard]] std::span<const RowRun> runs(std::size_t origin) const {
    return runs().subspan(origin_starts_[origin],
                          origin_starts_[origin + 1] - origin_starts_[origin]);
  }
  [[nodiscard]] Target target_of(const RowRun& run) const {
    return {series_.values[run.series], times_.values[run.time]};
  }
  /// Its place in `levels()`, in a table that is not wide.
  [[nodiscard]] Code level_in(Row row) const {
    return levels_.codes.empty() ? 0 : levels_.codes[row];
  }
  /// Whether some forecast is for its origin's own time, or an earlier one.
  [[nodiscard]] bool looks_back() const;
  /// All origins together have no more.
  [[nodiscard]] std::size_t most_tasks() const;
  /// Only its tasks, models and levels. Throws `ArgumentError` for too many levels.
  [[nodiscard]] OriginRows outline(std::size_t origin) const;
  /// Also throws `ArgumentError` if two values have one task, model and level.
  [[nodiscard]] OriginRows read(std::size_t origin) const;

  /// The row that gives a cell.
  [[nodiscard]] Row row_of(const OriginRows& origin, Target task, Key model, Level level) const;
  /// Whether some model forecasts both series.
  [[nodiscard]] bool share_a_model(Key series, Key other) const;

 private:
  void keep_output_type(const std::string& type, std::vector<std::string>& notes);
  void read_times(const CombinerOptions& options, Clock& clock, std::vector<std::string>& notes);
  void read_long_values(const CombinerOptions& options);
  void read_wide_values(std::vector<std::string>& notes);
  [[nodiscard]] std::vector<char> run_breaks() const;
  void cut_into_origins();
  // These are in origin_rows.cpp.
  void list_tasks(OriginRows& origin) const;
  void list_models_and_levels(OriginRows& origin) const;
  void list_horizons(OriginRows& origin) const;
  void fill_wide(OriginRows& origin) const;
  void fill_long(OriginRows& origin) const;
  [[noreturn]] void refuse_repeat(const OriginRows& origin, std::size_t run, Row row,
                                  const ValueColumn& column) const;

  const TableReader* reader_;
  TableLayout layout_;
  std::string own_name_;
  std::vector<Level> uppers_;
  std::vector<Row> rows_;  // Those that count, until they are cut into runs.
  Coded<Tick> made_, times_;
  Labels series_, models_;
  Coded<Level> levels_;
  Coded<double> horizons_;
  std::vector<ValueColumn> columns_;
  std::vector<Tick> origins_;
  std::vector<RowRun> runs_;                // By origin.
  std::vector<std::size_t> origin_starts_;  // In `runs_`, and then the end.
};

/// As Nixtla names the column of a model's quantile, such as "ets-lo-80" for 0.1.
std::string column_name(const std::string& model, Level level);

}  // namespace bregot::combining
