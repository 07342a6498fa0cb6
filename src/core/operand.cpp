#include "src/core/operand.hpp"

#include <algorithm>
#include <optional>
#include <string>

namespace bregot::detail {
namespace {

std::optional<Placement> match(const Layout& layout, Axes axes, const Triple& sizes, bool output) {
  if (static_cast<int>(axes.size()) != layout.rank()) return std::nullopt;
  Placement placement;
  int index = 0;
  for (const Axis axis : axes) {
    const Index extent = layout.extent(index);
    const bool shared = !output && axis == problem_axis && extent == 1;
    if (extent != sizes[axis] && !shared) return std::nullopt;
    placement.extents[axis] = extent;
    placement.strides[axis] = extent == 1 ? 0 : layout.stride(index);
    ++index;
  }
  if (output && placement.extents[problem_axis] != sizes[problem_axis]) return std::nullopt;
  return placement;
}

template <class Range, class Extent>
std::string bracketed(const Range& axes, Extent extent) {
  std::string text;
  for (const auto axis : axes) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent(axis));
  return "[" + text + "]";
}

[[noreturn]] void refuse_shape(const Layout& layout, std::initializer_list<Axes> shapes,
                               const Triple& sizes, bool output, std::string_view name,
                               const AxisNames& words) {
  std::string wanted;
  for (const Axes axes : shapes) {
    const bool batched = std::ranges::find(axes, problem_axis) != axes.end();
    if (output && !batched && sizes[problem_axis] > 1) continue;
    wanted += fmt::format("{}{} = {}", wanted.empty() ? "" : " or ",
                          bracketed(axes, [&](Axis axis) { return words[axis]; }),
                          bracketed(axes, [&](Axis axis) { return sizes[axis]; }));
  }
  constexpr std::array<int, Layout::max_rank> indices{0, 1, 2};
  const std::span given(indices.data(), static_cast<std::size_t>(layout.rank()));
  refuse("{}: the shape is {}, but must be {}", name,
         bracketed(given, [&](int axis) { return layout.extent(axis); }), wanted);
}

}  // namespace

Placement place(const Layout& layout, std::initializer_list<Axes> shapes, const Triple& sizes,
                bool output, std::string_view name, const AxisNames& words) {
  for (const Axes axes : shapes) {
    const auto placement = match(layout, axes, sizes, output);
    if (!placement) continue;
    for (const Axis axis : axes) {
      require(!output || placement->extents[axis] <= 1 || placement->strides[axis] != 0,
              "{}: an output cannot have stride 0", name);
    }
    return *placement;
  }
  refuse_shape(layout, shapes, sizes, output, name, words);
}

}  // namespace bregot::detail
