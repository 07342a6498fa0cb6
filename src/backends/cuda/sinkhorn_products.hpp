// The two ways to apply K to a whole batch of Sinkhorn problems.
#pragma once

#include "kernels/cuda/cloud_launch.hpp"
#include "src/backends/cuda/cublas.hpp"
#include "src/backends/cuda/launch_kernel.hpp"

namespace bregot::detail::gpu {

/// A launch costs microseconds, so a smaller batch is faster in one kernel.
inline bool is_large_batch(const TransportJob& job) {
  const auto pairs = static_cast<double>(job.cost.targets.count * job.cost.sources.count);
  return job.problems >= 4 && static_cast<double>(job.problems) * pairs >= 0x1p23;
}

/// By cuBLAS, which reads the stored K once for all problems.
template <class Real>
class StoredProducts {
 public:
  static constexpr bool has_exponents = false;

  StoredProducts(Backend& /*backend*/, const Card& card, const CostPlan& cost, Index /*problems*/)
      : blas_(&card.libraries->blas()), cost_(cost) {}

  void to_sources(const SinkhornBatch<Real>& batch) const {
    apply(batch, batch.targets, CUBLAS_OP_T, batch.sources);
  }
  void to_targets(const SinkhornBatch<Real>& batch) const {
    apply(batch, batch.sources, CUBLAS_OP_N, batch.targets);
  }

 private:
  void apply(const SinkhornBatch<Real>& batch, const SideRows<Real>& from,
             cublasOperation_t operation, const SideRows<Real>& to) const {
    const Real* corner = static_cast<const Real*>(cost_.kernel.rows) +
                         batch.sources.marginal.first_place * cost_.row_pitch +
                         batch.targets.marginal.first_place;
    multiply<Real>(*blas_, to.marginal.count, batch.problems, from.marginal.count,
                   {corner, cost_.row_pitch, operation}, {from.weights.fractions, batch.pitch},
                   {to.sums.fractions, batch.pitch});
  }

  const Cublas* blas_;
  CostPlan cost_;
};

/// From the points of a squared cost.
template <class Real>
class CloudProducts {
 public:
  static constexpr bool has_exponents = true;

  static bool can_apply(const CostPlan& cost) {
    return cost.kind == CostKind::points && tile_for(cost) > 0 &&
           cost.largest <= most_cloud_magnitude<Real> * cost.alpha;
  }

  CloudProducts(Backend& backend, const Card& card, const CostPlan& cost, Index problems)
      : card_(card),
        cost_(cost),
        points_(Buffer<Real>::zeros(backend, 2 * cost.dimensions * cost.pitch)),
        slab_sums_(backend, 2 * std::max(wanted_blocks() * block_rows, problems * cost.pitch)),
        targets_{points_.data(), 0, cost.targets.count},
        sources_{points_.data() + points_.size() / 2, first_source_place(cost),
                 cost.sources.count} {
    for (const auto& [side, cloud] :
         {std::pair{cost.targets, targets_}, {cost.sources, sources_}}) {
      launch_kernel(card_, kernels_.convert,
                    {{divide_up(cloud.count, cloud_threads), 1, 1}, cloud_threads}, cost, side,
                    cloud);
    }
  }

  void to_sources(const SinkhornBatch<Real>& batch) const {
    apply(batch, batch.targets, batch.sources);
  }
  void to_targets(const SinkhornBatch<Real>& batch) const {
    apply(batch, batch.sources, batch.targets);
  }

 private:
  static constexpr Index block_rows = Index{cloud_threads} * pack_bytes / sizeof(Real);

  /// So that a T4's shared memory holds the tiles of all the blocks on a processor.
  static Index tile_for(const CostPlan& cost) {
    constexpr Index room = (Index{64} << 10) / cloud_blocks / sizeof(Real);
    return std::min<Index>(room / (cost.dimensions + 2), 2 * Index{cloud_threads}) /
           cloud_chunk<Real> * cloud_chunk<Real>;
  }

  /// A few times what the card holds at once, so that the last blocks leave little of it idle.
  [[nodiscard]] Index wanted_blocks() const { return Index{4} * cloud_blocks * card_.processors; }

  [[nodiscard]] const Cloud<Real>& cloud_of(const SideRows<Real>& side) const {
    return side.marginal.on_sources ? sources_ : targets_;
  }

  void apply(const SinkhornBatch<Real>& batch, const SideRows<Real>& from,
             const SideRows<Real>& to) const {
    const Index rows = to.marginal.count;
    const Index columns = from.marginal.count;
    const Index tile = tile_for(cost_);
    const Index row_blocks = divide_up(rows, block_rows);
    const Index most_slabs = std::max<Index>(wanted_blocks() / (row_blocks * batch.problems), 1);
    const Index slab =
        std::max(divide_up(columns, most_slabs * cloud_chunk<Real>) * cloud_chunk<Real>, tile);
    const Index slabs = divide_up(columns, slab);
    const CloudProduct<Real> product{
        .rows = cloud_of(to),
        .columns = cloud_of(from),
        .pitch = cost_.pitch,
        .dimensions = static_cast<int>(cost_.dimensions),
        .alpha = cost_.alpha,
        .tile = static_cast<int>(tile),
        .slab = static_cast<int>(slab),
        .slabs = static_cast<int>(slabs),
        .weights = from.weights,
        .slab_sums = {slab_sums_.data(), slab_sums_.data() + slab_sums_.size() / 2},
        .sums = to.sums,
        .progress = batch.progress};
    const Index tile_bytes = (cost_.dimensions + 2) * tile * Index{sizeof(Real)};
    launch_kernel(card_, kernels_.multiply,
                  {{row_blocks, slabs, batch.problems}, cloud_threads, tile_bytes}, product);
    launch_kernel(card_, kernels_.merge,
                  {{divide_up(rows, cloud_threads), batch.problems, 1}, cloud_threads}, product);
  }

  Card card_;
  CostPlan cost_;
  CloudKernels kernels_ = cloud_kernels<Real>();
  Buffer<Real> points_;
  Buffer<Real> slab_sums_;
  Cloud<Real> targets_;
  Cloud<Real> sources_;
};

}  // namespace bregot::detail::gpu
