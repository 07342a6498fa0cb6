// Large libraries that one feature needs are opened on first use, so that all else starts without.
#pragma once

#include <dlfcn.h>
#include <fmt/core.h>

#include <string>
#include <string_view>

#include "bregot/error.hpp"

namespace bregot::detail {

/// Stays loaded for the life of the process.
class OptionalLibrary {
 public:
  OptionalLibrary(const std::string& name, std::string_view purpose)
      : handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
      throw BackendError(
          fmt::format("{} needs {}, which does not load: {}", purpose, name, dlerror()));
    }
  }

  template <class Function>
  [[nodiscard]] Function* find(const char* symbol) const {
    void* found = dlsym(handle_, symbol);
    if (found == nullptr) throw BackendError(fmt::format("cannot find {}: {}", symbol, dlerror()));
    return reinterpret_cast<Function*>(found);
  }

 private:
  void* handle_;
};

}  // namespace bregot::detail
