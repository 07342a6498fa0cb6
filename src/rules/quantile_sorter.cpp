#include "src/rules/quantile_sorter.hpp"

namespace bregot::detail {

template <class Real>
QuantileSorter<Real>::QuantileSorter(const EngineSetup& setup)
    : levels_(setup.options.levels),
      losses_(Buffer<double>::zeros(setup.backend, setup.options.batch)) {
  std::vector<Real> each(static_cast<std::size_t>(setup.options.batch));
  for (std::size_t k = 0; k < each.size(); ++k)
    each[k] = static_cast<Real>(levels_[k % levels_.size()]);
  problem_levels_ = {setup.backend, each};
  job_.learners = std::ssize(levels_);
  job_.problems = setup.options.batch / job_.learners;
  job_.losses = losses_.data();
  runner_ = setup.backend.prepare(job_);
}

template <class Real>
void QuantileSorter<Real>::run(const Rounds<Real>& rounds) {
  static_cast<RoundInputs<Real>&>(job_) = rounds;
  job_.forecasts = rounds.traced_forecasts;
  runner_->run(job_);
}

template <class Real>
void QuantileSorter<Real>::complete(Index first, std::span<Account> accounts) const {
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
}

template <class Real>
double QuantileSorter<Real>::crps_of(const double* losses) const {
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

template class QuantileSorter<float>;
template class QuantileSorter<double>;

}  // namespace bregot::detail
