#include "src/backends/cuda_loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <string_view>

#include "bregot/error.hpp"

namespace bregot::detail {
namespace {

// Resolved when the library loads: the path may be relative, and the working folder may change.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): the lambda is noexcept.
const std::filesystem::path module_path = []() noexcept {
  Dl_info library{};
  std::error_code ignored;
  if (dladdr(reinterpret_cast<const void*>(&cuda_module), &library) == 0) library.dli_fname = ".";
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path() / BREGOT_CUDA_MODULE;
}();

const CudaModule& load() {
  std::error_code ignored;
  if (!module_path.is_absolute() || !std::filesystem::exists(module_path, ignored)) {
    throw BackendError(fmt::format(
        "CUDA is unavailable: {} is missing; it is built only where nvcc 12 or newer is found",
        module_path.string()));
  }
  void* handle = dlopen(module_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto* module =
      static_cast<const CudaModule*>(handle ? dlsym(handle, "bregot_cuda_module") : nullptr);
  if (module == nullptr) {
    throw BackendError(fmt::format("CUDA is unavailable: its module does not load: {}", dlerror()));
  }
  if (std::string_view(module->version) != version()) {
    throw BackendError(fmt::format("CUDA is unavailable: {} is version {}, but the library is {}",
                                   module_path.string(), module->version, version()));
  }
  return *module;
}

}  // namespace

const CudaModule& cuda_module() {
  static const CudaModule& module = load();
  return module;
}

}  // namespace bregot::detail
