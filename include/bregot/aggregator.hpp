#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bregot/account.hpp"
#include "bregot/context.hpp"
#include "bregot/loss.hpp"
#include "bregot/result.hpp"
#include "bregot/rule.hpp"
#include "bregot/status.hpp"
#include "bregot/view.hpp"

namespace bregot {

class Checkpoint;
template <Precision Real>
class Ensemble;

namespace detail {
struct Extender;
struct CustomMaths;
}  // namespace detail

struct AggregatorOptions {
  Index batch = 1;  ///< B, the number of independent problems.
  /// p values, or p for each problem; each row is scaled to sum 1. Empty: uniform.
  std::vector<double> prior{};
  /// With a loss the learners give forecasts, and each round has a target. Without, they give
  /// losses.
  std::optional<Loss> loss{};
  /// The gradient trick, which competes with the best fixed mixture. On by default with a loss.
  std::optional<bool> gradient{};
  std::uint64_t seed = 0;  ///< A draw depends on the seed, the problem's id and the round.
  Index first_id = 0;      ///< The id of problem 0, so that a batch can be split and draw the same.
  OnBadData on_bad_data = OnBadData::raise;
  /// What running each learner costs, in joules, dollars or seconds: p values. The account then
  /// reports the spending.
  std::vector<double> criteria{};
  /// Keeps ⟨weights, criteria⟩ within the budget in every round: one, or one for each problem. For
  /// `Auto`, `Leader`, `Mirror` and `Transport`.
  std::vector<double> budgets{};
  /// The rule learns only from the learner that `draw` names, so no other needs to run.
  bool bandit = false;
  bool average = false;  ///< Keeps `averaged_weights`.
  /// The target of a round arrives this many rounds late. A round is then charged for the weights
  /// that were in force when it was forecast: those from `delay` updates before its own.
  Index delay = 0;
  /// So many rounds are forecast at once, with the weights of the first.
  Index block = 1;
  /// L rising levels between 0 and 1, in place of a loss. Problem b has the pinball loss at level
  /// b mod L, so B is a multiple of L. Each run of L problems is one distribution, whose forecasts
  /// are sorted, so that its quantiles never cross.
  std::vector<double> levels{};
  /// A learner whose value is NaN sleeps in that round. Otherwise NaN is bad data, as it always is
  /// for a bandit, whose draw a sleeper would change, and under a budget with a delay or blocks.
  bool allow_missing = false;
  /// K rising levels between 0 and 1, at most 64. Each gives the forecast a prediction interval,
  /// which learns from past errors to cover that share of the targets.
  std::vector<double> intervals{};
  /// Corrects the forecast for errors that last or that all learners share. It is then no longer
  /// the weights times the learners' forecasts.
  bool debias = false;
  /// With `levels`: whether each quantile is moved, so that its level's share of the targets falls
  /// below it. By default that is done for point forecasts: while there are several levels, and
  /// every learner has always given the same forecast at all of them.
  std::optional<bool> calibrate{};
  /// What it costs to run one learner after another. Each draw then follows the last by an optimal
  /// transport plan between their weights, so it keeps its law and switches as cheaply as that
  /// allows. One run's draws may then spend more than a budget for long. On a GPU, `draw`, `update`
  /// and `replay` wait. See docs/switching.md.
  std::optional<Cost> switching{};
};

/// The settings of learners that join an aggregator.
struct NewLearners {
  /// One value for each, or that many for each problem, on the scale of the aggregator's prior.
  /// Where that was left out, every learner has 1. Empty: the mean of the others'.
  std::vector<double> prior{};
  std::vector<double> criteria{};  ///< One for each, if the aggregator has criteria.
  /// For a transport rule: the cost among all learners, old and new. It may be left out if the
  /// rule's cost is one of the aggregator's criteria.
  std::optional<Cost> cost{};
  std::optional<Cost> switching{};  ///< Likewise for that option.
};

/// The settings of problems that join a batch. Each is given once for all of them, or for each. One
/// that all problems so far share may be left out.
struct NewProblems {
  std::vector<double> prior{};
  std::vector<double> budgets{};
  std::vector<double> rates{};
};

/// What one round reveals. For a replay, each view has the rounds as one more axis in front.
/// A view without the batch axis is shared by all problems.
template <Precision Real>
struct Feedback {
  View<const Real> values{};   ///< Losses or forecasts, [p] or [B, p]. A sleeper's may be anything.
  View<const Real> targets{};  ///< [1] or [B]; in a replay [T] or [T, B]. If the loss has one.
  View<const Real> awake{};    ///< Wakefulness in [0, 1], [p] or [B, p]. Left out: all awake.
  /// For a bandit, in place of `values`: the drawn learner's loss or forecast, shaped like
  /// `targets`.
  View<const Real> drawn{};
  /// For series of unequal length, [B]: problem b takes only its first `lengths[b]` rounds, if
  /// there are as many. The rest do not count, and their traces hold anything.
  View<const Index> lengths{};
  /// In an update with `drawn`: whose value that is, [B]. It is needed once `draw` has been called
  /// more often than `update`, as it is with several requests in flight.
  View<const Index> learner{};
};

/// Where a replay records what it played. Each view is optional, and with B = 1 may lack the batch
/// axis. An idle or skipped round leaves NaN, NaN, -1 and zeros.
template <Precision Real>
struct Trace {
  View<Real> mixture_loss{};  ///< [T, B]
  View<Real> forecasts{};     ///< [T, B]; only with a loss.
  View<Index> draws{};        ///< [T, B]
  View<Real> weights{};       ///< [T, B, p]
  /// The ends of the `intervals`, [T, B, K]; with one interval they may lack that axis too. They
  /// are infinite until a target is known, and NaN where the forecast is.
  View<Real> lower{};
  View<Real> upper{};
  View<Real> corrections{};  ///< [T, B]: what `debias` has added to `forecasts`.
};

/// Where `predict` writes. The views are optional, and shaped like those of a `Trace`.
template <Precision Real>
struct ForecastOutput {
  View<Real> forecasts{};
  View<Real> lower{};
  View<Real> upper{};
  View<Real> corrections{};
};

/// Online aggregation of p learners, for a batch of B independent problems.
///
/// A round is play (`weights`, `forecast` or `draw`; none changes the state), then `update`. Those
/// calls queue work and return. Host inputs may be reused on return; device inputs are read in
/// stream order. One object serves one thread at a time.
template <Precision Real>
class BREGOT_API Aggregator {
 public:
  /// Validates and allocates, once.
  Aggregator(const Context& context, Index learners, const Rule& rule = {},
             const AggregatorOptions& options = {});
  /// Goes on from a checkpoint, with its rule and options. That of a `SeriesBatch` with one series
  /// serves too.
  Aggregator(const Context& context, const Checkpoint& checkpoint);
  Aggregator(Aggregator&&) noexcept;
  Aggregator& operator=(Aggregator&&) noexcept;
  Aggregator(const Aggregator&) = delete;
  Aggregator& operator=(const Aggregator&) = delete;
  ~Aggregator();

