#include "src/streams/route/chooser.hpp"

#include <utility>

#include "src/core/text/hash.hpp"

namespace bregot::detail::route {
namespace {

/// Uniform on [0, 1), from the key alone, so a draw needs no state but the count of requests.
double uniform_for(std::uint64_t seed, std::uint64_t purpose, Index request) {
  const std::uint64_t bits =
      mix_hash(mix_hash(mix_hash(0, seed), purpose), static_cast<std::uint64_t>(request));
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

/// Where the chances sum to just under `u`, the last that is above 0 takes it.
std::size_t inverse_of_sums(Values chances, double u) {
  std::size_t found = 0;
  for (std::size_t i = 0; i < chances.size() && u >= 0; ++i) {
    if (chances[i] > 0) found = i;
    u -= chances[i];
  }
  return found;
}

}  // namespace

Chooser::Chooser(std::size_t models, const std::optional<Cost>& switching)
    : normaliser_(Context::cpu({.threads = 1}), 1, static_cast<Index>(models),
                  {.divergence = tsallis(0.5)}),
      levels_(models),
      effects_(tile * PaddedMatrix(0, models).stride()),
      costs_(models),
      scores_(models),
      weights_(models),
      chances_(models) {
  if (switching) coupling_.emplace(*switching);
}

void Chooser::choose(const RouterState& state, Traffic& traffic, View<const double> features,
                     const RequestOptions& requests, const Choices& choices) {
  const Index count = std::ssize(choices.tickets);
  const Index models = std::ssize(levels_);
  const Index width = state.features();
  read_features(features, count, width, choices.features);
  Request request{.allowed = {requests.allowed, count, models, true, "allowed", "models"},
                  .costs = {requests.costs, count, models, true, "costs", "models"}};
  if (requests.probabilities != nullptr) requests.probabilities->resize(count * models);

  trust_ = state.losses.trust();
  sharpness_ = state.losses.sharpness();
  cheapest_ = unlimited;
  for (std::size_t i = 0; const ModelRecord& model : state.models) {
    levels_[i] = model.retired ? unlimited : state.losses.optimistic_level(i, traffic.awaited[i]);
    if (!model.retired) cheapest_ = std::min(cheapest_, state.costs.mean(i));
    ++i;
  }

  const PaddedMatrix& slopes = state.losses.own_slopes();
  const std::size_t stride = slopes.stride();
  for (Index first = 0; first < count; first += tile) {
    const Index rows = std::min(tile, count - first);
    const std::span x = choices.features.subspan(first * width, rows * width);
    for (Index i = 0; i < rows; ++i) traffic.standardiser.take(x.subspan(i * width, width));
    slopes.multiply(x, std::span(effects_).first(rows * stride));

    // Each draw changes the credit, and so the price of the next.
    for (Index i = 0; i < rows; ++i) {
      request.row = first + i;
      request.x = x.subspan(i * width, width);
      request.effects = Values(effects_).subspan(i * stride, stride);
      choices.allowances[request.row] = traffic.budget.admit();
      find_weights(state, traffic.budget, request);
      choices.tickets[request.row] = draw(state, traffic, request.x);
      if (requests.probabilities != nullptr)
        std::ranges::copy(chances_, requests.probabilities->begin() + request.row * models);
    }
  }
}

/// Returns the least of them.
double Chooser::estimate_costs(const RouterState& state, const Request& request) {
  const double size = state.costs.size(request.x);
  double least = unlimited;
  for (std::size_t i = 0; i < costs_.size(); ++i) {
    costs_[i] = unlimited;
    const bool allowed = !request.allowed.given() || request.allowed(request.row, i);
    if (!allowed || levels_[i] == unlimited) continue;
    costs_[i] = request.costs.given() ? request.costs(request.row, i) : state.costs.mean(i) * size;
    if (request.costs.given()) check_cost(costs_[i], "each of the costs");
    least = std::min(least, costs_[i]);
  }
  require(least < unlimited, "allowed: it leaves no model that is not retired");
  return least;
}

void Chooser::find_weights(const RouterState& state, Budget& budget, const Request& request) {
  const double least = estimate_costs(state, request);
  if (least > budget.left()) {
    throw BudgetExhausted(fmt::format(
        "{:.6g} of the total of {:.6g} is spent{}, and the cheapest allowed model needs {:.6g}",
        budget.spent(), budget.total(),
        request.row > 0 ? " or needed by the batch's earlier requests" : "", least));
  }
  const double price = state.price(budget);
  const double limit = budget.limit();
  const double spare = budget.has_total() ? budget.spare(cheapest_) : unlimited;
  // Scores and costs, of the best model and of the best within the limit.
  std::pair best{unlimited, 0.0};
  std::pair best_within = best;
  for (std::size_t i = 0; i < costs_.size(); ++i) {
    const double cost = costs_[i];
    // Less the least cost, or a high price would round the losses away.
    scores_[i] = levels_[i] + trust_ * request.effects[i] + price * (cost - least);
    // A total cannot be repaid, so there a model must fit even at its worst.
    const bool in_total = cost + state.costs.overrun(i) <= spare;
    if (cost > least && (!in_total || cost > limit)) costs_[i] = unlimited;
    weights_[i] = costs_[i] == unlimited ? -unlimited : -sharpness_ * scores_[i];
    if (in_total && scores_[i] < best.first) best = {scores_[i], cost};
    if (costs_[i] < unlimited && scores_[i] < best_within.first) best_within = {scores_[i], cost};
  }
  if (best.first < best_within.first) budget.note_shortfall(best.second - best_within.second);
  normaliser_.solve(weights_, weights_);
}

/// Leaves the last model only with such a chance that the expected fee is what staying would lose
/// in this request. So it waits about until staying has cost as much as a move.
void Chooser::move_if_it_pays(const DrawCoupling& coupling, Index last, double fee) {
  double gain = 0;
  double whole_fee = 0;
  for (Index i = 0; i < coupling.size(); ++i) {
    if (weights_[i] == 0) continue;
    gain += weights_[i] * (scores_[last] - scores_[i]);
    whole_fee += weights_[i] * fee * (coupling.cost(last, i) - coupling.cost(last, last));
  }
  gain = std::max(gain, 0.0);
  if (costs_[last] == unlimited || whole_fee <= gain) return;
  const double share = gain / whole_fee;
  for (double& chance : chances_) chance *= share;
  chances_[last] += 1 - share;
}

void Chooser::couple(DrawCoupling& coupling, const RouterState& state, Traffic& traffic) {
  if (state.switching_fee == 0) {
    coupling.step(traffic.last_weights, weights_, traffic.last_coupled, chances_);
    traffic.last_weights = weights_;
  } else if (traffic.last_coupled >= 0) {
    move_if_it_pays(coupling, traffic.last_coupled, state.switching_fee / state.scale.unit());
  }
}

void Chooser::count_switch(Traffic& traffic, Index model) const {
  const Index last = std::exchange(traffic.last_model, model);
  if (last < 0) return;
  if (model != last) ++traffic.switches;
  if (!coupling_) return;
  traffic.switching_cost += coupling_->cost(last, model);
  for (Index i = 0; i < coupling_->size(); ++i)
    traffic.planned_switching_cost += chances_[i] * coupling_->cost(last, i);
}

/// Mixes a uniform share into the chances, and with that chance replaces the draw.
std::size_t Chooser::explore(double share, double u, std::size_t drawn) {
  const auto fitting = std::ssize(costs_) - std::ranges::count(costs_, unlimited);
  for (std::size_t i = 0; i < costs_.size(); ++i) {
    weights_[i] = costs_[i] == unlimited ? 0 : share / static_cast<double>(fitting);
    chances_[i] = (1 - share) * chances_[i] + weights_[i];
  }
  return u < share ? inverse_of_sums(weights_, u) : drawn;
}

Ticket Chooser::draw(const RouterState& state, Traffic& traffic, Values x) {
  const Index number = ++traffic.requests;
  chances_ = weights_;
  if (coupling_) couple(*coupling_, state, traffic);
  std::size_t i = inverse_of_sums(chances_, uniform_for(state.seed, 0, number));
  if (coupling_) traffic.last_coupled = static_cast<Index>(i);
  // After the coupling, so that every model keeps a chance and no trial lasts.
  if (state.explore > 0) i = explore(state.explore, uniform_for(state.seed, 1, number), i);

  const auto model = static_cast<Index>(i);
  traffic.budget.charge(costs_[i]);
  levels_[i] = state.losses.optimistic_level(i, ++traffic.awaited[i]);
  count_switch(traffic, model);
  return {.id = ticket_id(state.seed, number, model, x),
          .index = model,
          .model = state.models[i].name,
          .probability = chances_[i],
          .reserved = costs_[i]};
}

}  // namespace bregot::detail::route
