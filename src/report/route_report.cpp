// The page about routers under several budgets.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bregot/route_log.hpp"
#include "src/report/chart.hpp"
#include "src/report/frontier.hpp"
#include "src/report/page.hpp"
#include "src/report/route_mixture.hpp"

namespace bregot {
namespace report {
namespace {

using Budget = RouteEvaluation::Budget;

Point point_of(const RouteOutcome& outcome) { return {outcome.spend.value, outcome.loss.value}; }

std::string span_of(const RouteEstimate& estimate) {
  return number(estimate.low, 3) + " to " + number(estimate.high, 3);
}

std::string hint_of(std::string_view name, const RouteOutcome& outcome) {
  return fmt::format("{}: spend {}, loss {} ({})", shortened(name, 100),
                     number(outcome.spend.value), number(outcome.loss.value, 3),
                     span_of(outcome.loss));
}

/// Up to `most` places, in rising order of `key`.
template <class Key>
std::vector<std::size_t> least_by(std::size_t count, std::size_t most, const Key& key) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(key(i), i); });
  order.resize(std::min(count, most));
  return order;
}

/// Both intervals, as far as they are on the chart.
void draw_cross(Chart& chart, const Axis& x, const Axis& y, const RouteOutcome& outcome,
                const std::string& style) {
  const auto across = [&](double cost) { return std::clamp(cost, x.low, x.high); };
  const auto up = [&](double loss) { return std::clamp(loss, y.low, y.high); };
  const Point point = point_of(outcome);
  chart.line({"interval",
              style,
              {{point.x, up(outcome.loss.low)},
               {point.x, up(outcome.loss.high)},
               {unknown, unknown},
               {across(outcome.spend.low), point.y},
               {across(outcome.spend.high), point.y}}});
}

class RoutePage {
 public:
  RoutePage(const RouteEvaluation& evaluation, std::string unit)
      : found_(&evaluation), unit_(unit.empty() ? "cost" : std::move(unit)) {
    const std::vector<Budget>& all = evaluation.budgets;
    const auto order = least_by(all.size(), all.size(), [&](auto i) { return all[i].budget; });
    for (const std::size_t place : evenly_spaced(all.size(), most_listed_runs))
      budgets_.push_back(&all[order[place]]);
    for (const RouteOutcome& model : evaluation.models) {
      // A dot has no bar, so one from a few lucky rows would pass for the best model.
      const bool known = evaluation.logged ? model.warning.empty() : counts_in_mixture(model);
      models_.push_back(known ? point_of(model) : Point{unknown, unknown});
    }
  }

  [[nodiscard]] std::string summary() const {
    const std::string requests = counted(static_cast<double>(found_->requests), "request");
    const std::string models = counted(static_cast<double>(models_.size()), "model");
    if (!found_->logged) {
      return fmt::format(
          "A full table of {} and {}. Each router started with no knowledge, and learned only from "
          "the models that it drew.",
          requests, models);
    }
    return fmt::format(
        "A log of {} and {}; {} requests have a loss. The figures are estimates for routers that "
        "meet these "
        "requests in order, and have learned from the log’s earlier rows.",
        requests, models, whole(static_cast<double>(found_->losses)));
  }

  [[nodiscard]] std::string chart_card() const {
    const Axis x = cost_axis();
    const std::vector<std::size_t> best = efficient(models_, x);
    const Axis y = loss_axis(best);
    Chart chart(x, y);
    draw_models(chart, x, best);
    Series routers{"router", ink};
    for (const Budget* result : budgets_) {
      routers.points.push_back(point_of(*result));
      const bool refused = std::isnan(result->loss.value);
      draw_cross(chart, x, y, *result, refused ? "soft fine dashed" : "soft fine");
      chart.dot(point_of(*result), ink, budgets_.size() > 30 ? 3 : 5,
                hint_of("budget " + number(result->budget), *result));
    }
    chart.line(routers);
    chart.legend(routers.name, "dot ink");
    if (const auto& logged = found_->logged) {
      draw_cross(chart, x, y, *logged, colour(2) + " fine");
      chart.dot(point_of(*logged), colour(2), 6, hint_of("as logged", *logged));
      chart.legend("as logged", "dot " + colour(2));
    }
    const char* title = "Loss against cost";
    return card(title, chart.html(title, true), chart_note(y), true);
  }

  [[nodiscard]] std::string budgets_card() const {
    const bool is_log = found_->logged.has_value();
    std::vector<Row> rows = {{"Budget", "Loss", interval_name(), "Spend"}};
    const Row more = is_log ? Row{interval_name(), "Effective rows", "Most chosen"}
                            : Row{"Best fixed mixture", "Most chosen"};
    rows[0].insert(rows[0].end(), more.begin(), more.end());
    std::string warnings;
    const auto add = [&](const std::string& name, const RouteOutcome& outcome) -> Row& {
      Row& row = rows.emplace_back(cells(name, outcome));
      if (is_log) row.insert(row.end(), {span_of(outcome.spend), whole(outcome.effective_rows)});
      return row;
    };
    for (const Budget* result : budgets_) {
      if (!result->warning.empty())
        warnings +=
            paragraph(fmt::format("Budget {}: {}.", number(result->budget), result->warning));
      Row& row = add(number(result->budget), *result);
      if (!is_log) row.push_back(number(result->best_mixture.value_or(unknown), 3));
      row.push_back(most_chosen(*result));
    }
    if (const auto& logged = found_->logged) add("as logged", *logged).emplace_back();
    return card("A router under each budget", table(rows) + warnings, "", true);
  }

