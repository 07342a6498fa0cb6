// A log or a table, checked and copied into the form that a router takes.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bregot/route_log.hpp"

namespace bregot::detail::route_log {

/// Row-major, without gaps.
struct Grid {
  std::size_t columns = 0;
  std::vector<double> cells{};

  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return std::span(cells).subspan(index * columns, columns);
  }
};

class Requests {
 public:
  /// The probabilities are not looked at.
  Requests(std::vector<RouterModel> given, const RouteLog& log, const RouteOptions& options);
  Requests(std::vector<RouterModel> given, const RouteTable& table, const RouteOptions& options);

  /// Those of the options, or else the default ones.
  [[nodiscard]] std::vector<double> budgets() const;
  /// One that knows nothing yet. Its draws repeat from run to run.
  [[nodiscard]] Router router(double budget, Index max_open) const;
  /// The same, for a service.
  [[nodiscard]] Router live_router() const;
  /// Has `router` learn the known losses and costs of a row.
  void teach(Router& router, std::size_t row) const;
  /// The same for all rows. Those of a log may be in any order.
  void teach_all(Router& router) const;
  [[nodiscard]] View<const double> features(std::size_t row) const;
  /// An evaluation that has only its counts and the models' names and costs.
  [[nodiscard]] RouteEvaluation blank_evaluation() const;

  std::size_t count = 0;
  std::vector<RouterModel> models;
  Grid losses, costs;  ///< One column for a log, and one for each model in a table.

 private:
  [[nodiscard]] std::size_t model_of(std::size_t cell) const;
  void take_outcomes(View<const double> given_losses, View<const double> given_costs, int rank);
  void take_features(View<const double> given);
  void fill_usual_costs();

  const RouteOptions* options_;
  std::span<const Index> ran_;  // Empty for a table.
  Grid features_;
};

/// Adds one draw of a router to the shares and, if asked, to the trace.
void note_draw(RouteEvaluation::Budget& result, const Ticket& ticket,
               std::span<const double> probabilities, std::size_t requests, bool trace);

}  // namespace bregot::detail::route_log
