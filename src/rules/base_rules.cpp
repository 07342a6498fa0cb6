// A checkpoint stores only the base rules of `Auto` and the grid of a `tracking` that tunes its α,
// so every other grid here is part of its format.

#include "src/rules/base_rules.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/core/access.hpp"
#include "src/core/require.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot::detail {
namespace {

/// How fast the base rules with a rate forget the size of the regrets, which that rate is over.
constexpr double scale_forget = 0.01;
/// For all that no formula of opera's fixes.
constexpr double clip = 4;
constexpr BaseRule usual_meta_rule{.kind = RuleKind::boa, .gradient = true, .clip = clip};

/// `count` numbers from `first`, each `factor` times the one before.
std::vector<double> geometric(double first, double factor, int count) {
  std::vector<double> values{first};
  while (std::ssize(values) < count) values.push_back(values.back() * factor);
  return values;
}

RuleConfiguration around(const RuleConfiguration& rule, MetaConfiguration meta, const Rate& rate) {
  return {.engine = std::move(meta),
          .rate = rate,
          .forecasting = rule.forecasting,
          .gradient = rule.gradient};
}

RuleConfiguration at_rates(RuleConfiguration rule, std::vector<double> rates) {
  rule.rate = std::move(rates);
  rule.relative = true;
  return rule;
}

std::vector<double> tracking_rates() { return geometric(0x1p-10, 4, 8); }

}  // namespace

RuleConfiguration lone_rule(const BaseRule& rule) {
  const bool projects = rule.kind == RuleKind::ogd;
  return {AdaptiveConfiguration{{rule}, usual_meta_rule, !projects}, projects ? euclidean() : kl()};
}

RuleConfiguration ranking_rule(RuleKind kind, double share) {
  return {AdaptiveConfiguration{.base_rules = {{.kind = kind, .share = share}},
                                .meta_rule = usual_meta_rule,
                                .delays = false}};
}

RuleConfiguration fixed_share_grid(const FixedShare& rule, bool gradient) {
  const bool shares = rule.share != 0.0;
  require(rule.forget == 0 || !shares,
          "`rule` fixed-share forgets by sharing, so it takes `forget` only with `share` 0");
  // With the gradient trick, higher rates make the weights chaotic.
  const std::vector<double> rates = gradient ? geometric(0.5, 2, 5) : geometric(1, 4, 5);
  std::vector<BaseRule> rules;
  for (const double share : rule.share ? std::vector{*rule.share} : geometric(1e-4, 10, 4)) {
    for (const double rate : rule.rate.automatic() ? rates : std::vector{0.0}) {
      rules.push_back({.kind = shares ? RuleKind::fixed_share : RuleKind::exponential,
                       .gradient = gradient,
                       .forget = shares ? scale_forget : rule.forget,
                       .rate = rate,
                       .share = share,
                       .clip = rate > 0 ? clip : 0});
    }
  }
  return {.engine = AdaptiveConfiguration{std::move(rules), usual_meta_rule, !shares},
          .rate = rule.rate};
}

RuleConfiguration ridge_grid(const Ridge& rule) {
  // Unlike `boa`, this meta-rule gives no weight at all to a base rule that is wild.
  constexpr BaseRule meta_rule{.kind = RuleKind::ml_poly, .gradient = true, .clip = clip};
  return {RidgeConfiguration{rule.penalty ? std::vector{*rule.penalty} : geometric(0.1, 10, 10),
                             !rule.penalty, rule.forget, meta_rule}};
}

bool suits_guard(const AggregatorOptions& options) {
  const std::optional<Loss> loss = loss_of(options);
  return loss && Access::kind(*loss) <= LossKind::pinball;
}

