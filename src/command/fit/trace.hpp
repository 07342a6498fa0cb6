#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "fit/rows.hpp"
#include "fit/settings.hpp"
#include "output/output_file.hpp"
#include "system/spool.hpp"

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
  /// Writes those set aside and then these, with each mean times `orientation`.
  void write(const RowBlock& block, std::span<const Forecast> forecasts, double orientation);

 private:
  /// Rows set aside, as text.
  struct Held {
    Held() : spool("give --positive LABEL") {}
    Spool spool;
    std::size_t size = 0;
  };

  void format(const RowBlock& block, std::span<const Forecast> forecasts, double orientation);

  const FitSettings* settings_;
  OutputFile* file_;
  std::optional<std::array<Held, 2>> held_;  // Under an orientation of −1, and of 1.
  std::string text_;
};

}  // namespace bregot::command
