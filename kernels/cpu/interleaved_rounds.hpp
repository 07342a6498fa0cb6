// Plain `kl` rounds for an interleaved batch. A round with bad data, with numbers near overflow or
// at a rate that is still infinite goes to the general kernel. That choice depends only on the
// problem's own state and data, and lanes never mix, so its bits owe nothing to its neighbours.
#if defined(BREGOT_CPU_INTERLEAVED_ROUNDS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_INTERLEAVED_ROUNDS_HPP
#undef BREGOT_CPU_INTERLEAVED_ROUNDS_HPP
#else
#define BREGOT_CPU_INTERLEAVED_ROUNDS_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/cpu/interleaved.hpp"
#include "kernels/cpu/interleaved_batch.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/row_team.hpp"
#include "kernels/cpu/wide.hpp"
#include "kernels/rounds/gap.hpp"
#include "kernels/rounds/learn.hpp"
#include "kernels/rounds/round.hpp"
#include "kernels/rounds/rounds.hpp"
#include "kernels/rounds/state.hpp"
#include "kernels/simplex/generators.hpp"
#include "kernels/simplex/losses.hpp"
#include "kernels/simplex/normalise.hpp"
#include "kernels/simplex/solve.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class InterleavedBatch<RoundsJob<Real>> {
 public:
  using Job = RoundsJob<Real>;

  BREGOT_HOT InterleavedBatch(const Job& job, const RowWorkspace<Real>& workspace,
                              Kernel<Job> general)
      : level_(filled(job.level)),
        job_(job),
        workspace_(workspace),
        general_(general),
        size_(job.learners),
        fused_(job.gradient && job.loss == LossKind::square) {
    // Spare lanes must not hold subnormal numbers, which are slow.
    for (Column* column : {&weight_, &sum_, &sum_error_, &total_, &total_error_, &value_}) {
      std::fill_n(column->begin(), size_, Scalars{});
    }
  }

  BREGOT_FN void run(Index first, Index count, bool more) {
    first_ = first;
    present_ = leading(count);
    LaneSet live = present_ & ~ending(present_, 0);
    if (live != 0) load();
    for (Index round = 0; live != 0; ++round) {
      look_ahead(round, more);
      const LaneSet unusual = live & play(round);
      const LaneSet usual = live & ~unusual;
      trace(usual, round);
      if (unusual != 0) hand_over(unusual, round);
      if (job_.learn && usual != 0) learn();
      write(usual, job_.traced_losses, round, 1, &mixture_loss_);
      ++played_;

      // The lanes that were handed over now hold nothing of use, so the interleaved batch is read
      // again.
      const LaneSet ended = ending(live, round + 1);
      store(unusual != 0 ? usual : ended);
      live &= ~ended;
      if (unusual != 0 && live != 0) load();
    }
  }

 private:
  using P = Pack<Real>;
  using At = Place<Real>;
  using Scalars = LaneVector<Real>;
  /// A lane vector for each learner, and one more, so that columns do not share cache sets.
  using Column = std::array<Scalars, longest_interleaved + 1>;
  static constexpr Index lanes = interleaved_size<Real>;

  /// The doubles of `RunningTotals`, in its order.
  struct Entry {
    enum : std::uint8_t {
      mixture_loss,
      forecast_loss,
      uniform_loss,
      gap,
      rate,
      radius,
      variation,
      range_sum,
      range_max,
      magnitude,
      least,
      top,
      ratio,
      count
    };
  };
  static constexpr Index record = sizeof(RunningTotals) / sizeof(double);
  static_assert(offsetof(RunningTotals, mixture_loss) == (record - Entry::count) * sizeof(double));

  /// A column in brief. `flaw` is 0, or NaN if a value or their sum is not finite.
  struct Survey {
    Scalars mixture, uniform, low, high, flaw;
  };

  /// Those of `lane_set` that take exactly so many rounds.
  [[nodiscard]] BREGOT_HOT LaneSet ending(LaneSet lane_set, Index rounds) const {
    if (!job_.lengths) return rounds == job_.rounds ? lane_set : 0;
    LaneSet found = 0;
    each_lane(lane_set, [&](Index lane) BREGOT_LAMBDA {
      if (job_.rounds_of(first_ + lane) == rounds) found |= only(lane);
    });
    return found;
  }

  /// Calls `visit(column, table)` for each array of the state that the job needs.
  template <class Visit>
  BREGOT_HOT void each_array(const Visit visit) {
    visit(weight_, job_.weights);
    if (!job_.learn) return;
    visit(sum_, job_.sums);
    visit(total_, job_.totals);
    if constexpr (Job::compensated) {
      visit(sum_error_, job_.sum_errors);
      visit(total_error_, job_.total_errors);
    }
  }

  BREGOT_FN void load() {
    each_array([&](Column& column, const Table<Real>& table) BREGOT_LAMBDA {
      move_rows(present_, Row<const Real>{&table.at(0, first_)}, table.problem_stride, size_,
                column.data());
    });
    move_rows(present_, Row<const double>{&job_.running[first_].mixture_loss}, record, Entry::count,
              books_.data());
    played_ = 0;
  }

  /// At most once for a problem after each `load`.
  BREGOT_FN void store(LaneSet lane_set) {
    if (lane_set == 0 || !job_.learn) return;
    each_array([&](Column& column, const Table<Real>& table)
                   BREGOT_LAMBDA { write(lane_set, table, 0, size_, column.data()); });
    RunningTotals* running = job_.running + first_;
    move_rows(lane_set, Row<double>{&running->mixture_loss}, record, Entry::count, books_.data());
    const Index played = played_;
    each_lane(lane_set, [=](Index lane) BREGOT_LAMBDA { running[lane].rounds += played; });
  }

  BREGOT_FN void read(const Table<const Real>& table, Index round, Index length,
                      Scalars* vectors) const {
    if (job_.fan == 1) return move_rows(present_, table, round, first_, length, vectors);
    each_lane(present_, [&](Index lane) BREGOT_LAMBDA {
      move_rows(only(lane), table.row(round, job_.source(first_ + lane)), 0, length, vectors);
    });
  }

  BREGOT_HOT void write(LaneSet lane_set, const Table<Real>& table, Index round, Index length,
                        Scalars* vectors) const {
    if (table) move_rows(lane_set, table, round, first_, length, vectors);
  }

  /// Notes what comes after this round. The passes fetch it bit by bit, behind their arithmetic.
  BREGOT_HOT void look_ahead(Index round, bool more) {
    const bool last = round + 1 == job_.rounds;
    const bool whole = last ? more : present_ == leading(lanes);
    const Index next_round = last ? 0 : round + 1;
    const Index next = last ? first_ + lanes : first_;
    fetches_state_ = last && more;
    next_values_ = nullptr;
    if (!whole || job_.fan > 1) return;
    if (job_.values.problem_stride == size_) next_values_ = &job_.values.at(next_round, next);
    if (job_.targets && job_.targets.problem_stride == 1) {
      fetch<lanes>(&job_.targets.at(next_round, next), 0);
    }
  }

  /// Learner `i`'s share of the next interleaved batch's part of these arrays.
  template <class... Tables>
  BREGOT_HOT void fetch_state(Index i, const Tables&... tables) const {
    if (fetches_state_) (fetch<lanes>(&tables.at(0, first_ + lanes), i), ...);
  }

  BREGOT_FN void hand_over(LaneSet lane_set, Index round) {
    store(lane_set);
    Job part = job_;
    part.rounds = 1;
    part.lengths = {};
    const auto skip = [=](auto&... tables) BREGOT_LAMBDA {
      ((tables.data += tables ? round * tables.round_stride : 0), ...);
    };
    skip(part.values, part.targets, part.traced_losses, part.traced_forecasts, part.traced_draws,
         part.traced_weights);
    each_lane(lane_set, [&](Index lane) BREGOT_LAMBDA {
      general_(part, {first_ + lane, first_ + lane + 1, 1}, workspace_, {});
    });
  }

  /// Plays and observes, which changes no state. Returns the problems whose round is unusual.
  BREGOT_FN LaneSet play(Index round) {
    read(job_.values, round, size_, value_.data());
    survey(value_, values_);
    LaneSet unusual = 0;
    if (job_.learn) {
      if (job_.targets) read(job_.targets, round, 1, &target_);
      if (job_.levels) read(job_.levels, 0, 1, &level_);
      if (job_.forecasting) unusual = judge();
      observe();
    } else {
      copy(values_.flaw, magnitude_);
    }
    each_pack<Real, double>([&](Place<double> at) BREGOT_LAMBDA {
      const auto fits = at(books_[Entry::magnitude]) + at(magnitude_) < double{largest<Real>} / 16;
      unusual |= at.lane_set(!(fits && at(books_[Entry::rate]) < infinity<double>));
    });
    return unusual;
  }

  BREGOT_FN void survey(const Column& column, Survey& found) const {
    Scalars mixture = filled<Real>(0);
    Scalars sum = filled<Real>(0);
    Scalars low = filled(infinity<Real>);
    Scalars high = filled(-infinity<Real>);
    for (Index i = 0; i < size_; ++i) {
      each_pack<Real>([&](At at) BREGOT_LAMBDA {
        const P x = at(column[i]);
        at.set(mixture, fma(at(weight_[i]), x, at(mixture)));
        at.set(sum, at(sum) + x);
        at.set(low, min(at(low), x));
        at.set(high, max(at(high), x));
      });
    }
    const Real even = 1 / static_cast<Real>(size_);
    each_pack<Real>([&](At at) BREGOT_LAMBDA {
      at.set(found.mixture, at(mixture));
      at.set(found.uniform, at(sum) * even);
      at.set(found.low, at(low));
      at.set(found.high, at(high));
      at.set(found.flaw, (at(mixture) + at(sum)) * 0);
    });
  }

  [[nodiscard]] BREGOT_HOT P loss_at(At at, LossKind kind, P forecast) const {
    return LossAt<Real, P>{kind, at(level_), at(target_)}(forecast);
  }
  __attribute__((noinline)) BREGOT_FN void find_losses(const Scalars& of, Scalars& losses) const {
    each_pack<Real>([&, kind = job_.loss](At at)
                        BREGOT_LAMBDA { at.set(losses, loss_at(at, kind, at(of))); });
  }

  /// Finds the slopes and the forecasts' losses. Returns the problems whose target is refused.
  BREGOT_HOT LaneSet judge() {
    find_losses(values_.mixture, paid_);
    find_losses(values_.uniform, uniform_loss_);
    if (fused_) {
      // The largest loss is at an end, and `accumulate` finds the rest. A bad target shows in all.
      find_losses(values_.low, losses_.low);
      find_losses(values_.high, losses_.high);
      for (Index k = 0; k < lanes; ++k) {
        slope_[k] = LossAt<Real>{LossKind::square, 0, target_[k]}.slope(values_.mixture[k]);
      }
      return 0;
    }
    for (Index i = 0; i < size_; ++i) find_losses(value_[i], signal_[i]);
    survey(signal_, losses_);
    LaneSet refused = 0;
    each_lane(present_, [&](Index k) BREGOT_LAMBDA {
      const LossAt<Real> loss{job_.loss, level_[k], target_[k]};
      if (loss.status() != Cause::none) refused |= only(k);
      if (job_.gradient) slope_[k] = loss.slope(values_.mixture[k]);
    });
    return refused;
  }

  /// Makes h − min h equal `slope_` (x − `origin_`), where x is a forecast under the gradient trick
  /// and otherwise a loss. NaN in `magnitude_` stands for any number that is not finite.
  BREGOT_HOT void observe() {
    const bool gradient = job_.gradient;
    const Survey& losses = job_.forecasting ? losses_ : values_;
    const Survey& x = gradient ? values_ : losses;
    if (!job_.forecasting) {
      copy(values_.mixture, paid_);
      copy(values_.uniform, uniform_loss_);
    }
    each_pack<Real>([&](At at) BREGOT_LAMBDA {
      const P slope = at(slope_);
      const P range = abs(slope) * (at(x.high) - at(x.low));
      at.set(origin_, select(slope > 0, at(x.low), at(x.high)));
      at.set(range_, range);
      P most = max(abs(at(losses.low)), abs(at(losses.high)));
      if (gradient) {
        most = max(most, abs(slope) * max(at(x.high) - at(x.mixture), at(x.mixture) - at(x.low)));
      }
      const P witness = at(values_.flaw) + at(losses.flaw) + range + at(paid_) + at(uniform_loss_);
      at.set(magnitude_, fma(witness, 0, most));
    });
  }

  BREGOT_FN void trace(LaneSet lane_set, Index round) {
    write(lane_set, job_.traced_weights, round, size_, weight_.data());
    write(lane_set, job_.traced_forecasts, round, 1, &values_.mixture);
    if (!job_.traced_draws) return;
    CpuRowTeam<Real> team(size_, Job::scratch_slots, workspace_, {});
    Real* row = team.scratch(Job::score_slot);
    each_lane(lane_set, [&](Index lane) BREGOT_LAMBDA {
      const Index problem = first_ + lane;
      move_rows(only(lane), Row<Real>{row}, 0, size_, weight_.data());
      const double fraction =
          uniform(job_.seed, job_.first_id + problem, job_.running[problem].rounds + played_);
      job_.traced_draws.at(round, problem) =
          locate(team, fraction, [=](auto at) { return at(row); });
    });
  }

  BREGOT_FN void learn() {
    each_pack<Real, double>([&](Place<double> at) BREGOT_LAMBDA {
      at.set(rate_, at(books_[Entry::rate]));
      at.set(least_, at(books_[Entry::least]));
      at.set(old_ratio_, at(books_[Entry::ratio]));
    });
    if (fused_) {
      accumulate<true>(value_, value_);
    } else {
      const Column& losses = job_.forecasting ? signal_ : value_;
      accumulate<false>(losses, job_.gradient ? value_ : losses);
    }
    solve();
    step();
    charge();
    if (job_.automatic) {
      fetches_state_ = false;
      solve();
      for (Index i = 0; i < size_; ++i) {
        each_pack<Real>([&](At at)
                            BREGOT_LAMBDA { at.set(weight_[i], at(value_[i]) * at(ratio_)); });
      }
    }
    each_pack<Real, double>([&](Place<double> at)
                                BREGOT_LAMBDA { at.set(books_[Entry::ratio], at(ratio_)); });
  }

  /// Adds the round to L and H, and finds min H. Leaves h − min h in `signal_`.
  template <bool Fused>
  BREGOT_HOT void accumulate(const Column& losses, const Column& inputs) {
    using Sum = Accumulator<CpuRowTeam<Real>>;
    Scalars least = filled(infinity<Real>);
    Scalars mean = filled<Real>(0);
    Scalars mixture_loss = filled<Real>(0);
    for (Index i = 0; i < size_; ++i) {
      fetch_state(i, job_.weights, job_.sums, job_.totals);
      each_pack<Real>([&](At at) BREGOT_LAMBDA {
        const P x = at(inputs[i]);
        const P weight = at(weight_[i]);
        const P loss = Fused ? loss_at(at, LossKind::square, x) : at(losses[i]);
        const P signal = at(slope_) * (x - at(origin_));
        at.set(signal_[i], signal);
        at.set(mixture_loss, fma(weight, loss, at(mixture_loss)));
        at.set(mean, fma(weight, signal, at(mean)));
        Sum{total_[i].data(), total_error_[i].data()}.add(at, loss);
        const P sum = Sum{sum_[i].data(), sum_error_[i].data()}.add(at, signal - at(least_));
        at.set(least, min(at(least), sum));
      });
    }
    copy(least, least_);
    copy(mean, centre_);
    copy(mixture_loss, mixture_loss_);
  }

  /// Leaves the new weights as `value_` times `ratio_`.
  BREGOT_FN void solve() {
    Scalars mass = filled<Real>(0);
    for (Index i = 0; i < size_; ++i) {
      if (next_values_ != nullptr) fetch<lanes>(next_values_, i);
      if constexpr (Job::compensated) fetch_state(i, job_.sum_errors, job_.total_errors);
      each_pack<Real>([&](At at) BREGOT_LAMBDA {
        const P term = exp((at(least_) - at(sum_[i])) * at(rate_));
        at.set(value_[i], term);
        at.set(mass, at(mass) + term);
      });
    }
    next_values_ = nullptr;
    each_pack<Real>([&](At at) BREGOT_LAMBDA { at.set(ratio_, 1 / at(mass)); });
  }

  /// Sets the weights, and leaves the gap times the rate. As in the general `step`, moves too small
  /// for the ratios to show are measured from the mean signal.
  BREGOT_HOT void step() {
    each_pack<Real>([&](At at) BREGOT_LAMBDA {
      const auto tiny = at(rate_) * at(range_) < by_precision<Real>(0x1p-11, 0x1p-26);
      at.set(centre_, select(tiny, at(centre_), at(least_)));
      at.set(shift_, select(tiny, 0, log(at(ratio_) / at(old_ratio_))));
    });
    const Entropy<Real> generator(job_.geometry);
    const auto series = gap_series<Real>(generator.a);
    Scalars sum = filled<Real>(0);
    for (Index i = 0; i < size_; ++i) {
      for (Index k = i; fetches_state_ && k < lanes; k += size_) {
        fetch<1>(job_.running + first_ + lanes, k);
      }
      each_pack<Real>([&](At at) BREGOT_LAMBDA {
        const Point<Real> from{at(weight_[i]), 1};
        const Point<Real> to{at(value_[i]) * at(ratio_), 1};
        const P move = fma(at(centre_) - at(signal_[i]), at(rate_), at(shift_));
        at.set(weight_[i], to.weight);
        at.set(sum, at(sum) + gap_term(generator, series, from, to, move));
      });
    }
    copy(sum, gap_);
  }

  /// Keeps the account, as `Observation::charge`, `measure` and `learn` do, and finds the next
  /// rate.
  BREGOT_HOT void charge() {
    using Wide = Pack<double>;
    constexpr double least = smallest<Real>;
    const bool automatic = job_.automatic;
    each_pack<Real, double>([&](Place<double> at) BREGOT_LAMBDA {
      const auto add = [=](auto& vector, Wide term)
                           BREGOT_LAMBDA { at.set(vector, at(vector) + term); };
      add(books_[Entry::mixture_loss], at(mixture_loss_));
      add(books_[Entry::forecast_loss], at(paid_));
      add(books_[Entry::uniform_loss], at(uniform_loss_));
      add(books_[Entry::magnitude], at(magnitude_));
      at.set(books_[Entry::least], at(least_));

      const Wide range = at(range_);
      const Wide counted = select(range < least, 0, range);
      const Wide before = at(books_[Entry::range_max]);
      const Wide widest = max(before, counted);
      const Wide share = min(before, counted) / max(widest, least);
      const Wide variation = at(books_[Entry::variation]);
      at.set(books_[Entry::variation], select(counted > before, fma(variation, share * share, 1),
                                              fma(share, share, variation)));
      at.set(books_[Entry::range_max], widest);
      add(books_[Entry::range_sum], counted);

      const Wide found = at(gap_) / at(rate_);
      const Wide gap = select(abs(found) < infinity<double>, min(max(found, 0), range), range);
      add(books_[Entry::gap], gap);
      if (!automatic) return;
      const Wide rate = min(max(at(books_[Entry::radius]) / at(books_[Entry::gap]), least),
                            double{largest<Real>});
      at.set(books_[Entry::rate], select(gap > 0, rate, at(books_[Entry::rate])));
      at.set(rate_, at(books_[Entry::rate]));
    });
  }

  // The state.
  Column weight_, sum_, sum_error_, total_, total_error_;
  std::array<LaneVector<Real, double>, Entry::count> books_{};

  // These last one round.
  Column value_;   // The values, and then the exponentials.
  Column signal_;  // The forecasts' losses unless `fused_`, and then the signal.
  Survey values_{}, losses_{};
  Scalars level_, target_{}, slope_ = filled<Real>(1), origin_{}, range_{}, magnitude_{};
  Scalars mixture_loss_{}, paid_{}, uniform_loss_{}, gap_{};
  Scalars rate_{}, least_{}, old_ratio_{}, ratio_{}, centre_{}, shift_{};

  const Job& job_;
  RowWorkspace<Real> workspace_;
  Kernel<Job> general_;
  Index size_;
  Index first_ = 0;
  LaneSet present_ = 0;
  Index played_ = 0;  // The rounds since `load`.
  const Real* next_values_ = nullptr;
  bool fetches_state_ = false;
  bool fused_;  // The default loss and signal, for which one pass fewer is needed.
};

}  // namespace bregot::detail::BREGOT_TARGET

#endif
