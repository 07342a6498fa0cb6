// The losses of a forecast, their slopes and the targets they allow.
#if defined(BREGOT_SIMPLEX_LOSSES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_SIMPLEX_LOSSES_HPP
#undef BREGOT_SIMPLEX_LOSSES_HPP
#else
#define BREGOT_SIMPLEX_LOSSES_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/common/scalars.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The least number whose logarithm a loss takes.
template <class Real>
inline constexpr Real log_floor = static_cast<Real>(1e-15);

/// A loss with its target fixed.
template <class Scalar>
struct LossAt {
  using Real = RealOf<Scalar>;
  using P = PackOf<Scalar>;

  LossKind kind;
  Scalar level;
  Scalar y;

  [[nodiscard]] BREGOT_HOT Cause status() const {
    if (!is_finite(y)) return Cause::target;
    if (kind == LossKind::percentage && y == 0) return Cause::zero_target;
    if (kind == LossKind::log && y != 0 && y != 1) return Cause::outcome;
    const bool labelled = kind == LossKind::hinge || kind == LossKind::logistic;
    return labelled && std::fabs(y) != 1 ? Cause::label : Cause::none;
  }

  /// The largest forecast that a logarithmic loss allows; the least is 0. Rounding may take a
  /// mixture of probabilities above 1.
  [[nodiscard]] BREGOT_HOT Real ceiling() const {
    return kind == LossKind::log ? 1 + by_precision<Real>(0x1p-16, 0x1p-40) : infinity<Real>;
  }
  /// What a logarithmic loss takes the logarithm of.
  [[nodiscard]] BREGOT_HOT P likelihood(P x) const {
    return kind == LossKind::log ? select(P(y) > 0, x, 1 - x) : x;
  }

  /// NaN for a forecast that the loss does not allow.
  BREGOT_HOT P operator()(P x) const {
    const P error = x - y;
    if (kind == LossKind::square) return error * error;  // Spares the default a jump table.
    switch (kind) {
      case LossKind::absolute:
        return abs(error);
      case LossKind::percentage:
        return abs(error) / abs(P(y));
      case LossKind::pinball:
        return error * select(error > 0, P(1 - level), -level);
      case LossKind::hinge:
        return max(1 - y * x, 0);
      case LossKind::log:
      case LossKind::log_wealth:
        return select(x >= 0 && x <= ceiling(), -log(max(likelihood(x), log_floor<Real>)),
                      not_a_number<Real>);
      default: {
        const P tail = exp(-abs(x));
        return max(-y * x, 0) + log1p(tail, 1 + tail);
      }
    }
  }

  /// The same for a single forecast.
  [[nodiscard]] BREGOT_HOT Scalar of(Scalar x) const { return first((*this)(P(x))); }

  /// The derivative in the forecast; at a kink, one of the subgradients.
  [[nodiscard]] BREGOT_HOT Scalar slope(Scalar x) const {
    if (kind == LossKind::square) return 2 * (x - y);
    const Scalar one = 1;
    const Scalar sign = select(x > y, one, select(x < y, -one, 0));
    switch (kind) {
      case LossKind::absolute:
        return sign;
      case LossKind::percentage:
        return sign / abs(y);
      case LossKind::pinball:
        return select(x > y, 1 - level, -level);
      case LossKind::hinge:
        return select(y * x < 1, -y, 0);
      case LossKind::log:
        return select(y > 0, -one, one) / larger(select(y > 0, x, 1 - x), Scalar(log_floor<Real>));
      case LossKind::log_wealth:
        return -1 / larger(x, Scalar(log_floor<Real>));
      default: {
        const Scalar tail = exp(-abs(y * x));
        return -y * select(y * x > 0, tail, one) / (1 + tail);
      }
    }
  }
};

/// Makes each round's loss.
struct BuiltInLosses {
  template <class Real>
  BREGOT_HOT LossAt<Real> operator()(const RoundsJob<Real>& job, Index source, Real target) const {
    return {job.loss, job.levels ? job.levels.at(0, source) : job.level, target};
  }
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
