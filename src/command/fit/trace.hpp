#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "fit/rows.hpp"
#include "fit/settings.hpp"
#include "output/output_file.hpp"
#include "output/row_writer.hpp"

namespace bregot::command {

/// `score` times −1 or 1, but never −0.
inline double oriented(double score, double orientation) { return score * orientation + 0.0; }

/// What one rule predicted for one row.
struct Forecast {
  double mean = 0;
  double stddev = 0;  ///< NaN if the rule has none.
  double loss = 0;
};

/// Writes the CSV file of --trace, which may be absent. A round has one row for each rule.
class FitTrace {
 public:
  /// Writes the header. The first two must outlast it.
  FitTrace(Outputs& outputs, const FitSettings& settings, const RowReader& reader);

  /// Sets a block's forecasts, [rounds, rules], aside until it is known which label is positive.
  void hold(const RowBlock& block, std::span<const Forecast> forecasts);
  /// Writes those set aside and then these, with each mean times `orientation`. An empty block
  /// ends the file.
  void write(const RowBlock& block, std::span<const Forecast> forecasts, double orientation);

 private:
  void add(const RowBlock& block, std::span<const Forecast> forecasts, double orientation,
           RowWriter& writer);

  const FitSettings* settings_;
  OutputFile* file_;
  bool rearranged_;
  std::optional<RowWriter> writer_;
  std::optional<std::array<RowWriter, 2>> held_;  // Under an orientation of −1, and of 1.
  std::string text_;
};

}  // namespace bregot::command
