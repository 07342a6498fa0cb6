// One problem of a batch in step, as its block sees it: its rows, and the ways in which it ends.
#pragma once

#include "kernels/cuda/scaled_row.cuh"

// These need the qualifiers that it defines.
#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"

namespace bregot::detail::gpu {

template <class Real>
struct ProblemSide {
  const Marginal& marginal;
  Index count;
  Real* mass;
  ScaledRow<Real> weights;
  ScaledRow<Real> sums;
  ScaledRow<Real> last_sums;
  const double* offsets;  ///< Of the stored K.

  BREGOT_FN ProblemSide(const SideRows<Real>& rows, Index start, const double* all_offsets)
      : marginal(rows.marginal),
        count(marginal.count),
        mass(rows.mass + start),
        weights(rows.weights, start),
        sums(rows.sums, start),
        last_sums(rows.last_sums, start),
        offsets(rows.sums.exponents == nullptr ? all_offsets + marginal.first_place : nullptr) {}

  BREGOT_FN double offset(Index i) const { return offsets == nullptr ? 0 : offsets[i]; }
};

template <class Real>
struct SinkhornProblem {
  const TransportJob& job;
  const SinkhornBatch<Real>& batch;
  Index index = batch.first_problem + blockIdx.x;  ///< In the job.
  Index start = blockIdx.x * batch.pitch;          ///< Of its rows.
  ProblemSide<Real> targets{batch.targets, start, job.cost.kernel.target_offsets};
  ProblemSide<Real> sources{batch.sources, start, job.cost.kernel.source_offsets};
  ScaledRow<Real> scaling{batch.scaling, start};
  SinkhornProgress progress = batch.progress[blockIdx.x];  ///< Each thread's copy.
  BlockGroup block{Launch<Real>{}};

  BREGOT_FN GpuArrayTeam<Real, BlockGroup> team() { return GpuArrayTeam<Real, BlockGroup>(block); }
  BREGOT_FN bool leads() const { return block.rank() == 0; }
  BREGOT_FN bool has_stored_kernel() const { return targets.offsets != nullptr; }

  /// Below this, a sum over a stored K may have lost terms that matter to underflow.
  BREGOT_FN double least_trusted_sum(double heaviest) const {
    return has_stored_kernel() ? by_precision<Real>(1e-28, 1e-280) * larger(heaviest, 1.0) : 0;
  }

  /// Reduces `terms(i)` over the indices, in double.
  template <int Sums, class Terms>
  BREGOT_FN auto reduce_indices(Index count, Terms terms) {
    Reduction<Sums, double, std::tuple_size_v<decltype(terms(0))>> reduction;
    for (Index i = block.rank(); i < count; i += block.size()) {
      const auto own = terms(i);
      reduction.fold([&](int k) { return own[k]; });
    }
    block.combine(reduction);
    return reduction.values;
  }

  /// Sets b to `next(at)`.
  template <class Next>
  BREGOT_FN void move_to(Next next) {
    progress.heaviest = team().template reduce<0>(targets.count, [&](auto at) BREGOT_LAMBDA {
      return std::array{set_scaling(at, next(at))};
    })[0];
  }
  /// Returns the weights.
  BREGOT_FN Pack<Real> set_scaling(ArrayCursor<Real> at, Scaled<Real> b) const {
    const Pack<Real> mass = at(targets.mass);
    const Pack<Real> weight = select(mass > 0, mass * b.fraction, 0);
    scaling.set(at, b);
    targets.weights.set(at, {weight, b.exponent});
    return weight;
  }

  /// Begins the iterations at one α, from log b = `logarithm(i)`.
  template <class Logarithm>
  BREGOT_FN void begin_stage(double alpha, Logarithm logarithm) {
    team().indices(targets.count, [&](Index i) { scaling.set_log(i, logarithm(i)); });
    move_to(scaling);
    progress.alpha = alpha;
    progress.best_error = infinity<double>;
    if (leads()) batch.fits[blockIdx.x] = {};
  }

  /// The transport kernel solves it from the beginning, unless it has had a head start.
  BREGOT_FN void end() {
    progress.active = false;
    if (leads() && atomicAdd(batch.ended, 1) + 1 == batch.problems) *batch.all_ended = std::byte{1};
  }

  /// The transport kernel repeats this iteration, and goes on. It starts a divergence anew.
  BREGOT_FN void hand_over() {
    if (batch.terms == 1) {
      double* iterate = batch.iterates + index * batch.pitch;
      team().indices(targets.count, [&](Index i) {
        iterate[i] =
            targets.mass[i] > 0 ? scaling.log_at(i) + targets.offset(i) + progress.shift : 0;
      });
      if (leads()) batch.head_starts[index] = {false, progress.iterations - 1, iterate};
    }
    end();
  }

  /// Writes the potentials, and after the last term the value and the outcome.
  BREGOT_FN void conclude(double error) {
    const double mean_f = write_potential(targets, -progress.shift, job.to_targets);
    const double mean_g = write_potential(sources, progress.shift, job.to_sources);
    end();
    if (!leads()) return;
    SinkhornSum& sum = batch.sums[blockIdx.x];
    if (sum.terms++ == 0) sum = {{.converged = true}, progress.target_total, 1};
    Outcome& outcome = sum.outcome;
    outcome.value += batch.factor * sum.mass * (mean_f + mean_g);
    outcome.residual = larger(outcome.residual, error);
    outcome.iterations += progress.iterations;
    outcome.converged = outcome.converged && error <= job.tolerance;
    if (sum.terms < batch.terms) return;
    if (!outcome.converged) {
      auto all = team();
      report(all, job.status_arrays, job.first_problem + index, job.call,
             {Cause::unconverged, -1, outcome.residual});
    }
    job.outcomes[job.first_problem + index] = outcome;
    job.values.put(index, 0, outcome.value);
    batch.head_starts[index].concluded = true;
  }

  /// Waits first, until every thread has read its copy.
  BREGOT_FN void keep_progress() const {
    block.sync();
    if (leads()) batch.progress[blockIdx.x] = progress;
  }

 private:
  /// Returns its mean.
  BREGOT_FN double write_potential(const ProblemSide<Real>& side, double shift, const Output& to) {
    const auto [sum, total] = reduce_indices<2>(side.count, [&](Index i) BREGOT_LAMBDA {
      const double potential = -job.cost.alpha * (side.sums.log_at(i) - side.offset(i) + shift);
      to.put(index, i, potential);
      const double weight = side.mass[i];
      return std::array{weight > 0 ? weight * potential : 0, weight};
    });
    return sum / total;
  }
};

}  // namespace bregot::detail::gpu
