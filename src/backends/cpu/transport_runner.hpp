#pragma once

#include <memory>

#include "kernels/cpu/transport.hpp"
#include "src/core/backend.hpp"

namespace bregot::detail {

std::unique_ptr<Runner<TransportJob>> cpu_transport_runner(Backend& backend,
                                                           const TransportJob& job_template,
                                                           const InstructionSet& set, int threads);

}  // namespace bregot::detail
