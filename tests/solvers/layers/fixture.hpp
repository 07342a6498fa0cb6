// Gradients are checked against central differences of the long double references.
#pragma once

#include <cmath>
#include <deque>

#include "tests/support/harness.hpp"

namespace layers {

using harness::Index;
using harness::Numbers;
using reference::Number;
using reference::Vector;

/// The arrays of some calls, in a context's memory.
template <class Real>
class Arrays {
 public:
  explicit Arrays(bregot::Context context) : context_(std::move(context)) {}

  /// No view at all if there are no values.
  bregot::View<const Real> input(const Numbers& values, const bregot::Layout& layout) {
    if (values.empty()) return {};
    const std::vector<Real> rounded(values.begin(), values.end());
    return bregot::view(arrays_.emplace_back(context_, rounded), layout);
  }
  /// It starts as NaN, and `fetch` reads it into `values`.
  bregot::View<Real> output(Numbers& values, const bregot::Layout& layout, bool wanted = true) {
    if (!wanted) return {};
    auto& array = arrays_.emplace_back(context_, std::vector<Real>(layout.size(), NAN));
    outputs_.emplace_back(&array, &values);
    return bregot::view(array, layout);
  }
  void fetch() const {
    for (const auto& [array, values] : outputs_) {
      const std::vector<Real> found = array->to_vector();
      values->assign(found.begin(), found.end());
    }
  }

 private:
  bregot::Context context_;
  std::deque<bregot::Array<Real>> arrays_;
  std::vector<std::pair<const bregot::Array<Real>*, Numbers*>> outputs_;
};

class Suite : public harness::Suite {
 protected:
  /// Along a random direction, which moves each positive entry in proportion if `relative`.
  template <class Objective>
  void expect_gradient(const Numbers& gradient, const Numbers& at, bool relative,
                       const Objective& objective) {
    ASSERT_EQ(gradient.size(), at.size());
    constexpr Number step = 1e-7L;
    const Numbers direction = normal(std::ssize(at));
    Vector ahead(at.begin(), at.end());
    Vector behind = ahead;
    double slope = 0;
    double size = 1e-2;
    for (std::size_t i = 0; i < at.size(); ++i) {
      const double move = direction[i] * (relative ? at[i] : 1);
      ahead[i] += step * move;
      behind[i] -= step * move;
      slope += gradient[i] * move;
      size += std::abs(gradient[i] * move);
    }
    const auto expected = static_cast<double>((objective(ahead) - objective(behind)) / (2 * step));
    EXPECT_NEAR(slope, expected, (GetParam().single ? 5e-4 : 1e-5) * size);
  }
};

inline Vector exactly(const Numbers& values) { return {values.begin(), values.end()}; }

/// Row `row` of a table that is `width` wide, or its only row.
inline Vector slice(const Vector& table, Index row, Index width) {
  const Index first = std::ssize(table) == width ? 0 : row * width;
  return {table.begin() + first, table.begin() + first + width};
}

/// Adds up the rows of a gradient whose input they share.
inline Numbers summed_to(const Numbers& gradient, std::size_t size) {
  Numbers sum(size);
  for (std::size_t k = 0; k < gradient.size(); ++k) sum[k % size] += gradient[k];
  return sum;
}

}  // namespace layers
