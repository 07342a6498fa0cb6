// An aggregator's rule and options in a checkpoint.
#pragma once

#include "src/core/checkpoint/fields.hpp"
#include "src/rules/configuration.hpp"

namespace bregot::detail {

/// What an aggregator was asked for.
struct Request {
  Rule rule;
  AggregatorOptions options;
  bool custom = false;  ///< It has a program's own generator or loss.
};

/// With what `Auto` resolved to in `configuration`.
Fields request_fields(const Request& request, const RuleConfiguration& configuration);
Request stored_request(const Checkpoint& checkpoint);

/// As `resolve`, but `Auto` is what it was when the checkpoint began.
template <class Real>
RuleConfiguration resolve_stored(Index learners, const Request& request, const Fields& fields);

/// Whether `Auto` resolved alike in both.
bool same_configuration(const Fields& one, const Fields& other);

}  // namespace bregot::detail
