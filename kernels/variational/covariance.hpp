// `ngvi` with a full covariance, kept as a square root S so that rounding cannot make it
// indefinite. A round is Potter's rank-one update of S.
#if defined(BREGOT_VARIATIONAL_COVARIANCE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_COVARIANCE_HPP
#undef BREGOT_VARIATIONAL_COVARIANCE_HPP
#else
#define BREGOT_VARIATIONAL_COVARIANCE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

template <class Real>
struct Root {
  Real* rows;
  Index count;
  Index pitch;

  [[nodiscard]] BREGOT_HOT Real* row(Index i) const { return rows + i * pitch; }
};

/// A pack of Sᵀ x.
template <class Real, class At>
BREGOT_HOT Pack<Real> combine_rows(const Root<Real> root, const Real* x, At at) {
  std::array<Pack<Real>, 4> chains{Real(0), Real(0), Real(0), Real(0)};
  Index i = 0;
  for (; i + 4 <= root.count; i += 4) {
    BREGOT_UNROLL
    for (int k = 0; k < 4; ++k) chains[k] = fma(at(root.row(i + k)), x[i + k], chains[k]);
  }
  for (; i < root.count; ++i) chains[0] = fma(at(root.row(i)), x[i], chains[0]);
  return (chains[0] + chains[1]) + (chains[2] + chains[3]);
}

/// Leaves Sᵀ x in `columns.free()`, which this rule has no other use for. Returns xᵀ S Sᵀ x.
template <class Team, class Real>
BREGOT_FN Real whiten(Team& team, const Root<Real> root, const Columns<Real> columns) {
  team.sync();
  return team.template reduce_padded<1>(columns.size, [=](auto at) {
    const Pack<Real> white = combine_rows(root, columns.row(), at);
    at.set(columns.free(), white);
    return std::array{white * white};
  })[0];
}

/// Takes S to the next coordinates. `columns.sum()` holds what each one adds to the intercept, the
/// last. The score is the same in both, so what `whiten` left still holds.
template <class Team, class Real>
BREGOT_FN void carry_root(Team& team, const Root<Real> root, const Columns<Real> columns,
                          bool centred) {
  if (centred) {
    Real* const last = root.row(root.count - 1);
    team.each_padded(columns.size, [=](auto at) {
      at.set(last, at(last) + combine_rows(root, columns.sum(), at));
    });
  }
  team.rows(root.count, columns.size, [=](auto& part, Index i) BREGOT_LAMBDA {
    Real* const row = root.row(i);
    const Real growth = columns.growth()[i];
    part.each_padded(columns.size, [=](auto at) { at.set(row, fma(at(row), growth, at(row))); });
  });
}

/// After `whiten`, which gave v: adds curvature × x xᵀ to the precision, and moves the mean by
/// −slope times the new covariance times x.
template <class Team, class Real>
BREGOT_FN void observe(Team& team, const Root<Real> root, const Columns<Real> columns, Real v,
                       Real slope, Real curvature) {
  const Real gain = 1 + curvature * v;
  const Real shrink = curvature / (gain + std::sqrt(gain));
  const Real step = slope / gain;
  team.rows(root.count, columns.size, [=](auto& part, Index i) BREGOT_LAMBDA {
    Real* const row = root.row(i);
    const Real along = part.template reduce_padded<1>(
        columns.size, [=](auto at) { return std::array{at(row) * at(columns.free())}; })[0];
    const Real variance = part.template reduce_padded<1>(columns.size, [=](auto at) {
      const auto next = fma(at(columns.free()), -shrink * along, at(row));
      at.set(row, next);
      return std::array{next * next};
    })[0];
    if (!part.leads()) return;
    columns.mean()[i] -= step * along;
    columns.sigma()[i] = larger(std::sqrt(variance), least_deviation<Real>);
  });
}

/// Multiplies the precision by 1 − β.
template <class Team, class Real>
BREGOT_FN void widen(Team& team, const Root<Real> root, const Columns<Real> columns, Real forget) {
  const Real growth = 1 / std::sqrt(1 - forget);
  team.rows(root.count, columns.size, [=](auto& part, Index i) BREGOT_LAMBDA {
    part.each_padded(columns.size, [=](auto at) { at.set(root.row(i), at(root.row(i)) * growth); });
  });
  team.each_padded(columns.size,
                   [=](auto at) { at.set(columns.free(), at(columns.free()) * growth); });
}

/// Moves the posterior for the row in `columns`, for which `whiten` gave v. `slope` and
/// `curvature` include the rate.
template <class Team, class Real>
BREGOT_FN void move_in_full(Team& team, const Configuration<Real>& configuration,
                            const Root<Real> root, const Columns<Real> columns, Real v, Real slope,
                            Real curvature) {
  // Forgetting keeps the mean and scales the precision. The row and the prior then add their
  // natural parameters, in any order: the prior's share as an observation of 0 in each coordinate.
  const bool forgets = configuration.forget > 0;
  if (forgets) {
    widen(team, root, columns, configuration.forget);
    v /= 1 - configuration.forget;
  }
  const Real pull = configuration.forget / (configuration.prior_scale * configuration.prior_scale);
  for (Index k = 0;; ++k) {
    observe(team, root, columns, v, slope, curvature);
    if (!forgets || k == root.count) return;
    slope = pull * columns.mean()[k];
    curvature = pull;
    v = team.template reduce_padded<1>(columns.size, [=](auto at) {
      const auto white = at(root.row(k));
      at.set(columns.free(), white);
      return std::array{white * white};
    })[0];
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
