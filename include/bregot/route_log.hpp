// What routers with other budgets would have done on past requests. docs/route-logs.md has the
// method.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bregot/error.hpp"
#include "bregot/report.hpp"
#include "bregot/router.hpp"
#include "bregot/view.hpp"

namespace bregot {

/// The decisions of any policy that drew a model for each of n requests, in the order in which they
/// were made. NaN is a value that is not known.
struct RouteLog {
  std::span<const Index> models{};          ///< [n]: the one that ran.
  std::span<const double> probabilities{};  ///< [n]: the chance that it had.
  View<const double> losses{};              ///< [n]
  View<const double> costs{};               ///< [n], or left out.
  /// [n, d], or left out: only what was known before the choice. NaN counts as the column's mean.
  View<const double> features{};
};

/// What every one of p models did on each of n requests.
struct RouteTable {
  View<const double> losses{};    ///< [n, p]. NaN is a model that the request cannot have.
  View<const double> costs{};     ///< [n, p], or left out. NaN counts as the usual cost.
  View<const double> features{};  ///< As for a log.
};

/// A usual cost that is to be the mean of the model's costs in the log or table.
inline constexpr double cost_from_data = std::numeric_limits<double>::quiet_NaN();

struct RouteOptions {
  /// By default eight, spaced evenly in their logarithm between the least and greatest usual cost.
  std::vector<double> budgets{};
  /// For every router. The budget and the number of features are filled in, and there is no total.
  RouterOptions router{};
  /// The losses are given as scores, such as accuracies: the top of `router.loss_range` is best.
  bool scores = false;
  double level = 0.95;  ///< Of the intervals.
  Index delay = 0;      ///< For a table: feedback comes after so many more requests.
  bool trace = false;   ///< Whether to keep each router's `RouteTrace`.
};

/// Bad data in one row.
class BREGOT_API RouteRowError : public ArgumentError {
 public:
  RouteRowError(Index row, const std::string& reason)
      : ArgumentError("row " + std::to_string(row) + ": " + reason), row_(row), reason_(reason) {}

  [[nodiscard]] Index row() const { return row_; }  ///< From 0.
  [[nodiscard]] const char* reason() const { return reason_.what(); }

 private:
  Index row_;
  std::runtime_error reason_;  // Unlike a string, it is copied without throwing.
};

/// A mean over the requests, with its interval.
struct RouteEstimate {
  double value = 0;  ///< NaN if the data cannot support one. The interval holds even then.
  double low = 0;
  double high = 0;
};

/// How one way of choosing models does.
struct RouteOutcome {
  RouteEstimate loss, spend;
  /// The loss is about as well known as if so many of its own requests had been judged.
  double effective_rows = 0;
  /// The share of its choices that the log demonstrably has no losses for.
  double unsupported = 0;
  std::string warning;  ///< Why to take care, or why there is no value; or empty.
};

struct RouteTrace {
  std::vector<Index> models;          ///< [n]: those that the router drew.
  std::vector<double> probabilities;  ///< [n, p]
};

struct RouteEvaluation {
  struct Model : RouteOutcome {
    RouterModel model;  ///< With its usual cost filled in.
  };
  struct Budget : RouteOutcome {
    double budget = 0;
    std::vector<double> shares;  ///< Each model's mean probability.
    /// For a table, the least loss of fixed weights within the budget, if any model is that cheap.
    std::optional<double> best_mixture;
    RouteTrace trace;
  };

  Index requests = 0;
  Index losses = 0;  ///< How many are known.
  double level = 0;
  std::vector<Budget> budgets;         ///< A router under each.
  std::vector<Model> models;           ///< Each one alone, on all requests.
  std::optional<RouteOutcome> logged;  ///< For a log, the policy that made it.
};

/// Estimates the mean loss and spend of a router under each budget, by a doubly robust estimator.
/// That router meets the log's requests in order, and has learned from the log's earlier rows.
/// The seed is 0 by default.
[[nodiscard]] BREGOT_API RouteEvaluation evaluate_routing(const std::vector<RouterModel>& models,
                                                          const RouteLog& log,
                                                          const RouteOptions& options = {});
/// Runs a router under each budget, which learns only from the models that it draws.
[[nodiscard]] BREGOT_API RouteEvaluation evaluate_routing(const std::vector<RouterModel>& models,
                                                          const RouteTable& table,
                                                          const RouteOptions& options = {});

/// A router that has learned all that the data hold, and has spent nothing. `options` must have one
/// budget. It needs no probabilities.
[[nodiscard]] BREGOT_API Router warm_router(const std::vector<RouterModel>& models,
                                            const RouteLog& log, const RouteOptions& options);
[[nodiscard]] BREGOT_API Router warm_router(const std::vector<RouterModel>& models,
                                            const RouteTable& table, const RouteOptions& options);

/// A self-contained page that draws loss against cost.
[[nodiscard]] BREGOT_API std::string route_report(const RouteEvaluation& evaluation,
                                                  const ReportText& text = {});

}  // namespace bregot