  [[nodiscard]] Index learners() const noexcept;
  [[nodiscard]] Index batch() const noexcept;
  /// These two are as given here, or as stored in the checkpoint, with all that was added since.
  [[nodiscard]] const Rule& rule() const noexcept;
  [[nodiscard]] const AggregatorOptions& options() const noexcept;
  /// Changes that option, which is no part of what has been learned.
  void allow_missing(bool allowed) noexcept;

  // These two call `check`, copy the whole state and end every `Result`. After an error nothing has
  // changed.

  /// Appends learners, as if they had slept in every round so far. docs/api.md says how closely
  /// each rule follows that.
  void add_learners(Index count, const NewLearners& added = {});
  /// Appends problems, which start afresh. With levels, `count` is a multiple of their number.
  void add_problems(Index count, const NewProblems& added = {});

  // These use all that has been learned, whatever the delay and the block. The round's `forecasts`
  // tell `weights` and `draw` who is missing or wild. A rule that ranks them needs them too, and
  // without them plays the prior.
  //
  // Intervals, `debias` and calibrated quantiles also depend on how far `ahead` the round is, [1]
  // or [B]: how many come before it and have no target yet. By default that is the delay. With
  // blocks it is the delay plus the round's place in its block, and the first two need it.

  /// The weights to play, [B, p]; zeros for a problem with nobody awake.
  [[nodiscard]] Result<Real> weights(View<const Real> awake = {}, View<const Real> forecasts = {});
  /// The mixture of the learners' forecasts, [B]; NaN with nobody awake.
  [[nodiscard]] Result<Real> forecast(View<const Real> forecasts, View<const Real> awake = {},
                                      View<const Index> ahead = {});
  /// The lower and the upper end of each of the `intervals` around that, [B, K, 2].
  [[nodiscard]] Result<Real> interval(View<const Real> forecasts, View<const Real> awake = {},
                                      View<const Index> ahead = {});
  /// This round's learner, drawn from the weights to play, [B]; -1 with nobody awake.
  [[nodiscard]] Result<Index> draw(View<const Real> awake = {}, View<const Real> forecasts = {});

