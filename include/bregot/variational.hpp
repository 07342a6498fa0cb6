#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bregot/context.hpp"
#include "bregot/loss.hpp"
#include "bregot/result.hpp"
#include "bregot/status.hpp"
#include "bregot/variational_rule.hpp"
#include "bregot/view.hpp"

namespace bregot {

class Checkpoint;

/// A Gaussian over the parameters. A linear model's is in the units of its features and target.
struct Gaussian {
  std::vector<double> mean{};
  std::vector<double> stddev{};  ///< Zeros for `oga`.
  double intercept = 0;          ///< The score where every feature is 0.
  double intercept_stddev = 0;
  /// Only with `full_covariance`: row-major, with the intercept, if any, last.
  std::vector<double> covariance{};
  /// False where `automatic` cannot make mean ± 1.96 stddev a 95% interval, such as under the
  /// absolute and hinge losses, on nearly separable labels, and without a full covariance.
  bool has_intervals = true;
  bool drifts = false;  ///< `automatic` found a drift, so this describes the latest rows.
};

/// One problem's totals.
struct VariationalAccount {
  Index rounds = 0;          ///< Skipped ones included.
  Index skipped_rounds = 0;  ///< For bad data.
  /// Σ loss(prediction, target), each predicted before its update. Only for linear models.
  double forecast_loss = 0;
  /// Σ E loss under the posterior before each update, on the rows as standardised. Likewise.
  double expected_loss = 0;
  double rate = 0;  ///< The last round's η; under the schedules of `svb`'s theorem, η σ².
};

/// What the two kinds of variational learner have in common. One object serves one thread at a
/// time.
template <Precision Real>
class BREGOT_API Variational {
 public:
  Variational(const Variational&) = delete;
  Variational& operator=(const Variational&) = delete;

  /// d, without an intercept.
  [[nodiscard]] Index dimension() const noexcept;
  [[nodiscard]] Index batch() const noexcept;

  /// Waits, and throws `DataError` for newly skipped rounds unless the options say `record`.
  void check();
  /// Waits, and returns the status of every problem that met bad data, earliest round first.
  [[nodiscard]] std::vector<Status> statuses();
  void clear_statuses();

  // These call `check` first.
  [[nodiscard]] Gaussian posterior(Index problem = 0);
  [[nodiscard]] VariationalAccount account(Index problem = 0);
  [[nodiscard]] std::vector<VariationalAccount> accounts();

  /// Calls `check`, and copies the settings and the state. On the same back end, going on from it
  /// gives the same bits as going on here.
  [[nodiscard]] Checkpoint checkpoint();
  /// Goes on from a checkpoint of a learner with the same rules and options; the error names any
  /// that differs, and then nothing changes. A checkpoint of a smaller batch fills the first
  /// problems.
  void restore(const Checkpoint& checkpoint);

 protected:
  struct State;
  explicit Variational(std::unique_ptr<State> state);
  Variational(Variational&&) noexcept;
  Variational& operator=(Variational&&) noexcept;
  ~Variational();

