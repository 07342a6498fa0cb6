// Plain `kl` rounds in three passes, where kernels/rounds/ takes six, or nine at the automatic
// rate.
//
// 1. `survey` mixes the values and finds their extremes. The signal is affine in them, or in the
//    losses, so its extremes follow, and it is never stored.
// 2. `accumulate` adds the round to L and H, and meanwhile finds the gap from the weights played:
//    λ · gap = log ⟨ρ, e^r⟩ − ⟨ρ, r⟩, where r = −λ (h − mean). That needs no new weights.
// 3. `exponentiate` finds the next weights but for a factor, which later passes apply as they load
//    them. So a replay has the bits of single rounds, which store the product.
//
// If some |r| is over 1, a weight that has underflowed may matter, and the gap comes from
// `gap_term`. A round with bad data, a missing value or an infinite rate is left to the general
// code.
#if defined(BREGOT_CPU_KL_ROUNDS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_KL_ROUNDS_HPP
#undef BREGOT_CPU_KL_ROUNDS_HPP
#else
#define BREGOT_CPU_KL_ROUNDS_HPP
#endif

#include "kernels/cpu/fused_pass.hpp"
#include "kernels/cpu/kl_series.hpp"
#include "kernels/rounds/rounds.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// One problem's rounds. Between them its weights lack their factor, until `normalise`.
template <class Real>
class KlRounds {
 public:
  using Job = RoundsJob<Real>;
  using Team = CpuRowTeam<Real>;

  /// Layouts, traces and the number of rounds must change no bit, so they have no say.
  static BREGOT_HOT bool suits(const Job& job) {
    return job.plain() && !job.extended() && !job.signals && !job.start && job.values;
  }

  BREGOT_HOT KlRounds(Team& team, const Job& job, Index problem, const Columns<Team>& columns,
                      RunningTotals& running)
      : team_(team),
        job_(job),
        problem_(problem),
        source_(job.source(problem)),
        columns_(columns),
        running_(running) {}

  /// False if the round is one for the general code. Then nothing has changed.
  BREGOT_HOT bool run(Index round) {
    met_nan_ = false;
    if (running_.rate == infinity<double>) return false;
    if (!job_.forecasting || !job_.learn) return run<Losses::values>(round);
    if (job_.gradient && job_.loss == LossKind::square) return run<Losses::squares>(round);
    return run<Losses::stored>(round);
  }

  /// Whether the last round's values had a NaN, or else infinities of both signs.
  [[nodiscard]] BREGOT_HOT bool met_nan() const { return met_nan_; }

  /// Adds a round without the gradient trick to H, L and the measures of its range. It plays
  /// nothing, and bad data only spoils the result.
  BREGOT_HOT void add_losses(Index round) {
    const Real* losses = load(round);
    if (job_.forecasting) losses = store_losses(losses, loss_at(round));
    const auto [low, high] =
        Totals<0, 1, 1>::template of<Wide<Real>>(team_, [=](auto at, auto& totals) BREGOT_LAMBDA {
          totals = {min(totals[0], at(losses)), max(totals[1], at(losses))};
        });
    accumulate<Series::none>([=](auto at) BREGOT_LAMBDA { return at(losses); }, {losses, low, 1},
                             0);
    measure(team_, job_.geometry, columns_, running_, high - low);
  }

  /// Sets the weights from H and the rate.
  BREGOT_HOT void reweigh() { factor_ = exponentiate(columns_.weight); }

  BREGOT_HOT void normalise() {
    if (factor_ == 1) return;
    team_.each([weight = columns_.weight, factor = factor_](auto at) {
      at.set(weight, at(weight) * factor);
    });
    factor_ = 1;
  }

 private:
  using Pair = Twin<Pack<Real>>;

  /// Where the learners' losses are: the values themselves, found anew in each pass, or in a
  /// column.
  enum class Losses : std::uint8_t { values, squares, stored };

  /// Which one finds the gap.
  enum class Series : std::uint8_t { none, near, far };

  /// h − min h is slope · (column − origin).
  struct Signal {
    const Real* column;
    Real origin;
    Real slope;
  };

  struct Survey {
    Real mixture, uniform, mixture_loss;
    Real low, high;            // Of the values.
    Real low_loss, high_loss;  // For `squares`, the low one is just a bound.
  };

