// One thread takes a problem's forecasts through the correction and the trackers, round by round.
// Under a delay or blocks, a round gets what the state gave when it was forecast, and the latest
// state learns from that.
#if defined(BREGOT_CALIBRATION_CALIBRATE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_CALIBRATION_CALIBRATE_HPP
#undef BREGOT_CALIBRATION_CALIBRATE_HPP
#else
#define BREGOT_CALIBRATION_CALIBRATE_HPP
#endif

#include "kernels/calibration/job.hpp"
#include "kernels/common/elementary.hpp"
#include "kernels/simplex/losses.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
class CalibrationRounds {
  using Tracked = calibration::Tracked;
  using PlaceMean = calibration::PlaceMean;

 public:
  BREGOT_HOT CalibrationRounds(const CalibrationJob<Real>& job, Index problem)
      : job_(job), problem_(problem), lags_(job.learn && job.schedule.lags()) {}

  BREGOT_HOT void run() {
    const Index rounds = job_.rounds_of(problem_);
    const Index known = job_.running[problem_].rounds - (job_.learn ? rounds : 0);
    const Index levels = job_.levels_in_distribution > 0 ? job_.levels_in_distribution : 1;
    const RoundSummary* summary = job_.summaries + problem_ / levels;
    const Index summaries_in_round = job_.problems / levels;
    const Index level = problem_ % levels;
    for (round_ = 0; round_ < rounds; ++round_, summary += summaries_in_round) {
      find_place(known);
      Real& forecast = job_.forecasts.at(round_, problem_);
      valid_ = is_finite(forecast) && is_finite(summary->centre);
      learns_ = valid_ && job_.learn;
      if (learns_) target_ = job_.targets.at(round_, problem_);
      if (job_.levels_in_distribution > 0) calibrate_quantile(forecast, *summary, level);
      if (job_.fits != nullptr) correct(forecast, summary->centre);
      if (job_.intervals > 0) give_intervals(forecast, summary->spread);
    }
  }

 private:
  BREGOT_HOT void find_place(Index known) {
    const DelaySchedule& schedule = job_.schedule;
    Index ahead = round_;
    if (!job_.learn) {
      const Index waiting = job_.ahead ? job_.ahead.at(0, problem_) : schedule.delay;
      ahead += job_.first_round + clamp<Index>(waiting, 0, Index{1} << 60);
    }
    const Index number = known + ahead;
    const Index in_block = schedule.block == 1 ? 0 : number % schedule.block;
    place_ = job_.places.length == schedule.block ? in_block
                                                  : in_block * job_.places.length / schedule.block;
    distance_ = job_.learn ? in_block : larger<Index>(ahead - schedule.delay, 0);
    // No round that is learned from lies beyond its block, so there the recent errors fade out.
    const Index beyond = distance_ - (schedule.block - 1);
    freshness_ = beyond > 0 ? calibration::fading(static_cast<double>(beyond)) : 1;
    if (beyond > 0) distance_ -= beyond;
    if (!lags_) return;
    saved_to_ = schedule.saved_to(number);
    issued_from_ = schedule.issued_from(number);
    issues_next_ = schedule.starts_block(number + 1 + schedule.delay);
  }

  /// Takes the item's snapshot if one is due, and returns the records that forecast this round.
  template <class Record>
  [[nodiscard]] BREGOT_HOT const Record* issued(const Snapshots<Record>& all, Index item) const {
    const Record* latest = all.latest + item * all.length;
    if (!lags_) return latest;
    Record* ring = all.ring + item * job_.schedule.slots() * all.length;
    for (Index k = 0; saved_to_ >= 0 && k < all.length; ++k) {
      ring[saved_to_ * all.length + k] = latest[k];
    }
    return ring + issued_from_ * all.length;
  }

  [[nodiscard]] BREGOT_HOT PlaceMean issued_place(Index item) const {
    const PlaceMean* places = issued(job_.places, item);
    return job_.knows_place ? places[place_] : PlaceMean{};
  }
  [[nodiscard]] BREGOT_HOT calibration::Offset radius_of(calibration::Tracker tracker,
                                                         const calibration::TrackedLevel& level,
                                                         double spread, PlaceMean place) const {
    if (freshness_ < 1) {
      tracker.fast = tracker.slow + freshness_ * (tracker.fast - tracker.slow);
      // Without blocks, the only place holds recent errors too.
      if (job_.places.length == 1)
        place.mean = tracker.slow + freshness_ * (place.mean - tracker.slow);
    }
    return tracker.offset(Tracked::radius, level, spread, place);
  }
  [[nodiscard]] BREGOT_HOT calibration::Places latest_places(Index item) const {
    return {job_.places.latest + item * job_.places.length, job_.places.length, place_};
  }

  /// A series that has never been negative is taken for a count or an amount.
  [[nodiscard]] static BREGOT_HOT Real floor_of(const LevelTracker& before, Real forecast) {
    return before.seen > 0 && !before.was_negative && forecast >= 0 ? 0 : -infinity<Real>;
  }
  BREGOT_HOT void note_sign(LevelTracker& latest, Real forecast) const {
    if (target_ < 0 || forecast < 0) latest.was_negative = true;
  }

