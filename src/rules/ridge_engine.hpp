#pragma once

#include "src/core/checkpoint/stored_names.hpp"
#include "src/core/require.hpp"
#include "src/rules/adaptive_engine.hpp"
#include "src/rules/ridge_regression.hpp"

namespace bregot::detail {

/// A ridge regression on the host for each penalty, and a meta-rule that combines them.
template <class Real>
class RidgeEngine final : public AdaptiveEngine<Real> {
 public:
  RidgeEngine(const EngineSetup& setup, const RuleConfiguration& configuration,
              const RidgeConfiguration& own)
      : AdaptiveEngine<Real>(setup, configuration,
                             {std::vector<BaseRule>(own.penalties.size()), own.meta_rule, false},
                             static_cast<int>(own.penalties.size())),
        regression_(
            setup.backend, own,
            Distribution(setup.options.prior, setup.options.batch, setup.learners, 0, "prior"),
            setup.options.batch) {
    this->job_.linear = true;
  }

  void run(const Rounds<Real>& rounds) override {
    require(!rounds.traced_draws,
            "ridge has weights of either sign, so no learner can be drawn from them");
    AdaptiveEngine<Real>::run(rounds);
  }

  void visit_state(StateVisitor& visitor) override {
    AdaptiveEngine<Real>::visit_state(visitor);
    visitor.within(stored::base_rules, [&] { visitor.rows("ridge", regression_.state()); });
  }

 protected:
  void find_base_weights(const Rounds<Real>& rounds, Table<Real> weights) override {
    regression_.run(rounds, weights);
  }

 private:
  RidgeRegression regression_;
};

}  // namespace bregot::detail
