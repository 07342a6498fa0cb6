#pragma once

#include <string>

#include "bregot/checkpoint.hpp"
#include "diagnostics.hpp"

namespace bregot::command {

/// No command goes on from one.
inline void refuse_router(const Checkpoint& saved, const std::string& path) {
  if (saved.kind() != Checkpoint::Kind::router) return;
  throw InputError(
      "--state {} is a router's checkpoint, which a program opens with Router.load; give another "
      "name",
      path);
}

}  // namespace bregot::command
