// Which models of a full table the best fixed mixture may use.
#pragma once

#include "bregot/route_log.hpp"

namespace bregot::report {

/// A model that lacks more of its losses may have had only the easy requests.
inline bool counts_in_mixture(const RouteOutcome& model) { return model.unsupported <= 0.05; }

}  // namespace bregot::report
