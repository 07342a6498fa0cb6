#include <algorithm>

#include "tests/solvers/layers/fixture.hpp"
#include "tests/solvers/transport/reference.hpp"
#include "tests/support/refusal.hpp"

namespace layers {
namespace {

using harness::refused;

/// The table, the two clouds and the two marginals.
enum Part : std::uint8_t { table, x, y, rho, pi, parts };

struct Problems {
  Index batch;
  Index costs;
  Index targets;
  Index sources;
  Index dimensions;  ///< 0 for a table.
  bregot::SinkhornLayerOptions options;
  std::array<Numbers, parts> inputs{};
  Numbers cotangents{};
};

struct Solved {
  Numbers values, transport_costs, saved;
  std::array<Numbers, parts> gradients;
};

using Inputs = std::array<Vector, parts>;

/// One problem's value and transport cost.
std::pair<Number, Number> defined(const Problems& all, const Inputs& inputs, Index problem) {
  const Index index = problem / (all.batch / all.costs);
  const std::array sizes{all.targets, all.sources};
  const auto marginal = [&](int side) {
    const Vector& given = inputs[rho + side];
    return exact::normalised(given.empty() ? Vector(sizes[side], 1)
                                           : slice(given, problem, sizes[side]));
  };
  const auto term = [&](int to, int from) {
    Vector costs;
    for (Index k = 0; k < sizes[to] * sizes[from]; ++k) {
      Number cost = all.dimensions == 0 ? inputs[table][index * all.targets * all.sources + k] : 0;
      const Index i = (index * sizes[to] + k / sizes[from]) * all.dimensions;
      const Index j = (index * sizes[from] + k % sizes[from]) * all.dimensions;
      for (Index d = 0; d < all.dimensions; ++d)
        cost += std::pow(inputs[x + to][i + d] - inputs[x + from][j + d], 2);
      costs.push_back(cost);
    }
    const auto width = static_cast<std::size_t>(sizes[from]);
    const exact::Kernel kernel{static_cast<std::size_t>(sizes[to]), width,
                               [&](std::size_t i, std::size_t j) { return costs[i * width + j]; },
                               all.options.alpha};
    const exact::Coupled coupled = exact::sinkhorn(kernel, marginal(to), marginal(from));
    for (Number& cost : costs) cost = std::isinf(cost) ? 0 : cost;
    return std::pair{coupled.value, exact::dot(coupled.plan, costs)};
  };
  auto found = term(0, 1);
  if (all.options.debiased) found.first -= (term(0, 0).first + term(1, 1).first) / 2;
  return found;
}

class SinkhornLayers : public Suite {
 protected:
  Problems random(Index batch, Index costs, Index targets, Index sources, Index dimensions,
                  bool debiased = false) {
    Problems all{batch, costs, targets, sources, dimensions, {1, debiased}};
    all.inputs = {uniform(dimensions > 0 ? 0 : costs * targets * sources),
                  uniform(costs * targets * dimensions), uniform(costs * sources * dimensions),
                  uniform(batch * targets, 0.1, 1), uniform(batch * sources, 0.1, 3)};
    all.cotangents = normal(batch);
    return all;
  }

  [[nodiscard]] Solved run(const Problems& all) const {
    return in_precision([&]<class Real>(Real) {
      const std::array<bregot::Layout, parts> layouts{{{all.costs, all.targets, all.sources},
                                                       {all.costs, all.targets, all.dimensions},
                                                       {all.costs, all.sources, all.dimensions},
                                                       {all.batch, all.targets},
                                                       {all.batch, all.sources}}};
      Solved found;
      Arrays<Real> arrays(context());
      const auto in = [&](Part part) { return arrays.input(all.inputs[part], layouts[part]); };
      const auto out = [&](Part part) {
        return arrays.output(found.gradients[part], layouts[part], !all.inputs[part].empty());
      };
      const bregot::SinkhornArrays<const Real> inputs{in(table), in(x), in(y), in(rho), in(pi)};
      const auto saved = arrays.output(
          found.saved, {all.batch, all.options.debiased ? 6 : 2, all.targets + all.sources});
      const bregot::SinkhornLayer<Real> layer(context(), all.options);
      layer.forward(inputs, arrays.output(found.values, {all.batch}), saved,
                    arrays.output(found.transport_costs, {all.batch}));
      layer.backward(inputs, saved, arrays.input(all.cotangents, {all.batch}),
                     {out(table), out(x), out(y), out(rho), out(pi)});
      arrays.fetch();
      return found;
    });
  }

