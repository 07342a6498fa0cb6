#include "bregot/best_fixed_model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "src/core/require.hpp"
#include "src/solvers/oracle/linear_model/linear_model.hpp"

namespace bregot {
namespace {

using detail::require;
using hindsight::Family;

// The limit on the work, in multiplications: some seconds, and more for a long table.
constexpr double work_for_any_table = 4e10;
constexpr double work_for_each_cell = 8000;

struct ColumnStatistics {
  std::size_t count = 0;
  double mean = 0;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  /// Returns the value to store, which for NaN is the running mean if there is one.
  double add(double value) {
    if (std::isnan(value)) return count > 0 ? mean : value;
    mean += (value - mean) / static_cast<double>(++count);
    low = std::min(low, value);
    high = std::max(high, value);
    return value;
  }

  /// Into [−1, 1]. Cells above a column's first number had no running mean, and take the last.
  [[nodiscard]] hindsight::Scale scale(bool centred) const {
    const double centre = centred ? mean : 0;
    const double reach = std::max(high - centre, centre - low);
    return {.centre = centre, .unit = reach > 0 ? reach : 1, .missing = mean};
  }
};

Family family_of(const Loss& loss) {
  if (loss == hinge_loss()) return Family::hinge;
  if (loss == logistic_loss()) return Family::logistic;
  if (loss == absolute_loss()) return Family::kinked;
  require(loss == square_loss(),
          "the best fixed model takes the square, absolute, hinge or logistic loss, not {}",
          loss.name());
  return Family::square;
}

}  // namespace

struct BestFixedModel::State {
  State(std::size_t count, const BestFixedOptions& options)
      : intercept(options.intercept),
        limit_work(options.limit_work),
        design(count + (intercept ? 1 : 0), options.open_storage),
        features(count) {
    problem.family = family_of(options.loss);
  }

  bool intercept;
  bool limit_work;
  hindsight::LinearProblem problem;
  hindsight::Design design;
  std::vector<ColumnStatistics> features;
  ColumnStatistics target;
  std::vector<double> rows;
};

BestFixedModel::BestFixedModel(Index features, BestFixedOptions options) {
  require(features >= (options.intercept ? 0 : 1),
          "the best fixed model needs a feature or an intercept, and has {} features", features);
  if (!options.open_storage) options.open_storage = hindsight::open_memory;
  state_ = std::make_unique<State>(static_cast<std::size_t>(features), options);
}

BestFixedModel::BestFixedModel(BestFixedModel&&) noexcept = default;
BestFixedModel& BestFixedModel::operator=(BestFixedModel&&) noexcept = default;
BestFixedModel::~BestFixedModel() = default;

void BestFixedModel::add(std::span<const double> features, std::span<const double> targets) {
  require(state_ != nullptr, "the best fixed model has been solved or moved, so it takes no rows");
  State& state = *state_;
  const std::size_t width = state.features.size();
  require(features.size() == targets.size() * width,
          "{} rows of {} features need {} values, not {}", targets.size(), width,
          targets.size() * width, features.size());
  const bool labels = state.problem.classifies();
  for (std::size_t t = 0; t < targets.size(); ++t) {
    const std::size_t row = state.design.rows() + t;
    require(labels ? std::abs(targets[t]) == 1 : std::isfinite(targets[t]),
            "row {}: the target must be {}, not {}", row, labels ? "-1 or 1" : "finite",
            targets[t]);
    require(std::ranges::none_of(features.subspan(t * width, width),
                                 [](double value) { return std::isinf(value); }),
            "row {}: a feature is infinite", row);
  }

  state.rows.clear();
  auto value = features.begin();
  for (const double target : targets) {
    for (ColumnStatistics& feature : state.features) state.rows.push_back(feature.add(*value++));
    if (state.intercept) state.rows.push_back(1);
    state.rows.push_back(state.target.add(target));
  }
  state.design.append(state.rows);
}

BestLoss BestFixedModel::solve() {
  require(state_ != nullptr, "the best fixed model has been solved or moved already");
  const std::unique_ptr<State> state = std::move(state_);
  hindsight::Design& design = state->design;
  if (design.rows() == 0) return {.converged = true};
  hindsight::LinearProblem& problem = state->problem;
  problem.target = state->target.scale(state->intercept);
  for (const ColumnStatistics& feature : state->features) {
    problem.scales.push_back(feature.scale(state->intercept));
  }
  if (state->limit_work) {
    const auto cells = static_cast<double>(design.rows() * design.width());
    problem.work = work_for_any_table + work_for_each_cell * cells;
  }
  const hindsight::Solution best = best_linear_model(design, std::move(problem));
  return {.loss = best.loss, .converged = best.converged, .cut_short = best.cut_short};
}

}  // namespace bregot
