// The derivatives of Sinkhorn's value, from the optimal potentials. By the envelope theorem they
// are f and g in the marginals, and in the cost the plan
//
//   Λ_ij = exp(φ_i + γ_j − C_ij / α),   with the *levels* φ = log ρ + f / α and γ = log π + g / α.
//
// All of it is in double. A back end gives `read_doubles` and `write_doubles` for a caller's row.
#if defined(BREGOT_LAYERS_SINKHORN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_LAYERS_SINKHORN_HPP
#undef BREGOT_LAYERS_SINKHORN_HPP
#else
#define BREGOT_LAYERS_SINKHORN_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/teams.hpp"
#include "kernels/layers/sinkhorn_job.hpp"

namespace bregot::detail::BREGOT_TARGET::sinkhorn_layer {

using Doubles = Pack<double>;

template <class T>
BREGOT_HOT T& entry(Row<T> row, Index i) {
  return row.data[i * row.stride];
}

template <class Team, class Job>
BREGOT_FN void read_weights(Team& team, const Job& job, Index problem, int side) {
  const auto given = job.marginals[side];
  double* weights = job.column(problem, Job::weights + side);
  team.indices(job.sizes[side],
               [=](Index i) { weights[i] = given ? entry(given.row(0, problem), i) : 1; });
}

template <class Team, class Job>
BREGOT_FN void read_points(Team& team, const Job& job, Index cost, int side, Index dimension) {
  const auto given = job.points[side];
  double* coordinates = job.cloud(cost, side) + dimension * job.pitch;
  team.indices(job.sizes[side],
               [=](Index i) { coordinates[i] = entry(given.row(i, cost), dimension); });
}

/// Saves the solver's potential, or reads it back. It is the sum of two rows' entries, since one
/// float would lose the digits of f / α. The first two rows have both sides of the first term.
template <class Job, class Real = typename Job::Real>
BREGOT_HOT double exchange_potential(const Job& job, Index problem, int which, Index i) {
  const Index row = which < 2 ? 0 : 2 + 2 * (which % 2);
  const Index place = Job::side_of(which) * job.sizes[0] + i;
  const auto cell = [=](auto table, Index part)
                        BREGOT_LAMBDA { return &entry(table.row(row + part, problem), place); };
  if (job.saved) return static_cast<double>(*cell(job.saved, 0)) + *cell(job.saved, 1);
  const double potential = job.column(problem, Job::potentials + which)[i];
  const auto high = static_cast<Real>(potential);
  *cell(job.to_save, 0) = high;
  *cell(job.to_save, 1) = is_finite(high) ? static_cast<Real>(potential - high) : 0;
  return potential;
}

/// Turns a side's potentials into levels. Their sum over the terms is the slope in its marginal,
/// and the mean of that is the side's part of the value.
template <class Team, class Job, class Real = typename Job::Real>
BREGOT_FN void take_potentials(Team& team, const Job& job, Index problem, int side) {
  const Index size = job.sizes[side];
  const double* weights = job.column(problem, Job::weights + side);
  double* slopes = job.column(problem, Job::slopes + side);
  const double mass =
      team.template reduce<1>(size, [=](auto at) { return std::array{at(weights)}; })[0];
  team.indices(size, [&](Index i) {
    const double log_weight = weights[i] > 0 ? std::log(weights[i] / mass) : 0;
    double slope = 0;
    for (int which = 0; which < 2 * job.terms; ++which) {
      if (Job::side_of(which) != side) continue;
      const double potential = exchange_potential(job, problem, which, i);
      slope += Job::factor_of(which / 2) * potential;
      job.column(problem, Job::potentials + which)[i] =
          weights[i] > 0 ? log_weight + potential / job.alpha : -infinity<double>;
    }
    slopes[i] = slope;
  });
  const double mean = team.template reduce<1>(size, [=](auto at) {
    return std::array{select(at(weights) > 0, at(weights) * at(slopes), 0)};
  })[0] / mass;
  if (team.leads()) job.column(problem, Job::means)[side] = mean;
  if (!job.marginal_gradients[side]) return;
  const auto gradient = job.marginal_gradients[side].row(0, problem);
  const double factor = job.cotangents.at(0, problem) / mass;
  // A point without mass that nothing can reach has no finite potential, and counts as masked.
  team.indices(size, [=](Index i) {
    entry(gradient, i) = is_finite(slopes[i]) ? static_cast<Real>((slopes[i] - mean) * factor) : 0;
  });
}

/// The squared distances from one point to a pack of a cloud's.
struct Distances {
  const double* point;
  const double* cloud;
  Index dimensions;
  Index pitch;

