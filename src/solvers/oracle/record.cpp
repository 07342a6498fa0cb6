#include "src/solvers/oracle/record.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "src/core/access.hpp"
#include "src/core/operand.hpp"
#include "src/core/require.hpp"
#include "src/solvers/price_relatives.hpp"

namespace bregot::hindsight {
namespace {

using detail::require;

constexpr double absent = detail::not_a_number<double>;

void check_view(View<const double> view, detail::Axes axes, const detail::Triple& sizes,
                std::string_view name) {
  detail::place(view.layout(), {axes}, sizes, false, name, detail::usual_axes);
  require(view.device() == Device::cpu, "{}: the oracles read host memory only", name);
  require(view.data() != nullptr, "{}: the pointer is null", name);
}

void check_arguments(const History& history) {
  using detail::learner_axis, detail::round_axis;
  const Layout& layout = history.values.layout();
  require(layout.rank() == 2, "values: there must be two axes, [rounds, learners], not {}",
          layout.rank());
  const detail::Triple sizes{layout.extent(0), 1, layout.extent(1)};
  require(layout.size() > 0,
          "values: the shape is [{}, {}], but an oracle needs a round and a learner", sizes[0],
          sizes[2]);
  check_view(history.values, {round_axis, learner_axis}, sizes, "values");
  if (history.awake.given()) check_view(history.awake, {round_axis, learner_axis}, sizes, "awake");
  if (history.loss == log_wealth_loss()) {
    detail::Operand<const double> values;
    values.data = history.values.data();
    values.placement = {sizes, {layout.stride(0), 0, layout.stride(1)}};
    detail::refuse_prices(values);
  }
  if (history.loss && history.loss->has_target()) {
    require(history.targets.given(), "targets: the {} loss needs them", history.loss->name());
    check_view(history.targets, {round_axis}, sizes, "targets");
  } else {
    require(!history.targets.given(), "targets: they need a loss that has a target");
  }
}

double at(View<const double> view, Index round, Index learner = 0) {
  return view.data()[round * view.layout().stride(0) + learner * view.layout().stride(1)];
}

double wakefulness(const History& history, Index round, Index learner) {
  return history.awake.given() ? at(history.awake, round, learner) : 1;
}

[[noreturn]] void reject(Cause cause, double value, Index round, Index learner = -1) {
  throw DataError(
      {{.round = round, .learner = learner, .count = 1, .value = value, .cause = cause}});
}

}  // namespace

Record::Record(const History& history)
    : has_loss_(history.loss.has_value()),
      kind_(detail::Access::kind(history.loss.value_or(Loss()))),
      level_(detail::Access::level(history.loss.value_or(Loss()))) {
  check_arguments(history);
  all_rounds_ = history.values.layout().extent(0);
  all_learners_ = history.values.layout().extent(1);
  for (Index learner = 0; learner < all_learners_; ++learner) {
    Index round = 0;
    while (round < all_rounds_ && wakefulness(history, round, learner) == 0) ++round;
    if (round < all_rounds_) learners_.push_back(learner);
  }
  require(width() > 0, "awake: no learner is awake in any round");

  totals_.resize(width());
  absences_.resize(width());
  values_.reserve(static_cast<std::size_t>(all_rounds_) * width());
  for (Index round = 0; round < all_rounds_; ++round) add_round(history, round);
  least_ = static_cast<std::size_t>(std::ranges::min_element(totals_) - totals_.begin());
  best_ = static_cast<std::size_t>(detail::find_best_learner(
      {totals_, absences_, static_cast<double>(rows()), mean_total_}, [](Index) { return true; }));
}

void Record::add_round(const History& history, Index round) {
  double mass = 0;
  for (const Index learner : learners_) {
    const double awake = wakefulness(history, round, learner);
    if (std::isnan(awake) || awake < 0 || awake > 1)
      reject(Cause::wakefulness, awake, round, learner);
    mass += awake;
  }
  if (mass == 0) return;

  const std::size_t t = rows();
  rounds_.push_back(round);
  targets_.push_back(history.targets.given() ? at(history.targets, round) : 1);
  if (const Cause cause = loss_at(t).status(); cause != Cause::none)
    reject(cause, targets_[t], round);

  double mean = 0;
  for (const Index learner : learners_) {
    const double awake = wakefulness(history, round, learner);
    const double value = values_.emplace_back(awake > 0 ? at(history.values, round, learner) : 0);
    if (!std::isfinite(value)) reject(Cause::value, value, round, learner);
    if ((kind_ == LossKind::log || kind_ == LossKind::log_wealth) && std::isnan(loss(t, value))) {
      reject(kind_ == LossKind::log ? Cause::probability : Cause::price, value, round, learner);
    }
    mean += awake / mass * value;
  }
  const double mean_loss = loss(t, mean);
  mean_total_ += mean_loss;
  for (std::size_t k = 0; k < width(); ++k) {
    double& value = values_[t * width() + k];
    const double awake = wakefulness(history, round, learners_[k]);
    if (awake < 1) {
      value = awake * value + (1 - awake) * mean;
      absences_[k].rounds += 1 - awake;
      absences_[k].loss += (1 - awake) * mean_loss;
    }
    totals_[k] += loss(t, value);
    if (!std::isfinite(totals_[k])) reject(Cause::overflow, value, round, learners_[k]);
  }
}

Vector Record::alone(std::size_t column) const {
  Vector weights(width());
  weights[column] = 1;
  return weights;
}

Oracle Record::play(Values played) const {
  Oracle oracle{.best_learner = learners_[best_]};
  oracle.learner_losses.assign(all_learners_, absent);
  for (std::size_t k = 0; k < width(); ++k) oracle.learner_losses[learners_[k]] = totals_[k];
  oracle.round_losses.assign(all_rounds_, absent);
  if (has_loss_) oracle.forecasts.assign(all_rounds_, absent);
  for (std::size_t t = 0; t < rows(); ++t) {
    oracle.loss += oracle.round_losses[rounds_[t]] = loss(t, played[t]);
    if (!std::isfinite(oracle.loss))
      reject(Cause::overflow, played[t], rounds_[t], oracle.best_learner);
    if (has_loss_) oracle.forecasts[rounds_[t]] = played[t];
  }
  return oracle;
}

Oracle Record::mix(Values weights) const {
  Vector played(rows());
  for (std::size_t t = 0; t < rows(); ++t) {
    played[t] = dot(weights, row(t));
    if (kind_ == LossKind::log) played[t] = std::clamp(played[t], 0.0, 1.0);  // Against rounding.
  }
  Oracle oracle = play(played);
  oracle.weights.resize(all_learners_);
  for (std::size_t k = 0; k < width(); ++k) oracle.weights[learners_[k]] = weights[k];
  return oracle;
}

Oracle Record::follow(const std::vector<std::size_t>& columns) const {
  Vector played(rows());
  for (std::size_t t = 0; t < rows(); ++t) played[t] = row(t)[columns[t]];
  Oracle oracle = play(played);
  for (std::size_t t = 0; t < rows(); ++t) {
    if (t > 0 && columns[t] == columns[t - 1]) continue;
    const Index first = t > 0 ? rounds_[t] : 0;
    if (t > 0) oracle.path.back().rounds = first - oracle.path.back().first_round;
    oracle.path.push_back({first, all_rounds_ - first, learners_[columns[t]]});
  }
  return oracle;
}

}  // namespace bregot::hindsight
