// A caller's view, checked and brought to the axes (round, problem, learner) that jobs use.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "src/core/backend.hpp"
#include "src/core/require.hpp"

namespace bregot::detail {

enum Axis : std::uint8_t { round_axis, problem_axis, learner_axis };
using Triple = std::array<Index, 3>;

/// One shape that an argument may have: the axes it spells out, in order.
using Axes = std::initializer_list<Axis>;

/// What an error calls each axis.
using AxisNames = std::array<std::string_view, 3>;
inline constexpr AxisNames usual_axes{"rounds", "batch", "learners"};

/// Extents and strides along the three axes. An axis that the view lacks has extent 1, stride 0.
struct Placement {
  Triple extents{1, 1, 1};
  Triple strides{0, 0, 0};

  [[nodiscard]] Index size() const { return extents[0] * extents[1] * extents[2]; }
};

/// Matches `layout` to the first of `shapes` with its rank and `sizes` for extents. An input may
/// also have extent 1 for the problems, and is then shared. An output must tell all elements apart.
Placement place(const Layout& layout, std::initializer_list<Axes> shapes, const Triple& sizes,
                bool output, std::string_view name, const AxisNames& words);

template <class T>
struct Operand {
  T* data = nullptr;  ///< Null if not given, or empty.
  Device device = Device::cpu;
  Placement placement;

  Operand() = default;
  Operand(const Backend& backend, const View<T>& view, std::initializer_list<Axes> shapes,
          const Triple& sizes, std::string_view name, const AxisNames& words = usual_axes) {
    if (!view.given()) return;
    placement = place(view.layout(), shapes, sizes, !std::is_const_v<T>, name, words);
    if (placement.size() == 0) return;
    require(view.data() != nullptr, "{}: the pointer is null", name);
    require(reinterpret_cast<std::uintptr_t>(view.data()) % alignof(T) == 0,
            "{}: the pointer is not aligned to the {} bytes of an element", name, alignof(T));
    const std::string objection = backend.objection(view.data(), view.device());
    require(objection.empty(), "{}: {}", name, objection);
    data = view.data();
    device = view.device();
  }

  [[nodiscard]] Table<T> table() const {
    const Triple& strides = placement.strides;
    return {data, strides[0], strides[1], placement.extents[2] == 1 ? 1 : strides[2]};
  }
};

}  // namespace bregot::detail
