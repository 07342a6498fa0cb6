#pragma once

#include <dlfcn.h>

#include <cmath>

#include "tests/support/harness.hpp"

namespace harness {

/// Skips, saying why, where there is no device.
class CudaTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda_problem().empty()) GTEST_SKIP() << cuda_problem();
  }
};

/// For what only the PTX simulator counts.
class CountedCudaTest : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (!IsSkipped() && counter_ == nullptr) GTEST_SKIP() << "only the PTX simulator counts this";
  }

  [[nodiscard]] Index count(const char* name) const { return static_cast<Index>(counter_(name)); }

  template <class Real>
  [[nodiscard]] static bregot::Array<Real> wave(Index size) {
    std::vector<Real> values(static_cast<std::size_t>(size));
    for (Index i = 0; i < size; ++i) values[i] = std::sin(static_cast<Real>(i));
    return {gpu(), values};
  }

  static const bregot::Context& gpu() {
    static const bregot::Context context = bregot::Context::cuda();
    return context;
  }

 private:
  using Counter = unsigned long long (*)(const char*);
  Counter counter_ = reinterpret_cast<Counter>(dlsym(RTLD_DEFAULT, "ptxsim_counter"));
};

}  // namespace harness
