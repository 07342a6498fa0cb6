// Plain `kl` rounds on rows too long for one block. A round is two passes, with one barrier between
// blocks after each. It stores no weights, since they follow from H. No library fuses such a round.
//
// A round with bad or missing data, with numbers near overflow or at a rate that is still infinite
// goes to the general code, within this launch. That choice depends only on the problem's state and
// the round's data, so the bits do not depend on how rounds are cut into calls.

#include <numbers>

#include "kernels/common/variants.hpp"
#include "kernels/cuda/held_state_team.cuh"
#include "kernels/rounds/rounds.hpp"

namespace bregot::detail::gpu {
namespace {

/// In two instructions, where `exp` takes nine. The price is one more rounding of x.
BREGOT_FN Pack<float> quick_exp(Pack<float> x) {
  return by_lane<Pack<float>>([&](int k) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x[k] * std::numbers::log2e_v<float>));
    return power;
  });
}

BREGOT_FN Pack<double> quick_exp(Pack<double> x) { return exp(x); }

/// The block's one object of a type that `__shared__` refuses, since it has initialisers.
template <class T>
BREGOT_FN T& in_shared_memory() {
  __shared__ __align__(alignof(T)) std::byte storage[sizeof(T)];
  return *reinterpret_cast<T*>(storage);
}

/// Out of line, so that the usual rounds keep their registers. With `only_traces` it writes the
/// weights and the draw to their traces, and changes no state.
template <class Real>
__device__ __noinline__ void run_general_round(const RoundsJob<Real>& job,
                                               const Launch<Real>& launch, Index problem,
                                               Index round, bool only_traces) {
  using Job = RoundsJob<Real>;
  Job& part = in_shared_memory<Job>();
  if (threadIdx.x == 0) {
    part = job;
    part.skip(round);
    part.rounds = 1;
    if (only_traces) {
      part.learn = false;
      part.values = {};
      part.traced_losses = part.traced_forecasts = {};
    }
  }
  // The barriers also keep this team's reductions apart from the caller's.
  GridTeam<Job> team(job, launch);
  team.sync();
  run<Variant<Job, Form::entropy, true>>(team, part, {problem, problem + 1, 1});
  team.sync();
}

/// A run of one problem's usual rounds.
template <class Real>
class UsualRounds {
  using Job = RoundsJob<Real>;
  using Team = HeldStateTeam<Real>;
  using P = Pack<Real>;

 public:
  BREGOT_FN UsualRounds(const Job& job, const LongRoundsLaunch<Real>& launch, Index problem)
      : team_(job, launch, problem),
        job_(job),
        problem_(problem),
        running_(in_shared_memory<RunningTotals>()) {
    __syncthreads();
    if (threadIdx.x == 0) running_ = job.running[problem];
    __syncthreads();
  }

  /// Goes up to `end` or to an unusual round, and returns where it stopped.
  BREGOT_FN Index run(Index begin, Index end) {
    if (!job_.values || running_.rate == infinity<double>) return begin;
    Index round = begin;
    for (; round < end; ++round) {
      const Survey found = survey(round);
      if (!found.usual) break;
      if (round + 1 < end) expect(round + 1);
      if (team_.leads()) {
        if (job_.traced_losses) job_.traced_losses.at(round, problem_) = found.seen.mixture_loss;
        if (job_.traced_forecasts) job_.traced_forecasts.at(round, problem_) = found.mixture;
      }
      if (!job_.learn) continue;
      if (round + 1 < end) team_.hold_columns();
      learn(round, found);
    }
    if (job_.learn && round > begin) store();
    return round;
  }

 private:
  /// What the first pass finds. The signal h − min h is `slope` (u − `origin`), where u is a
  /// forecast under the gradient trick, and otherwise a loss.
  struct Survey {
    bool usual = false;
    Real target = 0;
    Real mass = 0;  ///< Of the weights before they are normalised.
    Real mixture = 0;
    Real mean = 0;  ///< ⟨weights, u⟩
    Real slope = 1;
    Real origin = 0;
    Observation<Real> seen;
  };

