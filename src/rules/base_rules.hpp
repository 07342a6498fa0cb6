// Which base rules make up a rule, and the grids that tune what a rule leaves out.
#pragma once

#include "kernels/rules/list.hpp"
#include "src/rules/configuration.hpp"

namespace bregot::detail {

RuleConfiguration lone_rule(const BaseRule& rule);
/// The same for one whose weights follow from the round's own forecasts.
RuleConfiguration ranking_rule(RuleKind kind, double share = 0);
RuleConfiguration fixed_share_grid(const FixedShare& rule, bool gradient);
RuleConfiguration ridge_grid(const Ridge& rule);
/// Whether forecasts and targets have the same unit, as the guard of `Auto` needs.
bool suits_guard(const AggregatorOptions& options);
/// What `Auto` runs on forecasts. `gradient`, if given, holds for every base rule.
RuleConfiguration automatic_grid(const AggregatorOptions& options);

/// `tracking` runs each α at each rate, and the meta-rule weighs them.
struct TrackingGrid {
  std::vector<double> alphas;
  std::vector<double> rates;
  BaseRule meta_rule;
};

/// Whether it is `tracking` with neither α nor a rate.
bool tunes_alpha(const Rule& rule);
TrackingGrid tracking_grid(const Cost& cost, bool forecasting);
/// The grid of a checkpoint that stores none.
TrackingGrid first_tracking_grid(const Cost& cost);

/// `mirror` or `tracking`, at a grid of the settings that it leaves out.
RuleConfiguration tuned(const RuleConfiguration& rule);
RuleConfiguration tuned(const RuleConfiguration& rule, const TrackingGrid& grid);
/// A Bregman or transport rule whose weights are issued late.
RuleConfiguration delayed(const RuleConfiguration& rule);

}  // namespace bregot::detail