  [[nodiscard]] BREGOT_HOT LossAt<Real> loss_at(Index round) const {
    return BuiltInLosses{}(job_, source_, job_.targets ? job_.targets.at(round, source_) : 0);
  }

  BREGOT_HOT const Real* load(Index round) {
    // A long row would leave the cache before its turn.
    const bool ahead = round + 1 < job_.rounds && job_.values.learner_stride == 1 &&
                       team_.size() * Index{sizeof(Real)} <= (Index{64} << 10);
    next_values_ = ahead ? job_.values.row(round + 1, source_).data : nullptr;
    return team_.load(job_.values.row(round, source_), Job::value_slot);
  }

  BREGOT_HOT const Real* store_losses(const Real* values, const LossAt<Real> loss) {
    Real* const losses = team_.scratch(Job::signal_slot);
    team_.each([=](auto at) { at.set(losses, loss(at(values))); });
    return losses;
  }

  template <Losses Kind>
  BREGOT_HOT bool run(Index round) {
    const Real* const values = load(round);
    const LossAt<Real> loss = Kind == Losses::values ? LossAt<Real>{} : loss_at(round);
    if (Kind != Losses::values && loss.status() != Cause::none) return false;
    const Real* const losses = Kind == Losses::stored ? store_losses(values, loss) : values;
    const auto loss_of = [losses, target = loss.y](auto at) BREGOT_LAMBDA {
      const auto x = at(losses);
      return Kind == Losses::squares ? (x - target) * (x - target) : x;
    };
    const Survey found = survey<Kind>(values, loss_of, loss.y);
    met_nan_ = std::isnan(found.uniform);
    if (!is_finite(found.mixture) || !is_finite(found.uniform)) return false;
    if (!job_.learn) {
      record(round, found.mixture, 0);
      return true;
    }

    const auto charge = [=](Real x) BREGOT_LAMBDA {
      if (Kind == Losses::stored) return loss.of(x);
      return Kind == Losses::squares ? (x - loss.y) * (x - loss.y) : x;
    };
    Observation<Real> seen{.mixture_loss = found.mixture_loss,
                           .paid = charge(found.mixture),
                           .uniform_loss = charge(found.uniform)};
    const bool gradient = Kind == Losses::squares || (Kind == Losses::stored && job_.gradient);
    const Real slope = gradient ? loss.slope(found.mixture) : 1;
    const Real low = gradient ? found.low : found.low_loss;
    const Real high = gradient ? found.high : found.high_loss;
    const Real centre = gradient ? found.mixture : found.mixture_loss;
    const Real spread = larger(high - centre, centre - low);
    seen.range = std::fabs(slope) * (high - low);
    seen.magnitude = larger(found.high_loss, -found.low_loss);
    if (gradient) seen.magnitude = larger(std::fabs(slope) * spread, seen.magnitude);
    seen.check(running_, seen.mixture_loss + seen.paid + seen.uniform_loss + seen.range);
    if (seen.status.cause != Cause::none) return false;

    record(round, found.mixture, found.mixture_loss);
    const Signal signal{gradient ? values : losses, slope < 0 ? high : low, slope};
    learn(loss_of, signal, centre, spread, seen.range);
    seen.charge(running_);
    measure(team_, job_.geometry, columns_, running_, seen.range);
    ++running_.rounds;
    return true;
  }

  /// The mixture has the same bits for every `Kind`.
  template <Losses Kind, class LossOf>
  BREGOT_HOT Survey survey(const Real* values, const LossOf loss_of, Real target) {
    constexpr int sums = Kind == Losses::values ? 2 : 3;
    constexpr int ends = Kind == Losses::stored ? 2 : 1;
    const auto found = Totals<sums, ends, ends>::template of<Pair>(
        team_, [=, weight = columns_.weight, factor = factor_,
                even = 1 / static_cast<Real>(team_.size())](auto at, auto& totals) BREGOT_LAMBDA {
          const auto x = at(values);
          const auto played = at(weight) * factor;
          totals[0] = fma(played, x, totals[0]);
          totals[1] = fma(x, even, totals[1]);
          if constexpr (sums == 3) totals[2] = fma(played, loss_of(at), totals[2]);
          totals[sums] = min(totals[sums], x);
          totals[sums + ends] = max(totals[sums + ends], x);
          if constexpr (ends == 2) {
            totals[sums + 1] = min(totals[sums + 1], loss_of(at));
            totals[sums + 3] = max(totals[sums + 3], loss_of(at));
          }
        });
    const Real low = found[sums];
    const Real high = found[sums + ends];
    if constexpr (Kind == Losses::values) {
      return {found[0], found[1], found[0], low, high, low, high};
    } else if constexpr (Kind == Losses::squares) {
      const Real error = larger(high - target, target - low);
      return {found[0], found[1], found[2], low, high, 0, error * error};
    } else {
      return {found[0], found[1], found[2], low, high, found[sums + 1], found[sums + 3]};
    }
  }

