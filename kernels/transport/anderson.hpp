// Anderson's extrapolation of a fixed-point iteration x ← t(x): the combination of the last few
// images whose residuals t − x cancel best.
#if defined(BREGOT_TRANSPORT_ANDERSON_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_ANDERSON_HPP
#undef BREGOT_TRANSPORT_ANDERSON_HPP
#else
#define BREGOT_TRANSPORT_ANDERSON_HPP
#endif

#include "kernels/common/prelude.hpp"
#include "kernels/transport/anderson_fit.hpp"
#include "kernels/transport/columns.hpp"

namespace bregot::detail::BREGOT_TARGET {

class Anderson {
 public:
  static constexpr int depth = AndersonFit::depth;
  static constexpr int columns = 2 * depth + 2;

  /// Residuals are measured with the weights `mass`, and entries without any are left alone.
  BREGOT_HOT Anderson(double* memory, Index pitch, Index size, const double* mass)
      : memory_(memory), pitch_(pitch), size_(size), mass_(mass) {}

  /// Whether the last x was anything but the plain image.
  [[nodiscard]] BREGOT_HOT bool leapt() const { return fit_.leapt(); }

  /// Goes back to the last image that `advance` was given.
  BREGOT_FN void retreat(TransportTeam& team, double* x) {
    copy(team, size_, last_image(), x);
    fit_.retreat();
  }

  /// Replaces x by the next point to try, no further than `reach` from its image t.
  BREGOT_APART void advance(TransportTeam& team, const double* t, double reach, double* x) {
    const int slot = fit_.admit();
    const AndersonFit::Shares shares = fit_.update(slot, remember(team, slot, t, x));
    std::array<const double*, depth> moves{};
    BREGOT_UNROLL
    for (int k = 0; k < depth; ++k) moves[k] = image_change(k < fit_.held() ? k : 0);
    if (fit_.drifts()) moves[0] = last_residual();
    const double* image = last_image();
    team.each(size_, [=](auto at) {
      Lane leap = 0;
      BREGOT_UNROLL
      for (int k = 0; k < depth; ++k) leap = fma(at(moves[k]), shares[k], leap);
      at.set(x, at(image) - max(min(leap, reach), -reach));
    });
  }

 private:
  [[nodiscard]] BREGOT_HOT double* residual_change(int k) const { return memory_ + k * pitch_; }
  [[nodiscard]] BREGOT_HOT double* image_change(int k) const { return residual_change(depth + k); }
  [[nodiscard]] BREGOT_HOT double* last_residual() const { return image_change(depth); }
  [[nodiscard]] BREGOT_HOT double* last_image() const { return image_change(depth + 1); }

  /// Puts the newest change in its slot, and returns the sums that the fit needs.
  BREGOT_FN std::array<double, depth + 2> remember(TransportTeam& team, int slot, const double* t,
                                                   const double* x) const {
    const bool fresh = fit_.held() == 0;
    std::array<const double*, depth> changes{};
    BREGOT_UNROLL
    for (int k = 0; k < depth; ++k) changes[k] = residual_change(k < fit_.held() ? k : slot);
    const Anderson self = *this;
    return team.reduce<depth + 2>(size_, [=](auto at) {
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
  }

  double* memory_;
  Index pitch_;
  Index size_;
  const double* mass_;
  AndersonFit fit_;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