  [[nodiscard]] static BREGOT_HOT Real in_range(double x) {
    return static_cast<Real>(calibration::within(x, largest<Real>));
  }

  BREGOT_HOT void calibrate_quantile(Real& forecast, const RoundSummary summary, Index level) {
    const LevelTracker& before = *issued(job_.trackers, problem_);
    const PlaceMean place = issued_place(problem_);
    if (!valid_) return;
    // Quantile forecasts have no width in some rounds, as of rain in a dry spell.
    const bool is_point = summary.is_point && !before.has_width;
    LevelTracker& latest = job_.trackers.latest[problem_];
    if (learns_ && !summary.is_point) latest.has_width = true;
    if (!is_point && !job_.calibrates_widths) return;

    const Tracked kind = is_point ? Tracked::quantile_of_point : Tracked::widening;
    const double spread = is_point ? summary.spread : summary.width;
    calibration::Offset offset = before.offset(kind, job_.tracked[level], spread, place);
    const Real mixture = forecast;
    if (before.seen > 0) forecast = in_range((is_point ? summary.centre : mixture) + offset.value);
    forecast = larger(forecast, floor_of(before, mixture));
    if (!learns_) return;
    // A target that equals its quantile, as at the floor, does not tell which way that should move.
    if (target_ == forecast) offset.scale = 0;
    latest.learn(kind, job_.tracked[level], job_.pace, offset,
                 calibration::miss_of<Real>(target_, summary.centre, spread, target_ > forecast),
                 latest_places(problem_));
    note_sign(latest, mixture);
  }

  BREGOT_HOT void correct(Real& forecast, double median) {
    const calibration::Corrector& before = *issued(job_.correctors, problem_);
    calibration::Corrector& latest = job_.correctors.latest[problem_];
    const Real mixture = forecast;
    if (valid_) {
      const calibration::Correction correction =
          before.correct(mixture, median, static_cast<double>(distance_), freshness_);
      forecast = in_range(mixture + correction.value);
      if (learns_) {
        const LossAt<Real> loss{job_.loss, job_.loss_level, target_};
        job_.corrected_losses[problem_] += loss.of(forecast);
        const double slope = in_range(loss.slope(forecast));
        const double error = latest.learn(job_.pace, correction, mixture, target_, slope);
        job_.fits[problem_].add(job_.pace, correction.features, error, latest.deviation);
      }
    }
    if (job_.corrections) job_.corrections.at(round_, problem_) = forecast - mixture;
    if (job_.learn && issues_next_) job_.fits[problem_].improve(job_.pace, latest.coefficients);
  }

  BREGOT_HOT void give_intervals(Real forecast, double spread) {
    double radius = 0;
    for (Index k = 0; k < job_.intervals; ++k) {
      const Index item = problem_ * job_.intervals + k;
      const LevelTracker& before = *issued(job_.trackers, item);
      const calibration::TrackedLevel& level = job_.tracked[k];
      const calibration::Offset offset = radius_of(before, level, spread, issued_place(item));
      // Each interval holds those of the lower levels.
      radius = before.seen > 0 ? larger(offset.value, radius) : infinity<double>;
      const auto unfloored = static_cast<Real>(forecast - radius);
      const Real lower = unfloored < 0 ? larger(unfloored, floor_of(before, forecast)) : unfloored;
      const auto upper = static_cast<Real>(forecast + radius);
      write(job_.lower, k, lower);
      write(job_.upper, k, upper);
      if (!learns_) continue;

      const bool outside = target_ < unfloored || target_ > upper;
      LevelTracker& latest = job_.trackers.latest[item];
      latest.learn(Tracked::radius, level, job_.pace, offset,
                   calibration::miss_of<Real>(target_, forecast, spread, outside),
                   latest_places(item));
      note_sign(latest, forecast);
      if (!is_finite(lower) || !is_finite(upper)) continue;
      IntervalTotals& totals = job_.interval_totals[item];
      const double beyond = larger(double{lower} - target_, target_ - double{upper});
      const double width = double{upper} - lower;
      ++totals.rounds;
      totals.covered += beyond > 0 ? 0 : 1;
      totals.width += width;
      totals.score += width + 2 * larger(beyond, 0.0) / (1 - level.level);
    }
  }

  BREGOT_HOT void write(const Table<Real>& ends, Index interval, Real end) const {
    if (ends) ends.row(round_, problem_).data[interval * ends.learner_stride] = end;
  }

  const CalibrationJob<Real>& job_;
  Index problem_;
  bool lags_;

  // Of the round at hand.
  Index round_ = 0;
  Index place_ = 0;
  Index distance_ = 0;    // From the first round that is forecast with the same knowledge.
  double freshness_ = 1;  // How far the latest errors still tell about it.
  Index saved_to_ = -1;
  Index issued_from_ = 0;
  bool issues_next_ = true;  // What is known after it will forecast a block.
  bool valid_ = false;
  bool learns_ = false;
  Real target_ = 0;
};

template <class Real>
BREGOT_FN void calibrate(const CalibrationJob<Real>& job, Share share) {
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    CalibrationRounds<Real>(job, problem).run();
  }
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
