#include "src/rules/calibrator.hpp"

#include <algorithm>

#include "src/core/access.hpp"
#include "src/solvers/prior.hpp"

namespace bregot::detail {
namespace {

MiddleLevel middle_of(const std::vector<double>& levels) {
  const Index above = std::ranges::lower_bound(levels, 0.5) - levels.begin();
  if (above == std::ssize(levels)) return {above - 1, above - 1, 0};
  if (above == 0 || levels[above] == 0.5) return {above, above, 0};
  return {above - 1, above, (0.5 - levels[above - 1]) / (levels[above] - levels[above - 1])};
}

}  // namespace

Index trackers_of(const AggregatorOptions& options) {
  if (options.levels.empty()) return std::ssize(options.intervals);
  return options.calibrate.value_or(options.levels.size() > 1) ? 1 : 0;
}

Index places_of(const AggregatorOptions& options) { return std::min<Index>(options.block, 1024); }

template <class Real>
template <class Record>
Snapshots<Record> Calibrator<Real>::SnapshotBuffers<Record>::allocate(
    Backend& backend, Index items, Index length, const DelaySchedule& schedule) {
  latest = Buffer<Record>::zeros(backend, items * length);
  if (schedule.lags()) ring = Buffer<Record>::zeros(backend, latest.size() * schedule.slots());
  return {latest.data(), ring.data(), length};
}

template <class Real>
Calibrator<Real>::Calibrator(const EngineSetup& setup, const RuleEngine<Real>& engine, Index tile)
    : intervals_(setup.options.intervals) {
  const AggregatorOptions& options = setup.options;
  job_.problems = options.batch;
  job_.schedule = {options.delay, options.block};
  job_.pace =
      calibration::pace_of(static_cast<double>(options.block), static_cast<double>(options.delay));
  job_.running = engine.running_totals();
  prepare_summaries(setup, engine.confined(), tile);
  prepare_trackers(setup);
  if (options.debias) prepare_correction(setup);
  runner_ = setup.backend.prepare(job_);
}

template <class Real>
void Calibrator<Real>::prepare_summaries(const EngineSetup& setup, bool confined, Index tile) {
  const AggregatorOptions& options = setup.options;
  SummaryJob<Real>& job = summary_job_;
  job.learners = setup.learners;
  job.levels = std::ssize(options.levels);
  if (job.levels > 0) job.middle = middle_of(options.levels);
  job.summaries_in_round = options.batch / std::max<Index>(job.levels, 1);
  job.problems = tile * job.summaries_in_round;
  job.finds_spread = trackers_of(options) > 0;
  if (confined && std::ranges::count(options.prior, 0) > 0) {
    prior_ = Distribution(options.prior, options.batch, job.learners, weight_floor<Real>(), "prior")
                 .upload(setup.backend, job.prior, [](Index, double weight) { return weight; });
  }
  summaries_ = {setup.backend, job.problems};
  job_.summaries = job.summaries = summaries_.data();
  summary_runner_ = setup.backend.prepare(job);
}

template <class Real>
void Calibrator<Real>::prepare_trackers(const EngineSetup& setup) {
  using calibration::Tracked;
  const AggregatorOptions& options = setup.options;
  std::vector<calibration::TrackedLevel> tracked;
  tracked.reserve(options.intervals.size() + options.levels.size());
  for (const double level : options.intervals)
    tracked.push_back(calibration::tracked_level(Tracked::radius, level));
  for (const double level : options.levels)
    tracked.push_back(calibration::tracked_level(Tracked::quantile_of_point, level));
  tracked_ = {setup.backend, tracked};
  job_.tracked = tracked_.data();
  job_.intervals = std::ssize(options.intervals);
  job_.levels_in_distribution = std::ssize(options.levels);
  job_.calibrates_widths = options.calibrate.value_or(false);

  const Index items = options.batch * trackers_of(options);
  job_.trackers = trackers_.allocate(setup.backend, items, 1, job_.schedule);
  job_.places = places_.allocate(setup.backend, items, places_of(options), job_.schedule);
  interval_totals_ = Buffer<IntervalTotals>::zeros(setup.backend, options.batch * job_.intervals);
  job_.interval_totals = interval_totals_.data();
}

template <class Real>
void Calibrator<Real>::prepare_correction(const EngineSetup& setup) {
  const Loss loss = setup.options.loss.value_or(Loss());
  job_.loss = Access::kind(loss);
  job_.loss_level = static_cast<Real>(Access::level(loss));
  job_.correctors = correctors_.allocate(setup.backend, job_.problems, 1, job_.schedule);
  fits_ = Buffer<calibration::CorrectionFit>::zeros(setup.backend, job_.problems);
  corrected_losses_ = Buffer<double>::zeros(setup.backend, job_.problems);
  job_.fits = fits_.data();
  job_.corrected_losses = corrected_losses_.data();
}

template <class Real>
void Calibrator<Real>::run(const Rounds<Real>& rounds, const CalibrationTables<Real>& tables) {
  summary_job_.problems = rounds.rounds * summary_job_.summaries_in_round;
  summary_job_.inputs = rounds;
  summary_job_.mixtures = rounds.traced_forecasts;
  summary_runner_->run(summary_job_);

  static_cast<RoundInputs<Real>&>(job_) = rounds;
  static_cast<CalibrationTables<Real>&>(job_) = tables;
  job_.forecasts = rounds.traced_forecasts;
  runner_->run(job_);
}

template <class Real>
void Calibrator<Real>::complete(Index first, std::span<Account> accounts) const {
  const Index count = std::ssize(accounts);
  const auto totals = interval_totals_.read(first * job_.intervals, count * job_.intervals);
  const auto losses = corrected_losses_.read(first, job_.fits != nullptr ? count : 0);
  const auto trackers = trackers_.latest.read(first, job_.levels_in_distribution > 0 ? count : 0);
  auto own = totals.begin();
  for (Index k = 0; k < count; ++k) {
    Account& account = accounts[k];
    for (const double level : intervals_) {
      account.intervals.push_back({level, own->rounds, own->covered, own->width, own->score});
      ++own;
    }
    if (!trackers.empty()) account.calibrated = trackers[k].seen > 0;
    if (losses.empty()) continue;
    account.uncorrected_loss = std::exchange(account.forecast_loss, losses[k]);
    account.regret = losses[k] - account.best_loss;
    // They hold for the mixture, which is no longer the forecast.
    account.regret_bound = account.a_priori_bound = account.mixture_regret_bound = std::nullopt;
  }
}

template <class Real>
void Calibrator<Real>::visit_state(StateVisitor& visitor) {
  const auto members = [](auto& record, auto visit) { calibration::list_members(record, visit); };
  const auto with_flags = [&](LevelTracker& tracker, auto visit) {
    members(tracker, visit);
    visit("has_width", tracker.has_width);
    visit("was_negative", tracker.was_negative);
  };
  const auto list = [&](std::string_view name, const auto& buffers, auto of_record) {
    visitor.within(name, [&] {
      visitor.records(buffers.latest, of_record);
      visitor.within("issued", [&] { visitor.records(buffers.ring, of_record); });
    });
  };
  // A checkpoint of quantiles that lacks these starts to calibrate where it goes on.
  visitor.unless_zero([&] {
    list("tracker", trackers_, with_flags);
    list("tracker", places_, members);
  });
  list("correction", correctors_, members);
  visitor.within("correction", [&] {
    visitor.records(fits_, members);
    visitor.rows("loss", corrected_losses_);
  });
  visitor.records(interval_totals_, [](IntervalTotals& totals, auto visit) {
    visit("interval.rounds", totals.rounds);
    visit("interval.covered", totals.covered);
    visit("interval.width", totals.width);
    visit("interval.score", totals.score);
  });
}

template class Calibrator<float>;
template class Calibrator<double>;

}  // namespace bregot::detail
