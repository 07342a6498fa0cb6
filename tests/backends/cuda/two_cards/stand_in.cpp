#include "stand_in.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstdlib>

TwoCards& two_cards() {
  static TwoCards cards;
  return cards;
}

namespace {

bool open_card(int card) {
  if (two_cards().occupied.at(card)) return false;
  two_cards().opened.at(card) = true;
  return true;
}

/// A thread without a context gets that of card 0.
cudaError_t in_context() {
  std::vector<int>& contexts = two_cards().contexts;
  if (contexts.empty() && cudaSetDevice(0) != cudaSuccess) return cudaErrorDevicesUnavailable;
  ++two_cards().calls.at(contexts.back());
  return cudaSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-*, cppcoreguidelines-no-malloc): these are CUDA's own declarations.

CUresult cuDeviceGet(CUdevice* card, int device) {
  *card = device;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice card) {
  if (!open_card(card)) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  *context = reinterpret_cast<CUcontext>(&++two_cards().retained.at(card));
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease(CUdevice card) {
  --two_cards().retained.at(card);
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  const auto card = reinterpret_cast<int*>(context) - two_cards().retained.data();
  two_cards().contexts.push_back(static_cast<int>(card));
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) {
  two_cards().contexts.pop_back();
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 2;
  return cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  *device = two_cards().contexts.empty() ? 0 : two_cards().contexts.back();
  return cudaSuccess;
}
cudaError_t cudaInitDevice(int device, unsigned, unsigned) {
  return open_card(device) ? cudaSuccess : cudaErrorDevicesUnavailable;
}
cudaError_t cudaSetDevice(int device) {
  if (!open_card(device)) return cudaErrorDevicesUnavailable;
  two_cards().contexts = {device};
  return cudaSuccess;
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "busy or unavailable"; }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  properties->multiProcessorCount = 1;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = 1;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  *pool = reinterpret_cast<cudaMemPool_t>(&++two_cards().pools.at(properties->location.id));
  return in_context();
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return in_context(); }
cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return in_context(); }
cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t, cudaStream_t) {
  *memory = std::malloc(bytes);
  return in_context();
}
cudaError_t cudaFreeAsync(void* memory, cudaStream_t) {
  std::free(memory);
  return in_context();
}
cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  return cudaMallocFromPoolAsync(memory, bytes, nullptr, nullptr);
}
cudaError_t cudaFreeHost(void* memory) { return cudaFreeAsync(memory, nullptr); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return in_context(); }
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes*, const void*) { return in_context(); }
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind, cudaStream_t) {
  return in_context();
}
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus*) { return in_context(); }
cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t) { return in_context(); }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void*) { return in_context(); }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int*, const void*, int, size_t) {
  return in_context();
}
cudaError_t cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t) {
  return in_context();
}
cudaError_t cudaDeviceSynchronize() { return in_context(); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return in_context(); }

// NOLINTEND(readability-*, cppcoreguidelines-no-malloc)
