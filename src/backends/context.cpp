#include "bregot/context.hpp"

#include <utility>

#include "kernels/cpu/threads.hpp"
#include "src/backends/cpu/backend.hpp"
#include "src/backends/cpu/instruction_sets.hpp"
#include "src/backends/cuda_loader.hpp"
#include "src/core/require.hpp"

namespace bregot {

Context::Context(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

Context Context::cpu(const CpuOptions& options) {
  constexpr int most = 1024;  // Far more would end the process inside OpenMP.
  detail::require(options.threads >= 0 && options.threads <= most,
                  "threads must be from 1 to {}, or 0 for all cores, not {}", most,
                  options.threads);
  return Context(
      detail::open_cpu(options.threads > 0 ? options.threads : detail::default_threads()));
}

Context Context::cuda(const CudaOptions& options) {
  return Context(detail::cuda_module().open(options));
}

Device Context::device() const noexcept { return backend_->device(); }
std::string Context::description() const { return backend_->description(); }
void Context::synchronize() const { backend_->synchronize(); }

Capabilities capabilities() {
  Capabilities found{.version = version(),
                     .instruction_set = detail::chosen_instruction_set().name,
                     .threads = detail::default_threads()};
  for (const auto& set : detail::instruction_sets()) found.instruction_sets.push_back(set.name);
  try {
    found.cuda_devices = detail::cuda_module().devices();
  } catch (const BackendError& error) {
    found.cuda_problem = error.what();
  }
  return found;
}

const char* version() noexcept { return BREGOT_VERSION; }

}  // namespace bregot