  /// `forecast` for each row of [T, p] or [T, B, p], into `mixtures`, [T, B]. The rows are rounds
  /// that follow each other, and `ahead` is the first one's. It waits only if the output is in host
  /// memory, and then calls `check`.
  void predict(View<const Real> forecasts, View<Real> mixtures, View<const Real> awake = {},
               View<const Index> ahead = {});
  /// The same with intervals and corrections.
  template <std::same_as<ForecastOutput<Real>> Output>  // So that braces mean the view above.
  void predict(View<const Real> forecasts, const Output& output, View<const Real> awake = {},
               View<const Index> ahead = {}) {
    predict_all(forecasts, output, awake, ahead);
  }

  /// The mean of the weights played in the rounds learned from, [B, p]; zeros before the first.
  /// Needs the option `average`.
  [[nodiscard]] Result<Real> averaged_weights();

  /// Learns from one round.
  void update(const Feedback<Real>& round);
  template <std::convertible_to<View<const Real>> Losses>  // So that braces mean a Feedback.
  void update(const Losses& losses) {
    update(Feedback<Real>{.values = losses});
  }
  void update(View<const Real> forecasts, Real target) {
    update(Feedback<Real>{.values = forecasts, .targets = {&target, {1}}});
  }

  /// Plays and learns from T rounds, with the result of T calls of `update`. Waits only if a trace
  /// is in host memory, and then calls `check`.
  void replay(const Feedback<Real>& rounds, const Trace<Real>& trace = {});
  template <std::convertible_to<View<const Real>> Losses>
  void replay(const Losses& losses) {
    replay(Feedback<Real>{.values = losses});
  }

  /// Waits, and throws `DataError` for newly skipped rounds unless the options say `record`.
  void check();
  /// Waits, and returns the status of every problem that met bad data, earliest round first.
  [[nodiscard]] std::vector<Status> statuses();
  void clear_statuses();

  // These call `check` first.
  [[nodiscard]] Account account(Index problem = 0);
  [[nodiscard]] std::vector<Account> accounts();
  /// Each learner's total loss, charged as `Account::best_learner` describes.
  [[nodiscard]] std::vector<double> learner_losses(Index problem = 0);

  /// Calls `check`, and copies the settings and the state. On the same back end, going on from it
  /// gives the same bits as going on here.
  [[nodiscard]] Checkpoint checkpoint();
  /// Goes on from a checkpoint of an aggregator with the same rule and options; the error names any
  /// that differs, and then nothing changes. A checkpoint of a smaller batch fills the first
  /// problems.
  void restore(const Checkpoint& checkpoint);

 private:
  friend detail::Extender;
  friend Ensemble<Real>;
  Aggregator(const Context& context, Index learners, const Rule& rule,
             const AggregatorOptions& options, const detail::CustomMaths* custom);
  /// For an ensemble, which refers to the state and is made for its sizes.
  void fix_sizes() noexcept;
  void predict_all(View<const Real> forecasts, const ForecastOutput<Real>& output,
                   View<const Real> awake, View<const Index> ahead);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bregot
