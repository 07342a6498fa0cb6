#include <algorithm>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "tests/solvers/layers/fixture.hpp"
#include "tests/support/refusal.hpp"

namespace layers {
namespace {

using harness::refused;

struct Rows {
  std::string divergence;
  Index learners;
  Numbers scores;
  Numbers reference{};
  Numbers exponents{};
  bool entmax = false;
  Numbers targets{};     ///< With them the output is the losses, and otherwise the weights.
  Numbers cotangents{};  ///< Of that output.

  [[nodiscard]] Index count() const { return std::ssize(scores) / learners; }
};

struct Found {
  Numbers weights, losses, scores, reference, exponents;
};

/// Each row's weights, or its loss, from the definitions.
Vector defined(const Rows& rows, const Vector& scores, const Vector& references,
               const Vector& exponents) {
  Vector outputs;
  for (Index row = 0; row < rows.count(); ++row) {
    std::ostringstream name;
    name << rows.divergence.substr(0, exponents.empty() ? 99 : rows.divergence.find(':') + 1);
    if (!exponents.empty()) name << std::setprecision(21) << exponents[row];
    const reference::Generator generator(name.str());
    const Number scale = rows.entmax ? generator.q : 1;
    Vector y = slice(scores, row, rows.learners);
    for (Number& score : y) score *= scale;
    Vector w = references.empty() ? Vector(y.size(), 1) : slice(references, row, rows.learners);
    const Number mass = std::accumulate(w.begin(), w.end(), Number{});
    for (Number& weight : w) weight /= generator.weighted || !references.empty() ? mass : 1;
    const Vector rho = reference::normalise(generator, y, w).weights;
    if (rows.targets.empty()) {
      outputs.insert(outputs.end(), rho.begin(), rho.end());
      continue;
    }
    Number loss = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      const Number vertex = static_cast<double>(i) == rows.targets[row] ? 1 : 0;
      if (rho[i] == vertex) continue;
      loss += (rho[i] - vertex) * y[i];
      loss += w[i] * (generator.s(vertex / w[i]) - generator.s(rho[i] / w[i]));
    }
    outputs.push_back(loss / scale);
  }
  return outputs;
}

class NormaliserLayers : public Suite {
 protected:
  [[nodiscard]] Found run(const Rows& rows) const {
    return in_precision([&]<class Real>(Real) {
      const Index count = rows.count();
      const bregot::Layout table{count, rows.learners};
      Found found;
      Arrays<Real> arrays(context());
      const bregot::NormaliserLayer<Real> layer(
          context(), {bregot::Divergence::parse(rows.divergence), rows.entmax});
      const bregot::NormaliserParameters<Real> parameters{
          arrays.input(rows.reference, {std::ssize(rows.reference) / rows.learners, rows.learners}),
          arrays.input(rows.exponents, {count})};
      const bregot::NormaliserGradients<Real> gradients{
          arrays.output(found.scores, table),
          arrays.output(found.reference, table, !rows.reference.empty()),
          arrays.output(found.exponents, {count}, !rows.exponents.empty())};
      const auto scores = arrays.input(rows.scores, table);
      const auto weights = arrays.output(found.weights, table);
      layer.forward(scores, parameters, weights);
      if (rows.targets.empty()) {
        layer.backward(weights, parameters, arrays.input(rows.cotangents, table), gradients);
      } else {
        const auto targets = arrays.input(rows.targets, {count});
        layer.loss(scores, weights, parameters, targets, arrays.output(found.losses, {count}));
        layer.loss_backward(weights, parameters, targets, arrays.input(rows.cotangents, {count}),
                            gradients);
      }
      arrays.fetch();
      return found;
    });
  }

  /// The weights with their gradients, and then the losses with theirs.
  void expect_right(Rows rows) {
    SCOPED_TRACE(rows.divergence + ", p = " + std::to_string(rows.learners));
    rows.cotangents = normal(std::ssize(rows.scores));
    expect_output(rows);
    if (bregot::Divergence::parse(rows.divergence).exponent() == 0) return;
    rows.cotangents = normal(rows.count());
    rows.targets.assign(rows.count(), 0);
    rows.targets.back() = static_cast<double>(rows.learners - 1);
    expect_output(rows);
  }

