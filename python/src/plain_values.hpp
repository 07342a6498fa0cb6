// Numbers and rows that a hot call reads as they are, without the package's conversions.
#pragma once

#include <optional>
#include <vector>

#include "arrays.hpp"

namespace bregot::python {

/// Of a float, or of an integer that a double holds exactly, so that nothing is rounded twice.
inline std::optional<double> plain_number(PyObject* object) {
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (!PyLong_Check(object)) return {};
  constexpr long long most = 1LL << 53;
  int overflow = 0;
  const long long whole = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow != 0 || whole > most || whole < -most) return {};
  return static_cast<double>(whole);
}

/// An array of `Real` or float with one axis, or a list or tuple of plain numbers.
template <class Real>
class PlainRow {
 public:
  explicit PlainRow(nb::handle values) {
    if (PyList_CheckExact(values.ptr())) {
      copy(values, PyList_Size(values.ptr()), PyList_GetItem);
    } else if (PyTuple_CheckExact(values.ptr())) {
      copy(values, PyTuple_Size(values.ptr()), PyTuple_GetItem);
    } else if (Argument array; array.borrow(values)) {
      if (array.holds<Real>()) {
        view_ = static_cast<View<const Real>>(array);
      } else if (array.holds<float>()) {
        widen(array);
      }
    }
  }

  [[nodiscard]] bool plain() const { return view_.layout().rank() == 1; }
  [[nodiscard]] const View<const Real>& view() const { return view_; }

 private:
  void copy(nb::handle items, Py_ssize_t count, PyObject* (*item)(PyObject*, Py_ssize_t)) {
    copied_.reserve(static_cast<std::size_t>(count));
    for (Py_ssize_t i = 0; i < count; ++i) {
      const std::optional number = plain_number(item(items.ptr(), i));
      if (!number) return;
      copied_.push_back(static_cast<Real>(*number));
    }
    if (count > 0) view_ = copied_;
  }

  void widen(const View<const float>& row) {
    if (row.layout().rank() != 1 || row.device() != Device::cpu) return;
    copied_.resize(static_cast<std::size_t>(row.layout().size()));
    for (Index i = 0; i < std::ssize(copied_); ++i) {
      copied_[static_cast<std::size_t>(i)] = row.data()[i * row.layout().stride(0)];
    }
    view_ = copied_;
  }

  std::vector<Real> copied_;
  View<const Real> view_;
};

}  // namespace bregot::python
