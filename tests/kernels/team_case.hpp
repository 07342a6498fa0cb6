// One row for a team to work on, and what it must find.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/common/prelude.hpp"

namespace bregot::detail {

struct TeamResults {
  double sum = 0;
  double rounded_sum = 0;  ///< Of terms that round, so that its bits show the order.
  double most = 0;
  double least = 0;
  double last = 0;

  bool operator==(const TeamResults&) const = default;
};

template <class R>
struct TeamJob {
  using Real = R;
  static constexpr int slots = 2;
  static constexpr int scratch_slots = 0;

  Index learners;
  const Real* input;
  Real* output;
  Real* spare;
  TeamResults* results;  ///< One for each member.
};

template <class Real>
struct TeamCase {
  /// Small whole numbers, whose sums are exact in any order. The padding would spoil every result.
  TeamCase(Index length, Index members)
      : size(length), input(length + 32, 1e6), output(input), spare(input), results(members) {
    for (Index i = 0; i < size; ++i) input[i] = static_cast<Real>((i * 37 + 11) % 101 - 120);
  }

  [[nodiscard]] TeamJob<Real> job() {
    return {size, input.data(), output.data(), spare.data(), results.data()};
  }

  void expect_reduced() const {
    const auto row = std::span(input).first(size);
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    const TeamResults& first = results.front();
    EXPECT_EQ(first.sum, sum);
    EXPECT_NEAR(first.rounded_sum / sum, 0.1, 30 * epsilon<Real>);
    EXPECT_EQ(first.most, std::ranges::max(row));
    EXPECT_EQ(first.least, std::ranges::min(row));
    EXPECT_EQ(first.last, row.back());
    EXPECT_EQ(std::ranges::count(results, first), std::ssize(results)) << "members disagree";
    for (Index i = 0; i < std::ssize(input); ++i) {
      ASSERT_EQ(output[i], i < size ? 2 * input[i] : input[i]) << "at " << i;
    }
  }

  void expect_scanned() const {
    const double total = std::accumulate(input.begin(), input.begin() + size, 0.0);
    double sum = 0;
    for (Index i = 0; i < size; ++i) {
      sum += input[i];
      ASSERT_EQ(output[i], sum) << "at " << i;
      ASSERT_EQ(spare[i], total - sum) << "at " << i;
    }
    const TeamResults expected{.sum = total, .last = input[size - 1]};
    EXPECT_EQ(std::ranges::count(results, expected), std::ssize(results));
  }

  Index size;
  std::vector<Real> input, output, spare;
  std::vector<TeamResults> results;
};

}  // namespace bregot::detail