RuleConfiguration automatic_grid(const AggregatorOptions& options) {
  // They seek the best mixture, the best learner, and the best learner of late. A fourth would
  // cost a quarter more time, and gain about half a percent.
  const bool trick = options.gradient.value_or(false);
  std::vector<BaseRule> rules{
      {.kind = RuleKind::ml_poly, .gradient = options.gradient.value_or(true)},
      {.kind = RuleKind::boa, .gradient = trick},
      // The gradient trick's regrets are noisier, so they need a longer memory.
      {.kind = RuleKind::ml_poly, .gradient = trick, .forget = trick ? 0.1 : 0.2}};
  for (BaseRule& rule : rules) rule.clip = clip;
  if (options.loss != log_wealth_loss()) {
    // On short series, mixing so few rules smoothly does better than `ml-poly` or `boa`.
    constexpr BaseRule meta_rule{
        .kind = RuleKind::exponential, .gradient = true, .rate = 1, .clip = clip};
    return {AdaptiveConfiguration{
        .base_rules = std::move(rules), .meta_rule = meta_rule, .guarded = suits_guard(options)}};
  }

  // Prices that revert punish every rule that follows the leaders. So half the wealth starts on the
  // prior, and the meta-rule, at rate 1, lets each base rule keep what it earns.
  rules.push_back({.kind = RuleKind::uniform, .prior = static_cast<double>(rules.size())});
  return {AdaptiveConfiguration{std::move(rules), {.kind = RuleKind::exponential}}};
}

bool tunes_alpha(const Rule& rule) {
  const auto* tracking = std::get_if<Tracking>(&Access::variant(rule));
  return tracking != nullptr && !tracking->alpha && tracking->rate.automatic();
}

TrackingGrid tracking_grid(const Cost& cost, bool forecasting) {
  const CostModel& model = *Access::model(cost);
  // Under α = step / k, about exp(−k) of a learner's weight leaves for a neighbour in each round,
  // and a far learner recovers in a time that grows with k.
  const double neighbour = model.neighbour_cost();
  const double step = neighbour > 0 ? neighbour : cost.default_alpha();
  TrackingGrid grid{{0.003 * step, 0.03 * step, 0.2 * step, 1.5 * step, 1.5 * cost.default_alpha()},
                    geometric(0.0625, 8, 4),
                    usual_meta_rule};
  // The α that suits changes as the best learner moves among closer or farther neighbours.
  grid.meta_rule.forget = 0.03;
  if (!forecasting) grid.meta_rule.kind = RuleKind::ml_poly;  // On losses it follows sooner.
  // A smaller α would be lost in the rounding of the costs.
  const double least = 1e-9 * std::max(std::fabs(model.least), std::fabs(model.largest));
  for (double& alpha : grid.alphas) alpha = std::max(alpha, least);
  return grid;
}

TrackingGrid first_tracking_grid(const Cost& cost) {
  TrackingGrid grid{geometric(0.5, 3, 3), tracking_rates(), usual_meta_rule};
  for (double& alpha : grid.alphas) alpha *= cost.default_alpha();
  return grid;
}

RuleConfiguration tuned(const RuleConfiguration& rule, const TrackingGrid& grid) {
  std::vector<RuleConfiguration> groups(grid.alphas.size(), at_rates(rule, grid.rates));
  for (std::size_t k = 0; k < groups.size(); ++k) {
    std::get<TransportConfiguration>(groups[k].engine).alpha = grid.alphas[k];
  }
  return around(rule, {std::move(groups), static_cast<int>(grid.rates.size()), grid.meta_rule}, {});
}

RuleConfiguration tuned(const RuleConfiguration& rule) {
  const auto* transport = std::get_if<TransportConfiguration>(&rule.engine);
  if (transport != nullptr) {
    return tuned(rule, transport->alpha
                           ? TrackingGrid{{*transport->alpha}, tracking_rates(), usual_meta_rule}
                           : tracking_grid(transport->cost, rule.forecasting));
  }
  // At rates above 1, `mirror` swings so far that rounding decides its weights.
  constexpr int rates = 8;
  return around(
      rule, {{at_rates(rule, geometric(std::pow(3, -7), 3, rates))}, rates, usual_meta_rule}, {});
}

RuleConfiguration delayed(const RuleConfiguration& rule) {
  return around(rule, {{rule}, 1, usual_meta_rule}, rule.rate);
}

}  // namespace bregot::detail
