#pragma once

#include "src/core/backend.hpp"

namespace bregot::detail {

/// The CUDA module beside this library, loaded on first use and kept.
/// Throws `BackendError`, naming what is missing.
const CudaModule& cuda_module();

}  // namespace bregot::detail
