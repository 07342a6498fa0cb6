#include "src/backends/cpu/blas.hpp"

#include <pthread.h>

#include <mutex>
#include <type_traits>

#include "src/core/optional_library.hpp"

namespace bregot::detail {
namespace {

// Held across a fork, so that the child does not inherit it from a thread that it lacks.
std::mutex users_mutex;

struct OpenBlas {
  OpenBlas() {
    const auto unlock = [] { users_mutex.unlock(); };
    pthread_atfork([] { users_mutex.lock(); }, unlock, unlock);
    try {
      const OptionalLibrary library("libopenblas.so.0", "a matrix product");
      threads = library.find<int()>("openblas_get_num_threads");
      set_threads = library.find<void(int)>("openblas_set_num_threads");
      for_float = library.find<Gemm<float>>("cblas_sgemm");
      for_double = library.find<Gemm<double>>("cblas_dgemm");
    } catch (const BackendError&) {
      for_float = nullptr;
    }
  }

  int (*threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
  Gemm<float>* for_float = nullptr;
  Gemm<double>* for_double = nullptr;

  // The number of threads belongs to the process, so the last user to leave restores it.
  int users = 0;
  int threads_before = 1;
};

OpenBlas& open_blas() {
  static OpenBlas library;
  return library;
}

}  // namespace

template <class Real>
Gemm<Real>* find_gemm() {
  if constexpr (std::is_same_v<Real, float>) {
    return open_blas().for_float;
  } else {
    return open_blas().for_double;
  }
}

template Gemm<float>* find_gemm();
template Gemm<double>* find_gemm();

SerialBlas::SerialBlas() {
  OpenBlas& blas = open_blas();
  const std::scoped_lock lock(users_mutex);
  if (blas.users++ > 0) return;
  blas.threads_before = blas.threads();
  if (blas.threads_before > 1) blas.set_threads(1);
}

SerialBlas::~SerialBlas() {
  OpenBlas& blas = open_blas();
  const std::scoped_lock lock(users_mutex);
  if (--blas.users == 0 && blas.threads_before > 1) blas.set_threads(blas.threads_before);
}

}  // namespace bregot::detail
