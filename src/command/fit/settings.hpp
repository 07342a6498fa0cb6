#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bregot/loss.hpp"
#include "bregot/variational_rule.hpp"
#include "options/arguments.hpp"
#include "options/common_settings.hpp"

namespace bregot::command {

/// How hard to look for the best fixed model.
enum class Hindsight : std::uint8_t { off, limited, thorough };

inline bool has_deviations(Update update) { return update != Update::oga; }
inline bool can_forget(Update update) {
  return update == Update::ngvi || update == Update::automatic;
}

/// What `bregot fit` was asked to do, checked for sense.
struct FitSettings : CommonSettings {
  std::string target;
  Loss loss;
  std::optional<std::string> positive;
  bool standardize = true;
  bool intercept = true;

  std::vector<VariationalRule> rules;  ///< In the order given, each with the options that suit it.
  std::optional<double> rate;          ///< Nothing for the automatic one.
  bool decaying = false;
  bool damped = false;  ///< Of a rate that was given; an automatic one always is.
  std::optional<double> prior_scale;
  std::optional<double> forget;
  std::optional<double> radius;
  bool full_covariance = false;  ///< As given, for `auto` and `ngvi`.

  Hindsight hindsight = Hindsight::limited;

  [[nodiscard]] bool classifies() const { return loss == hinge_loss() || loss == logistic_loss(); }
};

/// Throws for a value that means nothing, and for an option that no rule would use.
FitSettings make_settings(const FitArguments& given);

}  // namespace bregot::command
