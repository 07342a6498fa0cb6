// A rule and its options, checked and resolved to what an engine needs.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "bregot/aggregator.hpp"
#include "kernels/common/custom_maths.hpp"
#include "kernels/rules/job.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail {

struct BregmanConfiguration {
  bool mirror = false;
};

struct TransportConfiguration {
  TransportRuleKind kind;
  Cost cost;
  std::optional<double> alpha;
  std::optional<StepSolver> solver{};  ///< For the rules that take steps.
};

/// Base rules that run in one job, and the meta-rule that weighs them if there are several.
struct AdaptiveConfiguration {
  std::vector<BaseRule> base_rules;
  BaseRule meta_rule;
  bool confined = true;  ///< A learner without prior weight never gets any.
  bool delays = true;    ///< False where the weights cannot be issued before the forecasts.
  bool guarded = false;  ///< Wild forecasts are set aside.
};

struct RuleConfiguration;

/// Rules that engines of their own run, each once for each of its rates.
struct MetaConfiguration {
  std::vector<RuleConfiguration> groups;
  int group_size = 1;
  BaseRule meta_rule;
};

struct RidgeConfiguration {
  std::vector<double> penalties;
  bool relative = false;  ///< They are in units of the learners' usual loss.
  double forget = 0;
  BaseRule meta_rule;
};

struct RuleConfiguration {
  std::variant<BregmanConfiguration, TransportConfiguration, AdaptiveConfiguration,
               MetaConfiguration, RidgeConfiguration>
      engine;
  Divergence divergence{};
  Rate rate{};
  bool corrected = false;
  bool forecasting = false;
  bool gradient = false;
  bool relative = false;  ///< As `RuleParameters::relative`.
  const CustomMaths* custom = nullptr;
};

/// What some rules need to know of the problem.
struct Problem {
  Index learners;
  const AggregatorOptions& options;
  bool gradient;
  bool custom;
};

/// The loss that the options give or imply.
std::optional<Loss> loss_of(const AggregatorOptions& options);

/// Throws unless the rule and the options make sense together, in this precision.
template <class Real>
RuleConfiguration resolve(Index learners, const Rule& rule, const AggregatorOptions& options,
                          const CustomMaths* custom);

}  // namespace bregot::detail
