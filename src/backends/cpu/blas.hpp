// OpenBLAS's matrix product, where it is installed.
#pragma once

#include "kernels/cpu/learners.hpp"

namespace bregot::detail {

/// Null without OpenBLAS. No other BLAS will do, since its threads could not be bounded.
template <class Real>
Gemm<Real>* find_gemm();

/// While one lives, OpenBLAS works on its caller's thread alone. So a context's threads can share
/// out fixed pieces of a product, and their number changes no bit. Needs `find_gemm` to succeed.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();
};

}  // namespace bregot::detail
