#pragma once

#include <memory>

#include "src/core/backend.hpp"

namespace bregot::detail {

std::shared_ptr<Backend> open_cpu(int threads);

}  // namespace bregot::detail
