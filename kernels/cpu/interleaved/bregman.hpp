// `leader` and `mirror` for an interleaved batch: kernels/rounds/learn.hpp in lanes, for a uniform
// prior with everyone awake. `observe` finds the next state beside the present one, so a lane that
// is left unsolved can still be handed over.
#if defined(BREGOT_CPU_INTERLEAVED_BREGMAN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_BREGMAN_HPP
#undef BREGOT_CPU_INTERLEAVED_BREGMAN_HPP
#else
#define BREGOT_CPU_INTERLEAVED_BREGMAN_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/cpu/interleaved/batch.hpp"
#include "kernels/cpu/interleaved/signal.hpp"
#include "kernels/cpu/interleaved/solver.hpp"
#include "kernels/rounds/bandit.hpp"
#include "kernels/rounds/gap.hpp"
#include "kernels/rounds/learn.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/generators.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real, class G>
class InterleavedBregman {
  using Team = InterleavedTeam<Real>;
  using Scalar = Lanes<Real>;
  using Double = DoubleOf<Scalar>;

 public:
  using Job = RoundsJob<Real>;
  enum Slot : std::uint8_t {
    loss_slot,
    signal_slot,
    term_slot,
    speed_slot,
    score_slot,
    scratch_slots
  };

  BREGOT_HOT InterleavedBregman(const Job& job, InterleavedBatch<Real>& batch, Arena& arena)
      : job_(job),
        batch_(batch),
        team_(batch.team),
        generator_(job.geometry),
        signal_(team_.scratch(signal_slot)),
        solver_{team_,
                generator_,
                job.geometry,
                team_.scratch(term_slot),
                team_.scratch(speed_slot),
                team_.scratch(score_slot)},
        now_(team_, arena),
        next_(team_, arena) {}

  BREGOT_HOT void transfer(const Transfer& move) {
    move(job_.weights, job_.learners, now_.weight);
    if (!job_.learn) return;
    move(job_.sums, job_.learners, now_.sum.value);
    move(job_.sum_errors, job_.learners, now_.sum.error);
    if (job_.bandit) move(job_.loss_levels, &LossLevel::least, level_);
  }

  BREGOT_HOT LaneSet play() {
    batch_.played = now_.weight;
    if (!job_.values) return batch_.live;
    values_ = survey(batch_, [value = batch_.value](auto at) BREGOT_LAMBDA { return at(value); });
    batch_.mixture = values_.mixture;
    return where(is_finite(values_.flaw));
  }

  BREGOT_FN LaneSet observe(LaneSet usual) {
    const RunningLanes<Double>& running = batch_.running;
    Scalar* const spare = team_.scratch(loss_slot);
    Signal<Scalar> signal = job_.bandit ? observe_draws(batch_, values_, level_, spare, signal_)
                                        : observe_all(batch_, values_, spare);
    usual &= batch_.fitting() & where(running.rate < infinity<double>);
    if (job_.bandit) usual &= where(batch_.learned > 2 && level_.peak > 0);
    if (usual == 0) return 0;

    if (job_.relative) take_out_units(signal);
    range_ = signal.range;
    accumulate(signal);
    if (job_.geometry.form == Form::linear) variation_ = widened(variation());
    const auto rate = narrowed<Scalar>(running.rate);
    ratio_ = narrowed<Scalar>(running.ratio);
    price_ = batch_.budget.price;
    usual = solve(rate, usual);
    const Double range = widened(range_);
    Double gap = widened(step(rate) / (rate / generator_.scale));
    if (job_.costs) gap = gap + widened(raise_) * batch_.budget.slack;
    const Double counted = select(is_finite(gap), clamp(gap, 0, range), range);
    gap_ = running.gap + counted;
    if (!job_.automatic) return usual;

    rate_ = select(counted > 0, clamp(running.radius / gap_, smallest<Real>, largest<Real>),
                   running.rate);
    usual = solve(narrowed<Scalar>(rate_), usual);
    team_.each([weight = next_.weight, term = solver_.term, factor = factor_](auto at) {
      at.set(weight, at(term) * factor);
    });
    return usual;
  }

