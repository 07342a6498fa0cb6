// The rules by name, for programs that choose one at run time.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bregot/aggregator.hpp"

namespace bregot {

/// A setting that is one number, such as `forget`.
struct NumericSetting {
  std::string_view name;  ///< As in the rules' structs.
  std::string_view flag;  ///< The command's, without the dashes.
  std::string_view help;
  std::string_view range;  ///< In words.
  bool (*allows)(double);
};

/// Any rule's settings. What is left out keeps its default.
struct RuleSettings {
  std::optional<Divergence> divergence{};
  std::optional<Rate> rate{};
  std::optional<Correction> correction{};
  std::optional<Cost> cost{};
  std::optional<StepSolver> solver{};
  std::map<std::string, double, std::less<>> numbers{};  ///< By `NumericSetting::name`.
};

/// What a rule accepts and needs, beside its settings.
struct RuleTraits {
  bool budget = false;
  bool bandit = false;
  bool tunes_rate = false;       ///< Without a rate it runs a grid of them, which a bandit cannot.
  bool needs_rate = false;       ///< It has no automatic one.
  bool needs_forecasts = false;  ///< It does not run on losses alone.
  /// Its weights follow each round's forecasts. Until those are known it shows the prior.
  bool ranks_forecasts = false;
  bool gradient = true;  ///< The gradient trick changes what it learns.
  bool draws = true;     ///< Its weights are a distribution.
};

struct BREGOT_API RuleInfo {
  std::string_view name;
  std::string_view help;
  std::vector<std::string_view> settings;  ///< The members of its struct.
  RuleTraits traits;

  [[nodiscard]] bool takes(std::string_view setting) const;
};

BREGOT_API std::span<const RuleInfo> rules();
BREGOT_API std::span<const NumericSetting> numeric_settings();

/// Throws `ArgumentError` for an unknown name.
BREGOT_API const RuleInfo& rule_info(std::string_view name);
BREGOT_API const RuleInfo& rule_info(const Rule& rule);

// The errors of these two put each setting and option in `backquotes`, so that a front end can
// spell it in its own way.

/// Throws `ArgumentError` for a setting that the rule would ignore, or for a missing cost.
BREGOT_API Rule make_rule(std::string_view name, const RuleSettings& settings = {});
/// Throws the `ArgumentError` that an aggregator would, if the rule and the options do not go
/// together whatever the learners. It allocates no state.
BREGOT_API void validate(const Rule& rule, const AggregatorOptions& options);

BREGOT_API RuleSettings settings_of(const Rule& rule);

}  // namespace bregot
