#include "src/solvers/transport/coupling.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "src/core/access.hpp"
#include "src/core/require.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot::detail {
namespace {

constexpr Mass whole_mass = Mass{1} << 61;

bool has_one_criterion(const CostModel& cost) {
  return cost.kind == CostKind::line || (cost.kind == CostKind::points && cost.dimensions == 1);
}

/// Shares `whole_mass` out by the weights, unless they are all 0, and returns their sum.
double share_mass(std::span<const double> weights, std::span<Mass> masses) {
  double sum = 0;
  bool negative = false;
  for (const double weight : weights) {
    sum += weight;
    negative = negative || weight < 0;
  }
  require(!negative && std::isfinite(sum), "weights to couple must be finite and not negative");
  if (sum == 0) return 0;
  Mass rest = whole_mass;
  std::size_t heaviest = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    masses[i] = static_cast<Mass>(weights[i] / sum * static_cast<double>(whole_mass));
    rest -= masses[i];
    if (weights[i] > weights[heaviest]) heaviest = i;
  }
  masses[heaviest] += rest;
  return sum;
}

}  // namespace

void require_switching_cost(const Cost& cost, Index learners) {
  const CostModel& model = *Access::model(cost);
  require(cost.targets() == learners && cost.sources() == learners,
          "switching: the cost has {} targets and {} sources, but needs {} of each", cost.targets(),
          cost.sources(), learners);
  require(model.one_set, "switching: the cost must be within one set, so leave out its sources");
  require(!model.forbids,
          "switching: the cost forbids a move, but draws follow the weights wherever those go; "
          "give that move a large finite cost");
  require(has_one_criterion(model) || learners <= DrawCoupling::most_in_a_table,
          "switching: a table, or a cost on several criteria, is limited to {} by {}, and this has "
          "{} by {}; a cost on one criterion has no limit",
          DrawCoupling::most_in_a_table, DrawCoupling::most_in_a_table, learners, learners);
}

DrawCoupling::DrawCoupling(const Cost& cost) : model_(Access::model(cost)) {
  const Index count = cost.targets();
  require_switching_cost(cost, count);
  supply_.resize(count);
  demand_.resize(count);
  if (has_one_criterion(*model_)) {
    order_.resize(count);
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int i) { return std::pair(model_->criteria[i], i); });
    stays_first_ = model_->kind == CostKind::line;
    return;
  }
  table_.resize(count * count);
  for (Index k = 0; k < count * count; ++k) table_[k] = model_->at(k % count, k / count);
  stays_first_ = plan_.emplace(table_, count).obeys_triangle_inequality();
}

double DrawCoupling::cost(Index last, Index next) const {
  return table_.empty() ? model_->at(next, last) : table_[last * size() + next];
}

template <class Move>
void DrawCoupling::keep_in_place(Move move) {
  for (Index i = 0; i < size(); ++i) {
    const Mass common = std::min(supply_[i], demand_[i]);
    move(i, i, common);
    supply_[i] -= common;
    demand_[i] -= common;
  }
}

/// The monotone plan, which is optimal for every convex cost on a line.
template <class Move>
void DrawCoupling::move_in_order(Move move) {
  auto target = order_.begin();
  for (const int source : order_) {
    while (supply_[source] > 0) {
      while (demand_[*target] == 0) ++target;
      const Mass mass = std::min(supply_[source], demand_[*target]);
      move(source, *target, mass);
      supply_[source] -= mass;
      demand_[*target] -= mass;
    }
  }
}

double DrawCoupling::step(std::span<const double> from, std::span<const double> to, Index last,
                          std::span<double> next) {
  require(std::ssize(from) == size() && std::ssize(to) == size() && std::ssize(next) == size() &&
              last >= -1 && last < size(),
          "the weights and the last draw must be those of the cost's {} learners", size());
  const bool first = share_mass(from, supply_) == 0;
  const double sum = share_mass(to, demand_);
  require(sum > 0, "nothing can be drawn from weights that are all 0");
  const bool follows = !first && last >= 0 && supply_[last] > 0;
  for (Index i = 0; i < size(); ++i) next[i] = follows ? 0 : to[i] / sum;
  if (first) return 0;

  const auto held = static_cast<double>(follows ? supply_[last] : 0);
  double total = 0;
  const auto move = [&](Index source, Index target, Mass mass) {
    if (mass == 0) return;
    total += static_cast<double>(mass) / static_cast<double>(whole_mass) * cost(source, target);
    if (source == last) next[target] += static_cast<double>(mass) / held;
  };
  if (stays_first_) keep_in_place(move);
  if (plan_) {
    plan_->solve(supply_, demand_);
    plan_->each_move(move);
  } else {
    move_in_order(move);
  }
  return total;
}

}  // namespace bregot::detail
