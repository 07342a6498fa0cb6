// The transport cases. bench/transport_peers.py draws the same data.

#include "transport_cases.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "print.hpp"

namespace bench {
namespace {

using bregot::Array;
using bregot::Index;

/// On (0, 1), from the generator's bits alone, so that NumPy can repeat it.
template <class Real = double>
std::vector<Real> uniform(unsigned seed, Index count, double width = 1) {
  std::mt19937 random(seed);
  std::vector<Real> values(static_cast<std::size_t>(count));
  for (Real& x : values)
    x = static_cast<Real>((static_cast<double>(random()) + 0.5) * 0x1p-32 * width);
  return values;
}

constexpr Index cloud_dimensions = 3;

std::vector<double> cloud(unsigned seed, Index size) {
  return uniform(seed, size * cloud_dimensions);
}

/// `matrix` holds half the squared distances between two clouds in the unit square.
bregot::Cost cost_of(const std::string& name, Index size) {
  if (name == "absolute") return bregot::absolute_cost(uniform(1, size));
  if (name == "squared") return bregot::squared_cost(uniform(1, size));
  if (name == "clouds") {
    const auto targets = cloud(1, size);
    const auto sources = cloud(2, size);
    return bregot::squared_cost(bregot::view(targets, {size, cloud_dimensions}),
                                bregot::view(sources, {size, cloud_dimensions}));
  }
  const bool zero_one = name == "zero-one";
  expect(zero_one || name == "matrix", "the cost " + name);
  const auto to = uniform(1, 2 * size);
  const auto from = uniform(2, 2 * size);
  std::vector<double> costs(static_cast<std::size_t>(size * size));
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      const double x = to[2 * i] - from[2 * j];
      const double y = to[2 * i + 1] - from[2 * j + 1];
      costs[i * size + j] = zero_one ? static_cast<double>(i != j) : (x * x + y * y) / 2;
    }
  }
  return bregot::matrix_cost(bregot::view(std::as_const(costs), {size, size}));
}

void print_cost(const std::string& name, const bregot::Cost& cost) {
  const Index size = cost.targets();
  if (name == "clouds") {
    print("target_points", cloud(1, size).data(), {size, cloud_dimensions});
    print("source_points", cloud(2, size).data(), {size, cloud_dimensions});
    return;
  }
  std::vector<double> costs(static_cast<std::size_t>(size * size));
  for (Index k = 0; k < size * size; ++k) costs[k] = cost(k / size, k % size);
  print("costs", costs.data(), {size, size});
}

template <class Real>
std::shared_ptr<Array<Real>> marginals(const bregot::Context& context, unsigned seed, Index batch,
                                       Index size) {
  auto values = uniform<Real>(seed, batch * size);
  for (auto row = values.begin(); row != values.end(); row += size) {
    const double sum = std::accumulate(row, row + size, 0.0);
    std::for_each_n(row, size, [=](Real& x) { x = static_cast<Real>(x / sum); });
  }
  return std::make_shared<Array<Real>>(context, values);
}

template <class Real>
Case sinkhorn(const bregot::Context& context, const Words& words) {
  const auto sizes = sizes_of(words[5], 2);
  const bregot::Layout layout{sizes[0], sizes[1]};
  bregot::SinkhornOptions options{.alpha = std::stod(words[4]), .batch = sizes[0]};
  if (const double limit = std::stod(words[6]); limit < 1) {
    options.tolerance = limit;
  } else {
    options.tolerance = 1e-300;
    options.max_iterations = static_cast<Index>(limit);
    options.anneal = options.accelerate = false;
    options.on_bad_data = bregot::OnBadData::record;
  }
  const bregot::Cost cost = cost_of(words[3], sizes[1]);
  const auto solver = std::make_shared<bregot::Sinkhorn<Real>>(context, cost, options);
  const auto target = marginals<Real>(context, 3, sizes[0], sizes[1]);
  const auto source = marginals<Real>(context, 4, sizes[0], sizes[1]);
  return {.run =
              [=] {
                solver->solve({bregot::view(*target, layout), bregot::view(*source, layout)});
                solver->check();
              },
          .items = layout.size(),
          .print_inputs =
              [=] {
                print_cost(words[3], cost);
                print("target", target->to_vector().data(), layout);
                print("source", source->to_vector().data(), layout);
              },
          .print_results =
              [=] {
                std::vector<double> values;
                for (const auto& report : solver->reports()) values.push_back(report.value);
                print("value", values.data(), {sizes[0]});
              }};
}

template <class Real>
Case step(const bregot::Context& context, const Words& words) {
  const auto sizes = sizes_of(words[5], 2);
  const bregot::Layout layout{sizes[0], sizes[1]};
  const Words methods{"automatic", "closed-form", "sinkhorn", "newton", "interior-point"};
  const auto method = std::ranges::find(methods, words[6]);
  expect(method != methods.end(), "the method " + words[6]);
  const bregot::Cost cost = cost_of(words[3], sizes[1]);
  const auto solver = std::make_shared<bregot::TransportStep<Real>>(
      context, cost,
      bregot::TransportStepOptions{
          std::stod(words[4]),
          sizes[0],
          {static_cast<bregot::StepMethod>(method - methods.begin()), 1e-6}});
  const auto losses = std::make_shared<Array<Real>>(context, uniform<Real>(5, layout.size(), 0.1));
  const auto weights = std::make_shared<Array<Real>>(context, layout.size());
  return {.run =
              [=] {
                solver->solve({bregot::view(*losses, layout)}, bregot::view(*weights, layout));
                solver->check();
              },
          .items = layout.size(),
          .print_inputs =
              [=] {
                print_cost(words[3], cost);
                print("losses", losses->to_vector().data(), layout);
              },
          .print_results = [=] { print("weights", weights->to_vector().data(), layout); }};
}

}  // namespace

bregot::Rule transport_rule(const std::string& cost, Index learners, const bregot::Rate& rate) {
  return bregot::Transport{.cost = cost_of(cost, learners), .rate = rate};
}

template <class Real>
Case make_transport_case(const bregot::Context& context, const Words& words) {
  expect(words.size() == 7, "the case");
  return words[0] == "sinkhorn" ? sinkhorn<Real>(context, words) : step<Real>(context, words);
}

template Case make_transport_case<float>(const bregot::Context&, const Words&);
template Case make_transport_case<double>(const bregot::Context&, const Words&);

}  // namespace bench
