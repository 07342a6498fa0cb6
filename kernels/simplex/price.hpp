// The search for a budget's price: the least μ whose weights spend no more than the budget, when μ
// times each learner's cost is taken from its score. Costs are measured from the budget.
#if defined(BREGOT_SIMPLEX_PRICE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_SIMPLEX_PRICE_HPP
#undef BREGOT_SIMPLEX_PRICE_HPP
#else
#define BREGOT_SIMPLEX_PRICE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// How the weights at one price spend.
struct Spend {
  double over = 0;   ///< Σ ρ · cost over the learners that cost more than the budget.
  double under = 0;  ///< Σ ρ · |cost| over the others.
  double step = 0;   ///< A proposed change of the price; 0 or NaN for none.
  double unit = 1;   ///< The change in a score that moves the top weight by about itself.
  double drift = 0;  ///< How fast the normaliser's constant moves with the price.

  /// What a step should bring to 0. It is linear in μ for two exponential weights, and close to
  /// that for many.
  [[nodiscard]] BREGOT_HOT double log_excess(double tolerance) const {
    return std::log(over / under) + 2 * tolerance;
  }
};

/// Proposes prices until the weights at one are within the budget and either use it all or have the
/// least price. Failing that it bans the dear learners, which only forbidden moves can defeat.
template <class Real>
class PriceSearch {
 public:
  /// `price` is what the scores already hold, and `refund` the part of it that may be taken back.
  /// `reach` is about how far they have moved since.
  BREGOT_HOT PriceSearch(double price, double refund, double reach, double tolerance, double grain)
      : price_(price), floor_(-refund), reach_(reach), tolerance_(tolerance), grain_(grain) {}

  [[nodiscard]] BREGOT_HOT double tolerance() const { return tolerance_; }
  /// The change of price to try, or the one found.
  [[nodiscard]] BREGOT_HOT double total() const { return total_; }
  [[nodiscard]] BREGOT_HOT double step() const { return step_; }
  /// Whether to take `step` from the last scores, not `total` from the first. Large scores cancel
  /// against the price, and only a small step from their difference can meet the budget exactly.
  [[nodiscard]] BREGOT_HOT bool refines() const {
    return 1024 * std::fabs(step_) < std::fabs(total_);
  }
  /// Whether no price served, so that the learners over the budget must get no weight.
  [[nodiscard]] BREGOT_HOT bool bans() const { return passes_ > 2 * patience; }
  [[nodiscard]] BREGOT_HOT int passes() const { return passes_; }
  [[nodiscard]] BREGOT_HOT bool at_floor() const { return total_ <= floor_; }
  /// What the weights found leave of the budget, or 0 if that is within the tolerance.
  [[nodiscard]] BREGOT_HOT double slack() const { return slack_; }

  /// Takes the spending at `total`. If false, there is a new price to try.
  BREGOT_HOT bool accepts(const Spend spend) {
    const double margin = tolerance_ * (spend.over + spend.under);
    const double left = spend.under - spend.over;
    const bool within = left >= margin / 2;
    const bool tight = left <= 2 * margin + grain_;
    (within ? ahead_ : behind_) = 0;
    const double resolution = epsilon<Real> * spend.unit;
    if (ahead_ - behind_ <= resolution || passes_ >= patience) settling_ = true;
    slack_ = tight ? 0 : left;
    if (bans() || (within && (tight || at_floor() || settling_))) return true;
    ++passes_;
    move(settling_ ? retreat(resolution) : propose(spend, within));
    return false;
  }

 private:
  static constexpr int patience = 100;

  BREGOT_HOT double propose(const Spend spend, bool within) {
    const double residual = std::fabs(spend.log_excess(tolerance_));
    stalls_ = residual < 0.6 * best_ ? 0 : stalls_ + 1;
    if (residual < best_) best_ = residual;
    const bool usable = spend.step > behind_ && spend.step < ahead_;
    if (is_finite(ahead_ - behind_)) {
      if (usable && stalls_ < 3) return spend.step;
      stalls_ = 1;
      return behind_ / 2 + ahead_ / 2;
    }
    // The root is not bracketed yet, so the strides grow faster and faster.
    const double stride = larger(larger(reach_, spend.unit), std::fabs(total_)) * growth_;
    double size = stride;
    if (usable) {
      const double least = stalls_ < 3 ? 0 : stride;
      size = clamp(std::fabs(spend.step), least, 16 * larger(stride, price_));
    }
    if (size >= stride) growth_ *= 2;
    return within ? -size : size;
  }

  /// Once rounding hides the root: to where the budget held, and on from there until it holds.
  BREGOT_HOT double retreat(double resolution) {
    const double known = ahead_;
    ahead_ = infinity<double>;
    return is_finite(known) ? larger(known, resolution) : 4 * larger(std::fabs(step_), resolution);
  }

  BREGOT_HOT void move(double step) {
    const double ceiling = largest<Real> / 4;
    step_ = clamp(step, floor_ - total_, ceiling - total_);
    total_ = step_ <= floor_ - total_ ? floor_ : total_ + step_;
    behind_ -= step_;
    ahead_ -= step_;
  }

  double price_;
  double floor_;
  double reach_;
  double tolerance_;
  double grain_;
  double total_ = 0;
  double step_ = 0;
  double slack_ = 0;
  // The bracket, from `total_`, which keeps its digits as it narrows.
  double behind_ = -infinity<double>;
  double ahead_ = infinity<double>;
  double best_ = infinity<double>;
  double growth_ = 1;
  int passes_ = 0;
  int stalls_ = 0;
  bool settling_ = false;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
