// Ridge regression, with one thread for a problem. It is compiled for the baseline alone.

#include "kernels/cpu/ridge.hpp"

#include <cstring>

#define BREGOT_FN inline
#include "kernels/rules/ridge.hpp"

namespace bregot::detail {
namespace {

/// Both the team and the lanes of each factor.
struct OneThread {
  int factors;
  double* row;

  static int rank() { return 0; }
  static int size() { return 1; }
  static void sync() {}
  static double sum(double own) { return own; }
  template <class Work>
  void each_factor(Work work) const {
    for (int k = 0; k < factors; ++k) work(*this, k, row);
  }
};

}  // namespace

template <class Real>
void run_ridge(const RidgeJob<Real>& job, Share share, double* row) {
  for (Index problem = share.first; problem < share.end; problem += share.step) {
    double* const state = job.state_of(problem);
    RidgeScalars scalars{};
    std::memcpy(&scalars, state, sizeof scalars);
    regression::run(OneThread{job.factors, row}, job, problem, state + job.scalars, scalars);
    std::memcpy(state, &scalars, sizeof scalars);
  }
}

template void run_ridge(const RidgeJob<float>&, Share, double*);
template void run_ridge(const RidgeJob<double>&, Share, double*);

}  // namespace bregot::detail
