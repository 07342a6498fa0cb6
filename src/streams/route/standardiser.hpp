// Brings features to mean 0 and deviation 1, so that their units do not matter.
#pragma once

#include <span>
#include <vector>

#include "src/core/checkpoint/list_visitor.hpp"

namespace bregot::detail::route {

class Standardiser {
 public:
  explicit Standardiser(std::size_t features = 0) : mean_(features), variance_(features) {}

  [[nodiscard]] std::size_t size() const { return mean_.size(); }

  /// Adds a request to the running means and variances, and standardises it in place.
  void take(std::span<double> x);

  void visit_state(ListVisitor& lists) {
    lists("count", count_);
    lists("mean", mean_);
    lists("variance", variance_);
    lists.require(count_ >= 0 && variance_.size() == size());
  }

 private:
  Index count_ = 0;
  std::vector<double> mean_;
  std::vector<double> variance_;
};

}  // namespace bregot::detail::route