  void expect_right(const Problems& all) {
    const Solved found = run(all);
    Inputs inputs;
    std::ranges::transform(all.inputs, inputs.begin(), exactly);
    const double tolerance = GetParam().single ? 2e-5 : 1e-8;
    for (Index problem = 0; problem < all.batch; ++problem) {
      const auto [value, cost] = defined(all, inputs, problem);
      EXPECT_NEAR(found.values[problem], value, tolerance);
      EXPECT_NEAR(found.transport_costs[problem], cost, tolerance);
    }
    for (const Part part : {table, x, y, rho, pi}) {
      if (inputs[part].empty()) continue;
      SCOPED_TRACE(testing::Message() << "part " << int{part} << " of " << all.targets << " by "
                                      << all.sources << " in " << all.dimensions << " dimensions");
      expect_gradient(found.gradients[part], all.inputs[part], part >= rho, [&](Vector moved) {
        Inputs changed = inputs;
        changed[part] = std::move(moved);
        Number sum = 0;
        for (Index problem = 0; problem < all.batch; ++problem)
          sum += all.cotangents[problem] * defined(all, changed, problem).first;
        return sum;
      });
    }
  }
};

TEST_P(SinkhornLayers, TablesHaveTheirGradients) {
  expect_right(random(1, 1, 1, 1, 0));
  expect_right(random(2, 2, 9, 17, 0));
  expect_right(random(4, 1, 17, 6, 0));
  Problems all = random(4, 2, 5, 8, 0);
  all.inputs[table][3] = HUGE_VAL;
  all.inputs[rho][1] = all.inputs[pi][9] = 0;
  expect_right(all);
}

TEST_P(SinkhornLayers, CloudsHaveTheirGradients) {
  for (const bool debiased : {false, true}) {
    expect_right(random(1, 1, 1, 3, 1, debiased));
    expect_right(random(4, 2, 5, 9, 3, debiased));
    Problems all = random(2, 2, 6, 4, 2, debiased);
    all.inputs[rho].clear();
    all.inputs[pi][2] = 0;
    expect_right(all);
  }
  expect_right(random(1, 1, 2, 531, 2));  // A plan's row has more than one tile.
}

TEST_P(SinkhornLayers, TheDivergenceUnderATable) {
  Problems all = random(2, 1, 9, 9, 0, true);
  EXPECT_TRUE(refused([&] { return run(all); }, {"two sets of points"}));
  for (Index i = 0; i < 9; ++i) all.inputs[table][10 * i] = 0;
  expect_right(all);
}

TEST_P(SinkhornLayers, ATinyAlphaKeepsThePlansDigits) {
  // Each point moves to its partner, 30 away, at a cost of 10⁸ α.
  Problems all{1, 1, 3, 3, 1, {1e-5}, {{{}, {0, 1, 2}, {30, 31, 32}}}, {1}};
  const Solved found = run(all);
  EXPECT_NEAR(found.transport_costs[0], 900, 0.02);
  for (const double slope : found.gradients[x]) EXPECT_NEAR(slope, -20, 1e-3);
}

TEST_P(SinkhornLayers, AFailedSolveThrows) {
  Problems all = random(3, 3, 6, 7, 2);
  all.inputs[pi][15] = -1;
  EXPECT_TRUE(refused<bregot::DataError>([&] { return run(all); }, {"problem 2", "-1"}));
  all = random(2, 2, 6, 7, 2);
  all.options = {.alpha = 0.01, .max_iterations = 2};
  EXPECT_TRUE(refused<bregot::DataError>([&] { return run(all); }, {"tolerance"}));
  all.inputs[y][3] = NAN;
  EXPECT_TRUE(refused([&] { return run(all); }, {"source point 1 of cloud 0"}));
  EXPECT_TRUE(refused([&] { return run(random(3, 2, 2, 2, 1)); }, {"among 2 costs"}));
}

BREGOT_ON_EVERY_TARGET(SinkhornLayers);

}  // namespace
}  // namespace layers
