// How much memory a rule takes, before any is allocated.
#pragma once

#include "src/rules/configuration.hpp"

namespace bregot::detail {

/// Bytes for each problem of a batch. What the problems share, such as a cost, is left out.
struct Footprint {
  double working = 0;  ///< In an aggregator.
  double stored = 0;   ///< In its checkpoint.
};

Footprint footprint(const RuleConfiguration& configuration, Index learners,
                    const AggregatorOptions& options, bool single);

}  // namespace bregot::detail
