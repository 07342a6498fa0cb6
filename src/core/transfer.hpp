// Copies between strided host memory and contiguous back-end memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "src/core/operand.hpp"

namespace bregot::detail {

/// Row-major strides for these extents, 0 where there is nothing to step over.
inline Placement compact(const Triple& extents) {
  const auto [rounds, problems, learners] = extents;
  return {
      extents,
      {rounds > 1 ? problems * learners : 0, problems > 1 ? learners : 0, learners > 1 ? 1 : 0}};
}

inline bool is_compact(const Placement& placement) {
  const Triple strides = compact(placement.extents).strides;
  for (const Axis axis : {round_axis, problem_axis, learner_axis}) {
    if (placement.extents[axis] > 1 && placement.strides[axis] != strides[axis]) return false;
  }
  return true;
}

/// Steps through an operand's elements in row-major order.
template <class T>
class Walk {
 public:
  explicit Walk(const Operand<T>& operand) : data_(operand.data), placement_(operand.placement) {}

  T& next() {
    const auto& [extents, strides] = placement_;
    T& element = data_[at_[0] * strides[0] + at_[1] * strides[1] + at_[2] * strides[2]];
    for (const Axis axis : {learner_axis, problem_axis, round_axis}) {
      if (++at_[axis] < extents[axis]) break;
      at_[axis] = 0;
    }
    return element;
  }

 private:
  T* data_;
  Placement placement_;
  Triple at_{};
};

/// Strided data passes through the stack in pieces of this many elements.
inline constexpr Index piece_size = 8192;

template <class T>
void upload(Backend& backend, T* to, const Operand<const T>& from) {
  const Index size = from.placement.size();
  if (is_compact(from.placement)) return backend.upload(to, from.data, size * sizeof(T));
  std::array<T, piece_size> piece;
  Walk<const T> walk(from);
  for (Index done = 0; done < size; done += piece_size) {
    const Index count = std::min(piece_size, size - done);
    std::generate_n(piece.begin(), count, [&] { return walk.next(); });
    backend.upload(to + done, piece.data(), count * sizeof(T));
  }
}

template <class T>
void download(Backend& backend, const Operand<T>& to, const T* from) {
  const Index size = to.placement.size();
  if (is_compact(to.placement)) return backend.download(to.data, from, size * sizeof(T));
  std::array<T, piece_size> piece;
  Walk<T> walk(to);
  for (Index done = 0; done < size; done += piece_size) {
    const Index count = std::min(piece_size, size - done);
    backend.download(piece.data(), from + done, count * sizeof(T));
    std::for_each_n(piece.begin(), count, [&](T value) { walk.next() = value; });
  }
}

}  // namespace bregot::detail
