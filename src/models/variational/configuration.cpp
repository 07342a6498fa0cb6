#include "src/models/variational/configuration.hpp"

#include <numbers>

#include "src/core/access.hpp"
#include "src/core/require.hpp"

namespace bregot {
namespace {

using namespace detail;

constexpr std::array<std::string_view, 6> update_names{"oga", "oga-el", "sva",
                                                       "svb", "ngvi",   "auto"};

double positive(double value, std::string_view name) {
  require(value > 0 && std::isfinite(value), "{} must be positive and finite, not {}", name, value);
  return value;
}

constexpr std::uint8_t code(Schedule schedule) { return static_cast<std::uint8_t>(schedule); }

/// The loss's largest curvature; for one with a kink, the inverse of the margin.
double curvature_of(std::optional<LossKind> loss) {
  if (loss == LossKind::square) return 2;
  return loss == LossKind::logistic ? 0.25 : 1;
}

Steps automatic_steps(Update update, std::optional<LossKind> loss) {
  // Their shrinking variance is already a schedule, so they take Bayes' rate for the loss as a
  // log-likelihood; for the square loss, with unit noise.
  if (update >= Update::svb) return Steps(loss == LossKind::square ? 0.5 : 1).damped();
  return Steps::decaying(1, 100).damped();
}

template <class Real>
Real within(double value, double low, double high, std::string_view name) {
  require(value >= low && value <= high,
          "{} must be between {:.3g} and {:.3g} in this precision, not {}", name, low, high, value);
  return static_cast<Real>(value);
}

}  // namespace

Update parse_update(std::string_view name) {
  const auto* found = std::ranges::find(update_names, name);
  require(found != update_names.end(), "the rule '{}' is not auto, oga, oga-el, sva, svb or ngvi",
          name);
  return static_cast<Update>(found - update_names.begin());
}

std::string_view name_of(Update update) {
  const auto index = static_cast<std::size_t>(update);
  require(index < update_names.size(), "there is no update with the number {}", index);
  return update_names.at(index);
}

Steps::Steps(double rate) : Steps(code(Schedule::constant), positive(rate, "the rate"), 0) {}

Steps Steps::decaying(double rate, double delay) {
  require(delay >= 0 && delay <= 1e18, "the delay must be between 0 and 1e18, not {}", delay);
  return {code(Schedule::decaying), positive(rate, "the rate"), delay};
}

Steps Steps::lipschitz(double diameter, double lipschitz) {
  const double ratio =
      positive(diameter, "the diameter") / positive(lipschitz, "the Lipschitz constant");
  return {code(Schedule::lipschitz), ratio / std::numbers::sqrt2, 0};
}

Steps Steps::strongly_convex(double convexity) {
  return {code(Schedule::strongly_convex), 1 / positive(convexity, "the convexity"), 0};
}

Steps Steps::damped() const {
  Steps steps = *this;
  steps.damped_ = true;
  return steps;
}

Constraint Constraint::ball(double radius) {
  Constraint ball;
  ball.radius_ = positive(radius, "the radius");
  return ball;
}

Constraint Constraint::box(double low, double high) {
  require(low <= 0 && high >= 0, "the box from {} to {} must hold the prior's mean, 0", low, high);
  Constraint box;
  box.low_ = low;
  box.high_ = high;
  return box;
}

VariationalRule detail::resolved(VariationalRule rule) {
  const bool tuned = std::get<0>(Access::parts(rule.steps)) != code(Schedule::automatic) ||
                     rule.prior_scale != 1 ||
                     Access::parts(rule.constraint) != Access::parts(Constraint());
  if (rule.update == Update::automatic && tuned) rule.update = Update::ngvi;
  return rule;
}

template <class Real>
Configuration<Real> detail::configuration_of(const VariationalRule& rule,
                                             std::optional<LossKind> loss) {
  const std::string_view name = name_of(rule.update);
  const bool automatic = std::get<0>(Access::parts(rule.steps)) == code(Schedule::automatic);
  const auto [schedule, rate, delay, damped] =
      Access::parts(automatic ? automatic_steps(rule.update, loss) : rule.steps);
  const auto [radius, low, high] = Access::parts(rule.constraint);
  require(rule.forget >= 0 && rule.forget < 1, "forget must be at least 0 and below 1, not {}",
          rule.forget);
  require(rule.forget == 0 || rule.update >= Update::ngvi, "only ngvi and auto can forget, not {}",
          name);
  require(!rule.positive || loss == LossKind::hinge || loss == LossKind::logistic,
          "positive: only a linear model with the hinge or logistic loss has labels");
  constexpr double least = least_deviation<Real>;
  const double narrowest = std::sqrt(least) * 16;  // Leaves room for the steps, which s² scales.
  const Configuration<Real> configuration{
      .rate = within<Real>(rate, least * least, 1 / least, "the rate"),
      .delay = static_cast<Real>(delay),
      .damping = static_cast<Real>(damped ? curvature_of(loss) : 0),
      .prior_scale = within<Real>(rule.prior_scale, narrowest, 1 / narrowest, "prior_scale"),
      .forget = std::min(static_cast<Real>(rule.forget), 1 - epsilon<Real>),
      .radius = std::isinf(radius) ? infinity<Real>
                                   : within<Real>(radius, least, 1 / least, "the radius"),
      .low = static_cast<Real>(low),
      .high = static_cast<Real>(high),
      .positive =
          within<Real>(rule.positive.value_or(1), -largest<Real>, largest<Real>, "positive"),
      .update = rule.update,
      .schedule = static_cast<Schedule>(schedule),
      .one_against_all = rule.positive.has_value()};
  require(!configuration.over_variance() || rule.update == Update::svb,
          "the steps of SVB's theorem are only for svb, not {}", name);
  return configuration;
}

template Configuration<float> detail::configuration_of(const VariationalRule&,
                                                       std::optional<LossKind>);
template Configuration<double> detail::configuration_of(const VariationalRule&,
                                                        std::optional<LossKind>);

}  // namespace bregot
