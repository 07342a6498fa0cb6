#include "src/rules/quantile_engine.hpp"

#include <utility>

#include "src/rules/round_tiles.hpp"

namespace bregot::detail {

template <class Real>
QuantileEngine<Real>::QuantileEngine(const EngineSetup& setup,
                                     std::unique_ptr<RuleEngine<Real>> engine)
    : engine_(std::move(engine)),
      levels_(setup.options.levels),
      problems_(setup.options.batch),
      tile_(tile_rounds(setup.backend.device(), problems_ * Index{sizeof(Real)})),
      forecasts_(setup.backend, tile_ * problems_),
      losses_(Buffer<double>::zeros(setup.backend, problems_)) {
  std::vector<Real> each(static_cast<std::size_t>(problems_));
  for (std::size_t k = 0; k < each.size(); ++k)
    each[k] = static_cast<Real>(levels_[k % levels_.size()]);
  problem_levels_ = {setup.backend, each};
  job_.learners = std::ssize(levels_);
  job_.problems = problems_ / job_.learners;
  job_.losses = losses_.data();
  runner_ = setup.backend.prepare(job_);
}

template <class Real>
void QuantileEngine<Real>::run(const Rounds<Real>& rounds) {
  Rounds<Real> all = rounds;
  all.levels = {problem_levels_.data(), 0, 1, 1};
  if (!all.learn && !all.traced_forecasts) return engine_->run(all);
  in_parts(all, all.traced_forecasts ? all.rounds : tile_, [&](Rounds<Real> part) {
    if (!part.traced_forecasts) part.traced_forecasts = {forecasts_.data(), problems_, 1, 1};
    engine_->run(part);
    static_cast<RoundInputs<Real>&>(job_) = part;
    job_.forecasts = part.traced_forecasts;
    runner_->run(job_);
  });
}

template <class Real>
std::vector<Account> QuantileEngine<Real>::accounts(Index first, Index problems) {
  std::vector<Account> accounts = engine_->accounts(first, problems);
  const Index count = std::ssize(levels_);
  const Index begin = first / count * count;
  const Index end = (first + std::ssize(accounts) + count - 1) / count * count;
  const std::vector<double> losses = losses_.read(begin, end - begin);
  double crps = 0;
  for (Index k = 0; k < std::ssize(accounts); ++k) {
    const Index place = first + k - begin;
    if (k == 0 || place % count == 0) crps = crps_of(&losses[place / count * count]);
    accounts[k].quantile_loss = losses[place];
    accounts[k].crps = crps;
  }
  return accounts;
}

template <class Real>
double QuantileEngine<Real>::crps_of(const double* losses) const {
  double sum = 0;
  double mass = 0;
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    const double width =
        (k + 1 < levels_.size() ? levels_[k + 1] : 1) - (k > 0 ? levels_[k - 1] : 0);
    sum += width * losses[k];
    mass += width;
  }
  return 2 * sum / mass;
}

template <class Real>
void QuantileEngine<Real>::visit_state(StateVisitor& visitor) {
  engine_->visit_state(visitor);
  visitor.rows("quantile_losses", losses_);
}

template class QuantileEngine<float>;
template class QuantileEngine<double>;

}  // namespace bregot::detail