  void expect_output(const Rows& rows) {
    SCOPED_TRACE(rows.targets.empty() ? "weights" : "losses");
    const Found found = run(rows);
    const Vector scores = exactly(rows.scores);
    const Vector w = exactly(rows.reference);
    const Vector q = exactly(rows.exponents);
    const Vector expected = defined(rows, scores, w, q);
    const double size = std::max(1.0, static_cast<double>(std::ranges::max(expected)));
    EXPECT_LT(harness::max_distance(rows.targets.empty() ? found.weights : found.losses, expected),
              (GetParam().single ? 1e-4 : 1e-10) * size);
    const auto objective = [&](const Vector& y, const Vector& reference, const Vector& exponents) {
      const Vector outputs = defined(rows, y, reference, exponents);
      return std::inner_product(outputs.begin(), outputs.end(), rows.cotangents.begin(), Number{});
    };
    expect_gradient(found.scores, rows.scores, false,
                    [&](const Vector& moved) { return objective(moved, w, q); });
    if (!w.empty()) {
      expect_gradient(summed_to(found.reference, w.size()), rows.reference, true,
                      [&](const Vector& moved) { return objective(scores, moved, q); });
    }
    if (!q.empty()) {
      expect_gradient(found.exponents, rows.exponents, false,
                      [&](const Vector& moved) { return objective(scores, w, moved); });
    }
  }

