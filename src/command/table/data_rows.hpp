// The rows of data among the records below a header.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/cells.hpp"
#include "table/number_form.hpp"
#include "table/record_file.hpp"
#include "table/records.hpp"
#include "table/totals.hpp"

namespace bregot::command {

/// What is known of a table's form once its header has been read.
struct RowLayout {
  std::string source;
  char delimiter = ',';
  std::optional<Decimal> decimal;
  std::size_t width = 0;  ///< The fewest cells that a row may have.
  std::string header;     ///< Its record, if there is one.
  std::optional<std::size_t> group;
  bool skips_totals = false;
};

/// Passes over empty rows, totals, the header if it comes again, and text below the table. It reads
/// ahead only from a row that may be one of those.
class DataRows {
 public:
  /// `sample` is what `records`, which must outlast this, has read below the header.
  DataRows(RecordReader& records, std::span<const Record> sample, bool whole_table,
           RowLayout layout);

  /// Whether all of the sample has been read.
  [[nodiscard]] bool past_sample() const { return last_line_ >= last_sampled_line_; }
  /// Reads the next row, whose `cells` last while `record` and `splitter` do. False at the end.
  bool read(Record& record, CellSplitter& splitter, Cells& cells);
  /// The numbers that were read of that row under the mark `decimal`, by column; NaN for the rest.
  [[nodiscard]] std::span<const double> numbers(std::optional<Decimal> decimal) const {
    const bool same = !judge_.decimal() || judge_.decimal() == decimal;
    return same ? std::span(numbers_) : std::span<const double>();
  }

 private:
  bool take(Record& record);
  /// Visits the cells of the later rows until told to stop, and returns whether they ran out.
  template <class Visit>
  bool look_ahead(const Visit& visit);
  [[nodiscard]] bool is_far_from_end(const Record& record) const;
  bool takes_as_ordinary(const Record& record, Cells cells);
  bool is_data(const Record& record, Cells cells);
  [[nodiscard]] bool is_remark(Cells cells) const;
  bool ends_table();
  bool is_total(Cells cells, const SummedNumbers& numbers);
  [[nodiscard]] Evidence weigh_above(Cells cells, const SummedNumbers& numbers) const;
  bool leads_to_total();
  std::size_t count_closing_statistics(const Record& record, Cells cells,
                                       const SummedNumbers& numbers);
  [[nodiscard]] Section rows_above() const;
  void count_totals(std::size_t rows, const Record& first, Cells cells);
  bool is_total_of_rows_below(Cells cells, const SummedNumbers& numbers, bool keyless);
  void require_uncut(const Record& record, Cells cells);
  void finish();

  RecordReader* records_;
  RowLayout layout_;
  bool whole_table_;  // Is in the sample.
  TotalsJudge judge_;
  RecordFile ahead_;  // Read but not yet taken, from `next_` on.
  RecordFile::Cursor next_;
  std::size_t last_line_ = 0;
  std::size_t last_sampled_line_;
  std::size_t data_until_ = 0;  // Data is known to follow every line before this one.
  bool ended_ = false;

  Section section_;  // Since the last row of totals.
  Section earlier_;
  Section closed_;  // What that row may have added up; more totals of it may follow.
  std::unordered_map<std::string, Section> groups_;
  std::vector<double> numbers_;
  NumberForm last_column_;
  std::size_t totals_ = 0;
  Record first_total_;  // With only its first cell.
};

}  // namespace bregot::command
