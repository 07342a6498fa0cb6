// What the drivers of learner sets hand to a back end.
#pragma once

#include <cstdint>
#include <span>

#include "bregot/learner_set.hpp"
#include "kernels/common/prelude.hpp"

namespace bregot::detail {

enum class SetKind : std::uint8_t { dense, stumps, sparse };

/// Rows of learners are padded to a multiple of this: whole sectors, and three of the widest packs.
inline constexpr Index learner_grain = 48;

/// Where a set's parameters lie. They come in panels of learners, each [depth, classes, panel], so
/// that a pack holds one parameter of neighbouring learners. The padding is zeros.
template <class Real>
struct SetPlan {
  enum StumpPart : std::uint8_t { threshold, below, above, stump_parts };

  SetKind kind = SetKind::dense;
  Link link = Link::identity;
  Index learners = 0;
  Index features = 0;
  Index classes = 1;  ///< 1 unless the models are multiclass.
  Index depth = 0;    ///< The parameters of one class. A sparse model has only its intercept here.
  Index panel = 0;    ///< A CPU's fits its cache. A GPU has one, which is a plain matrix.
  Index pitch = 0;    ///< The learners, padded to whole panels.
  Real* parameters = nullptr;
  const std::int32_t* indices = nullptr;  ///< The feature of each stump or sparse entry.
  const Index* offsets = nullptr;         ///< pitch + 1 places among the sparse entries.
  const Real* entries = nullptr;

  [[nodiscard]] constexpr Index depth_stride() const { return classes * panel; }
  [[nodiscard]] constexpr Index row_size() const { return classes * pitch; }
  /// The learner's first parameter.
  [[nodiscard]] constexpr Index place(Index learner) const {
    const Index within = learner % panel;
    return (learner - within) * classes * depth + within;
  }
  /// From there to the one at `index` of `LearnerSet::parameters`.
  [[nodiscard]] constexpr Index offset(Index index) const {
    return index % depth * depth_stride() + index / depth * panel;
  }
  /// A row of inputs is the features, then 1 or, if any of them is bad, NaN; padded to 16 bytes.
  [[nodiscard]] constexpr Index input_pitch() const { return features / 4 * 4 + 4; }
};

enum class SetStep : std::uint8_t {
  arrange,   ///< Copies dense parameters into their panels.
  draw,      ///< Draws them instead.
  extract,   ///< Copies one learner's out.
  screen,    ///< Copies features to `inputs`, and marks the bad rows.
  evaluate,  ///< Fills `tile` from `inputs`, and finishes it.
  finish,    ///< Only finishes it.
  deliver,   ///< Copies it to `output`.
  audit,     ///< Notes the bad rows of `inputs` in a status.
  explain,   ///< Rewrites the statuses that an aggregator left about `tile`, to name the cause.
  sum,       ///< Weighted sums over each slab of learners.
  total,     ///< Adds the slabs up, in order.
  select,    ///< Weighted quantiles of the tile's first row.
};

/// What becomes of margins, in place.
enum class Finish : std::uint8_t { none, link, log_probabilities, log_loss };

/// What a weighted sum is of.
enum class Summand : std::uint8_t { parameters, probabilities, weights };

/// Weights are counted in integers, whose sums do not depend on their order.
using Count = unsigned long long;

template <class Real>
struct LearnerJob {
  static constexpr int most_levels = 128;
  static constexpr Count no_place = ~Count{0};

  SetPlan<Real> set{};
  SetStep step = SetStep::evaluate;
  Finish finish = Finish::none;
  Index first = 0;  ///< The first learner to arrange or extract, or the first round to audit.
  Index items = 0;  ///< For the steps that treat one thing at a time, how many there are in a row.
  Index rows = 1;   ///< The rounds in the tile.

  // Making a set. The axes of the tables are (learner, class, feature).
  Table<const Real> coefficients{};
  Table<const Real> intercepts{};
  Law law = Law::gaussian;
  double scale = 1;
  const double* centre = nullptr;
  std::uint64_t seed = 0;
  Count* first_bad = nullptr;  ///< The least learner with a parameter that is not finite.

  // Evaluating it.
  Table<const Real> features{};
  Table<const Real> labels{};
  Real* inputs = nullptr;  ///< [rows, input_pitch]
  Real* tile = nullptr;    ///< [rows, classes, pitch]
  Table<Real> output{};
  StatusArrays status_arrays{};

  // Summing over it.
  Summand summand = Summand::weights;
  Index problems = 1;
  Index outputs = 0;  ///< Sums or levels, for each problem.
  Index width = 0;    ///< So many of them make a row of `output`.
  Index slab = 0;     ///< The learners that one task covers; on the CPU, whole panels.
  Index slabs = 0;
  const Real* weights = nullptr;     ///< [problems, learners]
  const Real* mixture = nullptr;     ///< If given, [rows, problems]: NaN where there was bad data.
  double* partials = nullptr;        ///< [problems, outputs, slabs]
  std::span<const double> levels{};  ///< In host memory.

  [[nodiscard]] constexpr Real* input_row(Index row) const {
    return inputs + row * set.input_pitch();
  }
  [[nodiscard]] constexpr Real* tile_row(Index row) const { return tile + row * set.row_size(); }
  /// For `sum`.
  [[nodiscard]] constexpr Index tasks() const { return problems * outputs * slabs; }
};

}  // namespace bregot::detail
