#pragma once

#include <memory>

#include "kernels/cpu/dispatch.hpp"
#include "src/core/backend.hpp"

namespace bregot::detail {

/// A runner whose threads share the long replays of a few problems, and which hands every other job
/// to `in_order`. It is `in_order` itself if no job like the template could gain.
template <class Real>
std::unique_ptr<Runner<RoundsJob<Real>>> with_time_parallel_replays(
    std::unique_ptr<Runner<RoundsJob<Real>>> in_order, Backend& backend,
    const RoundsJob<Real>& job_template, const InstructionSet& set, int threads);

}  // namespace bregot::detail
