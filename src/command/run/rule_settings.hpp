// The rule as the options describe it. The library's rule comes later, since a cost needs the
// files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bregot/rule.hpp"
#include "options/arguments.hpp"

namespace bregot::command {

enum class RuleName : std::uint8_t {
  automatic,
  leader,
  mirror,
  transport,
  tracking,
  transport_proximal,
  transport_leader,
  // Those from here on are the forecasting rules.
  fixed_share,
  boa,
  ml_poly,
  ml_prod,
  ml_ewa,
  ogd,
  ridge,
  uniform,
};

struct RuleSettings {
  RuleName name = RuleName::automatic;
  std::string word = "auto";  ///< What --rule calls it.
  Divergence divergence;
  Rate rate;
  Correction correction = Correction::none;
  std::optional<double> alpha, share, penalty, forget;
  bool bandit = false;  ///< It learns only from the learner that it draws.

  /// Whether each round solves a transport step.
  [[nodiscard]] bool solves_steps() const {
    return name == RuleName::transport_proximal || name == RuleName::transport_leader;
  }
  [[nodiscard]] bool takes_cost() const {
    return name == RuleName::transport || name == RuleName::tracking || solves_steps();
  }
  [[nodiscard]] bool forecasting() const { return name >= RuleName::fixed_share; }
  [[nodiscard]] bool takes_divergence() const {
    return name == RuleName::leader || name == RuleName::mirror;
  }
  [[nodiscard]] bool takes_rate() const {
    return takes_divergence() || takes_cost() || name == RuleName::fixed_share;
  }
  /// Whether it runs a grid of rates.
  [[nodiscard]] bool tunes_rate() const {
    return rate.automatic() && (name == RuleName::mirror || name == RuleName::tracking ||
                                name == RuleName::fixed_share);
  }
  [[nodiscard]] bool takes_gradient() const {
    return name != RuleName::ridge && name != RuleName::uniform;
  }
  /// Whether its weights are a distribution to draw from.
  [[nodiscard]] bool draws() const { return name != RuleName::ridge; }
  [[nodiscard]] bool corrected() const { return correction == Correction::quadratic; }
  /// For people.
  [[nodiscard]] std::string description() const;
};

/// Throws for an option that the rule would ignore, and for one that it lacks.
RuleSettings make_rule_settings(const RunArguments& given);

/// There is a `cost` just when the rule takes one.
Rule make_rule(const RuleSettings& rule, const std::optional<Cost>& cost);

}  // namespace bregot::command
