// How near a column comes to the target, and whether it moves with it.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "src/screening/sample.hpp"

namespace bregot::detail {

/// A column and the target, in the rows that have both.
struct PairedValues {
  std::vector<double> values, targets;
  std::vector<std::size_t> rows;

  PairedValues(const SampleReader& sample, std::size_t column);
  /// The median distance between the two.
  [[nodiscard]] double error() const;
  /// Whether their correlation is too strong to be chance; only a positive one if `positive`.
  [[nodiscard]] bool correlated(bool positive) const;
};

struct Comparison {
  std::size_t rows = 0;
  double plausible_share = 0;    ///< Of the rows, those in which it is at the level of the targets.
  double ratio = 1;              ///< Of its size to the target's.
  double variation = 0;          ///< Its deviation over the target's.
  bool close = false;            ///< Its errors are of the order of the best learner's.
  bool near = false;             ///< Its errors are a fraction of the target's size.
  bool tracks = false;           ///< Less a constant bias, it beats a constant.
  bool tracks_rescaled = false;  ///< So it does when divided by `ratio`.
  bool correlated = false;
  bool repeats_targets = false;  ///< Its values are the target's in other units, in any rows.
  bool others_track = false;     ///< The best learner is far better than a constant.

  [[nodiscard]] bool plausible() const { return plausible_share >= 0.5; }
  [[nodiscard]] bool implausible() const { return plausible_share < 0.05; }
  /// Whether the sizes differ by this factor.
  [[nodiscard]] bool apart(double factor) const { return ratio > factor || ratio < 1 / factor; }
  /// Whether `ratio` is about that of two units, such as kW and MW.
  [[nodiscard]] bool decimal_ratio() const;
};

class TargetComparer {
 public:
  /// The sample must outlast this, and have a target with a value. `best_error` is the least
  /// `PairedValues::error` of a column that is known to be a learner, or 0.
  TargetComparer(const SampleReader& sample, double best_error);

  /// Nothing if no row has both a value and a target.
  [[nodiscard]] std::optional<Comparison> compare(std::size_t column) const;
  /// Whether the targets reach about as far as this value.
  [[nodiscard]] bool spans(double value) const { return value >= lowest_ && value <= highest_; }
  /// Whether the targets are labels or small counts.
  [[nodiscard]] bool discrete() const { return discrete_; }

 private:
  /// Where a forecast of one series could lie, even a poor one.
  struct Band {
    double low = 0;
    double high = 0;
  };

  [[nodiscard]] bool repeats_targets(const std::vector<double>& values, double ratio) const;

  const SampleReader* sample_;
  std::vector<double> sorted_targets_;
  double best_error_;
  std::vector<Band> bands_;
  double lowest_ = 0;
  double highest_ = 0;
  bool discrete_ = false;
};

}  // namespace bregot::detail
