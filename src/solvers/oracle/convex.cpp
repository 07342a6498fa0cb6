// The best convex mixture. An interior-point solver mixes a pool of learners, which grows until the
// slopes of its solution prove that no other learner would help.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "src/solvers/oracle/barrier.hpp"
#include "src/solvers/oracle/linear_model/basis.hpp"
#include "src/solvers/oracle/objective.hpp"
#include "src/solvers/oracle/record.hpp"

namespace bregot {
namespace hindsight {
namespace {

constexpr std::size_t first_pool = 64;
constexpr std::size_t most_pool = 4096;  // Its matrices then take 200 MB.
constexpr int most_retries = 3;
constexpr int most_nudges = 8;
constexpr double wild_margin = 1e5;
constexpr double relative_rounding = 8 * detail::epsilon<double>;

/// Orthogonal columns, for when a round in which all learners are wild swamps the normal equations.
Basis rebase(Design& design) {
  double size = 1;
  design.pass([&](Values z, double) { size = std::max(size, norm(z)); });
  design.rewrite(design.width(), [&](Values z, double target, std::span<double> changed) {
    for (std::size_t k = 0; k < z.size(); ++k) changed[k] = z[k] / size;
    return target;
  });
  Basis basis = orthogonalise(design, std::vector<Scale>(design.width()));
  for (double& share : basis.shares) share /= size;
  return basis;
}

class ConvexSearch {
 public:
  explicit ConvexSearch(const Record& record)
      : record_(&record),
        objective_(record),
        weights_(record.alone(record.least())),
        pool_{record.least()} {
    if (objective_.kink) {
      // Beyond all forecasts, a target's distance adds the same to every mixture's loss.
      for (std::size_t t = 0; t < record.rows(); ++t) {
        const auto [low, high] = std::ranges::minmax(record.row(t));
        objective_.maps[t].origin = std::clamp(objective_.maps[t].origin, low, high);
      }
    }
    loss_ = total(weights_);
    if (!objective_.logarithmic()) floor_ = 0;
  }

  Oracle solve() {
    Vector gains = certify(weights_, {});
    for (int retries = 0; gap() > 10 * sought_gap * scale_;) {
      // A retry with the same pool has a better anchor and scale, and takes more care.
      if (!enlarge_pool(gains) && ++retries > most_retries) break;
      Vector slopes;
      taming_ = retries % 2 == 1;
      const Vector trial = solve_pool(slopes, retries >= 2);
      taming_ = false;
      gains = certify(trial, std::move(slopes));
    }
    drop_traces();
    Oracle oracle = record_->mix(weights_);
    oracle.gap = gap();
    oracle.converged = oracle.gap <= accepted_gap * std::max(scale_, std::abs(oracle.loss));
    return oracle;
  }

 private:
  [[nodiscard]] double gap() const { return std::max(loss_ - floor_, 0.0); }
  [[nodiscard]] double cell(std::size_t t, std::size_t k) const {
    const double value = objective_.maps[t](record_->row(t)[k]);
    if (!taming_) return value;
    if (record_->kind() == LossKind::hinge) return std::max(value, -wild_margin);
    return record_->kind() == LossKind::logistic ? std::min(value, wild_margin) : value;
  }
  [[nodiscard]] double mixed(std::size_t t, Values weights) const {
    double sum = 0;
    for (const std::size_t k : pool_) sum += weights[k] * cell(t, k);
    return objective_.logarithmic() ? std::max(sum, 0.0) : sum;
  }
  [[nodiscard]] double total(Values weights) const {
    double sum = 0;
    for (std::size_t t = 0; t < record_->rows(); ++t) sum += objective_(mixed(t, weights));
    return sum;
  }

