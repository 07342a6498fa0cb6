// All that a router has learned and counted. A checkpoint is a copy of it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "bregot/router.hpp"
#include "src/streams/route/budget.hpp"
#include "src/streams/route/cost_estimator.hpp"
#include "src/streams/route/loss_estimator.hpp"
#include "src/streams/route/loss_scale.hpp"
#include "src/streams/route/open_tickets.hpp"
#include "src/streams/route/standardiser.hpp"

namespace bregot::detail::route {

struct ModelRecord {
  std::string name;
  double cost = 0;
  Index cost_since = 0;  ///< The requests before it was set, whose costs teach nothing.
  bool retired = false;
  Index draws = 0;
  Index losses = 0;
  double loss_sum = 0;
  Index costs = 0;
  double cost_sum = 0;

  void visit_state(ListVisitor& lists);
};

/// What a choice changes. Choices are made on a copy, so that one that fails changes nothing.
struct Traffic {
  Index requests = 0;
  Standardiser standardiser{};
  Budget budget{};
  /// For each model, its draws whose losses may still come. Some never do, so these counts fade.
  std::vector<double> awaited{};
  Index last_model = -1;
  /// With a switching cost: the last weights, and the draw from them, before any exploration.
  std::vector<double> last_weights{};
  Index last_coupled = -1;
  Index switches = 0;
  double switching_cost = 0;
  double planned_switching_cost = 0;

  void await_one_less(std::size_t model) { awaited[model] = std::max(awaited[model] - 1, 0.0); }
  void visit_state(ListVisitor& lists);
};

struct RouterState {
  std::uint64_t seed = 0;
  double explore = 0;
  LossScale scale;
  std::optional<Cost> switching;
  double switching_fee = 0;
  std::deque<ModelRecord> models;  ///< They never move, since tickets point at their names.
  LossEstimator losses;
  CostEstimator costs;
  Traffic traffic;
  OpenTickets tickets;
  Index faded_until = 0;  ///< The requests at the last `fade_losses`.
  Index cancelled = 0;
  Index ignored = 0;

  /// Validates.
  RouterState(const std::vector<RouterModel>& given, const RouterOptions& given_options);
  explicit RouterState(const Checkpoint& checkpoint);

  [[nodiscard]] Index features() const { return static_cast<Index>(losses.features()); }
  /// Where moves have a fee, a brief high price would pay for a move and then for the way back.
  [[nodiscard]] double price(const Budget& budget) const {
    return budget.price(switching_fee == 0);
  }
  [[nodiscard]] RouterOptions options() const;
  [[nodiscard]] RouterAccount account() const;

  /// Lets the levels fade for the requests since the last call. Losses that come together then
  /// count alike, in whatever order they are.
  void fade_losses();
  /// Takes a loss in the caller's range, for standardised features.
  void learn_loss(std::size_t model, Values x, double loss);

  /// Throws unless the model is valid, and its name new.
  void require_new(const RouterModel& model) const;
  [[nodiscard]] double log_cost(double cost) const;

  [[nodiscard]] Checkpoint into_checkpoint() &&;

 private:
  void visit_state(ListVisitor& lists);
};

}  // namespace bregot::detail::route
