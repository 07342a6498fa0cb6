#pragma once

#include <span>

#include "kernels/calibration/job.hpp"
#include "src/rules/engine.hpp"

namespace bregot::detail {

/// The trackers that each problem has: one for each interval, or one for its level.
Index trackers_of(const AggregatorOptions& options);
/// The places in a block whose errors a tracker tells apart.
Index places_of(const AggregatorOptions& options);

/// Corrects an engine's forecasts and gives them intervals, or calibrates its quantiles.
template <class Real>
class Calibrator {
 public:
  /// It will take at most `tile` rounds at a time.
  Calibrator(const EngineSetup& setup, const RuleEngine<Real>& engine, Index tile);

  /// Queues it for rounds that the engine has just been given, and whose forecasts are traced.
  void run(const Rounds<Real>& rounds, const CalibrationTables<Real>& tables);
  /// Adds its part to the accounts of the problems from `first` on.
  void complete(Index first, std::span<Account> accounts) const;
  void visit_state(StateVisitor& visitor);

 private:
  /// Owns what a `Snapshots` points at.
  template <class Record>
  struct SnapshotBuffers {
    Buffer<Record> latest;
    Buffer<Record> ring;

    Snapshots<Record> allocate(Backend& backend, Index items, Index length,
                               const DelaySchedule& schedule);
  };

  void prepare_summaries(const EngineSetup& setup, bool confined, Index tile);
  void prepare_trackers(const EngineSetup& setup);
  void prepare_correction(const EngineSetup& setup);

  std::vector<double> intervals_;
  Buffer<Real> prior_;
  Buffer<RoundSummary> summaries_;
  Buffer<calibration::TrackedLevel> tracked_;
  SnapshotBuffers<LevelTracker> trackers_;
  SnapshotBuffers<calibration::PlaceMean> places_;
  Buffer<IntervalTotals> interval_totals_;
  SnapshotBuffers<calibration::Corrector> correctors_;
  Buffer<calibration::CorrectionFit> fits_;
  Buffer<double> corrected_losses_;
  SummaryJob<Real> summary_job_;
  CalibrationJob<Real> job_;
  std::unique_ptr<Runner<SummaryJob<Real>>> summary_runner_;
  std::unique_ptr<Runner<CalibrationJob<Real>>> runner_;
};

}  // namespace bregot::detail