  /// Keeps the weights if they are the best yet, and raises the floor under the least loss.
  /// Returns how fast the loss falls towards each learner.
  ///
  /// Each row's loss lies above a line with its slope. The sum of those lines is least at a single
  /// learner. `slopes` are those of a linear program's dual, or empty for the loss's own.
  Vector certify(const Vector& weights, Vector slopes) {
    Vector gains(record_->width());
    double loss = 0;
    double size = 0;
    double lines = 0;
    for (std::size_t t = 0; t < record_->rows(); ++t) {
      const double value = mixed(t, weights);
      const bool harmless = record_->kind() == LossKind::hinge && value < -wild_margin;
      const double slope = slopes.empty() || harmless ? objective_.slope(value) : slopes[t];
      if (!slopes.empty()) slopes[t] = slope;
      const double cost = objective_(value);
      loss += cost;
      size += std::abs(cost);
      lines += objective_.kink ? slope * value : cost;
      // A wild forecast magnifies the rounding of its row's slope beyond all meaning.
      const double noise = objective_.logarithmic() ? 0 : slope_noise(t, weights, slope);
      for (std::size_t k = 0; k < gains.size(); ++k) {
        const double distance = value - cell(t, k);
        gains[k] += slope * distance - noise * std::abs(distance);
      }
    }
    if (loss <= loss_) {
      loss_ = loss;
      weights_ = weights;
      scale_ = objective_.gap_scale(size);
    }
    const auto finite = [](double gain) { return std::isfinite(gain); };
    if (std::ranges::all_of(gains, finite)) {
      floor_ = std::max(floor_, lines - std::max(std::ranges::max(gains), 0.0));
      if (!slopes.empty()) nudge(weights, std::move(slopes), gains, lines);
    } else {
      std::ranges::replace_if(gains, std::not_fn(finite), 0.0);
    }
    return gains;
  }

  /// At a kink any slope between the two sides' makes a line. So where a solver's slight error in
  /// one lets a wild forecast promise a huge gain, a slight change takes that back.
  void nudge(Values weights, Vector slopes, Vector gains, double lines) {
    const Kink kink = objective_.kink.value_or(Kink{});
    Vector values(slopes.size());
    for (std::size_t t = 0; t < values.size(); ++t) values[t] = mixed(t, weights);
    for (int turn = 0; turn < most_nudges && gap() > sought_gap * scale_; ++turn) {
      const auto top = static_cast<std::size_t>(std::ranges::max_element(gains) - gains.begin());
      const auto distance = [&](std::size_t t) { return values[t] - cell(t, top); };
      std::size_t row = 0;
      for (std::size_t t = 1; t < values.size(); ++t) {
        if (std::abs(distance(t)) > std::abs(distance(row))) row = t;
      }
      if (distance(row) == 0) return;
      // Twice the need, since the huge gain's rounding may hide a true one.
      const double change = -2 * gains[top] / distance(row);
      slopes[row] += change;
      if (slopes[row] < kink.lowest || slopes[row] > kink.highest) return;
      lines += change * values[row];
      for (std::size_t k = 0; k < gains.size(); ++k)
        gains[k] += change * (values[row] - cell(row, k));
      floor_ = std::max(floor_, lines - std::max(std::ranges::max(gains), 0.0));
    }
  }

  [[nodiscard]] double slope_noise(std::size_t t, Values weights, double slope) const {
    if (objective_.kink) return relative_rounding * (slope - objective_.kink->lowest);
    double terms = 0;
    for (const std::size_t k : pool_) terms += weights[k] * std::abs(cell(t, k));
    if (objective_.in_nats())
      return relative_rounding * std::abs(slope) * (1 + std::min(terms, 1e3));
    // Where wild forecasts cancel, so large an allowance would pass any weights.
    return 2 * relative_rounding * std::min(terms, 1e3 * std::sqrt(loss_));
  }

  /// Doubles it with the most promising learners. False if none is worth adding.
  bool enlarge_pool(Values gains) {
    std::vector<bool> pooled(gains.size());
    for (const std::size_t k : pool_) pooled[k] = true;
    std::vector<std::size_t> others;
    for (std::size_t k = 0; k < gains.size(); ++k) {
      if (!pooled[k]) others.push_back(k);
    }
    std::ranges::sort(others, {}, [&](std::size_t k) { return std::pair(-gains[k], k); });
    if (others.empty() || pool_.size() >= most_pool) return false;
    if (pool_.size() > 1 && gains[others.front()] <= sought_gap * scale_) return false;
    others.resize(std::min(others.size(), std::max(first_pool, 2 * pool_.size()) - pool_.size()));
    pool_.insert(pool_.end(), others.begin(), others.end());
    return true;
  }

  /// Makes the heaviest learner the anchor, which takes whatever weight the others leave, and
  /// measures the others' distances from it. Returns their unit, a sum over the rows.
  double measure_pool() {
    std::iter_swap(pool_.begin(),
                   std::ranges::max_element(pool_, {}, [&](std::size_t k) { return weights_[k]; }));
    reaches_.assign(pool_.size(), 1);
    if (objective_.logarithmic()) return 1;  // No forecast is wild to a logarithm.
    double unit = 0;
    Vector distances(pool_.size());
    for (std::size_t t = 0; t < record_->rows(); ++t) {
      const double anchor = cell(t, pool_[0]);
      unit += objective_.kink ? objective_(anchor) : (objective_.in_nats() ? 1 : std::abs(anchor));
      for (std::size_t i = 1; i < pool_.size(); ++i)
        distances[i] += std::abs(cell(t, pool_[i]) - anchor);
    }
    add_multiple(reaches_, 1 / unit, distances);
    return unit;
  }

