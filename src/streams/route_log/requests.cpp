#include "src/streams/route_log/requests.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "src/core/require.hpp"
#include "src/core/text/text.hpp"

namespace bregot::detail::route_log {
namespace {

constexpr int default_budgets = 8;
constexpr double not_given = std::numeric_limits<double>::quiet_NaN();

/// A view of rank 1 is one column.
Grid copy_of(View<const double> view, int rank, std::size_t rows, std::string_view name) {
  const Layout& layout = view.layout();
  require(view.device() == Device::cpu, "{}: a router takes host memory", name);
  require(layout.rank() == rank && std::cmp_equal(layout.extent(0), rows),
          "{} must have {} for each of the {}", name, rank == 1 ? "a value" : "a row",
          counted(rows, "request"));
  const Index columns = rank == 1 ? 1 : layout.extent(1);
  require(view.data() != nullptr || layout.size() == 0, "{}: the pointer is null", name);
  Grid grid{static_cast<std::size_t>(columns)};
  grid.cells.reserve(rows * grid.columns);
  for (Index row = 0; row < layout.extent(0); ++row) {
    for (Index column = 0; column < columns; ++column)
      grid.cells.push_back(view.data()[row * layout.stride(0) + column * layout.stride(1)]);
  }
  return grid;
}

/// To two significant digits.
double rounded(double value) {
  const std::string text = fmt::format("{:.1e}", value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace

Requests::Requests(std::vector<RouterModel> given, const RouteLog& log, const RouteOptions& options)
    : count(log.models.size()), models(std::move(given)), options_(&options), ran_(log.models) {
  require(options.delay == 0, "a delay is only for a full table, not for a log");
  for (std::size_t row = 0; row < count; ++row) {
    if (ran_[row] >= 0 && ran_[row] < std::ssize(models)) continue;
    throw RouteRowError(static_cast<Index>(row),
                        fmt::format("there is no model {} among {}", ran_[row], models.size()));
  }
  take_outcomes(log.losses, log.costs, 1);
  take_features(log.features);
}

Requests::Requests(std::vector<RouterModel> given, const RouteTable& table,
                   const RouteOptions& options)
    : models(std::move(given)), options_(&options) {
  require(options.delay >= 0, "the delay must not be negative, but is {}", options.delay);
  require(table.losses.layout().rank() == 2, "the losses of a table must be [requests, models]");
  count = static_cast<std::size_t>(table.losses.layout().extent(0));
  take_outcomes(table.losses, table.costs, 2);
  take_features(table.features);
  for (std::size_t cell = 0; cell < costs.cells.size(); ++cell) {
    double& cost = costs.cells[cell];
    if (std::isnan(cost) && !std::isnan(losses.cells[cell])) cost = models[model_of(cell)].cost;
  }
}

std::size_t Requests::model_of(std::size_t cell) const {
  return ran_.empty() ? cell % models.size() : static_cast<std::size_t>(ran_[cell]);
}

void Requests::take_outcomes(View<const double> given_losses, View<const double> given_costs,
                             int rank) {
  const RouterOptions& router = options_->router;
  require(!router.budget && !router.total && !router.requests,
          "give the budgets in 'budgets', and none among the router's options");
  require(options_->level > 0 && options_->level < 1,
          "the level must be above 0 and below 1, not {}", options_->level);
  require(count > 0, "there are no requests");
  require(!models.empty(), "there are no models");
  losses = copy_of(given_losses, rank, count, "losses");
  costs = given_costs.given() ? copy_of(given_costs, rank, count, "costs")
                              : Grid{losses.columns, std::vector(losses.cells.size(), not_given)};
  require(rank == 1 || (losses.columns == models.size() && costs.columns == models.size()),
          "the losses and costs must have a column for each of the {}",
          counted(models.size(), "model"));

  const auto [low, high] = router.loss_range;
  require(low < high, "the range of losses must rise, but is {} to {}", low, high);
  for (std::size_t cell = 0; cell < losses.cells.size(); ++cell) {
    const auto bad = [&](std::string_view what, double value, std::string_view why) {
      return RouteRowError(static_cast<Index>(cell / losses.columns),
                           fmt::format("the {} {} of {} is {}", what, value,
                                       quote(models[model_of(cell)].name), why));
    };
    double& loss = losses.cells[cell];
    if (loss < low || loss > high) {
      throw bad(options_->scores ? "score" : "loss", loss,
                fmt::format("outside the range from {} to {}", low, high));
    }
    if (options_->scores) loss = std::clamp(low + (high - loss), low, high);
    const double cost = costs.cells[cell];
    if (cost < 0 || std::isinf(cost)) throw bad("cost", cost, cost < 0 ? "negative" : "infinite");
  }
  fill_usual_costs();
}

void Requests::fill_usual_costs() {
  std::vector<double> means(models.size());
  std::vector<double> known(models.size());
  for (std::size_t cell = 0; cell < costs.cells.size(); ++cell) {
    const std::size_t model = model_of(cell);
    if (!std::isnan(costs.cells[cell]))
      means[model] += (costs.cells[cell] - means[model]) / ++known[model];
  }
  for (std::size_t model = 0; model < models.size(); ++model) {
    if (!std::isnan(models[model].cost)) continue;
    require(known[model] > 0, "no cost of the model {} is known; give its usual cost",
            quote(models[model].name));
    models[model].cost = means[model];
  }
}

void Requests::take_features(View<const double> given) {
  if (!given.given()) return;
  features_ = copy_of(given, 2, count, "features");
  std::vector<double>& cells = features_.cells;
  for (std::size_t column = 0; column < features_.columns; ++column) {
    double mean = 0;
    double known = 0;
    for (std::size_t cell = column; cell < cells.size(); cell += features_.columns) {
      if (std::isinf(cells[cell])) {
        throw RouteRowError(static_cast<Index>(cell / features_.columns),
                            fmt::format("feature {} is infinite", column));
      }
      if (!std::isnan(cells[cell])) mean += (cells[cell] - mean) / ++known;
    }
    for (std::size_t cell = column; cell < cells.size(); cell += features_.columns) {
      if (std::isnan(cells[cell])) cells[cell] = mean;
    }
  }
}

std::vector<double> Requests::budgets() const {
  if (!options_->budgets.empty()) return options_->budgets;
  const auto [cheapest, dearest] = std::ranges::minmax(models, {}, &RouterModel::cost);
  require(dearest.cost > 0, "no model costs anything, so give the budgets");
  const double least = cheapest.cost > 0 ? cheapest.cost : dearest.cost / 100;
  std::vector<double> budgets;
  for (int step = 1; step <= default_budgets; ++step) {
    const double budget =
        rounded(least * std::pow(dearest.cost / least, 1.0 * step / default_budgets));
    if (budgets.empty() || budget > budgets.back()) budgets.push_back(budget);
  }
  return budgets;
}

Router Requests::router(double budget, Index max_open) const {
  RouterOptions options = options_->router;
  options.budget = budget;
  options.features = static_cast<Index>(features_.columns);
  options.seed = options.seed.value_or(0);
  options.max_open = max_open;
  return {models, options};
}

Router Requests::live_router() const {
  require(options_->budgets.size() == 1, "a router needs one budget, not {}",
          options_->budgets.size());
  RouterOptions options = options_->router;
  options.budget = options_->budgets.front();
  options.features = static_cast<Index>(features_.columns);
  return {models, options};
}

View<const double> Requests::features(std::size_t row) const {
  return features_.columns == 0 ? View<const double>() : features_.row(row);
}

void Requests::teach_all(Router& router) const {
  if (ran_.empty()) {
    for (std::size_t row = 0; row < count; ++row) teach(router, row);
    return;
  }
  View<const double> rows;
  if (features_.columns > 0)
    rows = {features_.cells.data(),
            {static_cast<Index>(count), static_cast<Index>(features_.columns)}};
  router.learn(rows, ran_, losses.cells, costs.cells);
}

void Requests::teach(Router& router, std::size_t row) const {
  View<const double> one_row;
  if (features_.columns > 0)
    one_row = {features_.row(row).data(), {1, static_cast<Index>(features_.columns)}};
  for (std::size_t column = 0; column < losses.columns; ++column) {
    const auto model = static_cast<Index>(model_of(row * losses.columns + column));
    router.learn(one_row, {&model, 1}, losses.row(row).subspan(column, 1),
                 costs.row(row).subspan(column, 1));
  }
}

RouteEvaluation Requests::blank_evaluation() const {
  RouteEvaluation evaluation;
  evaluation.requests = static_cast<Index>(count);
  evaluation.losses =
      std::ranges::count_if(losses.cells, [](double loss) { return !std::isnan(loss); });
  require(evaluation.losses > 0, "no request has a loss");
  evaluation.level = options_->level;
  for (const RouterModel& model : models) evaluation.models.emplace_back().model = model;
  for (const double budget : budgets()) {
    RouteEvaluation::Budget& result = evaluation.budgets.emplace_back();
    result.budget = budget;
    result.shares.resize(models.size());
    static_cast<void>(router(budget, 1));  // Refuses a bad one before any work.
  }
  return evaluation;
}

void note_draw(RouteEvaluation::Budget& result, const Ticket& ticket,
               std::span<const double> probabilities, std::size_t requests, bool trace) {
  for (std::size_t model = 0; model < probabilities.size(); ++model)
    result.shares[model] += probabilities[model] / static_cast<double>(requests);
  if (!trace) return;
  result.trace.models.push_back(ticket.index);
  result.trace.probabilities.insert(result.trace.probabilities.end(), probabilities.begin(),
                                    probabilities.end());
}

}  // namespace bregot::detail::route_log
