// Transport between two sets of points: at a small α, and their divergence.

#include "tests/solvers/transport/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace harness;

class TwoClouds : public TransportSuite {
 protected:
  static Numbers even(Index size) {
    Numbers weights(size, 1 / static_cast<double>(size));
    return weights;
  }

  /// The 1-norm between a plan's marginals and equal weights.
  static double marginal_error(const Numbers& plan, Index targets, Index sources) {
    Numbers rows = even(targets);
    Numbers columns = even(sources);
    for (Index k = 0; k < targets * sources; ++k) {
      rows[k / sources] -= plan[k];
      columns[k % sources] -= plan[k];
    }
    double error = 0;
    for (const double rest : joined({rows, columns})) error += std::abs(rest);
    return error;
  }
};

// With equal weights the plan is nearly an assignment, whose points exchange almost no mass. Any
// plan of Sinkhorn's form that has the right marginals is the optimal one.
TEST_P(TwoClouds, ConvergeAtASmallAlphaInFewIterations) {
  const Index size = simulated() ? 8 : 80;
  for (const auto& [targets, sources] :
       {std::pair{size, size}, {2 * size, size}, {size, 2 * size}}) {
    for (const double alpha : {1e-3, 1e-4, 1e-6}) {
      if (simulated() && alpha != 1e-4) continue;
      const Couplings got = couple(geometry(Kind::distance, alpha, targets, sources), even(targets),
                                   even(sources), {.max_iterations = 1200});
      EXPECT_TRUE(got.reports[0].converged) << targets << " by " << sources << " at " << alpha;
      EXPECT_LT(marginal_error(got.plans, targets, sources), by_precision(3e-5, 1e-8));
    }
  }
}

TEST_P(TwoClouds, HaveADivergence) {
  for (const Kind kind : {Kind::increase, Kind::distance}) {
    const Index width = kind == Kind::distance ? 3 : 1;
    const Numbers x = uniform(5 * width, 0, 0.7);
    const Numbers y = uniform(8 * width, 0.3, 1);
    const Numbers rho = distribution(5);
    const Numbers pi = distribution(8);
    const auto w = [&](const Numbers& to, const Numbers& from, const Numbers& a, const Numbers& b) {
      return exact::sinkhorn(on_criteria(kind, 0.2, to, from).kernel,
                             exact::normalised(row_of(a, 0, std::ssize(a))),
                             exact::normalised(row_of(b, 0, std::ssize(b))))
          .value;
    };
    const Couplings got = diverge(on_criteria(kind, 0.2, x, y), rho, pi);
    EXPECT_TRUE(got.reports.at(0).converged && got.statuses.empty());
    EXPECT_NEAR(got.values[0], w(x, y, rho, pi) - (w(x, x, rho, rho) + w(y, y, pi, pi)) / 2,
                by_precision(1e-5, 1e-8));
  }
}

TEST_P(TwoClouds, HaveNoDivergenceByTheirTableOfDistances) {
  const Geometry table = stored(geometry(Kind::distance, 0.2, 4, 4));
  EXPECT_TRUE(refused([&] { return diverge(table, even(4), even(4)); }, {"two sets of points"}));
}

BREGOT_ON_EVERY_TARGET(TwoClouds);

}  // namespace