  /// A bound for each weight, and then the rows. The variables are the changes from `weights` of
  /// all but the anchor's, each times its reach.
  [[nodiscard]] Design pool_design(Values weights, double unit) const {
    const auto rows = static_cast<double>(record_->rows());
    const std::size_t count = pool_.size();
    // A linear program holds the bounds by penalties. They are exact, since no multiplier exceeds
    // the anchor's loss plus the learner's distance from it.
    const double penalty = objective_.kink ? 2 * rows : 1;
    const double sign = objective_.kink ? -1 : 1;  // Its rows are target − ⟨z, model⟩.
    const double shrink = objective_.kink ? rows / unit : 1;
    Design design(count - 1);
    Vector row(count, sign * penalty * weights[pool_[0]]);
    for (std::size_t i = 1; i < count; ++i) row[i - 1] = -penalty / reaches_[i];
    design.append(row);
    for (std::size_t bound = 1; bound < count; ++bound) {
      for (std::size_t i = 1; i < count; ++i) row[i - 1] = i == bound ? penalty : 0;
      design.append(row);
    }
    for (std::size_t t = 0; t < record_->rows(); ++t) {
      for (std::size_t i = 1; i < count; ++i) {
        row[i - 1] = sign * shrink * (cell(t, pool_[i]) - cell(t, pool_[0])) / reaches_[i];
      }
      row.back() = shrink * mixed(t, weights);
      // No mixture of this pool gets such a row off the floor of the logarithm.
      if (!objective_.logarithmic() || row.back() > detail::scalar::log_floor<double>)
        design.append(row);
    }
    return design;
  }

  /// A wild learner starts with little weight, and moves by little.
  Vector solve_pool(Vector& slopes, bool rebased) {
    const double unit = measure_pool();
    const std::size_t count = pool_.size();
    Vector weights(record_->width());
    for (std::size_t i = 0; i < count; ++i) weights[pool_[i]] = 1 / reaches_[i];
    weights = normalised(std::move(weights));

    Design design = pool_design(weights, unit);
    std::optional<Basis> basis;
    if (rebased) basis = rebase(design);
    Vector model;
    if (const auto& kink = objective_.kink) {
      model = least_kinked(design, Method::cholesky, *kink, count, &slopes).model;
      slopes.erase(slopes.begin(), slopes.begin() + static_cast<std::ptrdiff_t>(count));
    } else {
      model = least_within_bounds(design, Method::cholesky, objective_.smooth, count,
                                  sought_gap * scale_)
                  .model;
    }
    if (basis) model = basis->restore(std::move(model));
    for (std::size_t i = 1; i < count; ++i) {
      weights[pool_[i]] += model[i - 1] / reaches_[i];
      weights[pool_[0]] -= model[i - 1] / reaches_[i];
    }
    return normalised(std::move(weights));
  }

  static Vector normalised(Vector weights) {
    for (double& weight : weights) weight = std::max(weight, 0.0);
    const double mass = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= mass;
    return weights;
  }

  /// An interior point leaves a trace of weight on every learner. Those go, where that is free.
  void drop_traces() {
    for (const double trace : {1e-5, 1e-7, 1e-9}) {
      Vector weights = weights_;
      for (std::size_t i = 0; i < reaches_.size(); ++i) {
        if (weights[pool_[i]] * reaches_[i] < trace) weights[pool_[i]] = 0;
      }
      weights = normalised(std::move(weights));
      if (const double loss = total(weights); loss <= loss_ + sought_gap * scale_) {
        loss_ = loss;
        weights_ = std::move(weights);
        return;
      }
    }
  }

  const Record* record_;
  Objective objective_;
  Vector weights_;                 // The best so far.
  std::vector<std::size_t> pool_;  // The anchor comes first.
  Vector reaches_;                 // Of the pool: 1 + the distance from the anchor.
  // A wild forecast on a label's right side costs nothing, so its learner may deserve much weight.
  // Every other retry cuts such forecasts down while it solves.
  bool taming_ = false;
  double loss_ = 0;
  double scale_ = 0;
  double floor_ = -detail::infinity<double>;
};

}  // namespace
}  // namespace hindsight

Oracle best_convex_mixture(const History& history) {
  const hindsight::Record record(history);
  if (!record.has_loss() || record.width() == 1) return record.mix(record.alone(record.least()));
  return hindsight::ConvexSearch(record).solve();
}

}  // namespace bregot
