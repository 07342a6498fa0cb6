#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "bregot/error.hpp"
#include "bregot/view.hpp"

namespace bregot {

/// Why a problem skipped a round, or a solver gave no answer. Later releases may add causes.
enum class Cause : std::uint8_t {
  none,
  value,           ///< A loss or forecast of an awake learner is not finite.
  target,          ///< The target is not finite.
  zero_target,     ///< The target is 0 under the percentage loss.
  label,           ///< The target is neither -1 nor 1 under the hinge or logistic loss.
  refused_target,  ///< A loss of the program's own does not allow the target.
  wakefulness,     ///< A wakefulness lies outside [0, 1].
  overflow,        ///< The inputs are finite, but a loss or a running total would not be.
  unaffordable,    ///< Every awake learner costs more than the budget, which is `value`.
  score,           ///< A score is NaN or +inf.
  no_score,        ///< Every score that may have weight is -inf.
  weight,          ///< A weight of a marginal, prior or start is negative or not finite.
  mass,            ///< The weights sum to 0, or to more than the precision holds.
  unequal_mass,    ///< The marginals differ in mass; `value` is the ratio.
  infeasible,      ///< The forbidden moves leave no coupling.
  /// A solver ended above its tolerance; `value` is the residual. Its last weights are used, so the
  /// round is not skipped.
  unconverged,
  feature,      ///< A feature is not finite; `learner` holds the feature's index.
  class_label,  ///< The target of multiclass models is not the index of a class.
  prediction,   ///< The features are finite, but a learner's forecast or logit overflows.
  step,         ///< The inputs are finite, but a variational score, loss or step would overflow.
  sparse_row,   ///< A sparse row's length, `value`, is over the limit; -1 if its offsets are wrong.
  sparse_index,  ///< An index of a sparse row, `value`, is out of order or range.
  gradient,      ///< A gradient is not finite; `learner` holds the parameter's index.
  outcome,       ///< The target is neither 0 nor 1 under the log loss.
  probability,   ///< A forecast lies outside [0, 1] under the log loss.
  price,         ///< A price relative is negative under the log-wealth loss.
  /// With `allow_missing`, a value is NaN where no learner can sleep: for a bandit, or under a
  /// budget with a delay or blocks.
  missing,
  /// A bandit's feedback is for the learner `value`, which does not exist, sleeps or has no weight.
  not_drawn,
};

/// The first bad datum that one problem met since its status was last cleared.
struct BREGOT_API Status {
  Index problem = 0;          ///< The place in the batch; for the normaliser, the row.
  Index round = 0;            ///< From 0, skipped rounds included; for a solver, the call.
  Index learner = -1;         ///< From 0; -1 when no single learner caused it.
  Index count = 0;            ///< How often this problem met bad data.
  double value = 0;           ///< The offending number.
  Cause cause = Cause::none;  ///< The rule that it broke.
  bool from_solver = false;   ///< It is not an aggregator's, so `round` counts calls.

  /// The value and the rule it broke, without the place.
  [[nodiscard]] std::string reason() const;
  /// The place and the reason.
  [[nodiscard]] std::string message() const;
};

/// What a call that waits does about bad data met since the last one.
enum class OnBadData : std::uint8_t {
  raise,   ///< Throw `DataError` and clear the statuses, so the next call goes through.
  record,  ///< Nothing: the caller reads `statuses()`.
};

/// Some problems met bad data, or did not converge. Their state is intact, and the others went on.
class BREGOT_API DataError : public Error {
 public:
  /// `statuses` must not be empty.
  explicit DataError(std::vector<Status> statuses);

  /// One entry for each problem that met bad data, earliest round first.
  [[nodiscard]] const std::vector<Status>& statuses() const noexcept { return *statuses_; }

 private:
  std::shared_ptr<const std::vector<Status>> statuses_;  // Shared, so that copies cannot throw.
};

}  // namespace bregot