  template <class At>
  [[nodiscard]] BREGOT_HOT Doubles along(At at, Index dimension) const {
    return point[dimension * pitch] - at(cloud + dimension * pitch);
  }
  template <class At>
  BREGOT_HOT Doubles operator()(At at) const {
    Doubles sum = 0;
    for (Index k = 0; k < dimensions; ++k) sum = fma(along(at, k), along(at, k), sum);
    return sum;
  }
};

/// Λ from the two levels and −C / α. No entry exceeds 1, but for rounding.
BREGOT_HOT Doubles plan_entries(double own, Doubles others, Doubles log_kernel) {
  return exp(min(own + others + log_kernel, 1));
}

/// Σ_j C_ij Λ_ij
template <class Team, class Job>
BREGOT_FN void row_cost(Team& team, const Job& job, Index problem, Index i) {
  const Index cost = problem / job.fan;
  const auto table = job.table;
  const Distances distances{job.cloud(cost, 0) + i, job.cloud(cost, 1), job.dimensions, job.pitch};
  const double own = job.column(problem, Job::potentials)[i];
  const double* others = job.column(problem, Job::potentials + 1);
  const double factor = -1 / job.alpha;
  const double sum = team.template reduce<1>(job.sizes[1], [=](auto at) {
    const Doubles c = table ? read_doubles(at, table.row(i, cost)) : distances(at);
    const Doubles moved = plan_entries(own, at(others), c * factor);
    return std::array{select(moved > 0, moved * c, 0)};
  })[0];
  if (team.leads()) job.column(problem, Job::costs)[i] = sum;
}

template <class Team, class Job, class Real = typename Job::Real>
BREGOT_FN void conclude(Team& team, const Job& job, Index problem) {
  const double* costs = job.column(problem, Job::costs);
  const double cost =
      team.template reduce<1>(job.sizes[0], [=](auto at) { return std::array{at(costs)}; })[0];
  if (!team.leads()) return;
  const double* means = job.column(problem, Job::means);
  job.values.at(0, problem) = static_cast<Real>(means[0] + means[1]);
  if (job.transport_costs) job.transport_costs.at(0, problem) = static_cast<Real>(cost);
}

/// The plans of all the terms and problems that share the table, each times its cotangent.
template <class Team, class Job>
BREGOT_FN void table_gradient(Team& team, const Job& job, Index cost, Index first_row) {
  const Index rows = job.sizes[0] - first_row;
  const double factor = -1 / job.alpha;
  team.each(job.sizes[1], [&](auto at) BREGOT_LAMBDA {
    std::array<Doubles, gradient_rows> log_kernel;
    std::array<Doubles, gradient_rows> sums;
    BREGOT_UNROLL
    for (int k = 0; k < gradient_rows; ++k) {
      log_kernel[k] = k < rows ? read_doubles(at, job.table.row(first_row + k, cost)) * factor : 0;
      sums[k] = 0;
    }
    for (Index problem = cost * job.fan; problem < (cost + 1) * job.fan; ++problem) {
      for (int term = 0; term < job.terms; ++term) {
        const double weight = Job::factor_of(term) * job.cotangents.at(0, problem);
        const double* own = job.column(problem, Job::potentials + 2 * term) + first_row;
        const Doubles others = at(job.column(problem, Job::potentials + 2 * term + 1));
        BREGOT_UNROLL
        for (int k = 0; k < gradient_rows; ++k)
          sums[k] = fma(plan_entries(own[k], others, log_kernel[k]), weight, sums[k]);
      }
    }
    BREGOT_UNROLL
    for (int k = 0; k < gradient_rows; ++k) {
      if (k < rows) write_doubles(at, job.table_gradient.row(first_row + k, cost), sums[k]);
    }
  });
}

/// 2 Σ_j Λ_ij (x_i − y_j) for point i of the job's side. A cloud's term against itself has the
/// factor −½, and the point is on both of its sides.
template <class Team, class Job, class Real = typename Job::Real>
BREGOT_FN void point_gradient(Team& team, const Job& job, Index cost, Index i, double* plan) {
  const int side = job.side;
  const auto gradient = job.point_gradients[side].row(i, cost);
  const double factor = -1 / job.alpha;
  for (int itself = 0; itself < (job.terms > 1 ? 2 : 1); ++itself) {
    const int other_side = itself == 1 ? side : 1 - side;
    const int own_levels = Job::potentials + (itself == 1 ? 2 + 2 * side : side);
    const int other_levels = itself == 1 ? own_levels + 1 : Job::potentials + other_side;
    for (Index first = 0; first < job.sizes[other_side]; first += plan_tile) {
      const Index left = job.sizes[other_side] - first;
      const Index count = left < plan_tile ? left : plan_tile;
      const Distances distances{job.cloud(cost, side) + i, job.cloud(cost, other_side) + first,
                                job.dimensions, job.pitch};
      for (Index problem = cost * job.fan; problem < (cost + 1) * job.fan; ++problem) {
        const double weight = (itself == 1 ? -2.0 : 2.0) * job.cotangents.at(0, problem);
        const double own = job.column(problem, own_levels)[i];
        const double* others = job.column(problem, other_levels) + first;
        const bool adds = problem > cost * job.fan;
        team.each(count, [=](auto at) {
          const Doubles moved = plan_entries(own, at(others), distances(at) * factor) * weight;
          at.set(plan, adds ? at(plan) + moved : moved);
        });
      }
      for (Index k = 0; k < job.dimensions; ++k) {
        const double sum = team.template reduce<1>(
            count, [=](auto at) { return std::array{at(plan) * distances.along(at, k)}; })[0];
        if (!team.leads()) continue;
        const Real before = itself == 0 && first == 0 ? 0 : entry(gradient, k);
        entry(gradient, k) = static_cast<Real>(before + sum);
      }
    }
  }
}

/// `plan` is the team's room for `plan_tile` doubles.
template <ArrayTeam Team, class Job>
BREGOT_FN void run(Team& team, const Job& job, Share share, double* plan) {
  const Index tiles = (job.sizes[0] + gradient_rows - 1) / gradient_rows;
  for (Index item = share.first; item < share.end; item += share.step) {
    const int side = static_cast<int>(item % 2);
    switch (job.task) {
      case SinkhornLayerTask::read_weights:
        read_weights(team, job, item / 2, side);
        break;
      case SinkhornLayerTask::read_points:
        read_points(team, job, item / 2 / job.dimensions, side, item / 2 % job.dimensions);
        break;
      case SinkhornLayerTask::take_potentials:
        take_potentials(team, job, item / 2, side);
        break;
      case SinkhornLayerTask::row_costs:
        row_cost(team, job, item / job.sizes[0], item % job.sizes[0]);
        break;
      case SinkhornLayerTask::conclude:
        conclude(team, job, item);
        break;
      case SinkhornLayerTask::table_gradient:
        table_gradient(team, job, item / tiles, item % tiles * gradient_rows);
        break;
      case SinkhornLayerTask::point_gradient:
        point_gradient(team, job, item / job.sizes[job.side], item % job.sizes[job.side], plan);
        break;
    }
  }
}

}  // namespace bregot::detail::BREGOT_TARGET::sinkhorn_layer

#endif