  BREGOT_HOT void learn(LaneSet /*usual*/) {
    RunningLanes<Double>& running = batch_.running;
    std::swap(now_, next_);
    running.least = widened(least_);
    running.ratio = widened(ratio_);
    running.gap = gap_;
    if (job_.automatic) running.rate = rate_;
    if (job_.relative) running.radius = radius_;
    if (job_.bandit) level_ = with_loss(level_, widened(batch_.drawn.loss), batch_.learned);
    if (job_.costs) {
      batch_.budget.price = price_;
      batch_.budget.slack = widened(slack_);
    }
    measure(running);
  }

 private:
  struct State {
    BREGOT_HOT State(const Team& team, Arena& arena)
        : weight(team.take_columns(arena)),
          sum{team.take_columns(arena), team.take_columns(arena)} {}

    Scalar* weight;
    Accumulator<Team> sum;
  };

  /// A pass's scores, which are at most 0.
  [[nodiscard]] static BREGOT_HOT auto scores_of(const State& state, Scalar least, Scalar rate) {
    return [=, sum = state.sum.value](auto at) BREGOT_LAMBDA { return (least - at(sum)) * rate; };
  }

  BREGOT_HOT void take_out_units(Signal<Scalar>& signal) {
    constexpr double memory = 64;
    const Double radius = batch_.running.radius;
    signal.range = select(signal.range > larger(signal.rounding, smallest<Real>), signal.range, 0);
    const Double range = widened(signal.range);
    const Double count = select(radius > 0, min(batch_.learned + 1, memory), 1);
    radius_ = select(range > 0, radius + (range - radius) / count, radius);
    const auto factor = narrowed<Scalar>(select(range > 0, 1 / larger(radius_, smallest<Real>), 0));
    signal.slope = signal.slope * factor;
    signal.range = signal.range * factor;
  }

  /// Finds the next H and its minimum. Leaves h − min h in `signal_`.
  BREGOT_HOT void accumulate(const Signal<Scalar> signal) {
    least_ = -team_.template reduce<0>([signal, own = signal_, from = now_.sum, to = next_.sum,
                                        least = narrowed<Scalar>(batch_.running.least)](auto at) {
      const Scalar h = signal.slope * (at(signal.column) - signal.origin);
      at.set(own, h);
      // `Accumulator::add`, from one state into the other.
      const Scalar before = at(from.value);
      const Scalar term = Job::compensated ? h - least + at(from.error) : h - least;
      const Scalar after = before + term;
      if constexpr (Job::compensated) at.set(to.error, term - (after - before));
      at.set(to.value, after);
      return std::array{-after};
    })[0];
  }

  /// For x², Σ w (h − mean)² over the range squared.
  [[nodiscard]] BREGOT_HOT Scalar variation() const {
    const Geometry<Real>& geometry = job_.geometry;
    const auto scaled = [own = signal_, inverse = 1 / larger(range_, smallest<Real>)](auto at)
                            BREGOT_LAMBDA { return at(own) * inverse; };
    const Scalar mean = team_.template reduce<1>([=](auto at) {
      return std::array{scaled(at)};
    })[0] * (geometry.unit / geometry.total);
    return geometry.unit * team_.template reduce<1>([=](auto at) {
      return std::array{(scaled(at) - mean) * (scaled(at) - mean)};
    })[0];
  }

  /// Solves for the next H, and returns the lanes that it could. A budget's change of price goes
  /// into H and `signal_`.
  BREGOT_FN LaneSet solve(Scalar rate, LaneSet wanted) {
    const auto scores = scores_of(next_, least_, rate);
    const LaneRoot<Scalar> root =
        job_.costs ? meet_budget(scores, rate, wanted) : solver_.solve(scores, ratio_, wanted);
    ratio_ = root.ratio;
    factor_ = root.factor;
    return root.solved;
  }

  template <class Scores>
  BREGOT_HOT LaneRoot<Scalar> meet_budget(const Scores scores, Scalar rate, LaneSet wanted) {
    const Scalar refund = job_.mirror ? 0 : narrowed<Scalar>(widened(rate) * price_);
    const auto [root, change, slack] =
        solver_.solve_within({batch_.cost, batch_.capped > 0, refund, rate * range_,
                              narrowed<Scalar>(batch_.budget.grain)},
                             scores, ratio_, wanted);
    slack_ = slack;
    raise_ = change / rate;
    least_ = -team_.template reduce<0>([cost = batch_.cost, own = signal_, sum = next_.sum,
                                        raise = raise_, least = least_](auto at) {
      const Scalar shift = fma(at(cost), raise, -least);
      at.set(own, at(own) + shift);
      return std::array{-sum.add(at, shift)};
    })[0];
    const Double refunded = widened(select(refund > 0 && change <= -refund, Scalar(1), 0));
    price_ = select(refunded > 0, 0, larger(price_ + widened(raise_), 0));
    return {root.ratio, root.factor, root.solved & where(price_ < double{largest<Real>} / 16)};
  }

