// The CUDA module's host side and its one exported symbol.

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "kernels/cuda/cost_table_launch.hpp"
#include "src/backends/cuda/calibration_runner.hpp"
#include "src/backends/cuda/combine_runner.hpp"
#include "src/backends/cuda/cusolver.hpp"
#include "src/backends/cuda/learner_runner.hpp"
#include "src/backends/cuda/memory_pool.hpp"
#include "src/backends/cuda/meta_runner.hpp"
#include "src/backends/cuda/ridge_runner.hpp"
#include "src/backends/cuda/row_runner.hpp"
#include "src/backends/cuda/sinkhorn_layer_runner.hpp"
#include "src/backends/cuda/sinkhorn_runner.hpp"
#include "src/backends/cuda/tile_copier.hpp"
#include "src/backends/cuda/time_parallel_runner.hpp"
#include "src/backends/cuda/transport_runner.hpp"
#include "src/backends/cuda/variational_runner.hpp"
#include "src/core/require.hpp"

namespace bregot::detail::gpu {
namespace {

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "describe the device");
  return properties;
}

std::string describe(const cudaDeviceProp& properties) {
  return fmt::format("{} (sm_{}{}, {} MiB)", properties.name, properties.major, properties.minor,
                     properties.totalGlobalMem >> 20U);
}

int device_count() {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (code == cudaSuccess && count > 0) return count;
  cudaGetLastError();
  int driver = 0;
  const bool has_driver = cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0;
  throw BackendError(fmt::format(
      "CUDA is unavailable: {}",
      !has_driver ? "no NVIDIA driver is installed"
                  : cudaGetErrorString(code == cudaSuccess ? cudaErrorNoDevice : code)));
}

std::optional<Regime> forced_regime() {
  constexpr std::array<std::string_view, 4> names{"warp", "block", "shared", "grid"};
  const char* wanted = std::getenv("BREGOT_CUDA_REGIME");
  if (wanted == nullptr || *wanted == '\0') return std::nullopt;
  const auto* found = std::ranges::find(names, wanted);
  require(found != names.end(), "BREGOT_CUDA_REGIME is '{}', not warp, block, shared or grid",
          wanted);
  return static_cast<Regime>(found - names.begin());
}

std::byte* bytes_at(const void* memory) {
  return static_cast<std::byte*>(const_cast<void*>(memory));
}

class CudaBackend final : public BackendOf<CudaBackend> {
 public:
  CudaBackend(const CudaOptions& options, const cudaDeviceProp& properties)
      : card_{options.device, options.stream, properties.multiProcessorCount,
              static_cast<int>(properties.sharedMemPerBlockOptin), forced_regime()},
        description_(describe(properties)),
        ends_long_kernels_(has_attribute(options.device, cudaDevAttrKernelExecTimeout)),
        pool_(std::make_unique<MemoryPool>(options.device, options.stream,
                                           properties.totalGlobalMem)),
        copiers_(std::make_unique<Copiers>(options.stream)),
        libraries_(std::make_unique<VendorLibraries>(*this, options.stream)) {
    card_.libraries = libraries_.get();
    card_.cooperative = has_attribute(options.device, cudaDevAttrCooperativeLaunch);
  }
  CudaBackend(const CudaBackend&) = delete;
  CudaBackend& operator=(const CudaBackend&) = delete;
  ~CudaBackend() override {
    const OnDevice scope(card_.device, std::nothrow);
    libraries_.reset();
    copiers_.reset();
    pool_.reset();
  }

  [[nodiscard]] Device device() const noexcept override { return Device::cuda; }
  [[nodiscard]] std::string description() const override { return description_; }

  void synchronize() override {
    const OnDevice scope(card_.device);
    check(cudaStreamSynchronize(card_.stream), "finish the queued work");
  }

  void synchronize_device() noexcept override {
    const OnDevice scope(card_.device, std::nothrow);
    cudaDeviceSynchronize();
  }

  [[nodiscard]] bool ends_long_kernels() const noexcept override { return ends_long_kernels_; }

  [[nodiscard]] double available_memory() const override {
    const OnDevice scope(card_.device);
    return static_cast<double>(pool_->available());
  }

  void* allocate(std::size_t bytes) override {
    const OnDevice scope(card_.device);
    if (void* memory = pool_->allocate(bytes)) return memory;
    throw MemoryError(fmt::format("cannot allocate {} bytes on {}", bytes, description_));
  }

  void release(void* memory) noexcept override {
    const OnDevice scope(card_.device, std::nothrow);
    pool_->release(memory);
  }

