#include "src/rules/coupled_draws.hpp"

#include <algorithm>

#include "src/core/access.hpp"
#include "src/rules/round_tiles.hpp"
#include "src/solvers/oracle/scalar_loss.hpp"

namespace bregot::detail {
namespace {

/// The place at which the running sum of `law` passes `fraction`. Never one without mass.
Index quantile_of(std::span<const double> law, double fraction) {
  Index found = -1;
  for (Index i = 0; i < std::ssize(law) && fraction >= 0; ++i) {
    if (law[i] > 0) found = i;
    fraction -= law[i];
  }
  return found;
}

}  // namespace

template <class Real>
CoupledDraws<Real>::CoupledDraws(const EngineSetup& setup, const Cost& switching)
    : backend_(&setup.backend),
      problems_(setup.options.batch),
      learners_(setup.learners),
      tile_(tile_rounds(backend_->device(), problems_ * learners_ * Index{sizeof(Real)})),
      // The quadratic correction learns from the engine's own draws. With the same random numbers,
      // the weights would depend on these draws, which would then lose their law.
      seed_(~setup.options.seed),
      first_id_(setup.options.first_id),
      loss_(setup.options.loss),
      criteria_(setup.options.criteria),
      coupling_(switching),
      totals_(*backend_, problems_),
      last_weights_(*backend_, problems_ * learners_),
      played_(*backend_, tile_ * problems_ * learners_),
      engine_draws_(*backend_, backend_->device() == Device::cpu ? 0 : tile_ * problems_),
      weights_(*backend_, played_.size()),
      values_(*backend_, played_.size()),
      targets_(*backend_, tile_ * problems_),
      lengths_(*backend_, problems_),
      draws_(tile_ * problems_),
      row_(learners_),
      from_(learners_),
      to_(learners_),
      next_(learners_) {}

template <class Real>
void CoupledDraws<Real>::run(RuleEngine<Real>& engine, const Rounds<Real>& rounds) {
  in_parts(rounds, tile_, [&](Rounds<Real> tile) {
    if (!tile.traced_weights)
      tile.traced_weights = {played_.data(), problems_ * learners_, learners_, 1};
    Rounds<Real> own = tile;
    // A GPU that traces draws runs the rounds in order, so their weights are those of `draw`.
    own.traced_draws = {engine_draws_.data(), problems_, 1, 1};
    engine.run(own);
    follow(tile);
  });
}

template <class Real>
void CoupledDraws<Real>::follow(const Rounds<Real>& tile) {
  const Table<Real>& played = tile.traced_weights;
  weights_.fetch({played.data, played.round_stride, played.problem_stride, played.learner_stride},
                 {tile.rounds, problems_, learners_});
  if (tile.learn) values_.fetch(tile.values, {tile.rounds, problems_, learners_});
  targets_.fetch(tile.targets, {tile.rounds, problems_, 1});
  lengths_.fetch(tile.lengths, {1, problems_, 1});
  const std::span totals = totals_.fetch();
  const std::span all_last_weights = last_weights_.fetch();
  const std::span draws = std::span(draws_).first(tile.rounds * problems_);
  std::ranges::fill(draws, -1);

  for (Index problem = 0; problem < problems_; ++problem) {
    const std::span last_weights = all_last_weights.subspan(problem * learners_, learners_);
    const Index length = tile.lengths ? lengths_.at(0, problem) : tile.first_round + tile.rounds;
    for (Index round = 0; round < tile.rounds && tile.first_round + round < length; ++round) {
      weights_.read(round, problem, 0, row_);
      const Draw drawn = draw(problem, totals[problem], last_weights);
      draws[round * problems_ + problem] = drawn.learner;
      if (drawn.learner < 0 || !tile.learn) continue;
      record(totals[problem], drawn, loss_of(round, problem, drawn.learner));
      std::ranges::copy(row_, last_weights.begin());
    }
  }

  if (tile.traced_draws) upload_rounds<Index>(*backend_, tile.traced_draws, draws, problems_);
  if (!tile.learn) return;
  totals_.store();
  last_weights_.store();
}

/// From `row_`, which holds zeros in an idle or skipped round.
template <class Real>
auto CoupledDraws<Real>::draw(Index problem, const DrawTotals& totals,
                              std::span<const Real> last_weights) -> Draw {
  const auto has_weight = [](Real weight) { return weight > 0; };
  if (std::ranges::none_of(row_, has_weight)) return {};
  std::ranges::copy(last_weights, from_.begin());
  std::ranges::transform(row_, to_.begin(), [=](Real w) { return has_weight(w) ? w : 0; });
  const double planned_cost = coupling_.step(from_, to_, totals.last - 1, next_);
  return {quantile_of(next_, scalar::uniform(seed_, first_id_ + problem, totals.draws)),
          planned_cost};
}

template <class Real>
void CoupledDraws<Real>::record(DrawTotals& totals, const Draw& drawn, double loss) const {
  if (const Index last = totals.last - 1; last >= 0) {
    if (drawn.learner != last) ++totals.switches;
    totals.cost += coupling_.cost(last, drawn.learner);
    totals.planned_cost += drawn.planned_cost;
  }
  const double spent = criteria_.empty() ? 0 : criteria_[drawn.learner];
  totals.spend_sum += spent;
  totals.spend_max = totals.draws == 0 ? spent : std::max(totals.spend_max, spent);
  totals.loss += loss;
  totals.last = drawn.learner + 1;
  ++totals.draws;
}

template <class Real>
double CoupledDraws<Real>::loss_of(Index round, Index problem, Index learner) const {
  const double value = values_.at(round, problem, learner);
  if (!loss_) return value;
  const double target = loss_->has_target() ? targets_.at(round, problem) : 0;
  return scalar::LossAt<double>{Access::kind(*loss_), Access::level(*loss_), target}(value);
}

template <class Real>
void CoupledDraws<Real>::complete(Index first, std::span<Account> accounts) const {
  auto account = accounts.begin();
  for (const DrawTotals& totals : totals_.buffer().read(first, std::ssize(accounts))) {
    account->switches = totals.switches;
    account->switching_cost = totals.cost;
    account->planned_switching_cost = totals.planned_cost;
    account->drawn_loss = totals.loss;
    if (std::optional<Spending>& spent = account->spending; spent && totals.draws > 0) {
      spent->drawn_mean = totals.spend_sum / static_cast<double>(totals.draws);
      spent->drawn_most = totals.spend_max;
    }
    ++account;
  }
}

template <class Real>
void CoupledDraws<Real>::visit_state(StateVisitor& visitor) {
  visitor.within("switching", [&] {
    visitor.by_learner("weights", last_weights_.buffer(), learners_, learners_);
    visitor.records(totals_.buffer(), [](DrawTotals& totals, auto visit) {
      visit("last", totals.last);
      visit("draws", totals.draws);
      visit("switches", totals.switches);
      visit("cost", totals.cost);
      visit("planned_cost", totals.planned_cost);
      visit("loss", totals.loss);
      visit("spend_sum", totals.spend_sum);
      visit("spend_max", totals.spend_max);
    });
  });
}

template class CoupledDraws<float>;
template class CoupledDraws<double>;

}  // namespace bregot::detail
