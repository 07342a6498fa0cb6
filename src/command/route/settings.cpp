#include "route/settings.hpp"

#include <algorithm>
#include <cmath>

#include "options/values.hpp"
#include "run/budgets.hpp"
#include "table/cells.hpp"

namespace bregot::command {
namespace {

std::vector<RouterModel> parse_usual_costs(const std::vector<std::string>& lists) {
  std::vector<RouterModel> models;
  CellSplitter splitter;
  for (const std::string& list : lists) {
    for (const std::string_view item : splitter.split(list, ',')) {
      const std::size_t sign = item.rfind('=');
      const std::string name(trim(item.substr(0, sign)));
      const double cost = parse_finite(trim(item.substr(sign + 1))).value_or(-1);
      if (sign == std::string_view::npos || name.empty() || cost < 0) {
        throw InputError("--usual-cost must be like small=0.1,large=2, not {}", quote(item));
      }
      const auto same = [&](const RouterModel& its) {
        return fold_case(its.name) == fold_case(name);
      };
      if (std::ranges::any_of(models, same))
        throw InputError("--usual-cost has {} twice", quote(name));
      models.push_back({name, cost});
    }
  }
  return models;
}

std::array<double, 2> parse_range(std::string_view text) {
  const std::vector<std::string_view> ends = split(text, ':');
  const double low = parse_finite(ends.front()).value_or(NAN);
  const double high = parse_finite(ends.back()).value_or(NAN);
  if (ends.size() == 2 && low < high) return {low, high};
  throw InputError("--range must be LOW:HIGH, such as 0:100, not {}", quote(text));
}

double parse_share(std::string_view option, const std::string& text) {
  if (const auto value = parse_finite(text); value && *value >= 0 && *value <= 1) return *value;
  throw InputError("{} must be a number from 0 to 1, not {}", option, quote(text));
}

}  // namespace

RouteSettings make_settings(const RouteArguments& given) {
  RouteSettings settings;
  set_common(given, settings);
  // All rows are held anyway, so their order may as well be judged from all.
  settings.table.known_unordered = true;
  settings.table.can_ignore = false;
  // The reader knows the header by these names.
  settings.table.columns = given.features;
  for (const Given* name : {&given.model, &given.probability, &given.loss, &given.score}) {
    if (*name) settings.table.columns.push_back(name->value_or(""));
  }
  settings.model = given.model;
  settings.probability = given.probability;
  settings.loss = given.loss;
  settings.score = given.score;
  settings.cost = given.cost;
  settings.features = given.features;
  settings.usual_costs = parse_usual_costs(given.usual_costs);
  settings.save_path = given.save;
  if (given.loss && given.score) throw InputError("give either --loss or --score, not both");

  RouteOptions& options = settings.options;
  if (given.budget) options.budgets = parse_budgets(*given.budget);
  if (given.range) options.router.loss_range = parse_range(*given.range);
  if (given.explore) options.router.explore = parse_share("--explore", *given.explore);
  if (given.level) options.level = parse_share("--level", *given.level);
  if (given.seed) options.router.seed = whole_number<std::uint64_t>("--seed", *given.seed, 0);
  if (given.delay) options.delay = whole_number<Index>("--delay", *given.delay, 0);
  if (given.save && options.budgets.size() != 1)
    throw InputError("--save needs one --budget, for the router to start with");
  return settings;
}

}  // namespace bregot::command