  void zero(void* memory, std::size_t bytes) override {
    const OnDevice scope(card_.device);
    check(cudaMemsetAsync(memory, 0, bytes, card_.stream), "clear memory");
  }

  void upload(void* to, const void* from, std::size_t bytes) override {
    const OnDevice scope(card_.device);
    copiers_->in_order().upload(bytes_at(to), {bytes_at(from), static_cast<Index>(bytes)});
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const OnDevice scope(card_.device);
    const TileCopy copy{.host = {bytes_at(to), static_cast<Index>(bytes)}, .dense = bytes_at(from)};
    copiers_->in_order().download({&copy, 1});
  }

  std::unique_ptr<TileCopier> tile_copier() override {
    return std::make_unique<CudaTileCopier>(card_, *copiers_);
  }

  [[nodiscard]] std::string objection(const void* memory, Device claimed) const override {
    const OnDevice scope(card_.device);
    cudaPointerAttributes found{};
    check(cudaPointerGetAttributes(&found, memory), "look up a pointer");
    const bool on_device = found.type == cudaMemoryTypeDevice;
    if (claimed == Device::cpu) {
      return on_device ? "it is in device memory, but its view says Device::cpu" : "";
    }
    if (found.type == cudaMemoryTypeUnregistered) {
      return "it is in host memory, but its view says Device::cuda";
    }
    if (on_device && found.device != card_.device) {
      return fmt::format("it is on device {}, but the context on {}", found.device, card_.device);
    }
    return "";
  }

  bool solve(const LinearSystem& system) override {
    const OnDevice scope(card_.device);
    return solve_by_cusolver(*this, libraries_->solver(), system);
  }

  void copy_costs(const CostTable& table) override {
    const LaunchShape shape{{divide_up(table.sources, cost_table_warps), 1, 1},
                            Index{cost_table_warps} * warp_size};
    launch_kernel(card_, cost_table_kernel(), shape, table);
  }

  TransportRunner make_runner(const TransportJob& job_template) {
    const OnDevice scope(card_.device);
    const auto extend =
        job_template.cost.single ? with_batched_iterations<float> : with_batched_iterations<double>;
    return extend(*this, card_, job_template, make_runner<TransportJob>(job_template));
  }

  template <class Job>
  std::unique_ptr<Runner<Job>> make_runner(const Job& job_template) {
    const OnDevice scope(card_.device);
    if constexpr (std::is_same_v<Job, RoundsJob<float>> || std::is_same_v<Job, RoundsJob<double>>) {
      using TimeParallel = TimeParallelRunner<typename Job::Real>;
      if (TimeParallel::gains(card_, job_template))
        return std::make_unique<TimeParallel>(*this, card_, job_template);
    }
    return std::make_unique<CudaRunner<Job>>(*this, card_, job_template);
  }

 private:
  Card card_;
  std::string description_;
  bool ends_long_kernels_;
  std::unique_ptr<MemoryPool> pool_;
  std::unique_ptr<Copiers> copiers_;
  std::unique_ptr<VendorLibraries> libraries_;
};

std::vector<std::string> devices() {
  std::vector<std::string> found(static_cast<std::size_t>(device_count()));
  int device = 0;
  for (std::string& name : found) name = describe(properties_of(device++));
  return found;
}

std::shared_ptr<Backend> open(const CudaOptions& options) {
  const int count = device_count();
  require(options.device >= 0 && options.device < count,
          "there is no CUDA device {}; this machine has {}", options.device, count);
  // It fails if another process holds the card exclusively.
  check(cudaInitDevice(options.device, 0, 0),
        fmt::format("open device {}", options.device).c_str());
  const OnDevice scope(options.device);
  const cudaDeviceProp properties = properties_of(options.device);
  cudaFuncAttributes attributes{};
  const cudaError_t code =
      cudaFuncGetAttributes(&attributes, kernel_for(NormaliseJob<float>{}, Regime::warp));
  if (code != cudaSuccess) {
    cudaGetLastError();
    throw BackendError(
        fmt::format("CUDA is unavailable: this build's kernels do not load on {}: {}",
                    describe(properties), cudaGetErrorString(code)));
  }
  return std::make_shared<CudaBackend>(options, properties);
}

}  // namespace
}  // namespace bregot::detail::gpu

extern "C" BREGOT_API const bregot::detail::CudaModule bregot_cuda_module{
    BREGOT_VERSION, &bregot::detail::gpu::devices, &bregot::detail::gpu::open};
