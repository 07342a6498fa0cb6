// What a grid of levels adds to any rule: sorted forecasts, and their score.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "bregot/account.hpp"
#include "kernels/rules/job.hpp"
#include "src/core/buffer.hpp"
#include "src/rules/round_tiles.hpp"

namespace bregot::detail {

template <class Real>
class Quantiles {
 public:
  /// Gives each problem of `rounds` its level.
  Quantiles(Backend& backend, std::vector<double> levels, RoundsJob<Real>& rounds)
      : levels_(std::move(levels)),
        tile_(tile_rounds(backend.device(), rounds.problems * Index{sizeof(Real)})),
        forecasts_(backend, tile_ * rounds.problems),
        losses_(Buffer<double>::zeros(backend, rounds.problems)) {
    std::vector<Real> each(static_cast<std::size_t>(rounds.problems));
    for (std::size_t k = 0; k < each.size(); ++k)
      each[k] = static_cast<Real>(levels_[k % levels_.size()]);
    problem_levels_ = {backend, each};
    rounds.levels = {problem_levels_.data(), 0, 1, 1};
    runner_ = backend.prepare(sorting(rounds));
  }

  /// Calls `play` for the job's rounds, and sorts what they forecast.
  template <class Play>
  void run(const RoundsJob<Real>& job, Play play) {
    if (!job.learn && !job.traced_forecasts) return play(job);
    in_parts(job, job.traced_forecasts ? job.rounds : tile_, [&](RoundsJob<Real> part) {
      if (!part.traced_forecasts) part.traced_forecasts = {forecasts_.data(), job.problems, 1, 1};
      play(part);
      runner_->run(sorting(part));
    });
  }

  /// Adds the scores, for the problems from `first`. Waits.
  void amend(Index first, std::span<Account> accounts) const {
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

  [[nodiscard]] const Buffer<double>& losses() const { return losses_; }

 private:
  [[nodiscard]] MetaJob<Real> sorting(const RoundsJob<Real>& rounds) const {
    MetaJob<Real> job{rounds};
    job.quantiles = static_cast<int>(levels_.size());
    job.problems /= job.quantiles;
    job.learners = 1;
    job.custom = {};
    job.quantile_losses = losses_.data();
    return job;
  }

  [[nodiscard]] double crps_of(const double* losses) const {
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

  std::vector<double> levels_;
  Index tile_;
  Buffer<Real> problem_levels_;
  Buffer<Real> forecasts_;
  Buffer<double> losses_;
  std::unique_ptr<Runner<MetaJob<Real>>> runner_;
};

}  // namespace bregot::detail
