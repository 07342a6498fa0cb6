// Checks of what a caller gives a router. Each throws `ArgumentError`.
#pragma once

#include <span>
#include <string_view>

#include "bregot/router.hpp"
#include "src/core/operand.hpp"

namespace bregot::detail::route {

/// Of models, and of features. Memory and the time of a loss grow with the square of their sum.
inline constexpr Index most_columns = 4096;
/// Of a cost or a feature, so that no sum or square overflows.
inline constexpr double largest_number = 1e100;

void check_options(const RouterOptions& options);
void check_size(Index models, Index features);
void check_model(const RouterModel& model);
void check_budget(double budget, std::string_view name);
void check_cost(double cost, std::string_view name);
void check_loss(double loss, const std::array<double, 2>& range);

/// A row for each request, in host memory. A single row serves all of them if it may be `shared`.
template <class T>
class Rows {
 public:
  Rows() = default;
  Rows(View<const T> view, Index count, Index width, bool shared, std::string_view name,
       std::string_view columns) {
    if (!view.given()) return;
    const Triple sizes{count, 1, width};
    const AxisNames words{"requests", "", columns};
    const Axes table{round_axis, learner_axis};
    const Placement placement =
        shared || count == 1
            ? place(view.layout(), {{learner_axis}, table}, sizes, false, name, words)
            : place(view.layout(), {table}, sizes, false, name, words);
    require(view.device() == Device::cpu, "{}: a router takes host memory only", name);
    require(view.data() != nullptr || placement.size() == 0, "{}: the pointer is null", name);
    data_ = view.data();
    row_stride_ = placement.strides[round_axis];
    stride_ = placement.strides[learner_axis];
  }

  [[nodiscard]] bool given() const { return data_ != nullptr; }
  [[nodiscard]] T operator()(Index row, std::size_t column) const {
    return data_[row * row_stride_ + static_cast<Index>(column) * stride_];
  }

 private:
  const T* data_ = nullptr;
  Index row_stride_ = 0;
  Index stride_ = 0;
};

/// Checks the features of `count` requests, and copies them to `x`, [count, width].
void read_features(View<const double> features, Index count, Index width, std::span<double> x);

}  // namespace bregot::detail::route
