// Estimates from a log. Every prediction and choice for a row is made before that row is learned,
// so the errors of the weighted terms form a martingale.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/core/text/text.hpp"
#include "src/streams/route_log/log_checks.hpp"
#include "src/streams/route_log/requests.hpp"
#include "src/streams/route_log/weighted_mean.hpp"

namespace bregot {
namespace detail::route_log {
namespace {

// Below the first count or above the first share there is a warning, and past the second no value.
constexpr double few_rows = 30;
constexpr double too_few_rows = 5;
constexpr double much_unsupported = 0.1;
constexpr double too_much_unsupported = 0.5;

/// For each model, the share of its rows that have a value.
std::vector<double> known_shares(const Grid& values, const RouteLog& log, std::size_t models) {
  std::vector<double> shares(models);
  std::vector<double> runs(models);
  for (std::size_t row = 0; row < log.models.size(); ++row) {
    const auto model = static_cast<std::size_t>(log.models[row]);
    shares[model] += ((std::isnan(values.cells[row]) ? 0 : 1) - shares[model]) / ++runs[model];
  }
  return shares;
}

/// The loss and the spend of one policy.
struct Means {
  WeightedMean loss, spend;
};

class Estimator {
 public:
  Estimator(const Requests& requests, const RouteLog& log, const RouteOptions& options)
      : requests_(&requests),
        log_(log),
        options_(&options),
        z_(normal_width(options.level)),
        judged_(known_shares(requests.losses, log, requests.models.size())),
        billed_(known_shares(requests.costs, log, requests.models.size())) {
    const double dearest = std::ranges::max(requests.models, {}, &RouterModel::cost).cost;
    least_scale_ = dearest > 0 ? 1e-4 * dearest : 1;
  }

  /// Of each model alone, and of the policy that made the log. It also finds how far costs stray
  /// from their predictions, so it comes first.
  void estimate_fixed_policies(RouteEvaluation& evaluation) {
    Router learner = requests_->router(evaluation.budgets.front().budget, 1);
    std::vector<Means> alone(requests_->models.size());
    Means logged;
    double squares = 0;
    double bills = 0;
    for (std::size_t row = 0; row < requests_->count; ++row) {
      const RoutePrediction predicted = learner.predict(requests_->features(row));
      const auto expect = [&](Means& means, std::size_t model) {
        expect_unseen(means, model, 1, predicted);
        means.loss.expect(predicted.losses[model]);
        means.spend.expect(predicted.costs[model], scale_of(predicted.costs[model]));
      };
      const std::size_t ran = model_of(row);
      for (std::size_t model = 0; model < alone.size(); ++model) expect(alone[model], model);
      observe(alone[ran], row, 1, predicted);
      expect(logged, ran);
      observe(logged, row, log_.probabilities[row], predicted);
      if (const double cost = requests_->costs.cells[row]; !std::isnan(cost)) {
        squares += std::pow((cost - predicted.costs[ran]) / scale_of(predicted.costs[ran]), 2);
        ++bills;
      }
      requests_->teach(learner, row);
    }
    // Costs have no known range, and a long tail: a model may be dear on just the rare requests
    // that a router gives it.
    const double spread = bills > 0 ? std::sqrt(squares / bills) : 0;
    cost_range_ = {-std::min(2 * spread, 1.0), 8 * spread};
    for (std::size_t model = 0; model < alone.size(); ++model)
      conclude(alone[model], evaluation.models[model]);
    conclude(logged, evaluation.logged.emplace());
  }

  /// The router's tickets get no feedback, so its credit follows the costs that it predicts.
  void estimate_router(RouteEvaluation::Budget& result) const {
    Router router = requests_->router(result.budget, 1);
    Means means;
    std::vector<double> chances;
    for (std::size_t row = 0; row < requests_->count; ++row) {
      const RoutePrediction predicted = router.predict(requests_->features(row));
      const Ticket ticket = router.choose(requests_->features(row), {.probabilities = &chances});
      note_draw(result, ticket, chances, requests_->count, options_->trace);
      double loss = 0;
      double cost = 0;
      double scale = 0;
      for (std::size_t model = 0; model < chances.size(); ++model) {
        loss += chances[model] * predicted.losses[model];
        cost += chances[model] * predicted.costs[model];
        scale += chances[model] * scale_of(predicted.costs[model]);
        expect_unseen(means, model, chances[model], predicted);
      }
      means.loss.expect(loss);
      means.spend.expect(cost, scale);
      observe(means, row, chances[model_of(row)], predicted);
      requests_->teach(router, row);
    }
    conclude(means, result);
    if (!result.warning.empty()) result.warning += unjudged_favourite(result.shares);
  }

