#include "src/rules/engine.hpp"

#include "src/core/memory.hpp"
#include "src/rules/bregman_engine.hpp"
#include "src/rules/footprint.hpp"
#include "src/rules/meta_engine.hpp"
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
  const AggregatorOptions& options = setup.options;
  const double bytes =
      static_cast<double>(options.batch) *
      footprint(configuration, setup.learners, options, std::is_same_v<Real, float>).working;
  if (bytes >= small_memory) {
    require_memory(bytes, setup.backend.available_memory(),
                   fmt::format("a batch of {} with {} learners{}", options.batch, setup.learners,
                               options.delay > 0 ? " and this delay" : ""));
  }
  return std::visit(
      [&](const auto& own) -> std::unique_ptr<RuleEngine<Real>> {
        return std::make_unique<decltype(engine_for<Real>(own))>(setup, configuration, own);
      },
      configuration.engine);
}

template std::unique_ptr<RuleEngine<float>> make_engine(const EngineSetup&,
                                                        const RuleConfiguration&);
template std::unique_ptr<RuleEngine<double>> make_engine(const EngineSetup&,
                                                         const RuleConfiguration&);

}  // namespace bregot::detail
