// What lies between the products of a batch of Sinkhorn problems. No library has it in one pass:
// the test of convergence, Anderson's extrapolation and the next scaling. It follows
// kernels/transport/sinkhorn.hpp, but in the caller's precision, which is enough because it only
// takes logarithms of ratios. Whatever is unusual is left to the transport kernel.

#include "kernels/cuda/sinkhorn_problem.cuh"
#include "kernels/transport/schedule.hpp"

namespace bregot::detail::gpu {
namespace {

/// Scales the marginal to sum 1, and returns its total; NaN if it is bad.
template <class Real>
BREGOT_FN double read_marginal(SinkhornProblem<Real>& problem, const ProblemSide<Real>& side) {
  const auto weight = [&](Index i) { return side.marginal.weights.get(problem.index, i); };
  const double total = problem.template reduce_indices<1>(side.count, [&](Index i) {
    return std::array{weight(i) >= 0 ? weight(i) : not_a_number<double>};
  })[0];
  const double inverse = 1 / total;
  problem.team().indices(side.count, [&](Index i) { side.mass[i] = weight(i) * inverse; });
  return total >= smallest<double> && is_finite(total) ? total : not_a_number<double>;
}

template <class Real>
BREGOT_FN void begin(SinkhornProblem<Real>& problem) {
  const TransportJob& job = problem.job;
  const ProblemSide<Real>& targets = problem.targets;
  const ProblemSide<Real>& sources = problem.sources;
  SinkhornProgress& progress = problem.progress;
  progress.target_total = read_marginal(problem, targets);
  const double ratio = progress.target_total / read_marginal(problem, sources);
  if (!(std::fabs(ratio - 1) <= job.mass_tolerance)) return problem.end();

  const bool warm = static_cast<bool>(job.extra);
  progress.averages = job.cost.symmetric && job.accelerate && !warm &&
                      targets.marginal.first_place == sources.marginal.first_place &&
                      !problem.team().any(targets.count, [&](Index i) {
                        return targets.mass[i] != sources.mass[i];
                      });
  const double inverse = 1 / job.cost.alpha;
  const auto logarithm = [&](Index i) BREGOT_LAMBDA {
    const double start = warm ? job.extra.get(problem.index, i) * inverse : 0;
    return (std::fabs(start) < 1e15 ? start : 0) - targets.offset(i);
  };
  progress.shift = problem.template reduce_indices<0>(targets.count, [&](Index i) {
    return std::array{targets.mass[i] > 0 ? logarithm(i) : nil};
  })[0];
  // A stored K is that of one α.
  const bool anneals = !warm && !progress.averages && !problem.has_stored_kernel();
  problem.begin_stage(anneals ? Annealing{job}.first_alpha() : job.cost.alpha,
                      [&](Index i) { return logarithm(i) - progress.shift; });
}

template <class Real>
__global__ __launch_bounds__(sinkhorn_threads, 1) void start_sinkhorn(
    const __grid_constant__ TransportJob job, const __grid_constant__ SinkhornBatch<Real> batch) {
  SinkhornProblem<Real> problem{job, batch};
  problem.progress = {.active = true};
  if (batch.term == 0 && problem.leads()) {
    batch.sums[blockIdx.x] = {};
    batch.head_starts[problem.index] = {};
  }
  if (batch.term == 0 || batch.sums[blockIdx.x].terms == batch.term) {
    begin(problem);
  } else {
    problem.end();
  }
  problem.keep_progress();
}

/// Minus the sum, or 0 if that is not finite, so that a maximum finds the worst.
template <class Real>
BREGOT_FN Pack<Real> lack_of(Pack<Real> sum) {
  return select(sum < infinity<Real>, -sum, 0);
}

template <class Real>
__global__ __launch_bounds__(sinkhorn_threads, 1) void scale_sources(
    const __grid_constant__ TransportJob job, const __grid_constant__ SinkhornBatch<Real> batch) {
  SinkhornProblem<Real> problem{job, batch};
  SinkhornProgress& progress = problem.progress;
  if (!progress.active) return;
  const ProblemSide<Real>& sources = problem.sources;
  const auto [growth, heaviest, lack, lack_anywhere] =
      problem.team().template reduce<1>(sources.count, [&](auto at) BREGOT_LAMBDA {
        const Pack<Real> mass = at(sources.mass);
        const Scaled<Real> u = sources.sums(at);
        const Pack<Real> change = log(u / sources.last_sums(at));
        const Pack<Real> weight = select(mass > 0, mass / u.fraction, 0);
        sources.weights.set(at, {weight, -u.exponent});
        sources.last_sums.set(at, u);
        return std::array{select(mass > 0, mass * change, 0), weight,
                          select(mass > 0, lack_of(u.fraction), -infinity<Real>),
                          lack_of(u.fraction)};
      });
  const double least = problem.least_trusted_sum(progress.heaviest);
  progress.trusted = -lack > least;
  progress.complete = -lack_anywhere > least || !job.to_sources;
  progress.gain -= growth;
  progress.heaviest = heaviest;
  problem.keep_progress();
}

/// The marginal error at b, in the 1-norm. Also judges the targets' sums.
template <class Real>
BREGOT_FN double marginal_error(SinkhornProblem<Real>& problem) {
  const ProblemSide<Real>& targets = problem.targets;
  const auto [error, lack, lack_anywhere] =
      problem.team().template reduce<1>(targets.count, [&](auto at) BREGOT_LAMBDA {
        const Pack<Real> mass = at(targets.mass);
        const Scaled<Real> d = targets.sums(at);
        const Scaled<Real> ratio = problem.scaling(at) * d;
        const Pack<Real> sound = select(ratio.fraction > 0, d.fraction, 0);
        return std::array{select(mass > 0, mass * abs(problem.scaling.plain(ratio) - 1), 0),
                          select(mass > 0, lack_of(sound), -infinity<Real>), lack_of(d.fraction)};
      });
  SinkhornProgress& progress = problem.progress;
  const double least = problem.least_trusted_sum(progress.heaviest);
  progress.trusted = progress.trusted && -lack > least && is_finite(error);
  progress.complete = progress.complete && (-lack_anywhere > least || !problem.job.to_targets);
  return error;
}

/// Takes f to the mean of f and g.
template <class Real>
BREGOT_FN void average(SinkhornProblem<Real>& problem) {
  problem.move_to([&](ArrayCursor<Real> at) BREGOT_LAMBDA {
    const auto offsets = by_lane<Pack<Real>>([&](int k) {
      const Index i = at.index + ::min(k, at.count - 1);
      return problem.targets.offset(i) - problem.sources.offset(i) + 2 * problem.progress.shift;
    });
    const Scaled<Real> b = problem.scaling(at);
    return b * problem.scaling.exponential((log(b * problem.sources.sums(at)) + offsets) / -2);
  });
}

/// As `Anderson::advance`. One thread does the fit, since it is in double.
template <class Real>
BREGOT_FN void extrapolate(SinkhornProblem<Real>& problem, AndersonFit& fit) {
  constexpr int depth = AndersonFit::depth;
  __shared__ int slot;
  __shared__ int held;
  __shared__ bool drifts;
  __shared__ Real shares[depth];
  const ProblemSide<Real>& targets = problem.targets;
  const Index pitch = problem.batch.pitch;
  Real* residual_changes = problem.batch.history + problem.start * problem.batch.history_rows;
  Real* image_changes = residual_changes + depth * pitch;
  Real* residuals = image_changes + depth * pitch;

  problem.team().alone([&] {
    slot = fit.admit();
    held = fit.held();
  });
  const auto sums =
      problem.team().template reduce<depth + 2>(targets.count, [&](auto at) BREGOT_LAMBDA {
        std::array<Pack<Real>, depth + 2> terms;
        repeat<depth>([&](int k) {
          terms[k] = k < held && k != slot ? at(residual_changes + k * pitch) : 0;
        });
        const Pack<Real> mass = at(targets.mass);
        const Scaled<Real> d = targets.sums(at);
        const Pack<Real> residual = select(mass > 0, -log(problem.scaling(at) * d), 0);
        const Pack<Real> change = held == 0 ? 0 : residual - at(residuals);
        at.set(image_changes + slot * pitch, select(mass > 0, log(targets.last_sums(at) / d), 0));
        at.set(residual_changes + slot * pitch, change);
        at.set(residuals, residual);
        targets.last_sums.set(at, d);
        repeat<depth>([&](int k) { terms[k] = mass * change * (k == slot ? change : terms[k]); });
        terms[depth] = mass * change * residual;
        terms[depth + 1] = mass * residual * residual;
        return terms;
      });
  problem.team().alone([&] {
    const AndersonFit::Shares found = fit.update(slot, sums);
    repeat<depth>([&](int k) { shares[k] = found[k]; });
    drifts = fit.drifts();
  });

  const Real reach = reach_of(problem.job.cost, problem.progress.alpha);
  const auto [gain, heaviest] =
      problem.team().template reduce<1>(targets.count, [&](auto at) BREGOT_LAMBDA {
        const Pack<Real> residual = at(residuals);
        Pack<Real> leap = drifts ? residual * shares[0] : 0;
        repeat<depth>([&](int k) {
          if (k < held && !drifts) leap = fma(at(image_changes + k * pitch), shares[k], leap);
        });
        leap = max(min(leap, reach), -reach);
        const Pack<Real> own_gain = at(targets.mass) * (residual - leap);
        return std::array{own_gain, problem.set_scaling(
                                        at, problem.scaling.exponential(-leap) / targets.sums(at))};
      });
  problem.progress.gain = gain;
  problem.progress.heaviest = heaviest;
}

/// b ← 1 / d
template <class Real>
BREGOT_FN void invert(SinkhornProblem<Real>& problem, const ScaledRow<Real>& sums) {
  problem.move_to([&](ArrayCursor<Real> at) { return Scaled<Real>{1} / sums(at); });
}

/// Whether rounding has long kept the error from falling.
template <class Real>
BREGOT_FN bool stalls(SinkhornProgress& progress, double error) {
  if (error < progress.best_error) {
    progress.best_error = error;
    progress.best_iteration = progress.iterations;
  }
  return progress.best_error < 1000 * epsilon<Real> &&
         progress.iterations > progress.best_iteration + 100;
}

/// Follows the last iteration at one α.
template <class Real>
BREGOT_FN void end_stage(SinkhornProblem<Real>& problem, double error) {
  const TransportJob& job = problem.job;
  const SinkhornProgress& progress = problem.progress;
  const Annealing annealing{job};
  if (progress.alpha > job.cost.alpha) {
    const double next = annealing.alpha_after(progress.alpha, progress.iterations);
    const double ratio = progress.alpha / next;
    return problem.begin_stage(next,
                               [&](Index i) { return -ratio * problem.targets.sums.log_at(i); });
  }
  const bool skipped_annealing =
      problem.has_stored_kernel() && !job.extra && annealing.first_alpha() > job.cost.alpha;
  if (error > job.tolerance && skipped_annealing) {
    problem.end();
  } else if (job.plan || !progress.complete) {
    problem.hand_over();
  } else {
    problem.conclude(error);
  }
}

template <class Real>
__global__ __launch_bounds__(sinkhorn_threads, 1) void advance_sinkhorn(
    const __grid_constant__ TransportJob job, const __grid_constant__ SinkhornBatch<Real> batch) {
  SinkhornProblem<Real> problem{job, batch};
  SinkhornProgress& progress = problem.progress;
  if (!progress.active) return;
  AndersonFit& fit = batch.fits[blockIdx.x];
  const bool leapt = fit.leapt();
  const bool anneals = progress.alpha > job.cost.alpha;
  const double tolerance = anneals ? Annealing{job}.tolerance() : job.tolerance;
  const Index limit = anneals ? Annealing{job}.limit() : job.max_iterations;
  const double error = marginal_error(problem);
  const Index iterations = ++progress.iterations;

  if (progress.trusted && (error <= tolerance || iterations >= limit)) {
    end_stage(problem, error);
  } else if (leapt && !(progress.trusted && progress.gain >= -4 * epsilon<Real>)) {
    invert(problem, problem.targets.last_sums);
    if (problem.leads()) fit.retreat();
  } else if (!progress.trusted || (progress.averages && iterations == most_mean_iterations)) {
    problem.end();
  } else if (progress.averages) {
    average(problem);
  } else if (iterations >= batch.patience || stalls<Real>(progress, error)) {
    anneals ? problem.end() : problem.hand_over();
  } else if (job.accelerate && iterations + 1 < limit) {
    extrapolate(problem, fit);
  } else {
    invert(problem, problem.targets.sums);
  }
  problem.keep_progress();
}

}  // namespace

template <class Real>
SinkhornKernels sinkhorn_kernels() {
  return {reinterpret_cast<const void*>(&start_sinkhorn<Real>),
          reinterpret_cast<const void*>(&scale_sources<Real>),
          reinterpret_cast<const void*>(&advance_sinkhorn<Real>)};
}

template SinkhornKernels sinkhorn_kernels<float>();
template SinkhornKernels sinkhorn_kernels<double>();

}  // namespace bregot::detail::gpu
