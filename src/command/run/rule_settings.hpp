// The rule as the options describe it. The library's rule comes later, since a cost needs the
// files.
#pragma once

#include <optional>
#include <string>

#include "bregot/rule_table.hpp"
#include "options/arguments.hpp"

namespace bregot::command {

struct RuleChoice {
  const RuleInfo* info = nullptr;
  RuleSettings settings;  ///< With the defaults filled in, and a placeholder for the cost.
  bool bandit = false;    ///< It learns only from the learner that it draws.

  [[nodiscard]] const RuleTraits& traits() const { return info->traits; }
  [[nodiscard]] bool has_fixed_rate() const { return settings.rate && !settings.rate->automatic(); }
  [[nodiscard]] bool tunes_rate() const { return traits().tunes_rate && !has_fixed_rate(); }
  [[nodiscard]] bool corrected() const { return settings.correction == Correction::quadratic; }
  [[nodiscard]] std::optional<double> number(std::string_view name) const;
  /// Which weights a summary can show.
  [[nodiscard]] std::string weights_shown() const {
    return traits().ranks_forecasts ? "prior" : "next";
  }
  /// For people.
  [[nodiscard]] std::string description() const;

  /// There is a `cost` just when the rule takes one.
  [[nodiscard]] Rule make(const std::optional<Cost>& cost) const;
  /// Throws if the library refuses the rule with these options, in the words of the flags.
  void validate(const AggregatorOptions& options) const;
};

/// Throws for an option that the rule would ignore, and for one that it lacks.
RuleChoice choose_rule(const RunArguments& given);

}  // namespace bregot::command