  /// The logarithms of the weights, less the largest.
  struct Scores {
    Real least;
    Real rate;

    BREGOT_FN P operator()(const typename Team::Cursor& at) const {
      return (least - at(Team::sums)) * rate;
    }
  };

  BREGOT_FN Scores scores() const {
    return {static_cast<Real>(running_.least), static_cast<Real>(running_.rate)};
  }
  BREGOT_FN Real mass(Scores score) {
    return team_.template reduce<1>(
        [=](auto at) BREGOT_LAMBDA { return std::array{quick_exp(score(at))}; })[0];
  }
  BREGOT_FN Index source() const { return job_.source(problem_); }
  BREGOT_FN P loss_of(const LossAt<Real>& loss, P values) const {
    return job_.forecasting && job_.learn ? loss(values) : values;
  }

  BREGOT_FN void expect(Index round) {
    team_.expect(job_.values.row(round, source()));
    if (job_.targets && threadIdx.x == 0) team_.expect(job_.targets.at(round, source()));
  }

  /// Plays and observes, which changes no state.
  BREGOT_FN Survey survey(Index round) {
    const Real target = job_.learn && job_.targets ? job_.targets.at(round, source()) : 0;
    const LossAt<Real> loss = BuiltInLosses{}(job_, source(), target);
    const Row<const Real> values = job_.values.row(round, source());
    const Real even = 1 / static_cast<Real>(job_.learners);
    const bool gradient = job_.gradient;
    const auto [mass, mixed, uniform, mixed_loss, high, minus_low, worst] =
        team_.template reduce<4>([&, score = scores()](auto at) BREGOT_LAMBDA {
          const P x = at(values);
          const P weight = quick_exp(score(at));
          const P paid = loss_of(loss, x);
          const P u = gradient ? x : paid;
          return std::array{weight, weight * x, even * x, weight * paid, u, -u, abs(paid)};
        });

    Survey found{.target = target, .mass = mass, .mixture = mixed / mass};
    found.usual = is_finite(found.mixture + uniform);
    if (!job_.learn) return found;
    Observation<Real>& seen = found.seen;
    seen.mixture_loss = mixed_loss / mass;
    seen.paid = first(loss_of(loss, found.mixture));
    seen.uniform_loss = first(loss_of(loss, uniform));
    found.mean = gradient ? found.mixture : seen.mixture_loss;
    if (gradient) found.slope = loss.slope(found.mixture);
    found.origin = found.slope > 0 ? -minus_low : high;
    const Real steepness = std::fabs(found.slope);
    seen.range = steepness * (high + minus_low);
    const Real reach = gradient ? steepness * larger(high - found.mean, found.mean + minus_low) : 0;
    seen.magnitude = larger(worst, reach);
    seen.check(running_, seen.mixture_loss + seen.paid + seen.uniform_loss + seen.range);
    found.usual = found.usual && seen.status.cause == Cause::none &&
                  (!job_.forecasting || loss.status() == Cause::none);
    return found;
  }

  /// Adds the round to L, H and the account, and finds the next rate.
  BREGOT_FN void learn(Index round, const Survey& found) {
    const LossAt<Real> loss = BuiltInLosses{}(job_, source(), found.target);
    const Row<const Real> values = job_.values.row(round, source());
    const Scores score = scores();
    const auto [terms, leads, minus_least] = team_.template reduce<2>([&](auto at) BREGOT_LAMBDA {
      const P x = at(values);
      const P paid = loss_of(loss, x);
      const P u = job_.gradient ? x : paid;
      const P before = score(at);
      Accumulator<Team>{Team::totals, Team::total_errors}.add(at, paid);
      const P sum = Accumulator<Team>{Team::sums, Team::sum_errors}.add(
          at, fma(found.slope, u - found.origin, -score.least));
      const P lead = found.slope * (found.mean - u);
      const P weight = quick_exp(before);
      const P move = score.rate * lead;
      return std::array{excess(weight, quick_exp(before + move), move), weight * lead, -sum};
    });
    const Scores next{-minus_least, score.rate};
    const Real gap = find_gap(found, next, terms / found.mass, leads / found.mass);
    if (threadIdx.x == 0) record(found.seen, next.least, gap);
    __syncthreads();
  }

