// The one place that decides which rules and options go together.

#include "src/rules/configuration.hpp"

#include <limits>

#include "src/core/access.hpp"
#include "src/core/require.hpp"
#include "src/rules/base_rules.hpp"
#include "src/rules/table.hpp"
#include "src/solvers/prior.hpp"
#include "src/solvers/transport/cost_model.hpp"
#include "src/solvers/transport/coupling.hpp"

namespace bregot {
namespace detail {
namespace {

void require_levels(const AggregatorOptions& options) {
  const std::vector<double>& levels = options.levels;
  if (levels.empty()) return;
  require(!options.loss, "levels stand for pinball losses, so the loss {} would be ignored",
          options.loss.value_or(Loss()).name());
  require(!options.bandit, "with `bandit` no forecasts are mixed, so there are no `levels`");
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

/// For `option`, which needs mixed forecasts in the unit of their targets.
void require_point_forecasts(std::string_view option, const AggregatorOptions& options,
                             bool forecasting) {
  require(forecasting, "`{}` is for forecasts of a `target`, and these learners give losses",
          option);
  require(options.levels.empty(), "`{}` is for point forecasts, so it does not go with `levels`",
          option);
  require(!options.bandit, "with `bandit` no forecasts are mixed, so there is no `{}`", option);
  require(!options.loss || suits_guard(options),
          "`{}` needs forecasts in the unit of their targets, which the loss {} does not have",
          option, options.loss.value_or(Loss()).name());
}

void require_calibration(const AggregatorOptions& options, bool forecasting) {
  require(!options.calibrate || !options.levels.empty(),
          "`calibrate` is for quantiles, so it needs `levels`");
  if (options.debias) {
    require_point_forecasts("debias", options, forecasting);
    require(options.loss.has_value(), "`debias` does not run with a loss of your own");
  }
  const std::vector<double>& levels = options.intervals;
  if (levels.empty()) return;
  constexpr std::size_t most = 64;
  require(levels.size() <= most, "`interval` takes at most {} levels, not {}", most, levels.size());
  for (std::size_t k = 0; k < levels.size(); ++k) {
    require(levels[k] > 0 && levels[k] < 1,
            "the level of an `interval` must lie between 0 and 1, as 0.9 does for 90%, not {}",
            levels[k]);
    if (k > 0) {
      require(levels[k] > levels[k - 1], "the levels of `interval` must rise, but {} follows {}",
              levels[k], levels[k - 1]);
    }
  }
  require_point_forecasts("interval", options, forecasting);
}

bool lags(const AggregatorOptions& options) {
  constexpr Index longest = Index{1} << 40;
  require(options.delay >= 0 && options.delay <= longest,
          "the delay must be from 0 to 2^40 rounds, not {}", options.delay);
  require(options.block >= 1 && options.block <= longest,
          "a block must have from 1 to 2^40 rounds, not {}", options.block);
  return DelaySchedule{options.delay, options.block}.lags();
}

void require_accepted(const RuleInfo& rule, const AggregatorOptions& options) {
  if (!options.budgets.empty() && !rule.traits.budget) {
    refuse("`rule` {} cannot keep to a `budget`; use `rule` {}", rule.name,
           rules_with([](const RuleInfo& other) { return other.traits.budget; }));
  }
  if (options.bandit && !rule.traits.bandit) {
    refuse("`rule` {} needs every learner's loss, and `bandit` sees only one; use `rule` {}",
           rule.name, rules_with([](const RuleInfo& other) { return other.traits.bandit; }));
  }
  const std::optional<Loss> loss = loss_of(options);
  require(!rule.traits.needs_forecasts || (loss && loss->has_target()),
          "`rule` {} combines forecasts, so it needs a loss with a `target`", rule.name);
}

void require_bandit_feedback(const RuleInfo& rule, const RuleConfiguration& configuration,
                             const AggregatorOptions& options) {
  require(!configuration.gradient, "`gradient` needs every forecast, and `bandit` sees only one");
  require(!configuration.corrected,
          "the quadratic `correction` needs every loss, and `bandit` sees only one");
  require(!rule.traits.tunes_rate || !configuration.rate.automatic(),
          "with `bandit`, `rule` {} needs a fixed `rate`, since tuning needs every loss",
          rule.name);
  require(!lags(options),
          "a `delay` or a `block` needs every learner's loss, and `bandit` sees only one");
}

void require_coupled_draws(const RuleInfo& rule, const AggregatorOptions& options, bool own_loss) {
  require(rule.traits.draws,
          "`rule` {} has weights of either sign, so it has no draws for `switching`", rule.name);
  require(!options.bandit,
          "`bandit` learns from independent draws, and those of `switching` would mislead it; a "
          "Router can switch and learn from one loss");
  require(!lags(options),
          "with `switching` each draw follows that of the last update, so there is no `delay` or "
          "`block`; a Router takes late feedback");
  require(options.levels.empty(), "`switching` is for draws of one learner, not for `levels`");
  require(!own_loss, "`switching` does not run with a loss of your own");
}

template <class Real>
void require_rates(const RuleInfo& rule, const RuleConfiguration& configuration, Index batch) {
  const std::vector<double>& rates = configuration.rate.values();
  require(!rates.empty() || !rule.traits.needs_rate,
          "`rule` {} needs a fixed `rate`; transport has an automatic one", rule.name);
  require(!rates.empty() || !configuration.corrected,
          "the quadratic `correction` needs a fixed `rate`");
  require(rates.size() <= 1 || std::ssize(rates) == batch,
          "there are {} rates for a batch of {}; give one, or one for each problem", rates.size(),
          batch);
  for (const double rate : rates) {
    require(rate >= std::numeric_limits<Real>::min() && rate <= std::numeric_limits<Real>::max(),
            "the rate {} is out of this precision's range", rate);
  }
}

void require_cost(const Cost& cost, Index learners) {
  require(cost.targets() == learners && cost.sources() == learners,
          "the cost has {} targets and {} sources, but there are {} learners", cost.targets(),
          cost.sources(), learners);
  require(Access::model(cost)->one_set,
          "a rule's cost moves mass among the learners, so it takes no sources of its own");
}

template <class Engine>
bool runs_on(const RuleConfiguration& configuration) {
  return std::holds_alternative<Engine>(configuration.engine);
}

void adopt(const CustomMaths& custom, const AggregatorOptions& options,
           RuleConfiguration& configuration) {
  require(std::string_view(custom.version) == BREGOT_VERSION,
          "this program's kernels were compiled for bregot {}, but the library is {}; rebuild it",
          custom.version, BREGOT_VERSION);
  configuration.custom = &custom;
  require(!custom.has_loss || !loss_of(options),
          "there is a loss of your own, so the one in the options would be ignored");
  if (!custom.value) return;
  require(!runs_on<TransportConfiguration>(configuration),
          "a transport rule has no generator, so yours would be ignored");
  require(configuration.divergence == Divergence(),
          "there is a generator of your own, so the rule's divergence {} would be ignored",
          configuration.divergence.name());
  // Any exponent without a fast path gives the weights w and the branches that it needs.
  configuration.divergence = custom.weighted ? power(0.75) : tsallis(0.75);
}

/// Puts a Bregman or transport rule under a meta-rule where it needs one: to be tuned, or delayed.
RuleConfiguration with_meta_rule(const RuleInfo& rule, RuleConfiguration configuration,
                                 const AggregatorOptions& options) {
  const bool alone = runs_on<BregmanConfiguration>(configuration) ||
                     runs_on<TransportConfiguration>(configuration);
  const bool tunes = rule.traits.tunes_rate && configuration.rate.automatic();
  if (!lags(options) && alone && !tunes) return configuration;
  require(configuration.custom == nullptr, "{} does not run with a generator or loss of your own",
          alone ? (tunes ? "tuning the rate" : "a delay or a block") : "this rule");
  if (!alone) return configuration;
  return tunes ? tuned(configuration) : delayed(configuration);
}

}  // namespace

std::optional<Loss> loss_of(const AggregatorOptions& options) {
  return options.levels.empty() ? options.loss : pinball_loss(options.levels.front());
}

template <class Real>
RuleConfiguration resolve(Index learners, const Rule& rule, const AggregatorOptions& options,
                          const CustomMaths* custom) {
  require_sizes(options.batch, learners, "batch");
  require(options.first_id >= 0 &&
              options.first_id <= std::numeric_limits<Index>::max() - options.batch,
          "first_id must leave every id between 0 and 2^63, which {} does not", options.first_id);
  require_levels(options);
  const bool forecasting = loss_of(options) || (custom != nullptr && custom->has_loss);
  require(forecasting || !options.gradient.value_or(false),
          "the gradient trick needs forecasts, so it needs a loss");
  require_calibration(options, forecasting);
  const Problem problem{learners, options,
                        forecasting && options.gradient.value_or(!options.bandit),
                        custom != nullptr};

  RuleConfiguration configuration = configure(rule, problem);
  configuration.forecasting = forecasting;
  configuration.gradient = problem.gradient;
  if (custom != nullptr) adopt(*custom, options, configuration);
  const bool chooses = std::holds_alternative<Auto>(Access::variant(rule));
  if (options.bandit && chooses && configuration.divergence == Divergence()) {
    configuration.divergence = tsallis(0.5);
  }

  const RuleInfo& info = rule_info(rule);
  require_accepted(info, options);
  if (options.bandit) require_bandit_feedback(info, configuration, options);
  if (options.switching) {
    require_coupled_draws(info, options, custom != nullptr && custom->has_loss);
    require_switching_cost(*options.switching, learners);
  }
  require_rates<Real>(info, configuration, options.batch);
  if (const auto* transport = std::get_if<TransportConfiguration>(&configuration.engine)) {
    require_cost(transport->cost, learners);
  }
  return with_meta_rule(info, std::move(configuration), options);
}

template RuleConfiguration resolve<float>(Index, const Rule&, const AggregatorOptions&,
                                          const CustomMaths*);
template RuleConfiguration resolve<double>(Index, const Rule&, const AggregatorOptions&,
                                           const CustomMaths*);

}  // namespace detail

void validate(const Rule& rule, const AggregatorOptions& options) {
  std::optional<Cost> cost = settings_of(rule).cost;
  if (!cost) cost = options.switching;
  static_cast<void>(detail::resolve<double>(cost ? cost->targets() : 1, rule, options, nullptr));
}

}  // namespace bregot
