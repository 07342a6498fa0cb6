// Routers on logs and full tables.

#include <bregot/route_log.hpp>

#include "binding.hpp"

namespace bregot::python {
namespace {

/// The arrays of a log or, without `ran`, of a table.
class RouteData {
 public:
  RouteData(const nb::dict& data, const nb::dict& given)
      : ran_(nb::cast<std::optional<std::vector<Index>>>(data["ran"])),
        losses_(nb::cast<Argument>(data["losses"])),
        costs_(nb::cast<Argument>(data["costs"])),
        features_(nb::cast<Argument>(data["features"])) {
    const Settings column(data);
    std::vector<std::string> names;
    std::vector<double> usual;
    column("names", names);
    column("usual_costs", usual);
    column("probabilities", probabilities_);
    for (std::size_t i = 0; i < names.size(); ++i) models_.push_back({names[i], usual.at(i)});
    column("scores", options_.scores);
    column("least_loss", options_.router.loss_range[0]);
    column("most_loss", options_.router.loss_range[1]);

    const Settings get(given);
    get("budgets", options_.budgets);
    get("level", options_.level);
    get("delay", options_.delay);
    get("trace", options_.trace);
    get("seed", options_.router.seed);
    get("burst", options_.router.burst);
    get("max_credit", options_.router.max_credit);
    get("explore", options_.router.explore);
  }

  /// Calls `use(models, log or table, options)` without the GIL.
  template <class Use>
  auto operator()(const Use& use) const {
    const Unlocked unlocked;
    if (!ran_) return use(models_, RouteTable{losses_, costs_, features_}, options_);
    return use(models_, RouteLog{*ran_, probabilities_, losses_, costs_, features_}, options_);
  }

 private:
  std::optional<std::vector<Index>> ran_;
  Argument losses_, costs_, features_;
  std::vector<double> probabilities_;
  std::vector<RouterModel> models_;
  RouteOptions options_;
};

nb::dict outcome_fields(const RouteOutcome& outcome) {
  nb::dict fields;
  fields["loss"] = nb::make_tuple(outcome.loss.value, outcome.loss.low, outcome.loss.high);
  fields["spend"] = nb::make_tuple(outcome.spend.value, outcome.spend.low, outcome.spend.high);
  fields["effective_rows"] = outcome.effective_rows;
  fields["unsupported"] = outcome.unsupported;
  fields["warning"] = outcome.warning;
  return fields;
}

nb::dict evaluate(const nb::dict& data, const nb::dict& given) {
  RouteEvaluation found =
      RouteData(data, given)([](const auto&... all) { return evaluate_routing(all...); });
  nb::dict fields;
  fields["page"] = route_report(found, report_text(Settings(given)));
  fields["requests"] = found.requests;
  fields["losses"] = found.losses;
  fields["level"] = found.level;
  fields["logged"] = found.logged ? nb::object(outcome_fields(*found.logged)) : nb::none();
  nb::list models;
  for (const RouteOutcome& model : found.models) models.append(outcome_fields(model));
  fields["models"] = models;
  nb::list budgets;
  for (RouteEvaluation::Budget& result : found.budgets) {
    const nb::dict its = outcome_fields(result);
    its["budget"] = result.budget;
    its["shares"] = result.shares;
    its["best_mixture"] = result.best_mixture;
    its["drawn"] = Block::of(std::move(result.trace.models)).numpy();
    its["probabilities"] = Block::of(std::move(result.trace.probabilities)).numpy();
    budgets.append(its);
  }
  fields["budgets"] = budgets;
  return fields;
}

Checkpoint warm(const nb::dict& data, const nb::dict& given) {
  return RouteData(data,
                   given)([](const auto&... all) { return warm_router(all...).checkpoint(); });
}

/// The names that `bregot route --save` keeps; none for any other checkpoint.
std::vector<std::string> route_features(const Checkpoint& saved) {
  const auto list = saved.lists.find("route.features");
  const auto* names =
      list == saved.lists.end() ? nullptr : std::get_if<std::vector<std::string>>(&list->second);
  return names != nullptr ? *names : std::vector<std::string>();
}

}  // namespace

void bind_route_log(nb::module_& module) {
  module.def("evaluate_routing", &evaluate);
  module.def("warm_router", &warm);
  module.def("route_features", &route_features);
}

}  // namespace bregot::python
