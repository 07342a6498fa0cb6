#include "route/rows.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "table/code_check.hpp"
#include "table/time_order.hpp"
#include "text.hpp"

namespace bregot::command {
namespace {

constexpr std::size_t most_logged_models = 1000;

View<const double> by_row(const std::vector<double>& values, std::size_t rows) {
  const auto count = static_cast<Index>(rows);
  return values.empty() ? View<const double>() : view(values, {count, std::ssize(values) / count});
}

/// True and yes are 1, also where the first rows have none.
double number_or_truth(Table& table, std::size_t column) {
  const std::optional<bool> truth = read_answer(table.cell(column));
  return truth ? static_cast<double>(*truth) : table.number(column);
}

/// The models of a log, by their names as text in any letter case.
class LoggedModels {
 public:
  explicit LoggedModels(const std::vector<RouterModel>& given) : models_(given) {
    for (const RouterModel& model : given) places_.emplace(fold_case(model.name), places_.size());
  }

  Index place_of(const Table& table, std::size_t column) {
    const std::string_view name = table.cell(column);
    if (content_of(name) == Content::missing) throw table.error(column, "the model is missing");
    const auto [found, fresh] = places_.try_emplace(fold_case(name), places_.size());
    if (fresh) add(table, name);
    if (models_.size() > most_logged_models) {
      throw table.error(column, fmt::format("there are more than {} models; is this their column?",
                                            most_logged_models));
    }
    if (const std::string& first = models_[found->second].name; first != name)
      note("{}: {} is taken as the model {}", table.source(), quote(name), quote(first));
    return static_cast<Index>(found->second);
  }

  /// In their `ModelOrder`, to which it moves the indices in `ran`.
  std::vector<RouterModel> sorted(std::vector<Index>& ran, const RouteSettings& settings) const {
    std::vector<RouterModel> models = models_;
    std::ranges::sort(models, {},
                      [&](const RouterModel& its) { return model_order(its.name, settings); });
    std::vector<Index> moved(models.size());
    for (std::size_t place = 0; place < models.size(); ++place)
      moved[places_.at(fold_case(models[place].name))] = static_cast<Index>(place);
    for (Index& model : ran) model = moved[static_cast<std::size_t>(model)];
    return models;
  }

 private:
  void add(const Table& table, std::string_view name) {
    for (const RouterModel& other : models_) {
      if (read_number(other.name) == read_number(name))
        note("{}: {} and {} are taken as two models", table.source(), quote(other.name),
             quote(name));
    }
    models_.push_back({std::string(name), cost_from_data});
  }

  std::vector<RouterModel> models_;
  std::map<std::string, std::size_t> places_;
};

std::vector<RouterModel> table_models(const RouteRoles& roles, const RouteSettings& settings) {
  std::vector<RouterModel> models;
  models.reserve(roles.outcomes.size());
  for (const RouteRoles::Outcome& its : roles.outcomes)
    models.push_back({its.model, cost_from_data});
  for (const RouterModel& given : settings.usual_costs) {
    const auto found = std::ranges::find(
        models, fold_case(given.name), [](const RouterModel& its) { return fold_case(its.name); });
    if (found == models.end())
      throw InputError("--usual-cost: the table has no losses of {}", quote(given.name));
    found->cost = given.cost;
  }
  return models;
}

void add_row(Table& table, const RouteRoles& roles, RouteRows& rows) {
  rows.lines.push_back(table.line());
  for (const RouteRoles::Outcome& outcome : roles.outcomes) {
    rows.losses.push_back(number_or_truth(table, outcome.loss));
    rows.costs.push_back(outcome.cost ? table.number(*outcome.cost) : NAN);
  }
  for (const std::size_t column : roles.features)
    rows.features.push_back(number_or_truth(table, column));
}

}  // namespace

RouteLog RouteRows::as_log() const {
  return {ran, probabilities, losses, costs, by_row(features, lines.size())};
}

RouteTable RouteRows::as_table() const {
  return {by_row(losses, lines.size()), by_row(costs, lines.size()),
          by_row(features, lines.size())};
}

RouteRows read_route_rows(Table& table, const RouteRoles& roles, const RouteSettings& settings) {
  Columns columns;
  columns.subject = Subject::feature;
  columns.inputs = roles.numeric();
  table.settle_decimal(columns.inputs);
  if (roles.decision) columns.inputs.push_back(roles.decision->model);
  TimeOrder order(table, columns, std::nullopt);
  if (order.rearranges()) order.sort();

  RouteRows rows;
  LoggedModels logged(settings.usual_costs);
  std::size_t unjudged = 0;
  const auto lacks_loss = [&](const RouteRoles::Outcome& its) { return table.missing(its.loss); };
  while (order.next()) {
    if (roles.decision) {
      rows.ran.push_back(logged.place_of(table, roles.decision->model));
      rows.probabilities.push_back(table.number(roles.decision->probability));
    } else if (std::ranges::all_of(roles.outcomes, lacks_loss)) {
      ++unjudged;
      continue;
    }
    add_row(table, roles, rows);
  }
  if (rows.lines.empty()) {
    throw InputError("{} has no rows {}", table.source(),
                     unjudged > 0 ? "with a loss" : "below its header");
  }
  if (unjudged > 0)
    note("{}: left out {} without any loss", table.source(), counted(unjudged, "row"));
  if (!roles.features.empty()) {
    CodeCheck codes(table, columns, roles.features);
    codes.add(rows.lines, rows.features, {});
    codes.finish();
  }
  rows.models = roles.decision ? logged.sorted(rows.ran, settings) : table_models(roles, settings);
  return rows;
}

}  // namespace bregot::command