  [[nodiscard]] std::string models_card() const {
    std::vector<Row> rows = {
        {"Model", "Loss", interval_name(), "Spend", found_->logged ? "Effective rows" : "Rows"}};
    const auto& models = found_->models;
    for (const std::size_t i :
         least_by(models.size(), most_listed_runs, [&](auto i) { return models[i].model.cost; })) {
      rows.push_back(cells(models[i].model.name, models[i]));
      rows.back().push_back(whole(models[i].effective_rows));
    }
    return card("Each model alone", table(rows),
                models.size() > most_listed_runs
                    ? fmt::format("These are the {} cheapest.", most_listed_runs)
                    : "",
                true);
  }

 private:
  [[nodiscard]] std::string interval_name() const {
    return fmt::format("{:.4g}% interval", 100 * found_->level);
  }

  static Row cells(std::string_view name, const RouteOutcome& outcome) {
    return {escaped(name), number(outcome.loss.value, 3), span_of(outcome.loss),
            number(outcome.spend.value, 3)};
  }

  [[nodiscard]] std::string most_chosen(const Budget& result) const {
    const auto most = std::ranges::max_element(result.shares);
    if (most == result.shares.end()) return "";
    const auto& model = found_->models.at(static_cast<std::size_t>(most - result.shares.begin()));
    return escaped(model.model.name, 30) + ", " + percent(*most);
  }

  [[nodiscard]] Axis cost_axis() const {
    Range costs;
    for (const Point& point : models_) {
      if (!std::isnan(point.y)) costs.add(point.x);
    }
    for (const Budget* result : budgets_) costs.add(result->spend.value);
    if (const auto& logged = found_->logged) costs.add(logged->spend.value);
    Axis x = Axis::over(costs, costs.is_vast());
    x.title = shortened(unit_, 30) + " per request";
    return x;
  }

  /// Hopeless models and refused estimates must not flatten the rest.
  [[nodiscard]] Axis loss_axis(std::span<const std::size_t> best) const {
    Range losses;
    const auto add = [&](const RouteOutcome& outcome) {
      if (std::isnan(outcome.loss.value)) return;
      losses.add(outcome.loss.low);
      losses.add(outcome.loss.high);
    };
    for (const std::size_t model : best) losses.add(models_[model].y);
    for (const Budget* result : budgets_) add(*result);
    if (const auto& logged = found_->logged) add(*logged);
    return Axis::over(losses);
  }

  /// A log gets no line of fixed weights, which would pick out the models with the luckiest errors.
  void draw_models(Chart& chart, const Axis& x, std::vector<std::size_t> named) const {
    const auto dot = [&](std::size_t i, std::string_view style) {
      chart.dot(models_[i], style, 4, hint_of(found_->models[i].model.name, found_->models[i]));
    };
    for (std::size_t i = 0; i < models_.size() && models_.size() <= most_named; ++i) dot(i, "rest");
    chart.legend("one model alone", "dot rest");
    if (!found_->logged) named = draw_hull(chart, x, models_, named);
    for (std::size_t i = named.size(); i-- > 0;) {
      dot(named[i], found_->logged ? "rest" : colour(1));
      chart.caption(models_[named[i]], found_->models[named[i]].model.name);
    }
  }

  [[nodiscard]] std::string chart_note(const Axis& y) const {
    std::string note =
        "Loss per request; lower and further left is better. Bars are " + interval_name() + "s.";
    if (!found_->logged) note += " The line of fixed weights is chosen in hindsight.";
    if (std::ranges::any_of(budgets_, [](auto* result) { return std::isnan(result->loss.value); }))
      note += " A dashed bar is a budget that the log gives no estimate for.";
    const auto above = std::ranges::count_if(models_, [&](Point its) { return its.y > y.high; });
    if (above > 0)
      note += " Above the chart: " + counted(static_cast<double>(above), "model") + '.';
    const auto lacking =
        std::ranges::count_if(models_, [](Point its) { return std::isnan(its.y); });
    if (lacking > 0)
      note +=
          " Left out for too few losses: " + counted(static_cast<double>(lacking), "model") + '.';
    return note;
  }

  const RouteEvaluation* found_;
  std::string unit_;
  std::vector<const Budget*> budgets_;  // Those that are shown, the least first.
  std::vector<Point> models_;
};

}  // namespace
}  // namespace report

std::string route_report(const RouteEvaluation& evaluation, const ReportText& text) {
  const report::RoutePage parts(evaluation, text.criterion);
  return report::page(
      text, "",
      report::paragraph(parts.summary()) +
          report::block("cards", parts.chart_card() + parts.budgets_card() + parts.models_card()));
}

}  // namespace bregot
