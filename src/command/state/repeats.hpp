// Notices the rows of a table that a state has already learned.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bregot/series_batch.hpp"
#include "options/common_settings.hpp"
#include "state/recent_hashes.hpp"
#include "state/seen_rows.hpp"
#include "table/table.hpp"

namespace bregot::command {

/// Goes by the dates where they are in order. Otherwise it reads the table ahead, to see whether it
/// starts with the rounds of an earlier one. What both take for new is checked against the latest
/// rounds learned.
class Repeats {
 public:
  /// `seen` must outlast it, and gains the new rounds. `again` is another way to the same
  /// table, if `seen` needs one, and `source` its name.
  Repeats(SeenRows& seen, Overlap overlap, RowShape shape, const std::optional<TableFile>& again,
          const std::string& source);

  /// Says what a series has learned, of which a program may have taught it some.
  void set_learned(std::size_t series, const SeriesTotals& totals);
  /// Whether `skips` can take the rows of a table in time order, if they are newest first by the
  /// column `falling`. Otherwise it takes them in the table's order, as earlier tables are known.
  [[nodiscard]] bool takes_time_order(const Table& table, std::optional<std::size_t> falling) const;
  /// Whether the current row has been learned. If not, and it is a round, it now counts as learned.
  bool skips(Table& table, std::size_t series);
  /// After the last row.
  void finish(const Table& table);

 private:
  /// How far this table has come in one series.
  struct SeriesProgress {
    std::size_t rounds = 0;
    std::optional<std::size_t> on_latest;  // Rounds of the latest date, if it is known to repeat.
    bool taught = false;
    std::size_t unseen = 0;  // Rounds that it has learned, and its calendar lacks.
    std::optional<std::array<double, 3>> last_unseen;
  };

  SeriesProgress& progress_of(std::size_t series);
  void count_unseen(const Table& table, std::size_t series);
  bool is_old(const Table& table, std::size_t series, const std::optional<Date>& date,
              const std::optional<Fingerprint>& round);
  bool is_old_on_latest(const Table& table, std::size_t series,
                        const std::optional<Fingerprint>& round);

  bool is_recent(const Table& table, std::size_t series, bool dated, const Fingerprint& round);

  SeenRows* seen_;
  RecentHashes recent_;
  std::optional<Fingerprint> last_new_;  // The row before, if this table taught it.
  Overlap overlap_;
  bool began_here_;  // Whether the command taught the state its first rounds.
  RowShape shape_;
  std::size_t known_ = 0;  // The table's first rounds that are an earlier table's.
  RowRange rounds_;        // Of this table.
  std::vector<SeriesProgress> progress_;
  std::size_t skipped_ = 0;
  std::size_t unchecked_ = 0;  // Unseen rounds that this table's rows were taken to follow.
  std::size_t missed_ = 0;     // Of those, how many cannot have been learned.
  std::size_t last_skipped_line_ = 0;
  std::size_t disorder_line_ = 0;
};

}  // namespace bregot::command