  [[nodiscard]] State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

struct VariationalLinearOptions {
  /// B, the number of independent problems. 0: one for each rule.
  Index batch = 0;
  Loss loss{};  ///< Square, absolute, hinge or logistic.
  /// Scales each feature, and a numeric target, by its running deviation. With an intercept it is
  /// centred too, unless it is a sparse feature. The rule `automatic` has no use for this.
  bool standardize = true;
  bool intercept = true;
  /// A feature that is NaN counts as its running mean or, under `automatic`, as what the row's
  /// other features predict. Otherwise it is bad data.
  bool allow_missing = false;
  /// For `ngvi`, whose rounds then cost O(d²), and for `automatic`, which otherwise keeps one only
  /// up to 512 features and leaves it out of the posterior.
  bool full_covariance = false;
  /// The most entries that a sparse row may have. 0: rows are dense.
  Index sparse_entries = 0;
  OnBadData on_bad_data = OnBadData::raise;
};

/// Compressed sparse rows, shared by all problems: row t has the entries from offsets_t to
/// offsets_t+1.
template <Precision Real>
struct SparseRows {
  View<const Index> offsets{};  ///< [T + 1]. Left out: all entries are one row.
  View<const Index> indices{};  ///< Each entry's feature, rising within a row.
  View<const Real> values{};
};

/// One round's data. For a replay, `features` and `targets` have the rounds as one more axis in
/// front. A view without the batch axis is shared by all problems.
template <Precision Real>
struct Rows {
  View<const Real> features{};  ///< [d] or [B, d].
  /// [1] or [B]; in a replay [T] or [T, B]. Labels are −1 and 1, or 0 and 1.
  View<const Real> targets{};
  SparseRows<Real> sparse{};  ///< In place of `features`, with the option `sparse_entries`.
  /// Shaped like `targets`: how many rows each one counts as. Left out: 1. The account ignores
  /// them.
  View<const Real> weights{};
};

/// The law of each problem's score, [B] each. The variance leaves out the target's own noise.
template <Precision Real>
struct Prediction {
  Result<Real> mean;
  Result<Real> variance;
};

/// Where predictions for T rows go: [T, B], or [T] with B = 1. Each view is optional. A row with
/// bad data leaves NaN.
template <Precision Real>
struct PredictionTrace {
  View<Real> means{};
  View<Real> variances{};
  View<Real> losses{};  ///< Of the means; only for a replay.
};

/// Online variational inference for a linear model of d features, in a batch of B problems.
///
/// A round is `forecast`, which changes nothing, then `update`. As an aggregator's, those calls
/// queue work and return, and a problem that meets bad data skips the round.
template <Precision Real>
class BREGOT_API VariationalLinear : public Variational<Real> {
 public:
  /// Validates and allocates, once.
  VariationalLinear(const Context& context, Index features, const VariationalRule& rule = {},
                    const VariationalLinearOptions& options = {});
  /// Goes on from a checkpoint, with its rules and options.
  VariationalLinear(const Context& context, const Checkpoint& checkpoint);
  /// With a rule for each problem.
  static VariationalLinear batched(const Context& context, Index features,
                                   const std::vector<VariationalRule>& rules,
                                   const VariationalLinearOptions& options = {});

  /// As the base's, but a rule that is `automatic` also takes a checkpoint of `ngvi`, and goes on
  /// as that.
  void restore(const Checkpoint& checkpoint);

  /// For one row, whose target is not read.
  [[nodiscard]] Prediction<Real> forecast(const Rows<Real>& row);
  /// For T rows, each as if it came next; a status numbers them on from there. Waits as `replay`
  /// does.
  void predict(const Rows<Real>& rows, const PredictionTrace<Real>& predictions);

  void update(const Rows<Real>& row);
  void update(View<const Real> features, Real target) {
    update(Rows<Real>{.features = features, .targets = {&target, {1}}});
  }
  /// Predicts and learns from T rows, with the result of T calls of `update`. Waits only if an
  /// output is in host memory, and then calls `check`.
  void replay(const Rows<Real>& rows, const PredictionTrace<Real>& predictions = {});

 private:
  using typename Variational<Real>::State;
  explicit VariationalLinear(std::unique_ptr<State> state);
};

struct VariationalModelOptions {
  Index batch = 0;         ///< B, the number of independent problems. 0: one for each rule.
  Index samples = 2;       ///< S, the draws of a round. They come in pairs, m ± σ ε.
  std::uint64_t seed = 0;  ///< A draw depends on the seed, the problem's id and the round.
  Index first_id = 0;      ///< The id of problem 0, so that a batch can be split and draw the same.
  /// The mean of the prior and of the first posterior: d values, or d for each problem. A
  /// constraint applies to the distance from it. Empty: zeros.
  std::vector<double> centre{};
  OnBadData on_bad_data = OnBadData::raise;
};

/// Online variational inference for any model of d parameters, by reparameterised Monte Carlo.
///
/// A round is `draws`, then `update` with the gradient of the round's loss at each draw.
template <Precision Real>
class BREGOT_API VariationalModel : public Variational<Real> {
 public:
  /// Validates and allocates, once.
  VariationalModel(const Context& context, Index parameters, const VariationalRule& rule = {},
                   const VariationalModelOptions& options = {});
  /// Goes on from a checkpoint, with its rules and options.
  VariationalModel(const Context& context, const Checkpoint& checkpoint);
  /// With a rule for each problem.
  static VariationalModel batched(const Context& context, Index parameters,
                                  const std::vector<VariationalRule>& rules,
                                  const VariationalModelOptions& options = {});

  /// This round's draws from the posterior, [S, B, d].
  [[nodiscard]] Result<Real> draws();
  /// `gradients` is [S, B, d], or [S, d] with B = 1.
  void update(View<const Real> gradients);

 private:
  using typename Variational<Real>::State;
  explicit VariationalModel(std::unique_ptr<State> state);
};

}  // namespace bregot
