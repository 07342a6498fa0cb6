// Copies between strided host memory and contiguous bytes, a run of neighbours at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "src/core/operand.hpp"

namespace bregot::detail {

/// Host memory as a sequence of bytes, in the row-major order of a placement.
class HostRuns {
 public:
  HostRuns(std::byte* data, Index bytes) : HostRuns(data, 1, {{1, 1, bytes}, {0, 0, 1}}) {}

  /// Elements that are not neighbours must have 4 or 8 bytes.
  HostRuns(std::byte* data, Index element_bytes, const Placement& placement)
      : data_(data), element_bytes_(element_bytes) {
    // Axes that continue each other become one, so that the runs are as long as they can be.
    std::size_t last = learner_axis;
    for (const Axis axis : {learner_axis, problem_axis, round_axis}) {
      if (placement.extents[axis] == 1) continue;
      if (placement.strides[axis] != runs_.extents[last] * runs_.strides[last]) {
        if (runs_.extents[last] > 1) --last;
        runs_.strides[last] = placement.strides[axis];
      }
      runs_.extents[last] *= placement.extents[axis];
    }
  }

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] Index bytes() const { return runs_.size() * element_bytes_; }
  [[nodiscard]] bool contiguous() const { return runs_.size() == length() && step() == 1; }

  /// Copies `count` bytes of the sequence, from `first` on. Both are whole elements.
  void gather(std::byte* to, Index first, Index count) const {
    each_run(first, count, [&](const std::byte* run, Index done, Index elements) {
      copy(to + done, 1, run, step(), elements);
    });
  }
  void scatter(const std::byte* from, Index first, Index count) const {
    each_run(first, count, [&](std::byte* run, Index done, Index elements) {
      copy(run, step(), from + done, 1, elements);
    });
  }

 private:
  [[nodiscard]] Index length() const { return runs_.extents[2]; }
  [[nodiscard]] Index step() const { return runs_.strides[2]; }

  template <class Visit>
  void each_run(Index first, Index count, Visit visit) const {
    const auto& [extents, strides] = runs_;
    const Index start = first / element_bytes_;
    Triple at{start / length() / extents[1], start / length() % extents[1], start % length()};
    for (Index left = count / element_bytes_; left > 0; at[2] = 0) {
      const Index elements = std::min(left, length() - at[2]);
      const Index offset = at[0] * strides[0] + at[1] * strides[1] + at[2] * strides[2];
      visit(data_ + offset * element_bytes_, count - left * element_bytes_, elements);
      left -= elements;
      if (++at[1] == extents[1]) at = {at[0] + 1, 0, 0};
    }
  }

  void copy(std::byte* to, Index to_step, const std::byte* from, Index from_step,
            Index elements) const {
    const auto one_by_one = [&](auto size) {
      for (Index k = 0; k < elements; ++k) {
        std::memcpy(to + k * to_step * size, from + k * from_step * size, size);
      }
    };
    if (step() == 1) {
      std::memcpy(to, from, static_cast<std::size_t>(elements * element_bytes_));
    } else if (element_bytes_ == 4) {
      one_by_one(std::integral_constant<Index, 4>{});
    } else {
      one_by_one(std::integral_constant<Index, 8>{});
    }
  }

  std::byte* data_;
  Index element_bytes_;
  Placement runs_{.strides = {0, 0, 1}};
};

}  // namespace bregot::detail
