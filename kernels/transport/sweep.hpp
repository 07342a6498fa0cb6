// Applying a cost's kernel. The solvers see only these functions, whatever the kind of cost.
//
// A *sweep* of v, a column of logarithms on the targets, finds u = Kᵀ exp(v) and d = K (π / u).
// That is one Sinkhorn iteration, one certificate of the step, and one round of `transport`.

namespace bregot::detail::BREGOT_TARGET {

/// The sources with mass above `level`. The list lasts until the next one is made. A sweep on a
/// line has no use for it, so there it is made only if `always`.
BREGOT_FN Sources sources_of(Desk& desk, const double* mass, bool always = false,
                             double level = 0) {
  auto* list = reinterpret_cast<int*>(desk.cost_column(7));
  if (desk.cost.kind == CostKind::line && !always) return {mass, nullptr, 0};
  return {mass, list, list_above(desk.gang, desk.sources(), mass, level, list)};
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
BREGOT_APART bool sweep_stored(Desk& desk, const double* v, const Sources sources, double* log_u,
                               double* log_d) {
  Gang& gang = desk.gang;
  const StoredKernel kernel = desk.kernel;
  T* x = reinterpret_cast<T*>(desk.cost_column(1));
  const auto exponent = [=](auto at) BREGOT_LAMBDA { return at(v) - at(kernel.target_offsets); };
  const double top = max_of(gang, desk.targets(), exponent);
  gang.each(desk.targets(), [=](auto at) { put(at, x, exp(exponent(at) - top)); });
  double* sums = log_d != nullptr ? log_d : desk.cost_column(0);
  multiply<T>(desk,
              {static_cast<const T*>(kernel.rows), desk.cost.row_pitch, desk.targets(),
               sources.list, x, sources.mass, log_u, true},
              sources.count, sums);
  const auto at_sources = [=](auto at) BREGOT_LAMBDA {
    const Lane mass = at(sources.mass);
    const Lane dot = select(mass > 0, at(log_u), 1);
    at.set(log_u, select(mass > 0, log_or_nil(dot) - at(kernel.source_offsets) + top, 0));
    return std::array{-dot, mass / max(dot, trusted<T>)};
  };
  const auto both =
      gang.reduce_both<0, 0>(desk.sources(), at_sources, log_d != nullptr ? desk.targets() : 0,
                             Unscale{sums, kernel.target_offsets, -top});
  const auto [lack, heaviest] = both.first;
  if (!(-lack >= trusted<T>)) return false;
  return log_d == nullptr || -both.second[0] >= trusted<T> * larger(heaviest, 1.0);
}

/// Stores the kernel that makes sweeps near this one safe: K_ij π_j / (u_j d_i).
BREGOT_APART void absorb_sweep(Desk& desk, const StoredKernel kernel, const Sources sources,
                               const double* log_y, const double* log_d) {
  scale(desk.gang, desk.targets(), log_d, -1, kernel.target_offsets);
  copy(desk.gang, desk.sources(), log_y, kernel.source_offsets);
  if (desk.cost.single) {
    store_kernel<float>(desk, kernel, sources);
  } else {
    store_kernel<double>(desk, kernel, sources);
  }
  desk.kernel = kernel;
}

/// Fills log u for the sources with mass and, unless it is null, log d. Where the stored kernel
/// fails, it goes through logarithms and stores a better one, which serves these sources only.
BREGOT_APART void sweep(Desk& desk, const double* v, const Sources sources, double* log_u,
                        double* log_d) {
  Gang& gang = desk.gang;
  const bool line = desk.cost.kind == CostKind::line;
  if (desk.kernel.rows != nullptr) {
    if (desk.cost.single ? sweep_stored<float>(desk, v, sources, log_u, log_d)
                         : sweep_stored<double>(desk, v, sources, log_u, log_d)) {
      return;
    }
  }
  if (line && fixed_decays(desk) != nullptr) return sweep_line(desk, v, sources.mass, log_u, log_d);
  if (line) {
    blur_line(desk, v, 1, log_u);
  } else {
    pull_by_logs(desk, v, sources, log_u);
  }
  if (log_d == nullptr) return;

  double* log_y = desk.cost_column(4);

  const double heaviest = max_of(gang, desk.sources(), [=](auto at) {
    const Lane mass = at(sources.mass);
    const Lane y = select(mass > 0, log_or_nil(mass) - at(log_u), nil);
    at.set(log_y, y);
    return y;
  });
  if (line) return blur_line(desk, log_y, -1, log_d);
  push_by_logs(desk, log_y, sources, log_d);

  const bool covered = heaviest < endless;
  if (desk.job.task == Task::prepare && desk.cost.kernel.rows != nullptr) {
    absorb_sweep(desk, desk.cost.kernel, sources, log_y, log_d);
  } else if (desk.bench.own_kernel > 0 && covered) {
    const StoredKernel own{desk.memory + desk.bench.own_kernel, desk.cost_column(5),
                           desk.cost_column(6)};
    absorb_sweep(desk, own, sources, log_y, log_d);
  }
}

/// out = log (K exp(in)), where `in` is on the sources. Only those above `nil` cost time.
BREGOT_APART void push(Desk& desk, const double* in, double* out) {
  Gang& gang = desk.gang;
  if (desk.cost.kind == CostKind::line) return blur_line(desk, in, -1, out);
  const Sources sources = sources_of(desk, in, true, -endless);
  desk.use_alpha(desk.cost.alpha);
  if (const StoredKernel kernel = desk.kernel; kernel.rows != nullptr) {
    double* x = desk.cost_column(1);
    double* mass = desk.cost_column(2);
    const auto exponent = [=](auto at) BREGOT_LAMBDA { return at(in) - at(kernel.source_offsets); };
    const double top = max_of(gang, desk.sources(), exponent);
    gang.each(desk.sources(), [=](auto at) { at.set(mass, exp(exponent(at) - top)); });
    fill(gang, desk.targets(), 0, x);
    multiply<double>(desk,
                     {static_cast<const double*>(kernel.rows), desk.cost.row_pitch, desk.targets(),
                      sources.list, x, mass, desk.cost_column(3), false},
                     sources.count, out);
    const Unscale unscale{out, kernel.target_offsets, top};
    if (-gang.reduce<0>(desk.targets(), unscale)[0] >= trusted<double>) return;
  }
  push_by_logs(desk, in, sources, out);
}

}  // namespace bregot::detail::BREGOT_TARGET
