// Iterates a batch of Sinkhorn problems in step. The transport kernel then takes whatever is left:
// bad data, plans, and problems that need logarithms or Newton's method.
#pragma once

#include <tuple>
#include <utility>

#include "kernels/transport/schedule.hpp"
#include "kernels/transport/workspace_layout.hpp"
#include "src/backends/cuda/sinkhorn_products.hpp"
#include "src/backends/cuda/stop_flag.hpp"

namespace bregot::detail::gpu {

using TransportRunner = std::unique_ptr<Runner<TransportJob>>;

template <class Real, template <class> class Products>
class SinkhornRunner final : public Runner<TransportJob> {
 public:
  SinkhornRunner(Backend& backend, const Card& card, const TransportJob& job, TransportRunner rest)
      : card_(card),
        pitch_(job.cost.pitch),
        patience_(plan_workspace(job, 1).hessian > 0 ? newton_patience(job.cost)
                                                     : job.max_iterations),
        most_problems_(std::min(job.problems, problems_within_budget(pitch_))),
        products_(backend, card, job.cost, most_problems_),
        rows_(Buffer<Real>::zeros(backend, rows_per_problem * most_problems_ * pitch_)),
        fits_(backend, most_problems_),
        progress_(Buffer<SinkhornProgress>::zeros(backend, most_problems_)),
        sums_(backend, most_problems_),
        head_starts_(backend, job.problems),
        iterates_(Buffer<double>::zeros(backend, job.problems * pitch_)),
        ended_(backend, 1),
        rest_(std::move(rest)) {}

  void run(const TransportJob& job) override {
    const OnDevice scope(card_.device);
    const bool pays = Products<Real>::has_exponents || card_.forced || is_large_batch(job);
    // A graph cannot hold a number of launches that depends on the data.
    if (job.task == Task::bregman || !pays || is_capturing(card_.stream)) return rest_->run(job);

    const Marginal rho{job.on_targets, false, 0, job.cost.targets.count};
    const Marginal pi{job.on_sources, true, first_source_place(job.cost), job.cost.sources.count};
    const std::array<Term, 3> terms{{{rho, pi, 1}, {rho, rho, -0.5}, {pi, pi, -0.5}}};
    SinkhornBatch<Real> batch = lay_out(job);
    for (; batch.first_problem < job.problems; batch.first_problem += most_problems_) {
      batch.problems = std::min(most_problems_, job.problems - batch.first_problem);
      for (batch.term = 0; batch.term < batch.terms; ++batch.term) {
        std::tie(batch.targets.marginal, batch.sources.marginal, batch.factor) =
            terms.at(batch.term);
        iterate(job, batch);
      }
    }
    TransportJob remainder = job;
    remainder.head_starts = head_starts_.data();
    rest_->run(remainder);
  }

 private:
  using Term = std::tuple<Marginal, Marginal, double>;

  /// Each side's mass and three scaled rows, the scaling, and the history.
  static constexpr Index rows_per_problem =
      2 + 7 * (Products<Real>::has_exponents ? 2 : 1) + SinkhornBatch<Real>::history_rows;

  /// And within the height of a grid.
  static Index problems_within_budget(Index pitch) {
    const Index bytes = rows_per_problem * pitch * Index{sizeof(Real)};
    return std::clamp<Index>((Index{1} << 30) / bytes, 1, 65535);
  }

  [[nodiscard]] SinkhornBatch<Real> lay_out(const TransportJob& job) const {
    Real* next = rows_.data();
    const auto rows = [&] { return std::exchange(next, next + most_problems_ * pitch_); };
    const auto scaled = [&] {
      return ScaledRows<Real>{rows(), Products<Real>::has_exponents ? rows() : nullptr};
    };
    const auto side = [&] { return SideRows<Real>{{}, rows(), scaled(), scaled(), scaled()}; };
    return {.pitch = pitch_,
            .terms = job.task == Task::debiased ? 3 : 1,
            .patience = patience_,
            .targets = side(),
            .sources = side(),
            .scaling = scaled(),
            .history = next,
            .fits = fits_.data(),
            .progress = progress_.data(),
            .sums = sums_.data(),
            .head_starts = head_starts_.data(),
            .iterates = iterates_.data(),
            .ended = ended_.data()};
  }

  void iterate(const TransportJob& job, SinkhornBatch<Real> batch) {
    // Two packs for each thread, in blocks of which a processor holds two if there are enough.
    const Index warps = divide_up(pitch_ * Index{sizeof(Real)}, Index{2} * pack_bytes * warp_size);
    const Index most = sinkhorn_threads / (batch.problems > card_.processors ? 2 : 1);
    const LaunchShape shape{{batch.problems, 1, 1}, std::min(warps * warp_size, most)};
    ended_.clear();
    batch.all_ended = stop_.lower();
    launch_kernel(card_, kernels_.start, shape, job, batch);
    products_.to_sources(batch);
    do {
      launch_kernel(card_, kernels_.scale_sources, shape, job, batch);
      products_.to_targets(batch);
      launch_kernel(card_, kernels_.advance, shape, job, batch);
      stop_.mark(card_.stream);
      products_.to_sources(batch);  // It runs while the host learns whether it was needed.
    } while (!stop_.raised_by_mark());
  }

  Card card_;
  SinkhornKernels kernels_ = sinkhorn_kernels<Real>();
  Index pitch_;
  Index patience_;
  Index most_problems_;  // In step.
  Products<Real> products_;
  Buffer<Real> rows_;
  Buffer<AndersonFit> fits_;
  Buffer<SinkhornProgress> progress_;
  Buffer<SinkhornSum> sums_;
  Buffer<HeadStart> head_starts_;
  Buffer<double> iterates_;
  Buffer<unsigned> ended_;
  StopFlag stop_;
  TransportRunner rest_;
};

/// `runner`, behind the batched iterations if the job can use them. The regime `block` forces those
/// on any stored K, and `shared` on any points.
template <class Real>
TransportRunner with_batched_iterations(Backend& backend, const Card& card, const TransportJob& job,
                                        TransportRunner runner) {
  const CostPlan& cost = job.cost;
  if (job.task != Task::sinkhorn || cost.forbids || card.forced == Regime::grid) return runner;
  const bool stored = cost.kernel.rows != nullptr;
  if ((!stored || card.forced == Regime::shared) && CloudProducts<Real>::can_apply(cost)) {
    return std::make_unique<SinkhornRunner<Real, CloudProducts>>(backend, card, job,
                                                                 std::move(runner));
  }
  if (!stored || !(card.forced || is_large_batch(job))) return runner;
  try {
    card.libraries->blas();
  } catch (const BackendError&) {
    return runner;  // It needs no cuBLAS.
  }
  return std::make_unique<SinkhornRunner<Real, StoredProducts>>(backend, card, job,
                                                                std::move(runner));
}

}  // namespace bregot::detail::gpu
