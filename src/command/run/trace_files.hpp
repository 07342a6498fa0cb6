#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "output/output_file.hpp"
#include "output/row_writer.hpp"
#include "run/rounds.hpp"
#include "run/settings.hpp"

namespace bregot::command {

/// Writes the CSV files of --trace and --weights, either or both of which may be absent. A row of
/// the table has one row for each budget, and among the weights one for each level.
class TraceFiles {
 public:
  /// Writes the headers. All arguments must outlast it.
  TraceFiles(Outputs& outputs, const RunSettings& settings, const RoundReader& reader,
             const SeriesSettings& model);

  /// What the rows need.
  [[nodiscard]] const TraceRequest& wanted() const { return wanted_; }
  template <Precision Real>
  void write(const Block<Real>& block, const SeriesTrace<Real>& played);
  /// After the last block.
  void finish();

 private:
  template <Precision Real>
  void append_play(const SeriesTrace<Real>& played, std::size_t play);

  std::optional<RowWriter> trace_, weights_;
  const RunSettings* settings_;
  const SeriesSettings* model_;
  TraceRequest wanted_;
  std::vector<std::size_t> order_;  // Of the learners in the table.
  std::string text_;
};

}  // namespace bregot::command