  BREGOT_FN void record(const Observation<Real>& seen, Real least, Real gap) {
    ++running_.rounds;
    running_.least = least;
    seen.charge(running_);
    measure(team_, Geometry<Real>{}, {}, running_, seen.range);
    running_.gap += gap;
    if (!job_.automatic || gap == 0) return;
    running_.rate = clamp<double>(running_.radius / running_.gap, smallest<Real>, largest<Real>);
  }

  /// w (e^r − 1 − r) for the move r, from the weight before and after it.
  BREGOT_FN P excess(P before, P after, P move) const {
    return gap_term(Entropy<Real>(job_.geometry), gap_series(Real(0)), Point<Real>{before, 1},
                    Point<Real>{after, 1}, move);
  }

  /// λ · gap is log ⟨ρ, e^r⟩ for moves r of mean 0, which is log(1 + `mean_excess`) and needs no
  /// new weights. Rounding has left the moves the mean λ `drift`.
  BREGOT_FN Real find_gap(const Survey& found, Scores next, Real mean_excess, Real drift) {
    const Real rate = next.rate;
    const Real offset = rate * drift;
    const Real growth = std::exp(offset);
    Real gap = std::log1p((mean_excess - first(excess(Real(1), growth, offset))) / growth) / rate;
    if (!is_finite(gap) || !(std::fabs(offset) < series_reach<Real>)) {
      // Moves this large show in the difference of the potentials, which takes a third pass.
      const Real mean_signal = found.slope * (found.mean - found.origin) - drift;
      gap = mean_signal - next.least + std::log(mass(next) / found.mass) / rate;
    }
    return is_finite(gap) ? clamp<Real>(gap, 0, found.seen.range) : found.seen.range;
  }

  /// Writes the state with its weights, as the general code and the host expect it.
  BREGOT_FN void store() {
    const Real ratio = 1 / mass(scores());
    const Row<Real> weights{job_.weights.row(0, problem_).data};
    team_.each([&, score = scores()](auto at)
                   BREGOT_LAMBDA { at.set(weights, quick_exp(score(at)) * ratio); });
    team_.store_columns();
    if (!team_.leads()) return;
    running_.top = 0;
    running_.ratio = ratio;
    job_.running[problem_] = running_;
  }

  Team team_;
  const Job& job_;
  Index problem_;
  RunningTotals& running_;  // The block's first thread keeps them for the others.
};

}  // namespace

template <class Real>
__global__ __launch_bounds__(long_rounds_threads, 1) void long_rounds(
    const __grid_constant__ RoundsJob<Real> job,
    const __grid_constant__ LongRoundsLaunch<Real> launch) {
  const GridGroup<Real> group(launch.grid);
  const bool traces_weights = job.values && (job.traced_weights || job.traced_draws);
  for (Index problem = group.team(); problem < job.problems; problem += group.teams()) {
    for (Index round = 0; round < job.rounds_of(problem);) {
      if (traces_weights) run_general_round(job, launch.grid, problem, round, true);
      const Index end = traces_weights ? round + 1 : job.rounds_of(problem);
      round = UsualRounds<Real>(job, launch, problem).run(round, end);
      if (round < end) run_general_round(job, launch.grid, problem, round++, false);
    }
  }
}

template <class Real>
const void* long_rounds_kernel() {
  return reinterpret_cast<const void*>(&long_rounds<Real>);
}

template const void* long_rounds_kernel<float>();
template const void* long_rounds_kernel<double>();

}  // namespace bregot::detail::gpu
