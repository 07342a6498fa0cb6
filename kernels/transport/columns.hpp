// A team's workspace, and the passes over a column that every solver uses. The back end first
// names its array team `TransportTeam`, and says in `served` which costs it wants code for.
//
// On a GPU, what a function keeps across a call adds to its callee's registers, and the longest
// chains end in a sweep. So the functions on them take structs by reference, and look their columns
// up after the call.
#if defined(BREGOT_TRANSPORT_COLUMNS_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_COLUMNS_HPP
#undef BREGOT_TRANSPORT_COLUMNS_HPP
#else
#define BREGOT_TRANSPORT_COLUMNS_HPP
#endif

#include "kernels/common/teams.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/scan.hpp"
#include "kernels/transport/workspace_layout.hpp"

namespace bregot::detail::BREGOT_TARGET {

using Lane = Pack<double>;

/// One team at work on one problem.
struct Workspace {
  TransportTeam& team;
  const TransportJob& job;
  const CostPlan& cost;
  const WorkspaceLayout& layout;
  double* memory;
  double* interior;  ///< The interior point's columns, which a back end may move to faster memory.
  Index problem = 0;
  double alpha = 0;       ///< The cost's, except while annealing.
  StoredKernel kernel{};  ///< The one that suits `alpha`, if any.
  Index products = 0;     ///< With a stored matrix, in this problem.

  BREGOT_HOT Workspace(TransportTeam& own_team, const TransportJob& own_job,
                       const WorkspaceLayout& own_layout, double* own_memory)
      : team(own_team),
        job(own_job),
        cost(own_job.cost),
        layout(own_layout),
        memory(own_memory),
        interior(solver_column(WorkspaceLayout::step_columns)) {}

  BREGOT_HOT void begin(Index next_problem) {
    problem = next_problem;
    products = 0;
    use_alpha(cost.alpha);
  }

  [[nodiscard]] BREGOT_HOT bool on_line() const {
    return served.lines && (!served.dense || cost.kind == CostKind::line);
  }
  [[nodiscard]] BREGOT_HOT double* cost_column(int k) const { return memory + k * cost.pitch; }
  [[nodiscard]] BREGOT_HOT double* task_column(int k) const {
    return cost_column(WorkspaceLayout::cost_columns + k);
  }
  [[nodiscard]] BREGOT_HOT double* solver_column(int k) const {
    return task_column(WorkspaceLayout::task_columns + k);
  }
  template <class T>
  [[nodiscard]] BREGOT_HOT T* slabs() const {
    return reinterpret_cast<T*>(memory + layout.slabs);
  }
  [[nodiscard]] BREGOT_HOT Index targets() const { return cost.targets.places; }
  [[nodiscard]] BREGOT_HOT Index sources() const { return cost.sources.places; }

  /// Forgets a problem's own kernel, so that no result depends on what the team did before.
  BREGOT_HOT void use_alpha(double chosen) {
    alpha = chosen;
    kernel = chosen == cost.alpha ? cost.kernel : StoredKernel{};
  }
};

BREGOT_HOT HeadStart head_start(const Workspace& workspace) {
  const HeadStart* all = workspace.job.head_starts;
  return all == nullptr ? HeadStart{} : all[workspace.problem];
}

BREGOT_HOT Lane log_or_nil(Lane x) {
  return select(x >= smallest<double>, log(max(x, smallest<double>)), nil);
}

/// exp, kept far from overflow.
BREGOT_HOT Lane capped_exp(Lane x) { return exp(min(x, 80)); }

template <class Term>
BREGOT_HOT double sum_of(TransportTeam& team, Index size, Term term) {
  return team.reduce<1>(size, [=](auto at) { return std::array{Lane(term(at))}; })[0];
}

template <class Term>
BREGOT_HOT double max_of(TransportTeam& team, Index size, Term term) {
  return team.reduce<0>(size, [=](auto at) { return std::array{Lane(term(at))}; })[0];
}

BREGOT_APART void fill(TransportTeam& team, Index size, double value, double* to) {
  team.each(size, [=](auto at) { at.set(to, value); });
}

BREGOT_APART void scale(TransportTeam& team, Index size, const double* from, double factor,
                        double* to) {
  team.each(size, [=](auto at) { at.set(to, at(from) * factor); });
}

BREGOT_HOT void copy(TransportTeam& team, Index size, const double* from, double* to) {
  scale(team, size, from, 1, to);
}

BREGOT_APART double total(TransportTeam& team, Index size, const double* x) {
  return sum_of(team, size, [=](auto at) { return at(x); });
}

BREGOT_APART double top_of(TransportTeam& team, Index size, const double* x) {
  return max_of(team, size, [=](auto at) { return at(x); });
}

/// Σ mass · x, where x may be anything that has no mass.
BREGOT_APART double mean_of(TransportTeam& team, Index size, const double* mass, const double* x) {
  return sum_of(team, size, [=](auto at) { return select(at(mass) > 0, at(mass) * at(x), 0); });
}

BREGOT_APART Index count_positive(TransportTeam& team, Index size, const double* x) {
  return static_cast<Index>(
      sum_of(team, size, [=](auto at) { return select(at(x) > 0, Lane(1), 0); }));
}

/// Scales `x` to sum 1. Weights below the normal range become 0, as they are to `log_or_nil`.
BREGOT_APART void rescale(TransportTeam& team, Index size, double* x) {
  const double sum = total(team, size, x);
  team.each(size, [=](auto at) {
    const Lane weight = at(x) / sum;
    at.set(x, select(weight >= smallest<double>, weight, 0));
  });
}

BREGOT_APART void take_logs(TransportTeam& team, Index size, const double* x, double* logs) {
  team.each(size, [=](auto at) { at.set(logs, log_or_nil(at(x))); });
}

/// exp(x − top) and its sum.
BREGOT_APART double exponentiate(TransportTeam& team, Index size, const double* x, double top,
                                 double* to) {
  return sum_of(team, size, [=](auto at) {
    const Lane term = capped_exp(at(x) - top);
    at.set(to, term);
    return term;
  });
}

/// Shifts `logs` so that their exponentials sum to 1, puts those in `weights`, and returns the
/// logarithm of the old sum.
BREGOT_APART double normalise_logs(TransportTeam& team, Index size, double* logs, double* weights) {
  const double top = top_of(team, size, logs);
  const double sum = exponentiate(team, size, logs, top, weights);
  const double log_sum = std::log(sum);
  const double inverse = 1 / sum;
  team.each(size, [=](auto at) {
    at.set(logs, max(at(logs) - top - log_sum, nil));
    at.set(weights, at(weights) * inverse);
  });
  return top + log_sum;
}

/// The first index at which `x` is at least `level`; `size` if there is none.
BREGOT_APART Index first_reaching(TransportTeam& team, Index size, const double* x, double level) {
  const auto none = static_cast<double>(size);
  return static_cast<Index>(
      -max_of(team, size, [=](auto at) { return -select(at(x) >= level, positions(at), none); }));
}

/// Lists the indices at which `x` exceeds `level`, in order, and returns their number.
BREGOT_APART Index list_above(TransportTeam& team, Index size, const double* x, double level,
                              int* list) {
  return static_cast<Index>(team.scan(
      size, Direction::up, [=](Index i) { return Affine{1, x[i] > level ? 1.0 : 0.0}; },
      [=](Index i, double before, double after) {
        if (after > before) list[static_cast<Index>(before)] = static_cast<int>(i);
      }));
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