  /// Sets the next weights, and returns the sum of `gap_term`.
  BREGOT_HOT Scalar step(Scalar rate) {
    const G generator = generator_;
    const auto old_ratio = narrowed<Scalar>(batch_.running.ratio);
    const Scalar old_base = generator.power(old_ratio);
    const Scalar top_base = generator.power(ratio_);
    const auto old_scores = scores_of(now_, narrowed<Scalar>(batch_.running.least), rate);
    const auto before = [=, weight = now_.weight](auto at) BREGOT_LAMBDA {
      return Point<Scalar>{
          at(weight),
          G::closed_form ? Scalar(1) : base_of(generator, old_scores(at), Scalar(0), old_base)};
    };

    const Scalar speed = rate / generator.scale;
    Scalar centre = least_;
    Scalar shift = old_base * generator.link(ratio_ / old_ratio);
    if constexpr (!G::closed_form) {
      shift = select(top_base > 2 * old_base, (top_base - old_base) * generator.inverse_a, shift);
    }
    auto tiny =
        speed * (range_ + 2 * abs(raise_)) < by_precision<Real>(0x1p-11, 0x1p-26) * old_base;
    if (any(tiny)) {
      const auto [sum, mass] = team_.template reduce<2>([=, own = signal_](auto at) {
        const Point<Scalar> from = before(at);
        const Scalar moves = G::closed_form
                                 ? from.weight
                                 : select(from.base > 0, from.weight * (old_base / from.base), 0);
        return std::array{moves * at(own), moves};
      });
      const Scalar mean = sum / mass;
      if (generator.a > 0)
        tiny = tiny && abs(shift + speed * (least_ - mean)) <= 32 * epsilon<Real> * old_base;
      centre = select(tiny, mean, centre);
      shift = select(tiny, 0, shift);
    }

    [[maybe_unused]] const Scalar least = least_;
    [[maybe_unused]] const bool forgiving = job_.mirror && generator.a > 0;
    const auto series = gap_series<Real>(generator.a);
    return team_.template reduce<1>(
        [=, next = next_, term = solver_.term, own = signal_, factor = factor_](auto at) {
          Point<Scalar> to{at(term) * factor, 1};
          const Point<Scalar> from = before(at);
          const Scalar move = fma(centre - at(own), speed, shift);
          at.set(next.weight, to.weight);
          if constexpr (!G::closed_form) {
            const Scalar score = scores_of(next, least, rate)(at);
            to.base = base_of(generator, score, Scalar(0), top_base);
            const Scalar cut_off = -top_base * generator.scale * generator.inverse_a;
            if (forgiving) next.sum.replace(at, score < cut_off, least - cut_off / rate);
          }
          return std::array{gap_term(generator, series, from, to, move)};
        })[0];
  }

  BREGOT_HOT void measure(RunningLanes<Double>& running) const {
    const Scalar range = select(range_ < smallest<Real>, 0, range_);
    const auto before = narrowed<Scalar>(running.range_max);
    const Scalar widest = max(before, range);
    const Double share = widened(min(before, range) / max(widest, smallest<Real>));
    running.variation = select(widened(range) > running.range_max,
                               fma(running.variation, share * share, variation_),
                               fma(share * share, variation_, running.variation));
    running.range_max = widened(widest);
    running.range_sum = running.range_sum + widened(range);
  }

  const Job& job_;
  InterleavedBatch<Real>& batch_;
  const Team& team_;
  G generator_;
  Scalar* signal_;
  LaneSolver<G, Real> solver_;
  State now_;
  State next_;
  LossLevelLanes<Double> level_{};

  // Of the round at hand, or for the next state.
  Survey<Scalar> values_{};
  Scalar range_ = 0, least_ = 0, ratio_ = 0, factor_ = 0, raise_ = 0, slack_ = 0;
  Double gap_ = 0, rate_ = 0, radius_ = 0, price_ = 0, variation_ = 1;
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
