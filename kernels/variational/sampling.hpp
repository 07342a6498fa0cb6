// Any model, by reparameterised Monte Carlo: θ = m + σ ε, so g_m = E ∇loss and g_σ = E ε ∇loss.
#if defined(BREGOT_VARIATIONAL_SAMPLING_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_VARIATIONAL_SAMPLING_HPP
#undef BREGOT_VARIATIONAL_SAMPLING_HPP
#else
#define BREGOT_VARIATIONAL_SAMPLING_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/laws.hpp"
#include "kernels/common/search.hpp"
#include "kernels/variational/columns.hpp"
#include "kernels/variational/job.hpp"
#include "kernels/variational/updates.hpp"

namespace bregot::detail::BREGOT_TARGET::vi {

/// One round's ε, from its key alone. Samples 2j and 2j + 1 have opposite signs.
struct Noise {
  std::uint64_t key;

  template <class Real>
  BREGOT_HOT Noise(const VariationalJob<Real>& job, Index problem, Index round)
      : key(static_cast<std::uint64_t>(uniform(job.seed, job.first_id + problem, round) * 0x1p53)) {
  }
  [[nodiscard]] BREGOT_APART double of_pair(Index pair, Index coordinate) const {
    return sets::standard_draw(Law::gaussian, key, pair, coordinate);
  }
};

/// Calls `use(sample, ε)` for each of a coordinate's samples.
template <class Real, class Use>
BREGOT_HOT void each_sample(Noise noise, Index samples, Index coordinate, Use use) {
  Real draw = 0;
  for (Index sample = 0; sample < samples; ++sample) {
    draw = sample % 2 == 0 ? static_cast<Real>(noise.of_pair(sample / 2, coordinate)) : -draw;
    use(sample, draw);
  }
}

template <class Team, class Real>
BREGOT_FN void draw(Team& team, const VariationalJob<Real>& job, Index problem, Index round,
                    const Columns<Real> columns) {
  const Noise noise(job, problem, round);
  team.indices(job.features, [&](Index k) BREGOT_LAMBDA {
    const Real mean = columns.mean()[k] + (job.origin ? job.origin.row(0, problem).data[k] : 0);
    each_sample<Real>(noise, job.rounds, k, [&](Index sample, Real unit) BREGOT_LAMBDA {
      job.means.row(sample, problem).data[k] = mean + columns.sigma()[k] * unit;
    });
  });
}

template <class Real>
BREGOT_HOT Real gradient_at(const VariationalJob<Real>& job, Index sample, Index problem, Index k) {
  const Row<const Real> row = job.values.row(sample, problem);
  return row.data[k * row.stride];
}

template <class Real>
BREGOT_APART RoundStatus diagnose_gradients(const VariationalJob<Real>& job, Index problem) {
  for (Index sample = 0; sample < job.rounds; ++sample) {
    for (Index k = 0; k < job.features; ++k) {
      const Real gradient = gradient_at(job, sample, problem, k);
      if (!is_finite(gradient)) return {Cause::gradient, k, gradient};
    }
  }
  return {Cause::step};
}

template <class Team, class Real>
BREGOT_FN void follow(Team& team, const VariationalJob<Real>& job, Index problem,
                      const Configuration<Real>& configuration, VariationalState<Real>& state,
                      const Columns<Real> columns) {
  const Noise noise(job, problem, state.rounds);
  Real* const of_mean = columns.row();
  Real* const of_sigma = columns.spare(0);
  Real* const inverse = columns.spare(1);
  const Real share = 1 / static_cast<Real>(job.rounds);
  team.indices(columns.size, [&](Index k) BREGOT_LAMBDA {
    Real plain = 0;
    Real weighted = 0;
    each_sample<Real>(noise, k < job.features ? job.rounds : 0, k,
                      [&](Index sample, Real unit) BREGOT_LAMBDA {
                        const Real gradient = share * gradient_at(job, sample, problem, k);
                        plain += gradient;
                        weighted += gradient * unit;
                      });
    const Real sigma = columns.sigma()[k];
    of_mean[k] = plain;
    of_sigma[k] = weighted;
    inverse[k] = sigma > 0 ? 1 / sigma : 0;
  });
  const Real widest = larger(Real(1), configuration.prior_scale * configuration.prior_scale);
  const auto [reach, step] = team.template reduce_padded<2>(columns.size, [=](auto at) {
    const auto variance = at(columns.sigma()) * at(columns.sigma());
    const auto g = at(of_mean);
    return std::array{g * g * metric_of(configuration, Pack<Real>(Real(1)), variance),
                      (abs(g) + abs(at(of_sigma)) * max(at(inverse), 1)) * max(variance, widest)};
  });
  const Real rate = rate_after(configuration, state.rounds - state.skipped);
  if (rate * step < widest_step<Real>) {
    const Real slope =
        configuration.damping > 0 ? rate / (1 + configuration.damping * rate * reach) : rate;
    move(team, configuration, columns, Gradient<Real>{of_mean, of_sigma, inverse, slope, rate},
         Real(1));
    state.rate = rate;
  } else {
    note(team, job.status_arrays, problem, state.rounds,
         [&]() BREGOT_LAMBDA { return diagnose_gradients(job, problem); });
    ++state.skipped;
  }
  ++state.rounds;
}

}  // namespace bregot::detail::BREGOT_TARGET::vi

#endif
