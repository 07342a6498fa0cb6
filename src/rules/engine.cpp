#include "src/rules/engine.hpp"

#include "src/rules/bregman_engine.hpp"
#include "src/rules/meta_engine.hpp"
#include "src/rules/quantile_engine.hpp"
#include "src/rules/ridge_engine.hpp"
#include "src/rules/transport_engine.hpp"

namespace bregot::detail {
namespace {

// Only their types are used: which engine runs each configuration.
template <class Real>
BregmanEngine<Real> engine_for(const BregmanConfiguration&);
template <class Real>
TransportEngine<Real> engine_for(const TransportConfiguration&);
template <class Real>
AdaptiveEngine<Real> engine_for(const AdaptiveConfiguration&);
template <class Real>
MetaEngine<Real> engine_for(const MetaConfiguration&);
template <class Real>
RidgeEngine<Real> engine_for(const RidgeConfiguration&);

}  // namespace

template <class Real>
std::unique_ptr<RuleEngine<Real>> make_engine(const EngineSetup& setup,
                                              const RuleConfiguration& configuration) {
  auto engine = std::visit(
      [&](const auto& own) -> std::unique_ptr<RuleEngine<Real>> {
        return std::make_unique<decltype(engine_for<Real>(own))>(setup, configuration, own);
      },
      configuration.engine);
  if (setup.options.levels.empty()) return engine;
  return std::make_unique<QuantileEngine<Real>>(setup, std::move(engine));
}

template std::unique_ptr<RuleEngine<float>> make_engine(const EngineSetup&,
                                                        const RuleConfiguration&);
template std::unique_ptr<RuleEngine<double>> make_engine(const EngineSetup&,
                                                         const RuleConfiguration&);

}  // namespace bregot::detail
