#pragma once

#include <initializer_list>
#include <memory>
#include <span>

#include "bregot/aggregator.hpp"
#include "bregot/learner_set.hpp"

namespace bregot {

/// What an ensemble learns from. All problems of a batch share it.
template <Precision Real>
struct Examples {
  /// [d]; in a replay [T, d]. Left out of an update: those last played, whose forecasts are kept.
  View<const Real> features{};
  /// [1]; in a replay [T]. For multiclass models, the index of the class.
  View<const Real> targets{};
};

/// A learner set and the aggregator that weighs it, fed with features and targets.
///
/// A round is play (`forecast`, `probabilities` or `quantiles`), then `update`. As an aggregator's,
/// all these calls queue work and return, and bad data skips its round and is noted in the
/// aggregator's statuses. One object serves one thread at a time.
template <Precision Real>
class BREGOT_API Ensemble {
 public:
  static constexpr Index max_levels = 128;

  /// Validates and allocates, once, on the set's context. The options' loss is `square_loss()` by
  /// default; multiclass models have the log loss, and take no other.
  explicit Ensemble(const LearnerSet<Real>& set, const Rule& rule = {},
                    const AggregatorOptions& options = {});
  /// Takes over an aggregator on the set's context, such as one with a loss of your own. It needs a
  /// loss, except for multiclass models.
  Ensemble(const LearnerSet<Real>& set, Aggregator<Real>&& aggregator);
  Ensemble(Ensemble&&) noexcept;
  Ensemble& operator=(Ensemble&&) noexcept;
  Ensemble(const Ensemble&) = delete;
  Ensemble& operator=(const Ensemble&) = delete;
  ~Ensemble();

  [[nodiscard]] const LearnerSet<Real>& set() const noexcept;
  /// For the weights, draws, accounts and statuses.
  [[nodiscard]] Aggregator<Real>& aggregator() noexcept;

  /// The mixture of the learners' forecasts, [B]. Not for multiclass models.
  [[nodiscard]] Result<Real> forecast(View<const Real> features);
  /// The mixture of multiclass models' probabilities, [B, K].
  [[nodiscard]] Result<Real> probabilities(View<const Real> features);
  /// For each level in [0, 1], the least forecast at or below which lies that share of the weight:
  /// [B, levels], for up to `max_levels` of them. Not for multiclass models.
  [[nodiscard]] Result<Real> quantiles(View<const Real> features, std::span<const double> levels);
  [[nodiscard]] Result<Real> quantiles(View<const Real> features,
                                       std::initializer_list<double> levels) {
    return quantiles(features, std::span(levels.begin(), levels.size()));
  }

  /// `forecast` or `probabilities` for each row of [T, d], into `mixtures`, [T, B] or [T, B, K].
  /// With B = 1 they may lack that axis. It waits as `replay` does, and plays no round to update.
  void predict(View<const Real> features, View<Real> mixtures);

  /// Learns from one round.
  void update(const Examples<Real>& round);
  void update(View<const Real> features, Real target) {
    update(Examples<Real>{.features = features, .targets = {&target, {1}}});
  }
  /// For the features last played, so that the round reads the parameters only once.
  void update(Real target) { update(Examples<Real>{.targets = {&target, {1}}}); }

  /// Plays and learns from T rounds, a tile at a time. Waits only if a trace is in host memory, and
  /// then calls the aggregator's `check`.
  void replay(const Examples<Real>& rounds, const Trace<Real>& trace = {});

  /// The weighted mean of `LearnerSet::parameters`: [B, n], or [B, K, n] for multiclass models,
  /// where n is d, or d + 1 with an intercept. Not for stumps or sparse models.
  [[nodiscard]] Result<Real> posterior_mean();
  /// 1 / Σ weight², [B]: from p for equal weights down to 1.
  [[nodiscard]] Result<Real> effective_sample_size();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot
