// Where the data lies, how many threads run and what was solved before change no answer.

#include <algorithm>
#include <cmath>
#include <deque>

#include "tests/solvers/transport/fixture.hpp"

namespace {

using namespace harness;
using bregot::Layout;
using bregot::View;

/// Hands out views with gaps and a reversed last axis, in host memory or the context's.
template <class Real>
class Scattered {
 public:
  Scattered(const bregot::Context& context, bool on_device)
      : context_(on_device ? context : bregot::Context::cpu()) {}

  /// `values` in row-major order; an output if there are none.
  View<Real> add(const std::vector<Index>& extents, const Numbers& values = {}) {
    std::vector<Index> strides(extents.size(), -2);
    Index span = 2 * extents.back() + 3;
    for (std::size_t axis = extents.size() - 1; axis-- > 0;) {
      strides[axis] = span;
      span *= extents[axis];
    }
    const Layout layout = Layout::of(extents, strides);
    std::vector<Real> memory(span, sentinel);
    for (Index k = 0; k < std::ssize(values); ++k) memory[place(layout, k)] = Real(values[k]);
    const View<Real> whole = arrays_.emplace_back(context_, memory);
    layouts_.push_back(layout);
    return {whole.data() + place(layout, 0), layout, whole.device()};
  }

  /// The values of view number `index`. Also checks that nothing between them was written.
  Numbers read(std::size_t index) {
    std::vector<Real> memory = arrays_.at(index).to_vector();
    Numbers values;
    for (Index k = 0; k < layouts_[index].size(); ++k) {
      values.push_back(std::exchange(memory[place(layouts_[index], k)], sentinel));
    }
    EXPECT_EQ(std::ranges::count(memory, sentinel), std::ssize(memory));
    return values;
  }

 private:
  static constexpr Real sentinel = -1e30F;

  static Index place(const Layout& layout, Index k) {
    const Index width = layout.extent(layout.rank() - 1);
    return k / width * (2 * width + 3) + 2 * (width - k % width) - 1;
  }

  bregot::Context context_;
  std::deque<bregot::Array<Real>> arrays_;
  std::vector<Layout> layouts_;
};

using TransportViews = TransportSuite;

TEST_P(TransportViews, Sinkhorn) {
  const Geometry space = geometry(Kind::matrix, 0.25, 5, 9);
  const Numbers rho = distribution(5, 2);
  const Numbers pi = distribution(9);
  const Numbers start = uniform(10);
  const Couplings want = couple(space, rho, pi, {}, start);
  for (const bool on_device : {false, true}) {
    in_precision([&]<class Real>(Real) {
      Scattered<Real> views(context(), on_device);
      const bregot::Coupling<Real> out{views.add({2}), views.add({2, 5}), views.add({2, 9}),
                                       views.add({2, 5, 9})};
      bregot::Sinkhorn<Real> solver(context(), space.cost, {.alpha = 0.25, .batch = 2});
      solver.solve({views.add({2, 5}, rho), views.add({9}, pi), views.add({2, 5}, start)}, out);
      EXPECT_EQ(joined({views.read(0), views.read(1), views.read(2), views.read(3)}),
                joined({want.values, want.f, want.g, want.plans}));
    });
  }
}

TEST_P(TransportViews, StepAndSmoothing) {
  const Geometry space = geometry(Kind::absolute, 0.1, 9, 5);
  const Numbers h = uniform(18, 0, 0.1);
  const Numbers pi = distribution(5, 2);
  const Steps want = step(space, h, pi);
  const Smoothings smoothed = smooth(space, pi);
  for (const bool on_device : {false, true}) {
    in_precision([&]<class Real>(Real) {
      Scattered<Real> views(context(), on_device);
      const std::array out{views.add({2, 9}), views.add({2}), views.add({2, 9}), views.add({2})};
      const View<Real> prior = views.add({2, 5}, pi);
      bregot::TransportStep<Real> steps(context(), space.cost, {.alpha = 0.1, .batch = 2});
      steps.solve({views.add({2, 9}, h), prior}, out[0], out[1]);
      steps.smooth(prior, out[2], out[3]);
      EXPECT_EQ(joined({views.read(0), views.read(1), views.read(2), views.read(3)}),
                joined({want.weights, want.values, smoothed.weights, smoothed.log_masses}));
    });
  }
}

TEST_P(TransportViews, Rules) {
  const Geometry space = geometry(Kind::squared, 0.1, 5);
  const Rounds data = losses(3, 2, 5);
  for (const exact::Rule name : some(every_rule)) {
    const bregot::Rule rule = rule_of(space, {name, 0.125});
    const Outcome want = replay(data, rule);
    in_precision([&]<class Real>(Real) {
      Scattered<Real> views(context(), true);
      const View<Real> played = views.add({3, 2, 5});
      bregot::Aggregator<Real> mix(context(), 5, rule, {.batch = 2});
      mix.replay({views.add({3, 2, 5}, data.values)}, {.weights = played});
      EXPECT_EQ(views.read(0), want.played);
    });
  }
}

TEST_P(TransportViews, EarlierCallsLeaveNoTrace) {
  for (const Geometry& space : some({zero_one(6, 0.1), geometry(Kind::absolute, 0.1, 6)})) {
    const Numbers first = distribution(6);
    const Numbers second = distribution(6);
    in_precision([&]<class Real>(Real) {
      Scattered<Real> views(context(), true);
      const std::array out{views.add({6}), views.add({6})};
      const View<Real> a = views.add({6}, first);
      const View<Real> b = views.add({6}, second);
      bregot::Sinkhorn<Real> solver(context(), space.cost, {.alpha = 0.1});
      bregot::TransportStep<Real> steps(context(), space.cost, {.alpha = 0.1});
      for (const auto& [x, y] : {std::pair{b, a}, {a, b}}) {
        solver.solve({x, y}, {.target_potential = out[0]});
        steps.solve({x, y}, out[1]);
      }
      EXPECT_EQ(views.read(0), couple(space, first, second).f);
      EXPECT_EQ(views.read(1), step(space, first, second).weights);
    });
  }
}

BREGOT_ON_EVERY_TARGET(TransportViews);

class TransportThreads : public TransportSuite {
 protected:
  struct Shape {
    Kind kind;
    Index size, batch;
  };
  // Large problems that threads share, and many small ones that they split.
  static constexpr std::array<Shape, 4> shapes{{{Kind::matrix, 600, 1},
                                                {Kind::distance, 500, 1},
                                                {Kind::absolute, 70001, 1},
                                                {Kind::increase, 40, 37}}};

  template <class Run>
  void expect_same_bits(const Geometry& space, const Run& run) {
    context_ = bregot::Context::cpu({1});
    const Numbers alone = run();
    for (const int threads : {2, 3}) {
      context_ = bregot::Context::cpu({threads});
      EXPECT_TRUE(run() == alone) << space.label() << " on " << threads << " threads";
    }
  }
};

TEST_P(TransportThreads, Sinkhorn) {
  for (const auto& [kind, size, batch] : shapes) {
    const Geometry space = geometry(kind, 0.05, size);
    const Numbers rho = distribution(size, batch);
    const Numbers pi = distribution(size);
    expect_same_bits(space, [&] {
      Numbers f(rho.size());
      const Layout table{std::ssize(rho) / space.targets(), space.targets()};
      bregot::Sinkhorn<double>(context(), space.cost,
                               {.batch = table.extent(0),
                                .max_iterations = 12,
                                .on_bad_data = bregot::OnBadData::record})
          .solve({bregot::view(rho, table), pi}, {.target_potential = bregot::view(f, table)});
      return f;
    });
  }
}

TEST_P(TransportThreads, StepsAndRules) {
  for (const auto& [kind, size, batch] : shapes) {
    const Geometry space = geometry(kind, 0.05, size);
    const Rounds data = losses(2, batch, size);
    const Numbers h = uniform(batch * size, 0, 0.1);
    expect_same_bits(space, [&] { return step(space, h, {}, {.max_iterations = 4}).weights; });
    for (const exact::Setup& setup : {exact::Setup{}, exact::Setup{exact::Rule::tracking, 1}}) {
      expect_same_bits(space, [&] { return replay(data, rule_of(space, setup)).weights; });
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, TransportThreads,
                         testing::Values(Target{bregot::Device::cpu, "", false}), name_of);

}  // namespace
