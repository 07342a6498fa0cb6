#include "route/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "text.hpp"

namespace bregot::command {
namespace {

/// More digits would be noise.
std::string rough(double value) {
  if (std::isnan(value)) return "-";
  return std::abs(value) >= 999.5 ? figure(std::round(value)) : fmt::format("{:#.3g}", value);
}

std::string between(const RouteEstimate& estimate) {
  return rough(estimate.low) + " to " + rough(estimate.high);
}

std::string interval_heading(const RouteEvaluation& found) {
  return fmt::format("{:.4g}% interval", 100 * found.level);
}

Row outcome_row(const std::string& name, const RouteOutcome& outcome) {
  return {"  " + printable(name, most_name_width), rough(outcome.loss.value), between(outcome.loss),
          rough(outcome.spend.value)};
}

std::string routers(const RouteEvaluation& found) {
  std::vector<Row> rows = {{"Router with budget", "loss", interval_heading(found), "spend"}};
  if (found.logged) rows[0].push_back(interval_heading(found));
  rows[0].emplace_back(found.logged ? "effective rows" : "best fixed mixture");
  std::string warnings;
  const auto add = [&](const std::string& name, const RouteOutcome& outcome) -> Row& {
    Row& row = rows.emplace_back(outcome_row(name, outcome));
    if (found.logged)
      row.insert(row.end(), {between(outcome.spend), figure(std::round(outcome.effective_rows))});
    return row;
  };
  for (const std::size_t place : evenly_spaced(found.budgets.size(), most_listed_rows)) {
    const RouteEvaluation::Budget& result = found.budgets[place];
    if (!result.warning.empty())
      warnings += footnote(fmt::format("Budget {}: {}.", figure(result.budget), result.warning));
    Row& row = add(figure(result.budget), result);
    if (!found.logged) row.push_back(rough(result.best_mixture.value_or(NAN)));
  }
  if (found.logged) add("as logged", *found.logged);
  if (found.logged && !found.logged->warning.empty())
    warnings += footnote(fmt::format("As logged: {}.", found.logged->warning));
  if (!warnings.empty())
    warnings += footnote("A longer log, or one made with a larger 'explore', would help.");
  return aligned(rows, 5) + warnings +
         footnote(cut_short(most_listed_rows, found.budgets.size(), "budget"));
}

std::string single_models(const RouteEvaluation& found) {
  std::vector<const RouteEvaluation::Model*> order;
  order.reserve(found.models.size());
  for (const RouteEvaluation::Model& model : found.models) order.push_back(&model);
  std::ranges::sort(order, {}, [](const auto* its) { return std::pair(its->model.cost, its); });
  std::vector<Row> rows = {{"One model alone", "loss", interval_heading(found), "spend",
                            found.logged ? "effective rows" : "rows"}};
  for (const std::size_t place : evenly_spaced(order.size(), most_listed_rows)) {
    rows.push_back(outcome_row(order[place]->model.name, *order[place]));
    rows.back().push_back(figure(std::round(order[place]->effective_rows)));
  }
  const bool lacking =
      std::ranges::any_of(order, [](auto* its) { return std::isnan(its->loss.value); });
  return aligned(rows, 4) +
         footnote(lacking ? "A dash means too few losses for an estimate." : "") +
         footnote(cut_short(most_listed_rows, order.size(), "model"));
}

}  // namespace

std::vector<Row> facts(const RouteSettings& settings, const Routed& outcome) {
  const RouteEvaluation& found = outcome.found;
  const auto count = [](Index number, std::string_view noun) {
    return counted(static_cast<std::size_t>(number), noun);
  };
  std::string data =
      fmt::format("a {} of {}, {}", found.logged ? "log" : "full table",
                  count(found.requests, "request"), counted(found.models.size(), "model"));
  if (found.logged) data += ", " + count(found.losses, "judged call");
  const auto [low, high] = settings.options.router.loss_range;
  const std::string loss = quote(outcome.loss_name);
  std::string learning = found.logged ? "from the log's earlier rows" : "from their own draws";
  if (const Index delay = settings.options.delay; delay > 0)
    learning += ", " + count(delay, "request") + " late";
  return {{"Data", data},
          {"Loss", outcome.scores ? fmt::format("{} minus {}", low + high, loss) : loss},
          {"Cost", outcome.cost_name.empty() ? "the usual costs, taken as exact"
                                             : quote(outcome.cost_name)},
          {"Features", outcome.features.empty() ? "none" : quote_all(outcome.features)},
          {"Routers", "learn " + learning}};
}

std::string summary(const RouteSettings& settings, const Routed& outcome) {
  return fmt::format("{}\n{}\n{}", aligned(facts(settings, outcome), 0), routers(outcome.found),
                     single_models(outcome.found));
}

}  // namespace bregot::command
