// Summaries of short rows, with a round in each SIMD lane. They have the bits of those in
// kernels/calibration/summarise.hpp.
#if defined(BREGOT_CPU_LANE_SUMMARIES_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CPU_LANE_SUMMARIES_HPP
#undef BREGOT_CPU_LANE_SUMMARIES_HPP
#else
#define BREGOT_CPU_LANE_SUMMARIES_HPP
#endif

#include "kernels/calibration/summarise.hpp"
#include "kernels/cpu/pack.hpp"
#include "kernels/cpu/sorting_network.hpp"

namespace bregot::detail::BREGOT_TARGET::summary {

template <class Real>
class LaneSummaries {
  using P = Pack<Real>;
  using Lanes = std::array<Real, P::width>;

 public:
  static constexpr Index width = P::width;
  /// For longer rows, a search is faster than sorting.
  static constexpr Index most_learners = 16 * width;

  BREGOT_HOT explicit LaneSummaries(const SummaryJob<Real>& job) : job_(job) {}

  /// Those of `width` items from `first` on.
  BREGOT_FN void run(Index first) {
    RoundSummary* const found = job_.summaries + first;
    Index round = first / job_.summaries_in_round;
    Index in_round = first % job_.summaries_in_round;
    bool any_counts = false;
    for (Index lane = 0; lane < width; ++lane) {
      const Index problem = job_.first_problem(in_round);
      found[lane] = summarise_mixtures(job_, round, problem);
      counts_[lane] = 0;
      if (!std::isnan(found[lane].centre)) read(lane, round, problem, found[lane].is_point);
      any_counts = any_counts || counts_[lane] > 0;
      if (++in_round < job_.summaries_in_round) continue;
      in_round = 0;
      ++round;
    }
    if (!any_counts) return;

    Lanes centres = medians();
    for (Index lane = 0; lane < width; ++lane) {
      const Real median = centres[lane];
      if (counts_[lane] == 2) centres[lane] = static_cast<Real>(found[lane].centre);
      if (counts_[lane] > 0 && job_.levels == 0) found[lane].centre = median;
    }
    if (!job_.finds_spread) return;
    const P centre = load(centres);
    for (Index i = 0; i < job_.learners; ++i) {
      const P value = load(rows_[i]);
      store(select(value < infinity<Real>, distance(value, centre), value), rows_[i]);
    }
    const Lanes spreads = medians();
    for (Index lane = 0; lane < width; ++lane) {
      found[lane].spread = counts_[lane] == 2 ? rows_[0][lane] : spreads[lane];
    }
  }

 private:
  static BREGOT_HOT P load(const Lanes& from) { return hn::LoadU(typename P::Tag(), from.data()); }
  static BREGOT_HOT void store(P pack, Lanes& to) {
    hn::StoreU(pack.raw, typename P::Tag(), to.data());
  }

  /// Leaves no count where the forecasts are not points.
  BREGOT_HOT void read(Index lane, Index round, Index problem, bool& is_point) {
    const auto cell =
        [=](const Table<const Real>& table, Index row, Index column, Index i)
            BREGOT_LAMBDA { return table.row(row, column).data[i * table.learner_stride]; };
    const RoundInputs<Real>& inputs = job_.inputs;
    const bool compares = job_.levels > 1 && inputs.values.problem_stride != 0;
    is_point = job_.levels != 1;
    Index count = 0;
    for (Index i = 0; i < job_.learners && is_point; ++i) {
      const Real value = cell(inputs.values, round, problem, i);
      const bool counts = is_finite(value) &&
                          (!inputs.awake || cell(inputs.awake, round, problem, i) > 0) &&
                          (!job_.prior || cell(job_.prior, 0, problem, i) > 0);
      rows_[i][lane] = counts ? value : infinity<Real>;
      count += counts ? 1 : 0;
      if (compares && counts)
        is_point = cell(inputs.values, round, problem + job_.levels - 1, i) == value;
    }
    counts_[lane] = is_point ? count : 0;
  }

  /// 0 in a lane without a count.
  BREGOT_HOT Lanes medians() {
    merge_exchange(job_.learners, [rows = rows_.data()](Index i, Index j) BREGOT_LAMBDA {
      const P x = load(rows[i]);
      const P y = load(rows[j]);
      store(min(x, y), rows[i]);
      store(max(x, y), rows[j]);
    });
    Lanes found{};
    for (Index lane = 0; lane < width; ++lane) {
      const Index count = counts_[lane];
      if (count > 0) found[lane] = rows_[(count - 1) / 2][lane] / 2 + rows_[count / 2][lane] / 2;
    }
    return found;
  }

  const SummaryJob<Real>& job_;
  std::array<Index, width> counts_{};
  alignas(64) std::array<Lanes, most_learners> rows_{};
};

}  // namespace bregot::detail::BREGOT_TARGET::summary

#endif
