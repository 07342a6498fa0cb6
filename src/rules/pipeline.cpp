#include "src/rules/pipeline.hpp"

#include "src/rules/round_tiles.hpp"

namespace bregot::detail {

template <class Real>
Pipeline<Real>::Pipeline(const EngineSetup& setup, const RuleConfiguration& configuration)
    : engine_(make_engine<Real>(setup, configuration)), problems_(setup.options.batch) {
  const AggregatorOptions& options = setup.options;
  if (options.switching) draws_.emplace(setup, *options.switching);
  const bool calibrates = trackers_of(options) > 0 || options.debias;
  if (!calibrates && options.levels.empty()) return;
  tile_ = std::max(tile_rounds(setup.backend.device(), problems_ * Index{sizeof(Real)}),
                   least_pipeline_tile);
  forecasts_ = {setup.backend, tile_ * problems_};
  if (calibrates) calibrator_.emplace(setup, *engine_, tile_);
  if (!options.levels.empty()) sorter_.emplace(setup);
}

template <class Real>
void Pipeline<Real>::run_engine(const Rounds<Real>& rounds) {
  if (draws_ && (rounds.learn || rounds.traced_draws)) return draws_->run(*engine_, rounds);
  engine_->run(rounds);
}

template <class Real>
void Pipeline<Real>::run(const Rounds<Real>& rounds, const CalibrationTables<Real>& tables) {
  if (tile_ == 0) return run_engine(rounds);
  Rounds<Real> all = rounds;
  if (sorter_) all.levels = sorter_->levels();
  if (!all.learn && (all.traced_weights || all.traced_draws)) return run_engine(all);
  CalibrationTables<Real> next = tables;
  in_parts(all, tile_, [&](Rounds<Real> part) {
    if (!part.traced_forecasts) part.traced_forecasts = {forecasts_.data(), problems_, 1, 1};
    run_engine(part);
    if (calibrator_) calibrator_->run(part, next);
    if (sorter_) sorter_->run(part);
    for (Table<Real>* table : {&next.lower, &next.upper, &next.corrections}) {
      if (*table) table->data += part.rounds * table->round_stride;
    }
  });
}

template <class Real>
std::vector<Account> Pipeline<Real>::accounts(Index first, Index problems) {
  std::vector<Account> accounts = engine_->accounts(first, problems);
  if (draws_) draws_->complete(first, accounts);
  if (calibrator_) calibrator_->complete(first, accounts);
  if (sorter_) sorter_->complete(first, accounts);
  return accounts;
}

template <class Real>
void Pipeline<Real>::visit_state(StateVisitor& visitor) {
  engine_->visit_state(visitor);
  if (draws_) draws_->visit_state(visitor);
  if (calibrator_) calibrator_->visit_state(visitor);
  if (sorter_) sorter_->visit_state(visitor);
}

template class Pipeline<float>;
template class Pipeline<double>;

}  // namespace bregot::detail
