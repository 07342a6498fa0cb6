#pragma once

#include <cuda.h>

#include <new>

#include "src/backends/cuda/check.hpp"
#include "src/core/optional_library.hpp"

namespace bregot::detail::gpu {

/// Makes a device current for a scope, and leaves the thread as it was. It goes through the
/// driver's stack of contexts, since going back with `cudaSetDevice` would take memory on the
/// thread's previous device, which is 0 if it never chose one.
class OnDevice {
 public:
  explicit OnDevice(int device) { enter(device); }
  /// For destructors, which have nobody to tell.
  OnDevice(int device, std::nothrow_t /*unused*/) noexcept {
    try {
      enter(device);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the calls in the scope then fail harmlessly.
    }
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    if (driver_ == nullptr) return;
    CUcontext popped = nullptr;
    driver_->pop(&popped);
    driver_->release(card_);  // The runtime holds the context too.
  }

 private:
  struct Driver {
    OptionalLibrary library{"libcuda.so.1", "a device other than the current one"};
#define BREGOT_FIND(name) library.find<decltype(name)>(#name)
    decltype(&cuDeviceGet) card = BREGOT_FIND(cuDeviceGet);
    decltype(&cuDevicePrimaryCtxRetain) retain = BREGOT_FIND(cuDevicePrimaryCtxRetain);
    decltype(&cuDevicePrimaryCtxRelease_v2) release = BREGOT_FIND(cuDevicePrimaryCtxRelease_v2);
    decltype(&cuCtxPushCurrent_v2) push = BREGOT_FIND(cuCtxPushCurrent_v2);
    decltype(&cuCtxPopCurrent_v2) pop = BREGOT_FIND(cuCtxPopCurrent_v2);
#undef BREGOT_FIND
  };

  void enter(int device) {
    int current = 0;
    check(cudaGetDevice(&current), "find the current device");
    if (current == device) return;
    static const Driver driver;
    const auto expect = [=](CUresult code) {
      if (code == CUDA_SUCCESS) return;
      throw BackendError(fmt::format("CUDA failed to select device {}: error {} of the driver",
                                     device, static_cast<int>(code)));
    };
    CUcontext context = nullptr;
    expect(driver.card(&card_, device));
    expect(driver.retain(&context, card_));
    const CUresult pushed = driver.push(context);
    if (pushed != CUDA_SUCCESS) driver.release(card_);
    expect(pushed);
    driver_ = &driver;
  }

  const Driver* driver_ = nullptr;  // Null if the device was current already.
  CUdevice card_ = 0;
};

}  // namespace bregot::detail::gpu
