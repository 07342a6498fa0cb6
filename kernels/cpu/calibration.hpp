// The kernels of the calibration, for the host code.
#pragma once

#include "kernels/calibration/job.hpp"
#include "kernels/cpu/dispatch.hpp"

namespace bregot::detail {

template <class Real>
Kernel<SummaryJob<Real>> kernel_for(const SummaryJob<Real>& job_template,
                                    const InstructionSet& set);

template <class Real>
Kernel<CalibrationJob<Real>> kernel_for(const CalibrationJob<Real>& job_template,
                                        const InstructionSet& set);

}  // namespace bregot::detail
