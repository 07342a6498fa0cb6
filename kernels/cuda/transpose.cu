// Reorders an array's axes through shared memory, so that both loads and stores are coalesced.
// By hand, since cuBLAS's geam has two axes and no integers, and plain rounds must not need cuBLAS.

#include <cstdint>

#include "kernels/cuda/transpose_launch.hpp"

namespace bregot::detail::gpu {
namespace {

/// What this block's box covers of an axis.
struct Interval {
  __device__ explicit Interval(const BoxAxis& axis)
      : first(Index{blockIdx.x / axis.box_stride % axis.boxes} * axis.side),
        size(axis.extent - first < axis.side ? axis.extent - first : axis.side) {}

  Index first;
  unsigned size;
};

/// Calls `visit(element, cell)` for the box's elements, with neighbours on neighbouring threads.
template <class Word, class Visit>
__device__ void each_element(const BoxedArray& array, Visit visit) {
  const Interval outer(array.outer);
  const Interval middle(array.middle);
  const Interval inner(array.inner);
  const auto offset = [&](Index i, Index j, Index k) {
    return (i * array.middle.extent + j) * array.inner.extent + k;
  };
  Word* corner = static_cast<Word*>(array.data) + offset(outer.first, middle.first, inner.first);
  for (unsigned n = threadIdx.x; n < outer.size * middle.size * inner.size;
       n += transpose_threads) {
    const unsigned i = n / inner.size / middle.size;
    const unsigned j = n / inner.size % middle.size;
    const unsigned k = n % inner.size;
    const unsigned cell =
        i * array.outer.cell_stride + j * array.middle.cell_stride + k * array.inner.cell_stride;
    visit(corner[offset(i, j, k)], cell + cell / 32);  // The gaps spread a column over the banks.
  }
}

}  // namespace

template <class Word>
__global__ __launch_bounds__(transpose_threads) void transpose_boxes(
    const __grid_constant__ BoxedArray source, const __grid_constant__ BoxedArray target) {
  __shared__ Word cells[box_cells + box_cells / 32];
  each_element<Word>(source, [&](Word element, unsigned cell) { cells[cell] = element; });
  __syncthreads();
  each_element<Word>(target, [&](Word& element, unsigned cell) { element = cells[cell]; });
}

const void* transpose_kernel(Index element_bytes) {
  return reinterpret_cast<const void*>(element_bytes == 4 ? &transpose_boxes<std::uint32_t>
                                                          : &transpose_boxes<std::uint64_t>);
}

}  // namespace bregot::detail::gpu