  /// With a tie, and a mask, in the first row.
  Numbers scores(Index rows, Index learners) {
    Numbers found = normal(rows * learners, 0.7);
    if (learners < 4) return found;
    found[0] = found[1] = rounded(0.9);
    found[2] = -HUGE_VAL;
    return found;
  }
};

TEST_P(NormaliserLayers, EveryDivergenceHasItsGradients) {
  for (const std::string& name : harness::divergences()) {
    expect_right({name, 7, scores(3, 7)});
    if (name != "kl" && !bregot::Divergence::parse(name).weighted()) continue;
    expect_right({name, 7, scores(3, 7), uniform(7, 0.1, 2)});
    Numbers each = uniform(21, 0.1, 2);
    each[10] = 0;
    expect_right({name, 7, scores(3, 7), each});
  }
}

TEST_P(NormaliserLayers, EachRowHasItsOwnExponent) {
  Numbers q{0.3, 0.99, 1, 1.001, 1.3, 1.5, 2, 2.6};
  for (double& exponent : q) exponent = rounded(exponent);
  for (const bool entmax : {false, true}) {
    expect_right({"tsallis:2", 9, scores(8, 9), {}, q, entmax});
    expect_right({"power:2", 9, scores(8, 9), {}, q, entmax});
    expect_right({"power:2", 9, scores(8, 9), uniform(9, 0.1, 2), q, entmax});
  }
}

TEST_P(NormaliserLayers, RowsOfEveryLength) {
  for (const Index p : {1, 2, 31, 32, 33, 130, 2051}) {
    expect_right({"tsallis:2", p, scores(2, p), {}, {}, true});
    expect_right({"tsallis:1.5", p, scores(2, p), {}, {}, true});
    if (p < 1000) expect_right({"power:2", p, scores(2, p), uniform(p, 0.5, 2), {1.25, 0.75}});
  }
}

TEST_P(NormaliserLayers, TheExponentsGradientIsContinuousAtOne) {
  Rows rows{"tsallis:2", 3, {0.5, -1, 0.25}, {}, {1}, true, {}, {1, -2, 0.5}};
  const double at_one = run(rows).exponents[0];
  for (const double off : {-1e-4, -epsilon(), epsilon(), 1e-6, 1e-4}) {
    rows.exponents = {rounded(1 + off)};
    EXPECT_NEAR(run(rows).exponents[0], at_one, 5 * std::abs(off) + 30 * epsilon()) << off;
  }
}

TEST_P(NormaliserLayers, ASlopeThatOutweighsTheRestKeepsItsDigits) {
  // The second weight is about 0.01, so its slope is 10¹⁶ times the first's. In the limit the first
  // score's gradient is its slope times v₁ − v₂, and the second's the opposite.
  const Found found = run({"tsallis:10", 2, {0, -0.1015}, {}, {}, true, {}, {0.3, 1.7}});
  const double expected = std::pow(found.weights[0], -8) * (0.3 - 1.7);
  EXPECT_NEAR(found.weights[1], 0.01, 1e-3);
  EXPECT_NEAR(found.scores[0], expected, 1e-4);
  EXPECT_NEAR(found.scores[1], -expected, 1e-4);
}

TEST_P(NormaliserLayers, MaskedRowsGetZerosAndBadOnesNaN) {
  constexpr double inf = HUGE_VAL;
  const auto all = [](const Numbers& values, Index row, auto test) {
    return std::all_of(values.begin() + 3 * row, values.begin() + 3 * row + 3, test);
  };
  const auto zero = [](double x) { return x == 0; };
  const auto nan = [](double x) { return std::isnan(x); };
  for (const char* name : {"kl", "tsallis:2", "tsallis:1.5", "hellinger", "power:3"}) {
    Rows rows{name, 3, {-inf, -inf, -inf, 0, NAN, 1, 0, inf, -inf, 0, -inf, 0}};
    rows.cotangents = {1, 2, 3, 1, 2, 3, 1, 2, 3, 1, NAN, 2};
    if (std::string(name) == "power:3") rows.exponents.assign(4, 3);
    Found found = run(rows);
    EXPECT_TRUE(all(found.weights, 0, zero) && all(found.scores, 0, zero)) << name;
    for (const Index row : {1, 2})
      EXPECT_TRUE(all(found.weights, row, nan) && all(found.scores, row, nan)) << name;
    EXPECT_TRUE(found.scores[9] < 0 && found.scores[10] == 0) << name;
    if (!rows.exponents.empty()) {
      EXPECT_TRUE(found.exponents[0] == 0 && nan(found.exponents[1])) << name;
    }

    rows.targets = {0, 0, -100, 1};
    rows.cotangents = {1, 1, 1, 1};
    found = run(rows);
    EXPECT_TRUE(found.losses[0] == 0 && all(found.scores, 0, zero)) << name;
    EXPECT_TRUE(nan(found.losses[1]) && all(found.scores, 1, nan)) << name;
    EXPECT_TRUE(found.losses[2] == 0 && all(found.scores, 2, zero)) << name;
    EXPECT_EQ(found.losses[3], inf) << name;
  }
}

TEST_P(NormaliserLayers, BadParametersAreRefusedOrGiveNaN) {
  const Rows good{"power:2", 2, {0, 1}, {1, 1}, {1.5}, false, {0}, {1}};
  const auto expect_bad = [&](Numbers Rows::* field, Numbers values, std::string_view word) {
    Rows rows = good;
    rows.*field = std::move(values);
    if (on_gpu()) {
      const Found found = run(rows);
      EXPECT_TRUE(std::isnan(found.losses[0]) && std::isnan(found.scores[0])) << word;
    } else {
      EXPECT_TRUE(refused([&] { return run(rows); }, {word}));
    }
  };
  expect_bad(&Rows::reference, {2, -1}, "not negative");
  expect_bad(&Rows::reference, {0, 0}, "sums to 0");
  expect_bad(&Rows::exponents, {0}, "positive");
  expect_bad(&Rows::exponents, {-1}, "positive");
  expect_bad(&Rows::targets, {2}, "a class from 0 to 1");
  expect_bad(&Rows::targets, {0.5}, "a class from 0 to 1");

  Rows rows = good;
  rows.divergence = "tsallis:2";
  EXPECT_TRUE(refused([&] { return run(rows); }, {"would ignore the reference"}));
  rows.divergence = "chi2";
  EXPECT_TRUE(refused([&] { return run(rows); }, {"only tsallis and power"}));
  rows.divergence = "reverse-kl";
  rows.exponents.clear();
  EXPECT_TRUE(refused([&] { return run(rows); }, {"no Fenchel–Young loss"}));
}

TEST_P(NormaliserLayers, StridesChangeNoBit) {
  constexpr Index count = 5;
  constexpr Index p = 19;
  const Rows rows{"kl", p, scores(count, p), uniform(count * p), {}, false, {}, normal(count * p)};
  const auto transposed = [](const Numbers& table) {
    Numbers result(table.size());
    for (Index k = 0; k < count * p; ++k) result[k % p * count + k / p] = table[k];
    return result;
  };
  Found found;
  in_precision([&]<class Real>(Real) {
    const auto columns = bregot::Layout::strided({count, p}, {1, count});
    Arrays<Real> arrays(context());
    const bregot::NormaliserLayer<Real> layer(context());
    const auto reference = arrays.input(transposed(rows.reference), columns);
    const auto weights = arrays.output(found.weights, columns);
    layer.forward(arrays.input(transposed(rows.scores), columns), {reference}, weights);
    layer.backward(weights, {reference}, arrays.input(transposed(rows.cotangents), columns),
                   {arrays.output(found.scores, columns), arrays.output(found.reference, columns)});
    arrays.fetch();
  });
  const Found expected = run(rows);
  EXPECT_EQ(found.weights, transposed(expected.weights));
  EXPECT_EQ(found.scores, transposed(expected.scores));
  EXPECT_EQ(found.reference, transposed(expected.reference));
}

BREGOT_ON_EVERY_TARGET(NormaliserLayers);

TEST(NormaliserLayer, ThreadsChangeNoBit) {
  constexpr Index p = 70001;
  std::vector<float> scores(p);
  for (Index i = 0; i < p; ++i) scores[i] = std::sin(static_cast<float>(i));
  const std::vector<float> reference(p, 2);
  const std::vector<float> exponent{1.25F};
  const auto gradients = [&](int threads) {
    const bregot::NormaliserLayer<float> layer(bregot::Context::cpu({threads}), {bregot::power(2)});
    std::vector<float> weights(p);
    std::array found{weights, weights, exponent};
    const auto row = [&](auto& values) { return bregot::view(values, {1, p}); };
    layer.forward(row(scores), {reference, exponent}, row(weights));
    layer.backward(row(weights), {reference, exponent}, row(scores),
                   {row(found[0]), row(found[1]), found[2]});
    return found;
  };
  EXPECT_EQ(gradients(1), gradients(3));
}

}  // namespace
}  // namespace layers
