#include "tests/solvers/transport/fixture.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <sstream>
#include <string_view>

namespace harness {
namespace {

using std::size_t;

constexpr auto record = bregot::OnBadData::record;
constexpr Index distance_dimensions = 3;

/// A table in the precision under test, which is left out if it is empty.
template <class Real>
struct Table {
  Table(const Numbers& numbers, Index columns)
      : values(numbers.begin(), numbers.end()), width(columns) {}
  Table(Index count, Index columns) : values(count * columns, NAN), width(columns) {}

  [[nodiscard]] Index rows() const { return std::ssize(values) / width; }
  [[nodiscard]] Numbers numbers() const { return {values.begin(), values.end()}; }
  [[nodiscard]] bregot::View<Real> out() { return bregot::view(values, {rows(), width}); }
  [[nodiscard]] bregot::View<const Real> in() const {
    if (values.empty()) return {};
    return rows() == 1 ? bregot::View<const Real>(values) : bregot::view(values, {rows(), width});
  }

  std::vector<Real> values;
  Index width;
};

exact::Number of_difference(Kind kind, exact::Number d) {
  if (kind == Kind::absolute) return std::abs(d);
  if (kind == Kind::increase) return std::max<exact::Number>(d, 0);
  return kind == Kind::difference ? d : d * d;
}

/// Where a test starts among its cases on a simulated grid. One that is not listed runs them all.
std::optional<size_t> first_simulated_case(const testing::TestInfo& test) {
  static const std::map<std::string, size_t> firsts{
      {"HardCases.AMarginalAgainstItselfTakesAFewIterations", 1},
      {"TransportViews.Rules", 1},
      {"TransportViews.EarlierCallsLeaveNoTrace", 2},
      {"Guarantees.TransportAgainstAnAdversary", 5},
      {"Guarantees.Corollaries25And26", 2},
      {"Guarantees.TrackingAgainstAnAdversaryAndEveryPath", 4},
      {"Rules.EveryRuleAndCost", 0},
      {"Rules.PriorsWithZerosAndTiedCriteria", 2},
      {"Rules.KernelsThatUnderflow", 4},
      {"Rules.ForbiddenMoves", 4},
      {"Rules.ForecastsWithAndWithoutTheGradientTrick", 5},
      {"Rules.SleepersAndGradedWakefulness", 0},
      {"Rules.OnlyUnderflowedLearnersAreAwake", 3},
      {"Rules.QuadraticCorrection", 3},
      {"Rules.EachProblemHasItsOwnRateAndPrior", 4},
      {"Rules.ReplayEqualsRoundByRound", 2},
      {"Rules.BadDataSkipsOneRoundOfOneProblem", 4},
      {"Rules.SizesAroundEveryBoundary", 2},
      {"Rules.LinearCostsAgreeWithTheirMatrices", 5},
      {"Sinkhorn.EveryCostAgainstTheReference", 0},
      {"Sinkhorn.ZerosInTheMarginals", 3},
      {"Sinkhorn.BatchesWithSharedOrOwnMarginals", 3},
      {"Sinkhorn.SizesAroundEveryBoundary", 2},
      {"Sinkhorn.SmallAlpha", 0},
      {"Sinkhorn.KernelColumnThatUnderflowsEntirely", 0},
      {"Sinkhorn.LinearCostsAgreeWithTheirMatrices", 5},
      {"Sinkhorn.WarmStart", 5},
      {"Sinkhorn.RunningOutOfIterationsIsAStatusWithItsResidual", 0},
      {"Sinkhorn.DebiasedDivergence", 2},
      {"Sinkhorn.BregmanDivergence", 1},
      {"Step.EveryCostAndMethod", 2},
      {"Step.SinkhornIterationsReachALooseTolerance", 4},
      {"Step.BinarySourceFollowsItsRateDistortionCurve", 1},
      {"Step.ClosedFormIsRejectedElsewhere", 1},
      {"Step.LinearCostsAgreeWithTheirMatrices", 5},
      {"Step.TiedCriteriaAndASingularKernel", 2},
      {"Step.DiracPriorMovesAllToTheCheapestTarget", 3},
      {"Step.PriorsThatSpanTwentyOrdersOfMagnitude", 3},
      {"Step.StartsAtAVertexAndAtTheAnswer", 1},
      {"Step.KernelColumnThatUnderflowsEntirely", 0},
      {"Step.ExtremeAlphasAndLosses", 0},
      {"Step.SizesAroundEveryBoundary", 2},
      {"Step.BatchesWithSharedOrOwnInputs", 0},
      {"Step.BadDataSpoilsOnlyItsOwnProblem", 2},
      {"Step.Smoothing", 5},
      {"Step.EachRoundOfAlgorithm3ObeysItsInequality", 5},
  };
  const auto found = firsts.find(std::string(test.test_suite_name()) + "." +
                                 std::string(test.name(), std::strcspn(test.name(), "/")));
  return found == firsts.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::string Geometry::label() const {
  std::ostringstream text;
  text << cost.name() << ", " << targets() << " by " << sources() << ", alpha " << alpha();
  return text.str();
}

Geometry from_table(const Numbers& costs, Index targets, double alpha) {
  const Index sources = std::ssize(costs) / std::max<Index>(targets, 1);
  const auto shared = std::make_shared<const Numbers>(costs);  // Kernels are copied freely.
  return {bregot::matrix_cost(bregot::view(costs, {targets, sources})),
          {static_cast<size_t>(targets), static_cast<size_t>(sources),
           [=](size_t i, size_t j) { return (*shared)[i * sources + j]; }, alpha}};
}

Geometry on_criteria(Kind kind, double alpha, const Numbers& criteria, const Numbers& sources) {
  const size_t width = kind == Kind::distance ? distance_dimensions : 1;
  const auto points = [&](const Numbers& values) -> bregot::View<const double> {
    if (values.empty()) return {};
    if (width == 1) return values;
    return bregot::view(values, {std::ssize(values) / distance_dimensions, distance_dimensions});
  };
  auto* make = &bregot::squared_cost;
  if (kind == Kind::absolute) make = &bregot::absolute_cost;
  if (kind == Kind::increase) make = &bregot::increase_cost;
  if (kind == Kind::difference) make = &bregot::signed_cost;
  const Numbers& from = sources.empty() ? criteria : sources;
  const auto cost = [=](size_t i, size_t j) {
    exact::Number total = 0;
    for (size_t k = 0; k < width; ++k) {
      total += of_difference(kind, exact::Number{criteria[i * width + k]} - from[j * width + k]);
    }
    return total;
  };
  return {make(points(criteria), points(sources)),
          {criteria.size() / width, from.size() / width, cost, alpha}};
}

Geometry zero_one(Index size, double alpha) {
  Numbers costs(size * size, 1);
  for (Index i = 0; i < size; ++i) costs[i * size + i] = 0;
  return from_table(costs, size, alpha);
}

Geometry stored(const Geometry& geometry) {
  Numbers costs;
  for (size_t i = 0; i < geometry.kernel.targets; ++i) {
    for (size_t j = 0; j < geometry.kernel.sources; ++j) {
      costs.push_back(static_cast<double>(geometry.kernel.cost(i, j)));
    }
  }
  return from_table(costs, geometry.targets(), geometry.alpha());
}

bregot::Rule rule_of(const Geometry& geometry, const exact::Setup& setup,
                     const bregot::Rate& rate) {
  const auto correction =
      setup.corrected ? bregot::Correction::quadratic : bregot::Correction::none;
  switch (setup.rule) {
    case exact::Rule::transport:
      return bregot::Transport{geometry.cost, geometry.alpha(), rate, correction};
    case exact::Rule::tracking:
      return bregot::Tracking{geometry.cost, geometry.alpha(), rate};
    case exact::Rule::proximal:
      return bregot::TransportProximal{geometry.cost, geometry.alpha(), rate, correction};
    default:
      return bregot::TransportLeader{geometry.cost, geometry.alpha(), rate, correction};
  }
}

bregot::Rule rule_of(const Geometry& geometry, const exact::Setup& setup) {
  return rule_of(geometry, setup, setup.rate > 0 ? bregot::Rate(setup.rate) : bregot::Rate());
}

bregot::AggregatorOptions options_for(const exact::Setup& setup) {
  if (!setup.forecasts) return {.prior = setup.prior};
  return {.prior = setup.prior, .loss = bregot::square_loss(), .gradient = setup.gradient};
}

Vector shared_row(const Numbers& table, Index row, Index width) {
  return row_of(table, std::ssize(table) == width ? 0 : row, width);
}

Numbers joined(std::initializer_list<Numbers> rows) {
  Numbers table;
  for (const Numbers& row : rows) table.insert(table.end(), row.begin(), row.end());
  return table;
}

Geometry TransportSuite::geometry(Kind kind, double alpha, Index targets, Index sources) {
  if (kind == Kind::matrix) {
    return from_table(uniform(targets * (sources > 0 ? sources : targets), -0.25, 0.75), targets,
                      alpha);
  }
  const Index width = kind == Kind::distance ? distance_dimensions : 1;
  const double side = kind == Kind::distance ? 0.7 : 1;
  const Numbers criteria = uniform(targets * width, 0, side);
  return on_criteria(kind, alpha, criteria, uniform(sources * width, 0, side));
}

Numbers TransportSuite::distribution(Index size, Index rows) {
  Numbers table;
  for (Index row = 0; row < rows; ++row) {
    for (const auto weight : exact::normalised(row_of(uniform(size, 0.1, 1), 0, size))) {
      table.push_back(rounded(static_cast<double>(weight)));
    }
  }
  return table;
}

std::vector<Index> TransportSuite::boundary_sizes() const {
  if (simulated()) return {1, 2, 31, 33, 256, 257, 1025};
  std::vector<Index> sizes{1, 2};
  for (const Index edge : {4, 8, 16, 32, 64, 128, 256, 1024}) {
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  }
  return sizes;
}

std::vector<size_t> TransportSuite::choose(size_t count) {
  const auto listed = first_simulated_case(*testing::UnitTest::GetInstance()->current_test_info());
  const bool thin = listed && simulated() && GetParam().forced == "grid";
  const size_t first = thin ? *listed + choices_++ + (GetParam().single ? 1 : 0) : 0;
  const size_t stride = thin ? std::min<size_t>(count, count == 4 ? 2 : 3) : 1;
  std::vector<size_t> chosen;
  for (size_t k = first % stride; k < count; k += stride) chosen.push_back(k);
  return chosen;
}

Couplings TransportSuite::couple(const Geometry& geometry, const Numbers& target,
                                 const Numbers& source, bregot::SinkhornOptions options,
                                 const Numbers& start) const {
  const Index m = geometry.targets();
  const Index n = geometry.sources();
  return in_precision([&]<class Real>(Real) {
    const Table<Real> rho(target, m), pi(source, n), warm(start, m);
    const Index batch = std::max(rho.rows(), pi.rows());
    options.alpha = geometry.alpha();
    options.batch = std::max(options.batch, batch);
    options.on_bad_data = record;
    Table<Real> values(batch, 1), f(batch, m), g(batch, n), plans(batch, m * n);
    bregot::Sinkhorn<Real> solver(context(), geometry.cost, options);
    solver.solve({rho.in(), pi.in(), warm.in()},
                 {values.values, f.out(), g.out(), bregot::view(plans.values, {batch, m, n})});
    return Couplings{values.numbers(), f.numbers(),      g.numbers(),
                     plans.numbers(),  solver.reports(), solver.statuses()};
  });
}

Couplings TransportSuite::diverge(const Geometry& geometry, const Numbers& rho, const Numbers& pi,
                                  const Numbers& anchor) const {
  return in_precision([&]<class Real>(Real) {
    const Table<Real> first(rho, geometry.targets()), second(pi, geometry.targets());
    const Table<Real> third(anchor, geometry.sources());
    Table<Real> values(std::max({first.rows(), second.rows(), third.rows()}), 1);
    bregot::Sinkhorn<Real> solver(
        context(), geometry.cost,
        {.alpha = geometry.alpha(), .batch = values.rows(), .on_bad_data = record});
    if (anchor.empty()) {
      solver.divergence(first.in(), second.in(), values.values);
    } else {
      solver.bregman(first.in(), second.in(), third.in(), values.values);
    }
    return Couplings{values.numbers(), {}, {}, {}, solver.reports(), solver.statuses()};
  });
}

Steps TransportSuite::step(const Geometry& geometry, const Numbers& losses, const Numbers& prior,
                           bregot::StepSolver solver, const Numbers& start) const {
  const Index m = geometry.targets();
  return in_precision([&]<class Real>(Real) {
    const Table<Real> h(losses, m), pi(prior, geometry.sources()), warm(start, m);
    const Index batch = std::max(h.rows(), pi.rows());
    Table<Real> weights(batch, m), values(batch, 1);
    bregot::TransportStep<Real> steps(context(), geometry.cost,
                                      {geometry.alpha(), batch, solver, record});
    steps.solve({h.in(), pi.in(), warm.in()}, weights.out(), values.values);
    return Steps{weights.numbers(), values.numbers(), steps.reports(), steps.statuses()};
  });
}

Smoothings TransportSuite::smooth(const Geometry& geometry, const Numbers& weights) const {
  return in_precision([&]<class Real>(Real) {
    const Table<Real> rho(weights, geometry.sources());
    Table<Real> smoothed(rho.rows(), geometry.targets()), log_masses(rho.rows(), 1);
    bregot::TransportStep<Real> steps(context(), geometry.cost,
                                      {geometry.alpha(), rho.rows(), {}, record});
    steps.smooth(rho.in(), smoothed.out(), log_masses.values);
    return Smoothings{smoothed.numbers(), log_masses.numbers(), steps.statuses()};
  });
}

testing::AssertionResult is_distribution(const Vector& weights, double tolerance) {
  const exact::Number total = exact::sum(weights);
  const exact::Number least = std::ranges::min(weights);
  if (least >= 0 && std::abs(total - 1) <= tolerance) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "the sum less 1 is " << total - 1 << ", the least " << least;
}

}  // namespace harness