  BREGOT_HOT void record(Index round, Real mixture, Real mixture_loss) {
    if (job_.traced_weights || job_.traced_draws) record_weights(round);
    if (!team_.leads()) return;
    if (job_.traced_losses) job_.traced_losses.at(round, problem_) = mixture_loss;
    if (job_.traced_forecasts) job_.traced_forecasts.at(round, problem_) = mixture;
  }

  BREGOT_HOT void record_weights(Index round) {
    normalise();
    if (job_.traced_weights) team_.store(columns_.weight, job_.traced_weights.row(round, problem_));
    if (!job_.traced_draws) return;
    const Index draw = locate(team_, uniform(job_.seed, job_.first_id + problem_, running_.rounds),
                              [weight = columns_.weight](auto at) { return at(weight); });
    if (team_.leads()) job_.traced_draws.at(round, problem_) = draw;
  }

  /// `centre` is the mean of the signal's column, and no value there is further than `spread`.
  template <class LossOf>
  BREGOT_HOT void learn(const LossOf loss_of, const Signal signal, Real centre, Real spread,
                        Real range) {
    const auto rate = static_cast<Real>(running_.rate);
    const Real reach = std::fabs(rate * signal.slope) * spread;
    const bool small = reach <= 1;
    double gap = 0;
    if (std::is_same_v<Real, double> && reach <= Real(0.25)) {
      gap = accumulate<Series::near>(loss_of, signal, centre);
    } else if (small) {
      gap = accumulate<Series::far>(loss_of, signal, centre);
    } else {
      accumulate<Series::none>(loss_of, signal, centre);
      gap = step(signal);
    }
    gap /= rate;
    gap = is_finite(gap) ? clamp<double>(gap, 0, range) : range;
    running_.gap += gap;
    if (job_.automatic && gap != 0) {
      running_.rate = clamp<double>(running_.radius / running_.gap, smallest<Real>, largest<Real>);
    }
    if (small || static_cast<Real>(running_.rate) != rate) reweigh();
  }

  /// Moves L, H and its minimum. With a series, returns λ · gap.
  template <Series Kind, class LossOf>
  BREGOT_HOT double accumulate(const LossOf loss_of, const Signal signal, Real centre) {
    constexpr bool gap = Kind != Series::none;
    const Real speed = static_cast<Real>(running_.rate) * signal.slope;
    // Two packs of the longer series would not fit in 16 registers.
    using P = std::conditional_t<HWY_TARGET == HWY_AVX2 && sizeof(Real) == 8, Pack<Real>, Pair>;
    constexpr int sums = gap ? 2 : 0;
    // Copies, which the stores cannot change.
    const auto sum = columns_.sum;
    const auto total = columns_.total;
    const auto weight = columns_.weight;
    const Real factor = factor_;
    const auto least = static_cast<Real>(running_.least);
    const Real* const next = next_values_;
    const Real lead = speed * (centre - signal.origin);
    const auto found =
        Totals<sums, 1, 0>::template of<P>(team_, [=](auto at, auto& totals) BREGOT_LAMBDA {
          const auto excess = at(signal.column) - signal.origin;
          const auto loss = loss_of(at);
          prefetch<false>(next, at.index, decltype(excess)::width);
          if constexpr (gap) {
            const auto r = fma(excess, -speed, lead);
            const auto first = at(weight) * factor * r;
            totals[0] = totals[0] + first;
            totals[1] = fma(first * r, exp_remainder<(Kind == Series::near)>(r), totals[1]);
          }
          add(total, at, loss);
          totals.back() = min(totals.back(), add(sum, at, fma(excess, signal.slope, -least)));
        });
    running_.least = found.back();
    if constexpr (gap) return log1p_less(found[0], found[1]);
    return 0;
  }

