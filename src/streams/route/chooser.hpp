// Turns requests into tickets. For each model that is allowed and fits the credit,
//
//   score = optimistic level + trust × w·x + price × cost
//
// and the chances are the Tsallis-½ weights of −sharpness × score.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bregot/normaliser.hpp"
#include "src/solvers/transport/coupling.hpp"
#include "src/streams/route/arguments.hpp"
#include "src/streams/route/state.hpp"

namespace bregot::detail::route {

/// Where the choices for a batch are written.
struct Choices {
  std::span<Ticket> tickets;
  std::span<double> features;    ///< Standardised, [count, d].
  std::span<double> allowances;  ///< What each request added to the credit.
};

/// Holds the workspace for a router of one size. No call allocates.
class Chooser {
 public:
  Chooser(std::size_t models, const std::optional<Cost>& switching);

  /// Draws for each request in turn, and moves `traffic` on. The state is only read, so nothing
  /// counts until the caller has kept that.
  void choose(const RouterState& state, Traffic& traffic, View<const double> features,
              const RequestOptions& requests, const Choices& choices);

 private:
  static constexpr Index tile = 32;  // Requests in one product.

  struct Request {
    Index row = 0;
    Rows<bool> allowed;
    Rows<double> costs;
    Values x{};
    Values effects{};  // w·x for each model.
  };

  double estimate_costs(const RouterState& state, const Request& request);
  void find_weights(const RouterState& state, Budget& budget, const Request& request);
  void move_if_it_pays(const DrawCoupling& coupling, Index last, double fee);
  void couple(DrawCoupling& coupling, const RouterState& state, Traffic& traffic);
  void count_switch(Traffic& traffic, Index model) const;
  std::size_t explore(double share, double u, std::size_t drawn);
  Ticket draw(const RouterState& state, Traffic& traffic, Values x);

  Normaliser<double> normaliser_;
  std::optional<DrawCoupling> coupling_;
  // For the batch.
  std::vector<double> levels_;  // Infinite for a retired model.
  double trust_ = 0;
  double sharpness_ = 0;
  double cheapest_ = 0;
  std::vector<double> effects_;
  // For the request. A model that may not run has an infinite cost.
  std::vector<double> costs_;
  std::vector<double> scores_;
  std::vector<double> weights_;
  std::vector<double> chances_;  // The weights, given the last draw, and with exploration.
};

}  // namespace bregot::detail::route
