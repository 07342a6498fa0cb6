#pragma once

#include "src/core/operand.hpp"

namespace bregot::detail {

/// A view that is not staged, and so must be where the back end computes.
template <class T>
Table<T> resident(const Backend& backend, const View<T>& view, std::initializer_list<Axes> shapes,
                  const Triple& sizes, std::string_view name, const AxisNames& words) {
  const Operand operand(backend, view, shapes, sizes, name, words);
  require(operand.data == nullptr || operand.device == backend.device(),
          "{}: it is in host memory, but a layer on a GPU takes only device memory", name);
  return operand.table();
}

}  // namespace bregot::detail
