#include "src/rules/footprint.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/rules/list.hpp"
#include "src/rules/calibrator.hpp"
#include "src/rules/coupled_draws.hpp"
#include "src/rules/round_tiles.hpp"

namespace bregot::detail {
namespace {

/// Adds up the arrays of the engines that a configuration needs.
class EngineArrays {
 public:
  EngineArrays(Index learners, const AggregatorOptions& options, bool single)
      : learners_(static_cast<double>(learners)), real_(single ? sizeof(float) : sizeof(double)) {
    const DelaySchedule schedule{options.delay, options.block};
    if (schedule.lags()) slots_ = static_cast<double>(schedule.slots());
  }

  void add_engine(const RuleConfiguration& configuration, double copies) {
    add_state(copies, 1, sizeof(RunningTotals));
    add_state(copies, learners_, sizeof(double));  // The total losses; a float has its error too.
    add_scratch(copies, 2 * learners_ * real_ + sizeof(Status));
    std::visit([&](const auto& own) { add(own, copies); }, configuration.engine);
  }

  /// What only the outermost engine keeps, and stores only once a learner has slept.
  void add_account() { add_scratch(learners_, sizeof(Absence)); }

  void add_calibration(const AggregatorOptions& options) {
    const auto trackers = static_cast<double>(trackers_of(options));
    if (trackers == 0 && !options.debias) return;
    const double copies = 1 + slots_;
    add_state(trackers * copies, 1, sizeof(LevelTracker));
    add_state(trackers * copies, static_cast<double>(places_of(options)),
              sizeof(calibration::PlaceMean));
    add_state(static_cast<double>(options.intervals.size()), 1, sizeof(IntervalTotals));
    if (options.debias) {
      add_state(copies, 1, sizeof(calibration::Corrector));
      add_state(1, 1, sizeof(calibration::CorrectionFit) + sizeof(double));
    }
    const double levels = std::max(static_cast<double>(options.levels.size()), 1.0);
    add_scratch(least_pipeline_tile, real_ + sizeof(RoundSummary) / levels);
  }

  void add_coupled_draws() {
    add_state(1, learners_, real_);
    add_state(1, 1, sizeof(DrawTotals));
    add_scratch(learners_, real_);
  }

  [[nodiscard]] Footprint total() const { return total_; }

 private:
  void add(const BregmanConfiguration& /*own*/, double copies) {
    add_state(copies, learners_, sizeof(double));
    total_.stored += copies * learners_ * real_;  // The weights.
  }

  void add(const TransportConfiguration& /*own*/, double copies) {
    add(BregmanConfiguration{}, copies);
    add_state(copies * int{TransportRulePlan::columns}, learners_, sizeof(double), pitch_for(1));
    add_state(copies, 1, sizeof(TransportState));
    add_scratch(copies, learners_ * real_ + sizeof(Outcome));
  }

  void add(const AdaptiveConfiguration& own, double copies) {
    int arrays = 0;
    for (const BaseRule& rule : own.base_rules) arrays = std::max(arrays, arrays_of(rule.kind));
    const auto rules = static_cast<double>(own.base_rules.size());
    add_state(copies * rules * arrays, learners_, real_, pack);
    add_meta_rule(copies, rules, own.delays ? slots_ : 0);
    if (!own.guarded) return;
    add_state(copies * (int{guard_array_count} + slots_), learners_, real_, pack);
    add_state(copies, 1 + slots_, sizeof(GuardScalars));
  }

  void add(const MetaConfiguration& own, double copies) {
    const double rules = static_cast<double>(own.groups.size()) * own.group_size;
    for (const RuleConfiguration& group : own.groups) add_engine(group, copies * own.group_size);
    add_meta_rule(copies, rules, slots_);
  }

  void add(const RidgeConfiguration& own, double copies) {
    const auto rules = static_cast<double>(own.penalties.size());
    add_state(copies * (rules + 1), learners_ * (learners_ + 2), sizeof(double));
    add_scratch(copies * rules, padded(learners_, pack) * real_);
    add_meta_rule(copies, rules, slots_);
  }

  /// With the `slots` of earlier weights that a delay needs.
  void add_meta_rule(double copies, double rules, double slots) {
    using Job = MetaJob<double>;
    add_state(copies * rules * slots, learners_, real_, pack);
    add_state(copies, rules + 1, sizeof(RuleScalars));
    if (rules > 1) add_state(copies * (Job::most_arrays + slots), rules, real_, pack);
    add_scratch(copies * int{Job::meta_slots}, padded(rules, pack) * real_);
  }

  /// In memory, a row is padded to a whole `multiple`.
  void add_state(double rows, double length, double size, double multiple = 1) {
    add_scratch(rows, padded(length, multiple) * size);
    total_.stored += rows * length * size;
  }
  void add_scratch(double count, double bytes) { total_.working += count * bytes; }

  static double padded(double length, double multiple) {
    return std::ceil(length / multiple) * multiple;
  }

  static constexpr double pack = 8;

  double learners_;
  double real_;
  double slots_ = 0;
  Footprint total_;
};

}  // namespace

Footprint footprint(const RuleConfiguration& configuration, Index learners,
                    const AggregatorOptions& options, bool single) {
  EngineArrays arrays(learners, options, single);
  arrays.add_engine(configuration, 1);
  arrays.add_account();
  arrays.add_calibration(options);
  if (options.switching) arrays.add_coupled_draws();
  return arrays.total();
}

}  // namespace bregot::detail
