// The kernel of a matrix or of points, through logarithms: slow, but right at any α.
#if defined(BREGOT_TRANSPORT_SOFTMIN_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef BREGOT_TRANSPORT_SOFTMIN_HPP
#undef BREGOT_TRANSPORT_SOFTMIN_HPP
#else
#define BREGOT_TRANSPORT_SOFTMIN_HPP
#endif

#include "kernels/common/elementary.hpp"
#include "kernels/transport/columns.hpp"
#include "kernels/transport/job.hpp"
#include "kernels/transport/product.hpp"

namespace bregot::detail::BREGOT_TARGET {

/// −C / α for any kind of cost, never below `nil`.
struct LogKernel {
  const double* entries;
  const double* targets;
  const double* sources;
  Index pitch;
  Index row_pitch;
  Index dimensions;
  double factor;
  double slope;
  double tilt;

  BREGOT_HOT explicit LogKernel(const Workspace& workspace)
      : entries(workspace.cost.entries),
        targets(workspace.cost.targets.points),
        sources(workspace.cost.sources.points),
        pitch(workspace.cost.pitch),
        row_pitch(workspace.cost.row_pitch),
        dimensions(workspace.cost.dimensions),
        factor(-1 / workspace.alpha),
        slope(workspace.cost.slope),
        tilt(workspace.cost.tilt) {}

  /// For a pack of targets. Not for a line, which has no use for it.
  template <class At>
  [[nodiscard]] BREGOT_HOT Lane row(At at, Index source) const {
    return max(unless_line<Lane>(at, source) * factor, nil);
  }

  BREGOT_HOT double operator()(Index target, Index source) const {
    if (entries == nullptr && dimensions == 0) {
      const double d = targets[target] - sources[source];
      return (slope * std::fabs(d) + tilt * d) * factor;
    }
    const auto at = [=](const double* column) BREGOT_LAMBDA { return column[target]; };
    return larger(unless_line<double>(at, source) * factor, nil);
  }

 private:
  template <class T, class At>
  [[nodiscard]] BREGOT_HOT T unless_line(At at, Index source) const {
    if (entries != nullptr) return at(entries + source * row_pitch);
    T sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 4  // ptxas would go further, at the price of every caller's registers.
#endif
    for (Index k = 0; k < dimensions; ++k) {
      const T d = at(targets + k * pitch) - sources[k * pitch + source];
      sum = sum + d * d;
    }
    return sum;
  }
};

/// exp for a sum whose largest term is 1. At small α most packs are far too small to count.
BREGOT_HOT Lane small_exp(Lane x) { return any(x > -60) ? exp(min(x, 1)) : Lane(0); }

/// out_j = log Σ_i exp(in_i) K_ij, for the listed sources.
BREGOT_APART void pull_by_logs(Workspace& workspace, const double* in, const Sources sources,
                               double* out) {
  const LogKernel kernel(workspace);
  const Index size = workspace.targets();
  workspace.team.rows(sources.count, size, [=](auto& part, Index k) {
    const Index j = sources.list[k];
    const double top = part.template reduce<0>(
        size, [=](auto at) { return std::array{at(in) + kernel.row(at, j)}; })[0];
    const double sum = part.template reduce<1>(
        size, [=](auto at) { return std::array{small_exp(at(in) + kernel.row(at, j) - top)}; })[0];
    if (part.leads()) out[j] = top + std::log(larger(sum, 1e-300));
  });
}

/// out_i = log Σ_j K_ij exp(in_j), over the listed sources.
BREGOT_APART void push_by_logs(Workspace& workspace, const double* in, const Sources sources,
                               double* out) {
  TransportTeam& team = workspace.team;
  const LogKernel kernel(workspace);
  const Index size = workspace.targets();
  const Index pitch = workspace.cost.row_pitch;
  auto* slabs = workspace.slabs<double>();
  double* top = workspace.cost_column(0);
  const auto fold = [&](double start, auto add) BREGOT_LAMBDA {
    return team.slabs(sources.count, size, [=](auto& part, Index slab, Index first, Index end) {
      double* own = slabs + slab * pitch;
      part.each(size, [=](auto at) { at.set(own, start); });
      for (Index k = first; k < end; ++k) {
        const Index j = sources.list[k];
        const double level = in[j];
        part.each(size, [=](auto at) { at.set(own, add(at, at(own), kernel.row(at, j) + level)); });
      }
    });
  };
  Index used = fold(2 * nil, [=](auto /*at*/, Lane most, Lane term) { return max(most, term); });
  team.merge<false>(slabs, pitch, used, size, top);
  used = fold(0, [=](auto at, Lane sum, Lane term) { return sum + small_exp(term - at(top)); });
  team.merge<true>(slabs, pitch, used, size, out);
  team.each(size, [=](auto at) { at.set(out, at(top) + log(max(at(out), 1e-300))); });
}

/// Fills the listed rows of a stored kernel from its offsets.
template <class T>
BREGOT_APART void store_kernel(Workspace& workspace, const StoredKernel stored,
                               const Sources sources) {
  const LogKernel kernel(workspace);
  const Index size = workspace.targets();
  workspace.team.rows(sources.count, size, [=](auto& part, Index k) {
    const Index j = sources.list[k];
    T* row = static_cast<T*>(stored.rows) + j * kernel.row_pitch;
    const double offset = stored.source_offsets[j];
    part.each(size, [=](auto at) {
      put(at, row, exp(min(kernel.row(at, j) + at(stored.target_offsets) + offset, 1)));
    });
  });
}

}  // namespace bregot::detail::BREGOT_TARGET

#endif
