// Applying a cost's kernel. The solvers see only these functions, whatever the kind of cost.
//
// A *sweep* of v, a column of logarithms on the targets, finds u = Kᵀ exp(v) and d = K (π / u).
// That is one Sinkhorn iteration, one certificate of the step, and one round of `transport`.
#if defined(BREGOT_TRANSPORT_SWEEP_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_SWEEP_HPP
#undef BREGOT_TRANSPORT_SWEEP_HPP
#else
#define BREGOT_TRANSPORT_SWEEP_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/line.hpp"
#include "kernels/transport/product.hpp"
#include "kernels/transport/softmin.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// The sources with mass above `level`. The list lasts until the next one is made. A sweep on a
/// line has no use for it, so there it is made only if `always`.
BREGOT_FN Sources sources_of(Workspace& workspace, const double* mass, bool always = false,
                             double level = 0) {
  auto* list = reinterpret_cast<int*>(workspace.cost_column(7));
  if (workspace.on_line() && !always) return {mass, nullptr, 0};
  return {mass, list, list_above(workspace.team, workspace.sources(), mass, level, list)};
}

/// Below this, a sum over a stored kernel may have lost terms that matter to underflow.
template <class T>
inline constexpr double trusted = std::is_same_v<T, float> ? 1e-28 : 1e-280;

/// A pass that turns sums over the stored kernel into logarithms. Its maximum is minus the least
/// sum.
struct Unscale {
  double* sums;
  const double* offsets;
  double shift;

  template <class At>
  BREGOT_HOT std::array<Lane, 1> operator()(At at) const {
    const Lane sum = at(sums);
    at.set(sums, log_or_nil(sum) - at(offsets) + shift);
    return {-select(sum < largest<double>, sum, 0)};
  }
};

/// A sweep in one read of the stored kernel. False if underflow may have spoiled it.
template <class T>
BREGOT_FN bool sweep_stored(Workspace& workspace, const double* v, const Sources& sources,
                            double* log_u, double* log_d) {
  const StoredKernel& kernel = workspace.kernel;
  T* x = reinterpret_cast<T*>(workspace.cost_column(1));
  const auto exponent = [=](auto at) BREGOT_LAMBDA { return at(v) - at(kernel.target_offsets); };
  const double top = max_of(workspace.team, workspace.targets(), exponent);
  workspace.team.each(workspace.targets(), [=](auto at) { put(at, x, exp(exponent(at) - top)); });
  double* sums = log_d != nullptr ? log_d : workspace.cost_column(0);
  multiply<T>(workspace,
              {static_cast<const T*>(kernel.rows), workspace.cost.row_pitch, workspace.targets(),
               sources.list, x, sources.mass, log_u, true},
              sources.count, sums);
  const auto at_sources = [=](auto at) BREGOT_LAMBDA {
    const Lane mass = at(sources.mass);
    const Lane dot = select(mass > 0, at(log_u), 1);
    at.set(log_u, select(mass > 0, log_or_nil(dot) - at(kernel.source_offsets) + top, 0));
    return std::array{-dot, mass / max(dot, trusted<T>)};
  };
  const auto both = workspace.team.reduce_both<0, 0>(workspace.sources(), at_sources,
                                                     log_d != nullptr ? workspace.targets() : 0,
                                                     Unscale{sums, kernel.target_offsets, -top});
  const auto [lack, heaviest] = both.first;
  if (!(-lack >= trusted<T>)) return false;
  return log_d == nullptr || -both.second[0] >= trusted<T> * larger(heaviest, 1.0);
}

/// Stores the kernel that makes sweeps near this one safe: K_ij π_j / (u_j d_i).
BREGOT_APART void absorb_sweep(Workspace& workspace, const StoredKernel kernel,
                               const Sources sources, const double* log_y, const double* log_d) {
  scale(workspace.team, workspace.targets(), log_d, -1, kernel.target_offsets);
  copy(workspace.team, workspace.sources(), log_y, kernel.source_offsets);
  if (workspace.cost.single) {
    store_kernel<float>(workspace, kernel, sources);
  } else {
    store_kernel<double>(workspace, kernel, sources);
  }
  workspace.kernel = kernel;
}

/// Fills log u for the sources with mass and, unless it is null, log d. Where the stored kernel
/// fails, it goes through logarithms and stores a better one, which serves these sources only.
BREGOT_APART void sweep(Workspace& workspace, const double* v, const Sources& sources,
                        double* log_u, double* log_d) {
  const bool line = workspace.on_line();
  if (!line && workspace.kernel.rows != nullptr) {
    const bool single = served.float_kernels && workspace.cost.single;
    if (single ? sweep_stored<float>(workspace, v, sources, log_u, log_d)
               : sweep_stored<double>(workspace, v, sources, log_u, log_d)) {
      return;
    }
  }
  if (line && fixed_decays(workspace) != nullptr)
    return sweep_line(workspace, v, sources.mass, log_u, log_d);
  if (line) {
    blur_line(workspace, v, 1, log_u);
  } else {
    pull_by_logs(workspace, v, sources, log_u);
  }
  if (log_d == nullptr) return;

  double* log_y = workspace.cost_column(4);

  const double heaviest = max_of(workspace.team, workspace.sources(), [=](auto at) {
    const Lane mass = at(sources.mass);
    const Lane y = select(mass > 0, log_or_nil(mass) - at(log_u), nil);
    at.set(log_y, y);
    return y;
  });
  if (line) return blur_line(workspace, log_y, -1, log_d);
  push_by_logs(workspace, log_y, sources, log_d);

  const bool covered = heaviest < endless;
  if (workspace.job.task == Task::prepare && workspace.cost.kernel.rows != nullptr) {
    absorb_sweep(workspace, workspace.cost.kernel, sources, log_y, log_d);
  } else if (workspace.layout.own_kernel > 0 && covered) {
    const StoredKernel own{workspace.memory + workspace.layout.own_kernel, workspace.cost_column(5),
                           workspace.cost_column(6)};
    absorb_sweep(workspace, own, sources, log_y, log_d);
  }
}

/// out = log (K exp(in)), where `in` is on the sources. Only those above `nil` cost time.
BREGOT_APART void push(Workspace& workspace, const double* in, double* out) {
  TransportTeam& team = workspace.team;
  if (workspace.on_line()) return blur_line(workspace, in, -1, out);
  const Sources sources = sources_of(workspace, in, true, -endless);
  workspace.use_alpha(workspace.cost.alpha);
  if (const StoredKernel kernel = workspace.kernel; kernel.rows != nullptr) {
    double* x = workspace.cost_column(1);
    double* mass = workspace.cost_column(2);
    const auto exponent = [=](auto at) BREGOT_LAMBDA { return at(in) - at(kernel.source_offsets); };
    const double top = max_of(team, workspace.sources(), exponent);
    team.each(workspace.sources(), [=](auto at) { at.set(mass, exp(exponent(at) - top)); });
    fill(team, workspace.targets(), 0, x);
    multiply<double>(workspace,
                     {static_cast<const double*>(kernel.rows), workspace.cost.row_pitch,
                      workspace.targets(), sources.list, x, mass, workspace.cost_column(3), false},
                     sources.count, out);
    const Unscale unscale{out, kernel.target_offsets, top};
    if (-team.reduce<0>(workspace.targets(), unscale)[0] >= trusted<double>) return;
  }
  push_by_logs(workspace, in, sources, out);
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
