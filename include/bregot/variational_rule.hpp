// The settings of online variational inference. docs/variational.md has the formulas.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "bregot/export.hpp"

namespace bregot {

namespace detail {
struct Access;
}

/// How a Gaussian posterior moves in one round.
enum class Update : std::uint8_t {
  oga,     ///< Online gradient descent on the loss at the mean. It has no deviation.
  oga_el,  ///< The same on the expected loss, in the mean and the deviation.
  sva,     ///< Sequential variational approximation: all gradients so far, against the prior.
  svb,     ///< Streaming variational Bayes: the last gradient, against the last posterior.
  ngvi,    ///< Natural-gradient variational inference.
  /// For a linear model: least squares or maximum likelihood, which forgets only once the data
  /// drift. It is `ngvi` for any other model, and where the rule has steps, a prior scale or a
  /// constraint.
  automatic,
};

/// From "auto", "oga", "oga-el", "sva", "svb" or "ngvi". The error for any other lists them all.
BREGOT_API Update parse_update(std::string_view name);
BREGOT_API std::string_view name_of(Update update);

/// The step size η of round t, where t counts from 1 the rounds learned from.
class BREGOT_API Steps {
 public:
  /// Automatic: damped steps that suit the rule and the loss on standardised data. They need no
  /// horizon, and may improve between releases.
  Steps() = default;
  /// η = rate.
  Steps(double rate);
  /// η = rate / √(t + delay).
  static Steps decaying(double rate, double delay = 0);
  /// For `svb`, with a constraint of this diameter: η = diameter / (lipschitz √(2t) σ²).
  static Steps lipschitz(double diameter, double lipschitz);
  /// For `svb`, with losses this strongly convex: η = 1 / (convexity t σ²).
  static Steps strongly_convex(double convexity);

  /// The same, but the mean's step shrinks on a row that would make it overshoot.
  [[nodiscard]] Steps damped() const;

 private:
  friend detail::Access;
  Steps(std::uint8_t schedule, double rate, double delay)
      : schedule_(schedule), rate_(rate), delay_(delay) {}

  std::uint8_t schedule_ = 0;
  bool damped_ = false;
  double rate_ = 0;
  double delay_ = 0;
};

/// Where the mean is kept, in the coordinates that the rule works in, intercept included.
class BREGOT_API Constraint {
 public:
  /// None.
  Constraint() = default;
  /// ‖m‖ ≤ radius.
  static Constraint ball(double radius);
  /// low ≤ m_k ≤ high for every k. It must hold the prior's mean, 0.
  static Constraint box(double low, double high);

 private:
  friend detail::Access;

  double radius_ = std::numeric_limits<double>::infinity();
  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
};

/// One problem's rule.
struct VariationalRule {
  Update update = Update::automatic;
  Steps steps{};
  double prior_scale = 1;  ///< s, for the prior N(0, s² I).
  /// β in [0, 1). For `ngvi`, the pull towards the prior in each round. For `automatic`, the share
  /// of the past that a round drops, which it chooses itself if this is 0.
  double forget = 0;
  Constraint constraint{};
  /// One against all, for the hinge and logistic losses: this target is 1, and any other is −1.
  std::optional<double> positive{};
};

}  // namespace bregot
