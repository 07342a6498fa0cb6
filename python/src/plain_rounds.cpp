#include "plain_rounds.hpp"

#include <cmath>

namespace bregot::python {
namespace {

/// Of a float, or of an integer that a double holds exactly, so that nothing is rounded twice.
std::optional<double> plain_number(PyObject* object) {
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (!PyLong_Check(object)) return {};
  constexpr long long most = 1LL << 53;
  int overflow = 0;
  const long long whole = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow != 0 || whole > most || whole < -most) return {};
  return static_cast<double>(whole);
}

/// An array of `Real` with one axis, or a list or tuple of plain numbers.
template <class Real>
class PlainRow {
 public:
  explicit PlainRow(nb::handle values) {
    if (PyList_CheckExact(values.ptr())) {
      copy(values, PyList_Size(values.ptr()), PyList_GetItem);
    } else if (PyTuple_CheckExact(values.ptr())) {
      copy(values, PyTuple_Size(values.ptr()), PyTuple_GetItem);
    } else if (Argument array; array.borrow(values) && array.holds<Real>()) {
      view_ = static_cast<View<const Real>>(array);
    }
  }

  /// A bandit's NaN is for the package to refuse.
  [[nodiscard]] bool suits(const Aggregator<Real>& mix) const {
    return view_.given() && view_.layout().rank() == 1 && !mix.options().bandit;
  }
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

  std::vector<Real> copied_;
  View<const Real> view_;
};

/// What `use(aggregator, row)` gives without the GIL, if the row is plain.
template <class Answer, class Use>
std::optional<Answer> with_plain_row(const Either<Aggregator>& self, nb::handle values,
                                     const Use& use) {
  return std::visit(
      [&]<class Real>(const std::shared_ptr<Aggregator<Real>>& mix) -> std::optional<Answer> {
        const PlainRow<Real> row(values);
        if (!row.suits(*mix)) return {};
        const Unlocked unlocked;
        return use(*mix, row.view());
      },
      self.held);
}

}  // namespace

std::optional<double> try_forecast(const Either<Aggregator>& self, nb::handle values) {
  return with_plain_row<double>(
      self, values, [](auto& mix, const auto& row) { return mix.forecast(row).item(); });
}

std::optional<std::pair<double, double>> try_interval(const Either<Aggregator>& self,
                                                      nb::handle values) {
  return with_plain_row<std::pair<double, double>>(self, values, [](auto& mix, const auto& row) {
    const std::vector ends = mix.interval(row).to_vector();
    return std::pair<double, double>(ends[0], ends[1]);
  });
}

bool try_update(const Either<Aggregator>& self, nb::handle values, nb::handle target) {
  const std::optional truth = plain_number(target.ptr());
  if (truth ? std::isnan(*truth) : !target.is_none()) return false;
  const auto update = [&]<class Real>(Aggregator<Real>& mix, const View<const Real>& row) {
    truth ? mix.update(row, static_cast<Real>(*truth)) : mix.update(row);
    mix.check();
    return true;
  };
  return with_plain_row<bool>(self, values, update).has_value();
}

}  // namespace bregot::python
