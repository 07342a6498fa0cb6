#include "src/rules/ridge_regression.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "src/core/require.hpp"

namespace bregot::detail {
namespace {

Index checked_size(const Backend& backend, Index learners, Index blocks) {
  require(backend.device() == Device::cpu, "ridge runs on the CPU only; give it a CPU context");
  constexpr Index most = Index{1} << 16;
  require(learners <= most, "ridge keeps a matrix of the learners, so it takes at most {}, not {}",
          most, learners);
  require_sizes(2 * blocks, (learners + 2) * learners + 2, "batch");
  return learners;
}

}  // namespace

RidgeRegression::RidgeRegression(Backend& backend, RidgeConfiguration configuration,
                                 Distribution prior, Index problems)
    : configuration_(std::move(configuration)),
      prior_(std::move(prior)),
      problems_(problems),
      size_(checked_size(backend, prior_.learners(),
                         problems * std::ssize(configuration_.penalties))),
      block_(size_ * (size_ + 2)),
      stride_(scalars + block_ * (std::ssize(configuration_.penalties) + 1)),
      state_(Buffer<double>::zeros(backend, problems * stride_)),
      round_(static_cast<std::size_t>(size_ + 1)),
      row_(round_.size()) {}

template <class Real>
double RidgeRegression::read_round(const RoundInputs<Real>& inputs, Index round, Index problem) {
  const Row<const Real> values = inputs.values.row(round, problem);
  const Row<const Real> awake = inputs.awake.row(round, problem);
  const auto wake = [&](Index i) -> double {
    if (inputs.allow_missing && std::isnan(values.data[i * values.stride])) return 0;
    return inputs.awake ? awake.data[i * awake.stride] : 1;
  };
  const double target = round_.back() = inputs.targets.at(round, problem);
  double present = 0;
  double sum = 0;
  double worst = 0;
  for (Index i = 0; i < size_; ++i) {
    if (!(wake(i) >= 0 && wake(i) <= 1)) return HUGE_VAL;
    round_[i] = wake(i) > 0 ? values.data[i * values.stride] : target;
    const double loss = (round_[i] - target) * (round_[i] - target);
    if (!std::isfinite(loss)) return HUGE_VAL;
    worst = std::max(worst, loss);
    present += wake(i);
    sum += wake(i) * round_[i];
  }
  if (present < smallest<Real>) return HUGE_VAL;
  for (Index i = 0; (inputs.awake || inputs.allow_missing) && i < size_; ++i) {
    round_[i] = wake(i) * round_[i] + (1 - wake(i)) * (sum / present);
  }
  return worst;
}

template <class Real>
void RidgeRegression::run(const RoundInputs<Real>& inputs, const Table<Real>& weights) {
  const Index penalties = std::ssize(configuration_.penalties);
  for (Index problem = 0; problem < problems_; ++problem) {
    double* state = state_.data() + problem * stride_;
    const Index row = prior_.row_of(problem);
    for (Index round = 0; round < inputs.rounds_of(problem); ++round) {
      for (Index k = 0; k < penalties; ++k) {
        const double* moved = state + scalars + (k + 2) * block_ - size_;
        Real* out = weights.row(round, problem * penalties + k).data;
        for (Index i = 0; i < size_; ++i) out[i] = static_cast<Real>(prior_.at(row, i) + moved[i]);
      }
      if (!inputs.learn) continue;
      // The test by which the meta-rule skips a round.
      const double total = state[magnitude] + read_round(inputs, round, problem);
      if (!(total < largest<Real> / 16)) continue;
      state[magnitude] = total;
      learn(state, problem);
    }
  }
}

bool RidgeRegression::follow_unit(double* state) const {
  if (!configuration_.relative) return std::exchange(state[unit], 1) == 0;
  double mean_loss = 0;
  for (Index i = 0; i < size_; ++i)
    mean_loss += std::pow(round_[i] - round_.back(), 2) / static_cast<double>(size_);
  if (mean_loss == 0) return false;
  // Steps this long soon leave an outlier or a quiet start behind, and still settle.
  state[log_error] += (std::log(mean_loss) / 2 - state[log_error]) / std::sqrt(++state[count]);
  const double usual = std::exp(state[log_error]);
  // A new unit costs p³, so it waits until it is off by about a step of the grid.
  if (usual < 3 * state[unit] && 3 * usual > state[unit]) return false;
  state[unit] = usual;
  return true;
}

void RidgeRegression::learn(double* state, Index problem) {
  const bool anew = follow_unit(state) || configuration_.forget > 0;
  for (Index i = 0; i < size_; ++i)
    round_.back() -= prior_.at(prior_.row_of(problem), i) * round_[i];

  double* const bare = state + scalars;
  if (anew || configuration_.relative) {
    const double keep = std::sqrt(1 - configuration_.forget);
    if (keep < 1) std::for_each_n(bare, block_, [=](double& entry) { entry *= keep; });
    row_ = round_;
    absorb(bare, 0);
  }
  if (state[unit] == 0) return;  // Every forecast has been exact, and the prior will do.

  double* factor = bare;
  for (const double penalty : configuration_.penalties) {
    factor += block_;
    if (anew) {
      std::copy_n(bare, block_, factor);
      for (Index i = 0; i < size_; ++i) {
        std::ranges::fill(row_, 0);
        row_[i] = state[unit] * std::sqrt(penalty);
        absorb(factor, i);
      }
    } else {
      row_ = round_;
      absorb(factor, 0);
    }
    solve(factor);
  }
}

void RidgeRegression::absorb(double* factor, Index first) {
  double* row = row_.data();
  for (Index i = first; i < size_; ++i) {
    if (row[i] == 0) continue;
    double* line = factor + i * (size_ + 1);
    const double length = std::hypot(line[i], row[i]);
    const double cosine = line[i] / length;
    const double sine = row[i] / length;
    for (Index k = i; k <= size_; ++k) {
      const double upper = line[k];
      line[k] = cosine * upper + sine * row[k];
      row[k] = cosine * row[k] - sine * upper;
    }
  }
}

void RidgeRegression::solve(double* factor) const {
  double* moved = factor + block_ - size_;
  for (Index i = size_ - 1; i >= 0; --i) {
    const double* line = factor + i * (size_ + 1);
    double rest = line[size_];
    for (Index k = i + 1; k < size_; ++k) rest -= line[k] * moved[k];
    moved[i] = rest / line[i];
  }
}

template void RidgeRegression::run(const RoundInputs<float>&, const Table<float>&);
template void RidgeRegression::run(const RoundInputs<double>&, const Table<double>&);

}  // namespace bregot::detail
