// Between the caller's arrays and the team's columns, which are doubles in the cost's order.
#if defined(BREGOT_TRANSPORT_EXCHANGE_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_EXCHANGE_HPP
#undef BREGOT_TRANSPORT_EXCHANGE_HPP
#else
#define BREGOT_TRANSPORT_EXCHANGE_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/common/search.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"

namespace bregot::detail::BREGOT_TARGET {

// Both directions read out of order and write in order, which is several times faster than the
// reverse.

/// Places that the side lacks get `absent`.
BREGOT_APART void read_in(Workspace& workspace, const Input& input, const Side side, double absent,
                          double* column, Index fan = 1) {
  input.with_row(workspace.problem / fan, [&](auto row) {
    workspace.team.indices(side.places, [=](Index place) {
      const Index i = side.order == nullptr ? place : side.order[place];
      column[place] = i < 0 ? absent : row.data[i * row.stride];
    });
  });
}

BREGOT_APART void write_out(Workspace& workspace, const double* column, const Side side,
                            const Output& output) {
  output.with_row(workspace.problem, [&]<class T>(Row<T> row) {
    workspace.team.indices(side.count, [=](Index i) {
      row.data[i * row.stride] = static_cast<T>(column[side.place(i)]);
    });
  });
}

/// Writes `factor` times the logarithms. What came from `nil` becomes infinite.
BREGOT_APART void write_logs(Workspace& workspace, const double* logs, const Side side,
                             const Output& output, double factor) {
  if (!output) return;
  double* column = workspace.cost_column(0);
  workspace.team.each(side.places, [=](auto at) {
    const Lane x = at(logs);
    at.set(column, x * select(abs(x) < endless, Lane(factor), factor * infinity<double>));
  });
  write_out(workspace, column, side, output);
}

/// The first number of the input that is not finite, or is below `least`; else a status without a
/// cause.
BREGOT_APART RoundStatus find_bad(Workspace& workspace, const Input& input, const Side side,
                                  const double* column, double least, Cause cause) {
  const auto is_bad = [=](auto at) BREGOT_LAMBDA {
    return select(at(column) >= least && at(column) < infinity<double>, Lane(0), 1);
  };
  if (sum_of(workspace.team, side.places, is_bad) == 0) return {};
  double* marks = workspace.cost_column(0);
  const Input from = input;
  const Index problem = workspace.problem;
  workspace.team.indices(side.count, [=](Index i) {
    const double x = from.get(problem, i);
    marks[i] = x >= least && is_finite(x) ? 0 : 1;
  });
  const Index learner = first_reaching(workspace.team, side.count, marks, 1);
  return {cause, learner, from.get(problem, learner)};
}

struct Reading {
  RoundStatus status{};
  double mass = 0;
};

/// Reads weights, checks them, and scales them to sum 1.
BREGOT_APART Reading read_distribution(Workspace& workspace, const Input& input, const Side side,
                                       double* column) {
  read_in(workspace, input, side, 0, column);
  const RoundStatus status = find_bad(workspace, input, side, column, 0, Cause::weight);
  if (status.cause != Cause::none) return {status};
  const double mass = total(workspace.team, side.places, column);
  if (mass < smallest<double> || !is_finite(mass)) return {{Cause::mass, -1, mass}};
  rescale(workspace.team, side.places, column);
  return {{}, mass};
}

/// Equal weights on the places that the side has.
BREGOT_APART void fill_uniform(Workspace& workspace, const Side side, double* column) {
  const double even = 1 / static_cast<double>(side.count);
  fill(workspace.team, side.places, side.places > side.count ? 0 : even, column);
  if (side.places == side.count) return;
  workspace.team.indices(side.count, [=](Index i) { column[side.place(i)] = even; });
}

BREGOT_HOT Outcome failed_outcome() { return {infinity<double>, infinity<double>}; }

/// Notes bad data, or else a solve that did not converge.
BREGOT_FN void note(Workspace& workspace, Index round, RoundStatus status, const Outcome& outcome) {
  if (status.cause == Cause::none) {
    if (outcome.converged) return;
    status = {Cause::unconverged, -1, outcome.residual};
  }
  report(workspace.team, workspace.job.status_arrays,
         workspace.job.first_problem + workspace.problem, round, status);
}

/// Ends a solver's task.
BREGOT_APART void conclude(Workspace& workspace, RoundStatus status, const Outcome& outcome) {
  const TransportJob& job = workspace.job;
  note(workspace, job.call, status, outcome);
  if (!workspace.team.leads()) return;
  if (job.outcomes != nullptr) job.outcomes[job.first_problem + workspace.problem] = outcome;
  job.values.put(workspace.problem, 0, outcome.value);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