  /// `Accumulator::add`, for any width.
  template <class At, class P>
  static BREGOT_HOT P add(const Accumulator<Team>& sum, At at, P term) {
    const P before = at(sum.value);
    if constexpr (Job::compensated) term = term + at(sum.error);
    const P after = before + term;
    if constexpr (Job::compensated) at.set(sum.error, term - (after - before));
    at.set(sum.value, after);
    return after;
  }

  /// Fills `terms` with the weights over their factor, and returns that.
  BREGOT_HOT Real exponentiate(Real* terms) {
    const auto rate = static_cast<Real>(
        std::min<double>(static_cast<Real>(running_.rate) * std::numbers::log2e, largest<Real>));
    const auto [mass] = Totals<1, 0, 0>::template of<Wide<Real>>(
        team_, [terms, rate, sum = columns_.sum.value, least = static_cast<Real>(running_.least)](
                   auto at, auto& totals) BREGOT_LAMBDA {
          const auto term = exp2_of_product(least - at(sum), rate);
          at.set(terms, term);
          totals[0] = totals[0] + term;
        });
    running_.top = 0;
    running_.ratio = 1 / mass;
    return 1 / mass;
  }

  /// Sets the weights at the rate that was played, and returns λ · gap as the general `step` does.
  BREGOT_HOT Real step(const Signal signal) {
    const auto old_ratio = static_cast<Real>(running_.ratio);
    Real* const terms = team_.scratch(Job::score_slot);
    const Real ratio = exponentiate(terms);
    const Entropy<Real> generator(job_.geometry);
    return Totals<1, 0, 0>::template of<Pack<Real>>(
        team_, [=, weight = columns_.weight, factor = std::exchange(factor_, ratio),
                rate = static_cast<Real>(running_.rate), least = static_cast<Real>(running_.least),
                shift = generator.link(ratio / old_ratio)](auto at, auto& totals) BREGOT_LAMBDA {
          const Point<Real> from{at(weight) * factor, 1};
          const Point<Real> to{at(terms) * ratio, 1};
          at.set(weight, at(terms));
          const auto lead = fma(signal.origin - at(signal.column), signal.slope, least);
          totals[0] = totals[0] +
                      gap_term(generator, gap_series(Real(0)), from, to, fma(lead, rate, shift));
        })[0];
  }

  Team& team_;
  const Job& job_;
  Index problem_;
  Index source_;
  const Columns<Team>& columns_;
  RunningTotals& running_;
  Real factor_ = 1;
  bool met_nan_ = false;
  const Real* next_values_ = nullptr;
};

/// `run_problems` for a job that `KlRounds` suits.
template <class Real>
BREGOT_FN void run_kl_problems(CpuRowTeam<Real>& team, const RoundsJob<Real>& job, Share share) {
  std::optional<RoundsJob<Real>> all_awake;
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    const Index rounds = job.rounds_of(problem);
    if (rounds == 0) continue;
    const auto columns = load_state<false, true>(team, job, problem);
    RunningTotals running = job.running[problem];
    KlRounds<Real> fused(team, job, problem, columns, running);
    for (Index round = 0; round < rounds; ++round) {
      if (fused.run(round)) continue;
      fused.normalise();
      auto own = columns;
      const RoundsJob<Real>* given = &job;
      if (columns.allow_missing && fused.met_nan()) {
        // With a given wakefulness, the general code does not first play as if nothing were
        // missing.
        Real* const ones = team.scratch(RoundsJob<Real>::wake_slot);
        team.each([ones](auto at) { at.set(ones, Real(1)); });
        if (!all_awake) all_awake.emplace(job).awake = {ones};
        given = &*all_awake;
        own.sleepers = true;
      }
      BudgetState no_budget;
      run_bregman_round(team, Entropy<Real>(job.geometry), BuiltInLosses{}, *given, round, problem,
                        own, running, no_budget);
    }
    if (!job.learn) continue;
    fused.normalise();
    store_state(team, job, problem, columns);
    // Every round has a reduction, so by now all members have read the old values.
    team.write(job.running[problem], running);
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
