#include "src/models/variational/gaussian.hpp"

#include <numeric>

#include "bregot/error.hpp"

namespace bregot::detail {
namespace {

using Wide = long double;  // Ratios of units, and their squares, can leave a double's range.
using Vector = std::vector<Wide>;

template <class Real>
Wide unit_of(const Moments<Real>& moments, bool centred) {
  return centred ? moments.spread : std::hypot(Wide{moments.centre}, Wide{moments.spread});
}

/// From the rule's coordinates to the caller's: parameter k is factor_k θ_k, and the intercept is
/// Σ share_k θ_k.
struct Units {
  Vector factor;
  Vector share;
  Wide offset = 0;  ///< Added to the intercept.
  Wide width = 1;   ///< Multiplies deviations; means are in the target's units already.
};

template <class Real>
Units units_of(const VariationalJob<Real>& job_template, const Snapshot<Real>& state) {
  using Job = VariationalJob<Real>;
  Units units{Vector(job_template.coordinates(), 1), Vector(job_template.coordinates())};
  if (job_template.intercept) units.share.back() = 1;
  if (job_template.scales_target()) {
    units.offset = job_template.intercept ? state.scalars.target.centre : 0;
    units.width = unit_of_deviations<Wide>(unit_of(state.scalars.target, job_template.intercept),
                                           state.scalars.target.centre);
  }
  for (Index k = 0; k < job_template.features && job_template.standardize; ++k) {
    const Moments<Real> moments{state.columns[Job::centre_slot * job_template.pitch + k],
                                state.columns[Job::spread_slot * job_template.pitch + k], 0};
    const Wide unit = unit_of(moments, job_template.centres_features());
    // A feature that has not varied plays no part in the score.
    units.factor[k] = unit > 0 ? 1 / unit : 0;
    if (job_template.centres_features()) units.share[k] = -units.factor[k] * moments.centre;
  }
  return units;
}

/// From the rows of a square root in the rule's coordinates.
template <class Real>
Vector covariance_of(const VariationalJob<Real>& job_template, const std::vector<Real>& root,
                     const Units& units) {
  const Index size = job_template.coordinates();
  Vector rows(size * size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      const Wide entry = units.width * root[i * job_template.pitch + j];
      if (i < job_template.features) rows[i * size + j] = units.factor[i] * entry;
      if (job_template.intercept) rows[job_template.features * size + j] += units.share[i] * entry;
    }
  }
  Vector covariance(size * size);
  for (Index i = 0; i < size; ++i) {
    const auto row = rows.begin() + i * size;
    for (Index j = 0; j <= i; ++j) {
      covariance[i * size + j] = covariance[j * size + i] =
          std::inner_product(row, row + size, rows.begin() + j * size, Wide{});
    }
  }
  return covariance;
}

}  // namespace

double narrowed(Wide value) {
  if (std::fabs(value) <= largest<double>) return static_cast<double>(value);
  throw ArgumentError(
      "the posterior overflows in the units of its features and target; rescale them");
}

template <class Real>
Gaussian gaussian_of(const VariationalJob<Real>& job_template, const Snapshot<Real>& state) {
  using Job = VariationalJob<Real>;
  const Units units = units_of(job_template, state);
  const Index size = job_template.coordinates();
  const Vector covariance =
      state.root.empty() ? Vector() : covariance_of(job_template, state.root, units);
  Gaussian gaussian{.covariance = {covariance.begin(), covariance.end()}};
  Wide intercept = units.offset;
  Wide variance = 0;
  for (Index k = 0; k < size; ++k) {
    const Wide mean = state.columns[Job::mean_slot * job_template.pitch + k];
    const Wide sigma = units.width * state.columns[Job::sigma_slot * job_template.pitch + k];
    intercept += units.share[k] * mean;
    variance += (units.share[k] * sigma) * (units.share[k] * sigma);
    if (k == job_template.features) break;
    const Wide origin = state.origin.empty() ? 0 : state.origin[k];
    gaussian.mean.push_back(narrowed(units.factor[k] * mean + origin));
    gaussian.stddev.push_back(narrowed(units.factor[k] * sigma));
  }
  if (job_template.intercept && !covariance.empty()) variance = covariance.back();
  gaussian.intercept = narrowed(intercept);
  gaussian.intercept_stddev = narrowed(std::sqrt(variance));
  return gaussian;
}

template Gaussian gaussian_of(const VariationalJob<float>&, const Snapshot<float>&);
template Gaussian gaussian_of(const VariationalJob<double>&, const Snapshot<double>&);

}  // namespace bregot::detail
