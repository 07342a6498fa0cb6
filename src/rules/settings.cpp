#include "src/rules/settings.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "src/core/access.hpp"
#include "src/core/require.hpp"
#include "src/rules/configurations.hpp"
#include "src/solvers/prior.hpp"
#include "src/solvers/transport/cost_model.hpp"

namespace bregot {

Rate::Rate(double rate) : Rate(std::vector<double>(1, rate)) {}

Rate::Rate(std::vector<double> rates) : values_(std::move(rates)) {
  detail::require(!values_.empty(), "the list of rates is empty; Rate() is the automatic rate");
  for (const double rate : values_) {
    detail::require(rate > 0 && std::isfinite(rate), "the rate must be positive and finite, not {}",
                    rate);
  }
}

namespace detail {
namespace {

Settings settings_of(const Leader& rule) {
  return {rule.divergence, rule.rate, false, rule.correction == Correction::quadratic};
}

Settings settings_of(const Mirror& rule) {
  return {rule.divergence, rule.rate, true, rule.correction == Correction::quadratic};
}

Settings settings_of(const Transport& rule) {
  return {{},
          rule.rate,
          false,
          rule.correction == Correction::quadratic,
          {{TransportRuleKind::transport, rule.cost, rule.alpha}}};
}

Settings settings_of(const Tracking& rule) {
  return {{}, rule.rate, false, false, {{TransportRuleKind::tracking, rule.cost, rule.alpha}}};
}

template <class StepRule>
Settings step_settings(const StepRule& rule, TransportRuleKind kind, std::string_view name) {
  require(!rule.rate.automatic(), "{} needs a fixed rate; transport has an automatic one", name);
  return {{},
          rule.rate,
          false,
          rule.correction == Correction::quadratic,
          {{kind, rule.cost, rule.alpha, rule.solver}}};
}

Settings settings_of(const TransportProximal& rule) {
  return step_settings(rule, TransportRuleKind::proximal, "transport-proximal");
}

Settings settings_of(const TransportLeader& rule) {
  return step_settings(rule, TransportRuleKind::leader, "transport-leader");
}

/// What some rules need to know of the problem.
struct Occasion {
  Index learners;
  const AggregatorOptions& options;
  bool gradient;
  bool custom;
};

template <class R>
Settings settings_of(const R& rule, const Occasion& /*occasion*/) {
  return settings_of(rule);
}

Settings settings_of(const Auto& /*rule*/, const Occasion& occasion) {
  // Past this, the state of its many members would outweigh the learners' own.
  constexpr Index most_for_a_panel = Index{1} << 16;
  const AggregatorOptions& options = occasion.options;
  if (!loss_of(options) || options.bandit || !options.budgets.empty() || occasion.custom ||
      occasion.learners > most_for_a_panel) {
    return settings_of(Leader{});
  }
  return automatic_panel(options.gradient, options.loss == log_wealth_loss());
}

Settings settings_of(const FixedShare& rule, const Occasion& occasion) {
  return fixed_share_panel(rule, occasion.gradient);
}
Settings settings_of(const Boa& rule, const Occasion& occasion) {
  return lone_member(RuleKind::boa, rule.forget, occasion.gradient);
}
Settings settings_of(const MlPoly& rule, const Occasion& occasion) {
  return lone_member(RuleKind::ml_poly, rule.forget, occasion.gradient);
}
Settings settings_of(const MlProd& rule, const Occasion& occasion) {
  return lone_member(RuleKind::ml_prod, rule.forget, occasion.gradient);
}
Settings settings_of(const MlEwa& rule, const Occasion& occasion) {
  return lone_member(RuleKind::ml_ewa, rule.forget, occasion.gradient);
}
Settings settings_of(const Ogd& rule, const Occasion& occasion) {
  return lone_member(RuleKind::ogd, rule.forget, occasion.gradient);
}
Settings settings_of(const Uniform& /*rule*/, const Occasion& /*occasion*/) {
  return lone_member(RuleKind::uniform, 0, false);
}

Settings settings_of(const Ridge& rule, const Occasion& occasion) {
  const std::optional<Loss> loss = loss_of(occasion.options);
  require(loss == square_loss(), "ridge needs forecasts under the square loss, not {}",
          loss ? loss->name() : "losses alone");
  require(occasion.options.criteria.empty(),
          "ridge has weights of either sign, so it has no spending and takes no criteria");
  return ridge_panel(rule);
}

void require_levels(const AggregatorOptions& options) {
  const std::vector<double>& levels = options.levels;
  if (levels.empty()) return;
  require(!options.loss, "levels stand for pinball losses, so the loss {} would be ignored",
          options.loss.value_or(Loss()).name());
  require(!options.bandit, "a bandit makes no forecasts, so it takes no levels");
  require(options.batch % std::ssize(levels) == 0,
          "each of the {} levels is a problem, so the batch must be a multiple of that, not {}",
          levels.size(), options.batch);
  for (std::size_t k = 0; k < levels.size(); ++k) {
    static_cast<void>(pinball_loss(levels[k]));
    if (k > 0)
      require(levels[k] > levels[k - 1], "the levels must rise, but {} follows {}", levels[k],
              levels[k - 1]);
  }
}

/// Seats the rule on a panel where it needs one: to be tuned, or to keep a timetable.
Settings with_panel(const Settings& rule, const AggregatorOptions& options) {
  constexpr Index longest = Index{1} << 40;
  require(options.delay >= 0 && options.delay <= longest,
          "the delay must be from 0 to 2^40 rounds, not {}", options.delay);
  require(options.block >= 1 && options.block <= longest,
          "a block must have from 1 to 2^40 rounds, not {}", options.block);
  const bool tracking = rule.transport && rule.transport->kind == TransportRuleKind::tracking;
  const bool tuned = (rule.mirror || tracking) && rule.rate.automatic();
  if (!rule.panel && !tuned && !DelaySchedule{options.delay, options.block}.lags()) return rule;

  const std::string_view what =
      rule.panel ? "this rule" : (tuned ? "tuning the rate" : "a delay or a block");
  require(!options.bandit, "{} needs every learner's loss, and a bandit sees only one", what);
  require(rule.custom == nullptr, "{} does not run with a generator or loss of your own", what);
  if (rule.panel) {
    require(options.budgets.empty(),
            "only auto, leader, mirror and transport can keep to a budget");
    return rule;
  }
  Settings settings = tuned ? tuned_panel(rule) : lagging_panel(rule);
  settings.forecasting = rule.forecasting;
  settings.gradient = rule.gradient;
  return settings;
}

void adopt(const CustomMaths& custom, const AggregatorOptions& options, Settings& settings) {
  require(std::string_view(custom.version) == BREGOT_VERSION,
          "this program's kernels were compiled for bregot {}, but the library is {}; rebuild it",
          custom.version, BREGOT_VERSION);
  settings.custom = &custom;
  require(!custom.has_loss || !loss_of(options),
          "there is a loss of your own, so the one in the options would be ignored");
  if (!custom.value) return;
  require(!settings.transport, "a transport rule has no generator, so yours would be ignored");
  require(settings.divergence == Divergence(),
          "there is a generator of your own, so the rule's divergence {} would be ignored",
          settings.divergence.name());
  // Any exponent without a fast path gives the weights w and the branches that it needs.
  settings.divergence = custom.weighted ? power(0.75) : tsallis(0.75);
}

void require_feedback(const AggregatorOptions& options, const Settings& settings) {
  require(settings.forecasting || !options.gradient.value_or(false),
          "the gradient trick needs forecasts, so it needs a loss");
  if (!options.bandit) return;
  require(!settings.gradient,
          "the gradient trick needs every forecast, and a bandit sees only one");
  require(!settings.corrected,
          "the quadratic correction needs every loss, and a bandit sees only one");
}

}  // namespace

std::optional<Loss> loss_of(const AggregatorOptions& options) {
  return options.levels.empty() ? options.loss : pinball_loss(options.levels.front());
}

template <class Real>
Settings resolve(Index learners, const Rule& rule, const AggregatorOptions& options,
                 const CustomMaths* custom) {
  require_sizes(options.batch, learners, "batch");
  require_levels(options);
  const bool forecasting = loss_of(options) || (custom != nullptr && custom->has_loss);
  const Occasion occasion{learners, options,
                          forecasting && options.gradient.value_or(!options.bandit),
                          custom != nullptr};
  Settings settings = std::visit([&](const auto& chosen) { return settings_of(chosen, occasion); },
                                 Access::variant(rule));
  settings.forecasting = forecasting;
  settings.gradient = occasion.gradient;
  if (custom != nullptr) adopt(*custom, options, settings);
  const bool chooses = std::holds_alternative<Auto>(Access::variant(rule));
  if (options.bandit && chooses && settings.divergence == Divergence()) {
    settings.divergence = tsallis(0.5);
  }
  const auto rates = static_cast<Index>(settings.rate.values().size());
  require(rates <= 1 || rates == options.batch,
          "there are {} rates for a batch of {}; give one, or one for each problem", rates,
          options.batch);
  for (const double rate : settings.rate.values()) {
    require(rate >= std::numeric_limits<Real>::min() && rate <= std::numeric_limits<Real>::max(),
            "the rate {} is out of this precision's range", rate);
  }
  if (settings.transport) {
    const Cost& cost = settings.transport->cost;
    require(cost.targets() == learners && cost.sources() == learners,
            "the cost has {} targets and {} sources, but there are {} learners", cost.targets(),
            cost.sources(), learners);
    require(Access::model(cost)->one_set,
            "a rule's cost moves mass among the learners, so it takes no sources of its own");
    require(options.budgets.empty() || settings.transport->kind == TransportRuleKind::transport,
            "of the transport rules, only transport can keep to a budget");
  }
  require(!settings.corrected || rates > 0, "the quadratic correction needs a fixed rate");
  require_feedback(options, settings);
  require(options.first_id >= 0 &&
              options.first_id <= std::numeric_limits<Index>::max() - options.batch,
          "first_id must leave every id between 0 and 2^63, which {} does not", options.first_id);
  return with_panel(settings, options);
}

template Settings resolve<float>(Index, const Rule&, const AggregatorOptions&, const CustomMaths*);
template Settings resolve<double>(Index, const Rule&, const AggregatorOptions&, const CustomMaths*);

}  // namespace detail
}  // namespace bregot
