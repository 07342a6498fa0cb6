#include "bregot/experimental/on_cuda.cuh"
#include "tests/rules/budget/custom_maths.hpp"

// In one precision only, which keeps the build short and leaves the other to test the error.
const bregot::experimental::OnCuda<float, own::Power, own::Square> kernels;
