#include "bregot/view.hpp"

#include <algorithm>

#include "src/core/require.hpp"

namespace bregot {

using detail::require;

Layout::Layout(std::initializer_list<Index> extents) : Layout(of(extents)) {}

Layout Layout::strided(std::initializer_list<Index> extents, std::initializer_list<Index> strides) {
  return of(extents, strides);
}

Layout Layout::of(std::span<const Index> extents, std::span<const Index> strides) {
  require(extents.size() <= max_rank, "a view has at most {} axes, not {}", max_rank,
          extents.size());
  require(strides.empty() || strides.size() == extents.size(),
          "a view with {} axes needs as many strides, not {}", extents.size(), strides.size());
  Layout layout;
  layout.rank_ = static_cast<int>(extents.size());
  Index size = 1;
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    require(extents[axis] >= 0, "axis {} of a view has the negative extent {}", axis,
            extents[axis]);
    layout.extents_[axis] = extents[axis];
    layout.strides_[axis] = strides.empty() ? size : strides[axis];
    require(!__builtin_mul_overflow(size, std::max<Index>(extents[axis], 1), &size),
            "a view's extents multiply to more than a 64-bit index holds");
  }
  return layout;
}

void detail::require_fit(const Layout& layout, Index size) {
  if (layout.size() == 0) return;
  Index packed = 1;
  for (int axis = layout.rank() - 1; axis >= 0 && layout.stride(axis) == packed; --axis) {
    packed *= layout.extent(axis);
  }
  // A wrong extent would otherwise scramble a table in silence.
  require(packed != layout.size() || packed == size,
          "the layout has {} elements, but the container {}; for a part of it, make a View from a "
          "pointer",
          packed, size);
  double last = 0;  // A double cannot overflow here, and is exact for any real container.
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const double reach =
        static_cast<double>(layout.extent(axis) - 1) * static_cast<double>(layout.stride(axis));
    require(reach >= 0, "the stride {} would leave the container at its start",
            layout.stride(axis));
    last += reach;
  }
  require(last < static_cast<double>(size),
          "the layout needs {} elements, but the container has {}", last + 1, size);
}

}  // namespace bregot
