// Sinkhorn's derivatives, compiled for each instruction set.

#include "kernels/cpu/layers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sinkhorn_layer.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/lanes.hpp"

HWY_BEFORE_NAMESPACE();

#include "kernels/cpu/array_team.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <bool Whole, class T>
BREGOT_HOT Pack<double> read_doubles(Cursor<double, Whole> at, Row<const T> row) {
  if (Whole && row.stride == 1) {
    if constexpr (std::is_same_v<T, double>) {
      return at(row.data);
    } else {
      const Pack<double>::Tag tag;
      return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, decltype(tag)>(), row.data + at.index));
    }
  }
  std::array<double, Pack<double>::width> lanes{};
  for (Index k = 0; k < std::min(at.count, Pack<double>::width); ++k)
    lanes[k] = row.data[(at.index + k) * row.stride];
  return Cursor<double, true>{}(lanes.data());
}

template <bool Whole, class T>
BREGOT_HOT void write_doubles(Cursor<double, Whole> at, Row<T> row, Pack<double> x) {
  if (row.stride == 1) return put(at, row.data, x);
  std::array<double, Pack<double>::width> lanes;
  Cursor<double, true>{}.set(lanes.data(), x);
  for (Index k = 0; k < std::min(at.count, Pack<double>::width); ++k)
    row.data[(at.index + k) * row.stride] = static_cast<T>(lanes[k]);
}

}  // namespace bregot::detail::BREGOT_TARGET

#include "kernels/layers/sinkhorn.hpp"

namespace bregot::detail::BREGOT_TARGET {

template <class Real>
void run_sinkhorn_layer(const SinkhornLayerJob<Real>& shared, Share share,
                        const RowWorkspace<Real>& /*workspace*/, ThreadRank /*thread*/) {
  const SinkhornLayerJob<Real> job = shared;  // So that the compiler sees that no store changes it.
  CpuArrayTeam<double> team;
  alignas(64) std::array<double, plan_tile> plan{};
  sinkhorn_layer::run(team, job, share, plan.data());
}

}  // namespace bregot::detail::BREGOT_TARGET

HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bregot::detail {

template <class Real>
Kernel<SinkhornLayerJob<Real>> kernel_for(const SinkhornLayerJob<Real>& /*job_template*/,
                                          const InstructionSet& set) {
  const std::array<Kernel<SinkhornLayerJob<Real>>, 3> versions{
      BREGOT_VERSIONS(run_sinkhorn_layer<Real>)};
  return versions.at(set.index);
}

template Kernel<SinkhornLayerJob<float>> kernel_for(const SinkhornLayerJob<float>&,
                                                    const InstructionSet&);
template Kernel<SinkhornLayerJob<double>> kernel_for(const SinkhornLayerJob<double>&,
                                                     const InstructionSet&);

}  // namespace bregot::detail
#endif
