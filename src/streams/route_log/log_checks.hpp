#pragma once

#include "src/streams/route_log/requests.hpp"

namespace bregot::detail::route_log {

/// Throws unless the log's rows can be draws with its probabilities, in the order in which they
/// were made. A log that is sorted by model or by loss would give a wrong estimate, and a narrow
/// interval round it.
void require_plausible_draws(const Requests& requests, const RouteLog& log);

}  // namespace bregot::detail::route_log
