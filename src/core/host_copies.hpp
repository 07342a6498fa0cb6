// Lets host code work on a back end's memory. On the CPU nothing is copied.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "src/core/buffer.hpp"
#include "src/core/operand.hpp"

namespace bregot::detail {

/// A buffer that the host reads and changes. It starts as zeros.
template <class T>
class MirroredBuffer {
 public:
  MirroredBuffer(Backend& backend, Index size)
      : backend_(&backend),
        buffer_(Buffer<T>::zeros(backend, size)),
        copy_(backend.device() == Device::cpu ? 0 : size) {}

  [[nodiscard]] const Buffer<T>& buffer() const { return buffer_; }

  /// Waits.
  [[nodiscard]] std::span<T> fetch() {
    if (copy_.empty()) return {buffer_.data(), static_cast<std::size_t>(buffer_.size())};
    backend_->download(copy_.data(), buffer_.data(), copy_.size() * sizeof(T));
    return copy_;
  }
  /// Keeps the changes to what `fetch` gave.
  void store() {
    if (!copy_.empty()) backend_->upload(buffer_.data(), copy_.data(), copy_.size() * sizeof(T));
  }

 private:
  Backend* backend_;
  Buffer<T> buffer_;
  std::vector<T> copy_;
};

/// Reads a job's table, with one copy for all of it unless its elements lie far apart.
template <class T>
class TableFetcher {
 public:
  /// For tables of at most so many elements.
  TableFetcher(Backend& backend, Index most)
      : backend_(&backend), copy_(backend.device() == Device::cpu ? 0 : most) {}

  /// Waits.
  void fetch(const Table<const T>& table, const Triple& extents) {
    table_ = table;
    on_host_ = copy_.empty();
    if (on_host_ || !table) return;
    const Triple strides{table.round_stride, table.problem_stride, table.learner_stride};
    Index first = 0;
    Index length = 1;
    for (const Axis axis : {round_axis, problem_axis, learner_axis}) {
      const Index reach = (extents[axis] - 1) * strides[axis];
      first += std::min<Index>(reach, 0);
      length += std::abs(reach);
    }
    on_host_ = length <= std::ssize(copy_);
    if (!on_host_) return;
    backend_->download(copy_.data(), table.data + first, length * sizeof(T));
    table_.data = copy_.data() - first;
  }

  /// Fills `values` from a row, from learner `first` on.
  void read(Index round, Index problem, Index first, std::span<T> values) const {
    const auto [row, stride] = table_.row(round, problem);
    const T* from = row + first * stride;
    if (on_host_) {
      for (Index i = 0; i < std::ssize(values); ++i) values[i] = from[i * stride];
      return;
    }
    const Index run = stride == 1 ? std::ssize(values) : 1;
    for (Index i = 0; i < std::ssize(values); i += run)
      backend_->download(&values[i], from + i * stride, run * sizeof(T));
  }

  [[nodiscard]] T at(Index round, Index problem, Index learner = 0) const {
    T value{};
    read(round, problem, learner, {&value, 1});
    return value;
  }

 private:
  Backend* backend_;
  std::vector<T> copy_;
  Table<const T> table_;
  bool on_host_ = true;
};

/// Fills a table that has a value for each round and problem, from `values` in that order.
template <class T>
void upload_rounds(Backend& backend, const Table<T>& table, std::span<const T> values,
                   Index problems) {
  const Index count = std::ssize(values);
  Index run = 1;
  if (problems == 1 || table.problem_stride == 1)
    run = table.round_stride == problems ? count : problems;
  for (Index k = 0; k < count; k += run)
    backend.upload(&table.at(k / problems, k % problems), &values[k], run * sizeof(T));
}

}  // namespace bregot::detail