 private:
  [[nodiscard]] std::size_t model_of(std::size_t row) const {
    return static_cast<std::size_t>(log_.models[row]);
  }
  [[nodiscard]] double scale_of(double cost) const { return std::max(cost, least_scale_); }

  void expect_unseen(Means& means, std::size_t model, double chance,
                     const RoutePrediction& predicted) const {
    if (judged_[model] == 0) means.loss.expect_unseen(chance);
    if (billed_[model] == 0) means.spend.expect_unseen(chance * scale_of(predicted.costs[model]));
  }

  /// `chance` is what the policy gave the model that ran. An outcome also stands for its model's
  /// missing ones.
  void observe(Means& means, std::size_t row, double chance,
               const RoutePrediction& predicted) const {
    const std::size_t ran = model_of(row);
    const double weight = chance / log_.probabilities[row];
    if (const double loss = requests_->losses.cells[row]; !std::isnan(loss))
      means.loss.observe(weight / judged_[ran], loss, predicted.losses[ran]);
    if (const double cost = requests_->costs.cells[row]; !std::isnan(cost)) {
      means.spend.observe(weight / billed_[ran], cost, predicted.costs[ran],
                          scale_of(predicted.costs[ran]));
    }
  }

  void conclude(const Means& means, RouteOutcome& outcome) const {
    outcome.loss = loss_estimate(means.loss, z_, options_->router.loss_range);
    outcome.spend = means.spend.estimate(z_, cost_range_, cost_range_);
    outcome.spend.low = std::max(outcome.spend.low, 0.0);
    outcome.spend.value = std::max(outcome.spend.value, 0.0);
    outcome.effective_rows = means.loss.effective_rows();
    // The verdict must not depend on the level.
    outcome.unsupported = means.loss.unsupported(2);

    if (outcome.unsupported > much_unsupported) {
      outcome.warning = fmt::format(
          "the log has no losses for about {:.0f}% of these choices, which it seldom or never made",
          100 * outcome.unsupported);
    } else if (outcome.effective_rows < few_rows) {
      outcome.warning = fmt::format("the log's losses count as only {:.1f} rows for these choices",
                                    outcome.effective_rows);
    }
    if (outcome.unsupported > too_much_unsupported || outcome.effective_rows < too_few_rows) {
      outcome.loss.value = std::numeric_limits<double>::quiet_NaN();
      outcome.warning.insert(0, "no estimate: ");
    }
  }

  /// Names the model without any loss that the router would choose most, if that is often.
  [[nodiscard]] std::string unjudged_favourite(std::vector<double> shares) const {
    for (std::size_t model = 0; model < shares.size(); ++model) {
      if (judged_[model] > 0) shares[model] = 0;
    }
    const auto most = std::ranges::max_element(shares);
    if (*most < much_unsupported / 2) return "";
    return fmt::format(
        "; it has none of {}, which would get {:.0f}% of the requests",
        quote(requests_->models[static_cast<std::size_t>(most - shares.begin())].name),
        100 * *most);
  }

  const Requests* requests_;
  RouteLog log_;
  const RouteOptions* options_;
  double z_;
  std::vector<double> judged_, billed_;
  double least_scale_ = 0;  // For models that are free.
  ResidualRange cost_range_;
};

}  // namespace
}  // namespace detail::route_log

RouteEvaluation evaluate_routing(const std::vector<RouterModel>& models, const RouteLog& log,
                                 const RouteOptions& options) {
  const detail::route_log::Requests requests(models, log, options);
  require_plausible_draws(requests, log);
  RouteEvaluation evaluation = requests.blank_evaluation();
  detail::route_log::Estimator estimator(requests, log, options);
  estimator.estimate_fixed_policies(evaluation);
  for (RouteEvaluation::Budget& result : evaluation.budgets) estimator.estimate_router(result);
  return evaluation;
}

}  // namespace bregot
