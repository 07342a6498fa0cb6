// The two jobs that follow a rule's rounds, to correct its forecasts and give them intervals, or
// to calibrate its quantiles. The first sums up each round's forecasts, in any order. The second
// goes through each problem's rounds in turn.
#pragma once

#include "kernels/calibration/correction.hpp"
#include "kernels/calibration/tracker.hpp"
#include "kernels/rules/job.hpp"

namespace bregot::detail {

/// One round's forecasts, for a problem or, with levels, for a distribution.
struct RoundSummary {
  /// The learners' median; for a distribution, the mixtures' at the level ½. NaN if there is none.
  double centre;
  /// The learners' median distance from their median; 0 if nobody asks for it. One wild learner of
  /// two would decide that, so a pair has the distance from the mixture to the nearer one.
  double spread;
  double width;   ///< Of a distribution, between its lowest and highest mixture.
  bool is_point;  ///< Every learner gave the same forecast at the lowest and highest level.
};

/// Where the level ½ lies among a distribution's.
struct MiddleLevel {
  Index below = 0;
  Index above = 0;
  double share_above = 0;
};

template <class R>
struct SummaryJob {
  using Real = R;
  enum Slot : std::uint8_t { value_slot, mass_slot, spare_slot };
  static constexpr int scratch_slots = 3;

  Index problems = 0;  ///< One for each summary: the rounds times `summaries_in_round`.
  Index learners = 0;
  Index summaries_in_round = 0;
  Index levels = 0;  ///< The aggregator's problems in a distribution; 0 without levels.
  MiddleLevel middle{};
  bool finds_spread = true;
  Table<const Real> prior{};  ///< If given, a learner without weight in it is left out.

  RoundInputs<Real> inputs{};
  Table<Real> mixtures{};
  RoundSummary* summaries = nullptr;

  [[nodiscard]] constexpr Index first_problem(Index summary) const {
    return levels > 0 ? summary * levels : summary;
  }
};

/// How one interval has fared, in the rounds in which it was finite.
struct IntervalTotals {
  Index rounds = 0;
  Index covered = 0;
  double width = 0;
  double score = 0;
};

/// What the calibration reads and writes for its caller, beside `Rounds`.
template <class Real>
struct CalibrationTables {
  Table<Real> lower{};  ///< The intervals take the place of the learners.
  Table<Real> upper{};
  Table<Real> corrections{};
  /// For rounds that are only played: how many come before the first, and have no target yet.
  /// Left out, it is the delay.
  Table<const Index> ahead{};
  bool knows_place = true;  ///< False if nobody has said where in its block the round is.
};

/// A record for each of some items, and its snapshots under a delay or blocks.
template <class Record>
struct Snapshots {
  Record* latest = nullptr;  ///< [items, length]
  Record* ring = nullptr;    ///< [items, slots, length]
  Index length = 1;
};

/// A tracker, and what its problem has ever had.
struct LevelTracker : calibration::Tracker {
  bool has_width = false;     ///< A learner has forecast more than a point.
  bool was_negative = false;  ///< A target or a forecast was.
};

template <class R>
struct CalibrationJob : RoundInputs<R>, CalibrationTables<R> {
  using Real = R;
  static constexpr int scratch_slots = 0;
  /// For sharing the problems out: a round takes about as long as a row of so many learners.
  static constexpr Index learners = 64;

  Index problems = 0;
  Index intervals = 0;
  Index levels_in_distribution = 0;
  bool calibrates_widths = false;  ///< Quantile forecasts too, and not only point forecasts.
  LossKind loss = LossKind::square;
  Real loss_level = 0;
  DelaySchedule schedule{};
  calibration::Pace pace{};
  const calibration::TrackedLevel* tracked = nullptr;  ///< One for each interval or level.

  const RunningTotals* running = nullptr;  ///< The rule's, which has been through these rounds.
  const RoundSummary* summaries = nullptr;
  Table<Real> forecasts{};  ///< The rule's, which are changed where they lie.

  // An item is a problem's interval, or else a problem.
  Snapshots<LevelTracker> trackers{};
  Snapshots<calibration::PlaceMean> places{};  ///< In a long block, neighbours share a place.
  IntervalTotals* interval_totals = nullptr;

  // Null without the correction.
  Snapshots<calibration::Corrector> correctors{};
  calibration::CorrectionFit* fits = nullptr;
  double* corrected_losses = nullptr;
};

}  // namespace bregot::detail
