// The scalars of Anderson's extrapolation: a least-squares fit of the last few changes of the
// residual to the residual itself.
#pragma once

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

class AndersonFit {
 public:
  static constexpr int depth = 5;
  using Shares = std::array<double, depth>;

  /// Counts a new residual. Its change from the last replaces the oldest, in the slot returned.
  constexpr int admit() { return seen_++ == 0 ? 0 : static_cast<int>((seen_ - 2) % depth); }
  /// The changes that count.
  [[nodiscard]] constexpr int held() const {
    return seen_ > depth ? depth : static_cast<int>(seen_ - 1);
  }
  /// Whether the last point was anything but the plain image.
  [[nodiscard]] constexpr bool leapt() const { return leapt_; }
  /// Whether the last shares begin with that of the residual, in place of a change of the image.
  [[nodiscard]] constexpr bool drifts() const { return seen_ == 0; }

  /// For when the last point was worse than the one before.
  constexpr void retreat() {
    seen_ = 0;
    leapt_ = false;
    stride_ = stride_ > 8 ? stride_ / 8 : 1;
  }

  /// The shares of the image's changes to take from the image. `sums` has the newest change's
  /// inner products with each change and with the residual, and then the residual's square.
  template <class Real>
  constexpr Shares update(int slot, const std::array<Real, depth + 2>& sums) {
    for (int k = 0; k < depth; ++k) {
      gram_[slot][k] = gram_[k][slot] = sums[k];
      aims_[k] = k == slot ? sums[depth] : aims_[k] + sums[k];
    }
    leapt_ = seen_ > 1;
    if (!(leapt_ && gram_[slot][slot] < 1e-5 * sums[depth + 1]))
      return solve(by_precision<Real>(1e-6, 1e-10));
    // Where mass must wait for a potential to travel many α, the residual stays the same and the
    // history says nothing. So the strides along it double.
    stride_ = stride_ < 5e14 ? 2 * stride_ : 1e15;
    seen_ = 0;
    return {-stride_};
  }

 private:
  /// Gaussian elimination. A change that is nearly a combination of others is left out.
  [[nodiscard]] constexpr Shares solve(double least_pivot) const {
    auto matrix = gram_;
    Shares shares = aims_;
    Shares inverse{};
    for (int k = 0; k < depth; ++k) {
      const bool usable = k < held() && matrix[k][k] > least_pivot * gram_[k][k] + 1e-200;
      inverse[k] = usable ? 1 / matrix[k][k] : 0;
      for (int row = k + 1; row < depth; ++row) {
        const double factor = matrix[row][k] * inverse[k];
        for (int c = k + 1; c < depth; ++c) matrix[row][c] -= factor * matrix[k][c];
        shares[row] -= factor * shares[k];
      }
    }
    for (int k = depth - 1; k >= 0; --k) {
      for (int c = k + 1; c < depth; ++c) shares[k] -= matrix[k][c] * shares[c];
      const double share = shares[k] * inverse[k];
      shares[k] = share > -infinity<double> && share < infinity<double> ? share : 0;
    }
    return shares;
  }

  Index seen_ = 0;
  bool leapt_ = false;
  double stride_ = 1;
  std::array<Shares, depth> gram_{};
  Shares aims_{};
};

}  // namespace bregot::detail
