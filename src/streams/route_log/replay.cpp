// Runs routers on a full table.
#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "bregot/priors.hpp"
#include "src/report/route_mixture.hpp"
#include "src/streams/route_log/requests.hpp"
#include "src/streams/route_log/weighted_mean.hpp"

namespace bregot {
namespace detail::route_log {
namespace {

/// The losses and costs of the cells that one policy took.
class Taken {
 public:
  Taken(const Requests& requests, const RouteOptions& options)
      : requests_(&requests), options_(&options) {}

  CallResult add(std::size_t row, std::size_t model) {
    const double loss = requests_->losses.row(row)[model];
    const double cost = requests_->costs.row(row)[model];
    const double least = options_->router.loss_range[0];
    loss_.expect(least);
    loss_.observe(1, loss, least);
    spent_ += cost;
    ++count_;
    return {loss, cost};
  }

  /// The spend is exact. The interval of the loss is for more requests like these.
  void conclude(RouteOutcome& outcome) const {
    const auto [low, high] = options_->router.loss_range;
    outcome.effective_rows = count_;
    outcome.spend = {spent_ / count_, spent_ / count_, spent_ / count_};
    outcome.loss = count_ > 0 ? loss_estimate(loss_, normal_width(options_->level), {low, high})
                              : RouteEstimate{std::numeric_limits<double>::quiet_NaN(), low, high};
  }

 private:
  const Requests* requests_;
  const RouteOptions* options_;
  WeightedMean loss_;
  double spent_ = 0;
  double count_ = 0;
};

void score_models(const Requests& requests, const RouteOptions& options,
                  RouteEvaluation& evaluation) {
  std::vector<Taken> alone(requests.models.size(), Taken(requests, options));
  for (std::size_t row = 0; row < requests.count; ++row) {
    bool served = false;
    for (std::size_t model = 0; model < alone.size(); ++model) {
      if (std::isnan(requests.losses.row(row)[model])) continue;
      alone[model].add(row, model);
      served = true;
    }
    if (!served) throw RouteRowError(static_cast<Index>(row), "no model has a loss");
  }
  for (std::size_t model = 0; model < alone.size(); ++model) {
    RouteOutcome& outcome = evaluation.models[model];
    alone[model].conclude(outcome);
    outcome.unsupported = 1 - outcome.effective_rows / static_cast<double>(requests.count);
    if (outcome.unsupported > 0) outcome.warning = "only of the requests that it has a loss for";
  }
}

std::optional<double> best_mixture(const RouteEvaluation& evaluation, double budget) {
  std::vector<double> losses;
  std::vector<double> costs;
  for (const RouteOutcome& model : evaluation.models) {
    if (!report::counts_in_mixture(model)) continue;
    losses.push_back(model.loss.value);
    costs.push_back(model.spend.value);
  }
  if (costs.empty()) return std::nullopt;
  const auto [cheapest, dearest] = std::ranges::minmax(costs);
  // A mean of equal costs may be rounded up.
  if (budget < cheapest * (1 - 1e-9)) return std::nullopt;
  const std::vector<double> weights =
      budget_prior(losses, costs, std::clamp(budget, cheapest, dearest));
  double loss = 0;
  for (std::size_t model = 0; model < weights.size(); ++model)
    loss += weights[model] * losses[model];
  return loss;
}

void run_router(const Requests& requests, const RouteOptions& options,
                RouteEvaluation::Budget& result) {
  const auto delay = std::min(static_cast<std::size_t>(options.delay), requests.count);
  Router router = requests.router(result.budget, static_cast<Index>(delay + 1));
  std::vector<std::pair<Ticket, CallResult>> open(delay + 1);
  const std::size_t models = requests.models.size();
  const auto allowed = std::make_unique<bool[]>(models);
  std::vector<double> chances;
  Taken taken(requests, options);
  for (std::size_t row = 0; row < requests.count; ++row) {
    std::ranges::transform(requests.losses.row(row), allowed.get(),
                           [](double loss) { return !std::isnan(loss); });
    const Ticket ticket =
        router.choose(requests.features(row),
                      {.allowed = std::span(allowed.get(), models), .probabilities = &chances});
    note_draw(result, ticket, chances, requests.count, options.trace);
    open[row % open.size()] = {ticket, taken.add(row, static_cast<std::size_t>(ticket.index))};
    if (row < delay) continue;
    const auto& [due, feedback] = open[(row - delay) % open.size()];
    router.feedback(due, feedback);
  }
  taken.conclude(result);
}

}  // namespace
}  // namespace detail::route_log

RouteEvaluation evaluate_routing(const std::vector<RouterModel>& models, const RouteTable& table,
                                 const RouteOptions& options) {
  const detail::route_log::Requests requests(models, table, options);
  RouteEvaluation evaluation = requests.blank_evaluation();
  detail::route_log::score_models(requests, options, evaluation);
  for (RouteEvaluation::Budget& result : evaluation.budgets) {
    detail::route_log::run_router(requests, options, result);
    result.best_mixture = detail::route_log::best_mixture(evaluation, result.budget);
  }
  return evaluation;
}

}  // namespace bregot
