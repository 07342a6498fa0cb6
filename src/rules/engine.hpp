// The interface behind which every rule runs.
#pragma once

#include <memory>
#include <vector>

#include "src/core/checkpoint/state_visitor.hpp"
#include "src/rules/configuration.hpp"

namespace bregot::detail {

/// Keeps a rule's state for a batch, in flat arrays in the back end's memory.
template <class Real>
class RuleEngine {
 public:
  RuleEngine() = default;
  RuleEngine(const RuleEngine&) = delete;
  RuleEngine& operator=(const RuleEngine&) = delete;
  virtual ~RuleEngine() = default;

  /// Queues the rounds. It allocates nothing and does not wait.
  virtual void run(const Rounds<Real>& rounds) = 0;
  /// Those to play with everyone awake, once the queued work is done.
  [[nodiscard]] virtual const Buffer<Real>& weights() = 0;
  /// Empty without the option `average`.
  [[nodiscard]] virtual const Buffer<Real>& averaged_weights() const = 0;
  /// Whether a learner without prior weight never gets any.
  [[nodiscard]] virtual bool confined() const = 0;
  /// One for each problem, in the back end's memory.
  [[nodiscard]] virtual const RunningTotals* running_totals() const = 0;

  // These wait.
  [[nodiscard]] virtual std::vector<Account> accounts(Index first, Index problems) = 0;
  [[nodiscard]] virtual std::vector<double> learner_losses(Index first, Index problems) const = 0;
  virtual void visit_state(StateVisitor& visitor) = 0;
  /// Follows the loading of the state of `before`, an engine of this type with fewer learners. It
  /// makes the others learners that have always slept.
  virtual void admit_learners(Backend& backend, const RuleEngine& before) = 0;
};

/// What every engine is made from, beside its configuration.
struct EngineSetup {
  Backend& backend;
  Index learners;
  const AggregatorOptions& options;
  StatusArrays status_arrays;
  bool keeps_account = true;  ///< False for a base rule, whose account nobody reads.
};

template <class Real>
std::unique_ptr<RuleEngine<Real>> make_engine(const EngineSetup& setup,
                                              const RuleConfiguration& configuration);

}  // namespace bregot::detail
