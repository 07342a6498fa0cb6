// Anderson's extrapolation of a fixed-point iteration x ← t(x): the combination of the last few
// images whose residuals t − x cancel best.
#if defined(BREGOT_TRANSPORT_ANDERSON_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_ANDERSON_HPP
#undef BREGOT_TRANSPORT_ANDERSON_HPP
#else
#define BREGOT_TRANSPORT_ANDERSON_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/prelude.hpp"
#include "kernels/transport/columns.hpp"

namespace bregot::detail::BREGOT_TARGET {

class Anderson {
 public:
  static constexpr int depth = 5;
  static constexpr int columns = 2 * depth + 2;

  /// Residuals are measured with the weights `mass`, and entries without any are left alone.
  BREGOT_HOT Anderson(double* memory, Index pitch, Index size, const double* mass)
      : memory_(memory), pitch_(pitch), size_(size), mass_(mass) {}

  /// Whether the last x was anything but the plain image.
  [[nodiscard]] BREGOT_HOT bool leapt() const { return leapt_; }

  /// Goes back to the last image that `advance` was given.
  BREGOT_FN void retreat(TransportTeam& team, double* x) {
    copy(team, size_, last_image(), x);
    seen_ = 0;
    leapt_ = false;
    stride_ = larger(stride_ / 8, 1.0);
  }

  /// Replaces x by the next point to try, no further than `reach` from its image t.
  BREGOT_APART void advance(TransportTeam& team, const double* t, double reach, double* x) {
    const bool drifts = remember(team, t, x);
    leapt_ = seen_ > 1;
    Vector shares{};
    std::array<const double*, depth> moves{};
    BREGOT_UNROLL
    for (int k = 0; k < depth; ++k) moves[k] = image_change(k < held() ? k : 0);
    if (drifts) {
      // Where mass must wait for a potential to travel many α, the residual stays the same and the
      // history says nothing. So the strides along it double.
      stride_ = clamp(2 * stride_, 2.0, 1e15);
      moves[0] = last_residual();
      shares[0] = -stride_;
      seen_ = 0;
    } else {
      shares = solve();
    }
    const double* image = last_image();
    team.each(size_, [=](auto at) {
      Lane leap = 0;
      BREGOT_UNROLL
      for (int k = 0; k < depth; ++k) leap = fma(at(moves[k]), shares[k], leap);
      at.set(x, at(image) - max(min(leap, reach), -reach));
    });
  }

 private:
  using Vector = std::array<double, depth>;

  [[nodiscard]] BREGOT_HOT double* residual_change(int k) const { return memory_ + k * pitch_; }
  [[nodiscard]] BREGOT_HOT double* image_change(int k) const { return residual_change(depth + k); }
  [[nodiscard]] BREGOT_HOT double* last_residual() const { return image_change(depth); }
  [[nodiscard]] BREGOT_HOT double* last_image() const { return image_change(depth + 1); }
  [[nodiscard]] BREGOT_HOT int held() const {
    return seen_ > depth ? depth : static_cast<int>(seen_ - 1);
  }

  /// Replaces the oldest change by the newest, and brings the normal equations up to date. Returns
  /// whether the residual has all but stayed the same.
  BREGOT_FN bool remember(TransportTeam& team, const double* t, const double* x) {
    const bool fresh = seen_++ == 0;
    const int slot = fresh ? 0 : static_cast<int>((seen_ - 2) % depth);
    std::array<const double*, depth> changes{};
    BREGOT_UNROLL
    for (int k = 0; k < depth; ++k) changes[k] = residual_change(k < held() ? k : slot);
    const Anderson self = *this;
    const auto sums = team.reduce<depth + 2>(size_, [=](auto at) {
      const Lane mass = at(self.mass_);
      const Lane image = select(mass > 0, at(t), 0);
      const Lane residual = select(mass > 0, image - at(x), 0);
      const Lane change = fresh ? Lane(0) : residual - at(self.last_residual());
      at.set(self.residual_change(slot), change);
      at.set(self.image_change(slot), fresh ? Lane(0) : image - at(self.last_image()));
      at.set(self.last_residual(), residual);
      at.set(self.last_image(), image);
      std::array<Lane, depth + 2> terms;
      BREGOT_UNROLL
      for (int k = 0; k < depth; ++k) terms[k] = mass * change * at(changes[k]);
      terms[depth] = mass * change * residual;
      terms[depth + 1] = mass * residual * residual;
      return terms;
    });
    BREGOT_UNROLL
    for (int k = 0; k < depth; ++k) {
      gram_[slot][k] = gram_[k][slot] = sums[k];
      aims_[k] = k == slot ? sums[depth] : aims_[k] + sums[k];
    }
    return !fresh && gram_[slot][slot] < 1e-5 * sums[depth + 1];
  }

  /// Gaussian elimination. A change that is nearly a combination of others is left out.
  [[nodiscard]] BREGOT_FN Vector solve() const {
    auto matrix = gram_;
    Vector shares = aims_;
    Vector inverse{};
    BREGOT_UNROLL
    for (int k = 0; k < depth; ++k) {
      const bool usable = k < held() && matrix[k][k] > 1e-10 * gram_[k][k] + 1e-200;
      inverse[k] = usable ? 1 / matrix[k][k] : 0;
      BREGOT_UNROLL
      for (int row = k + 1; row < depth; ++row) {
        const double factor = matrix[row][k] * inverse[k];
        BREGOT_UNROLL
        for (int c = k + 1; c < depth; ++c) matrix[row][c] -= factor * matrix[k][c];
        shares[row] -= factor * shares[k];
      }
    }
    BREGOT_UNROLL
    for (int k = depth - 1; k >= 0; --k) {
      BREGOT_UNROLL
      for (int c = k + 1; c < depth; ++c) shares[k] -= matrix[k][c] * shares[c];
      shares[k] = is_finite(shares[k] * inverse[k]) ? shares[k] * inverse[k] : 0;
    }
    return shares;
  }

  double* memory_;
  Index pitch_;
  Index size_;
  const double* mass_;
  Index seen_ = 0;
  bool leapt_ = false;
  double stride_ = 1;
  std::array<Vector, depth> gram_{};
  Vector aims_{};
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
