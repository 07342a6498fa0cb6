// Bad arguments are refused before anything changes, by a message that names the cause.

#include <cmath>

#include "tests/support/harness.hpp"
#include "tests/support/refusal.hpp"

namespace {

using namespace bregot;
using harness::Numbers;
using harness::refused;

auto making(Index learners, const Rule& rule = {}, const AggregatorOptions& options = {}) {
  return [=] { return Aggregator<float>(Context::cpu(), learners, rule, options); };
}

TEST(Names, ReadBackWhatTheyPrint) {
  for (const std::string& name : harness::divergences()) {
    EXPECT_EQ(Divergence::parse(name).name(), name);
  }
  for (const char* name :
       {"square", "absolute", "percentage", "pinball:0.9", "hinge", "logistic"}) {
    EXPECT_EQ(Loss::parse(name).name(), name);
  }
  EXPECT_EQ(Divergence(), kl());
  EXPECT_EQ(Divergence::parse("power:3"), power(3));
  EXPECT_EQ(Loss::parse("pinball:0.25"), pinball_loss(0.25));
}

TEST(Names, UnknownOnesListTheChoices) {
  EXPECT_TRUE(refused([] { return Divergence::parse("kll"); }, {"kll", "hellinger", "tsallis:Q"}));
  EXPECT_TRUE(refused([] { return Divergence::parse("kl:2"); }, {"kl:2"}));
  EXPECT_TRUE(refused([] { return Divergence::parse("tsallis"); }, {"number"}));
  EXPECT_TRUE(refused([] { return Divergence::parse("power:1x"); }, {"power:1x", "number"}));
  EXPECT_TRUE(refused([] { return tsallis(0); }, {"exponent", "positive"}));
  EXPECT_TRUE(refused([] { return power(NAN); }, {"nan"}));
  EXPECT_TRUE(refused([] { return Loss::parse("l2"); }, {"l2", "pinball:TAU"}));
  EXPECT_TRUE(refused([] { return pinball_loss(1); }, {"level", "1"}));
}

TEST(Arguments, SizesAndRates) {
  EXPECT_TRUE(refused(making(0), {"learners", "0"}));
  EXPECT_TRUE(refused(making(2, {}, {.batch = -1}), {"batch", "-1"}));
  EXPECT_TRUE(refused(making(Index{1} << 40, {}, {.batch = Index{1} << 40}), {"memory"}));
  EXPECT_TRUE(refused([] { return Rate(-1); }, {"rate", "-1"}));
  EXPECT_TRUE(refused([] { return Rate(HUGE_VAL); }, {"rate", "inf"}));
  EXPECT_TRUE(refused(making(2, Leader{.rate = 1e-60}), {"1e-60", "precision"}));
  EXPECT_TRUE(refused(making(2, Leader{.rate = {1, 2}}, {.batch = 3}), {"2 rates", "3"}));
  EXPECT_TRUE(refused(making(2, Leader{.correction = Correction::quadratic}), {"fixed `rate`"}));
  EXPECT_TRUE(refused(making(2, {}, {.gradient = true}), {"gradient"}));
  EXPECT_TRUE(refused(making(2, {}, {.first_id = -4}), {"first_id", "-4"}));
  EXPECT_TRUE(refused([] { return Context::cpu({.threads = -2}); }, {"threads", "-2"}));
}

TEST(Arguments, PriorsAndReferences) {
  EXPECT_TRUE(refused(making(2, {}, {.prior = {1, -1}}), {"prior", "learner 1", "-1"}));
  EXPECT_TRUE(refused(making(2, {}, {.prior = {NAN, 1}}), {"learner 0", "nan"}));
  EXPECT_TRUE(refused(making(2, {}, {.prior = {1, 1, 1}}), {"3 values", "2 learners"}));
  EXPECT_TRUE(
      refused(making(2, {}, {.batch = 2, .prior = {1, 1, 0, 0}}), {"problem 1", "0 for every"}));
  EXPECT_TRUE(refused(making(2, Leader{power(9)}, {.prior = {1, 1e-9}}), {"automatic rate"}));
  EXPECT_TRUE(refused([] { return Normaliser<float>(Context::cpu(), 1, 2, {euclidean(), {1, 2}}); },
                      {"euclidean", "reference"}));
}

TEST(Arguments, PriorsOfAnyScaleAreNormalised) {
  const auto start = [](const Numbers& prior) {
    return Aggregator<double>(Context::cpu(), 2, {}, {.prior = prior}).weights().to_vector();
  };
  EXPECT_EQ(start({0x1.8p1023, 0x1p1022}), (Numbers{0.75, 0.25}));
  EXPECT_EQ(start({0x3p-1074, 0x1p-1074}), (Numbers{0.75, 0.25}));
}

TEST(Arguments, ShapesAreCheckedBeforeAnythingChanges) {
  Aggregator<double> mix(Context::cpu(), 3, {}, {.batch = 2});
  Aggregator<double> forecaster(Context::cpu(), 3, {}, {.loss = square_loss()});
  const Numbers row(3);
  Numbers table(12);
  Numbers out(4);
  EXPECT_TRUE(
      refused([&] { mix.update(table); }, {"values", "[12]", "[batch, learners] = [2, 3]"}));
  EXPECT_TRUE(refused([&] { mix.replay(row); }, {"values", "rounds"}));
  EXPECT_TRUE(refused([&] { mix.update({.values = row, .awake = out}); }, {"awake", "[4]"}));
  EXPECT_TRUE(refused([&] { mix.update(row, 1); }, {"targets", "loss"}));
  EXPECT_TRUE(refused([&] { mix.update(Feedback<double>{}); }, {"values", "missing"}));
  EXPECT_TRUE(refused([&] { forecaster.update(row); }, {"targets"}));
  EXPECT_TRUE(
      refused([&] { forecaster.replay({view(table, {4, 3}), row}); }, {"targets", "[3]", "[4]"}));
  EXPECT_TRUE(
      refused([&] { mix.replay({view(table, {4, 3})}, {out}); }, {"mixture_loss", "[4, 2]"}));
  EXPECT_TRUE(refused(
      [&] { mix.replay({view(table, {4, 3})}, {view(out, Layout::strided({4, 2}, {1, 0}))}); },
      {"stride 0"}));
  EXPECT_TRUE(refused([&] { mix.update(View<const double>(nullptr, {3})); }, {"null"}));
  EXPECT_TRUE(
      refused([&] { mix.update(View<const double>(row.data(), {3}, Device::cuda)); }, {"CPU"}));
  EXPECT_TRUE(refused([&] { return mix.account(2); }, {"problem 2"}));
  EXPECT_TRUE(refused([&] { return mix.weights().item(); }, {"6"}));
  EXPECT_EQ(mix.account().rounds, 0);
  EXPECT_EQ(forecaster.account().rounds, 0);

  Normaliser<double> normaliser(Context::cpu(), 2, 2);
  EXPECT_TRUE(
      refused([&] { normaliser.solve(view(table, {6, 2}), view(table, {6, 2})); }, {"6 rows"}));
  EXPECT_TRUE(refused([&] { normaliser.solve(view(out, {2, 2}), out); }, {"weights", "[4]"}));
  EXPECT_TRUE(refused(
      [&] { normaliser.solve(view(out, {2, 2}), view(out, Layout::strided({2, 2}, {1, 2}))); },
      {"same strides"}));
}

TEST(Arguments, Layouts) {
  Numbers values(6);
  EXPECT_TRUE(refused([&] { return view(values, {4, 2}); }, {"8", "6"}));
  EXPECT_TRUE(refused([&] { return view(values, {2, 2}); }, {"4", "6"}));
  EXPECT_TRUE(refused([&] { return view(values, Layout::strided({2, 2}, {5, 1})); }, {"7", "6"}));
  EXPECT_TRUE(refused([] { return Layout{1, -2}; }, {"-2"}));
  EXPECT_TRUE(refused([] { return Layout{1, 1, 1, 1}; }, {"at most 3"}));
  EXPECT_TRUE(refused([] { return Layout::strided({2, 2}, {1}); }, {"strides"}));
  EXPECT_EQ(view(values, {3, 2}).layout().stride(0), 2);
}

TEST(Arguments, TooMuchMemoryGivesTheSize) {
  EXPECT_TRUE(refused<MemoryError>(making(Index{1} << 50),
                                   {"GiB for a batch of 1 with 1125899906842624 learners"}));
}

TEST(Contexts, AnAbsentGpuIsAnErrorThatSaysWhy) {
  if (harness::cuda_problem().empty()) GTEST_SKIP() << "there is a CUDA device";
  EXPECT_TRUE(refused<BackendError>([] { return Context::cuda(); }, {"CUDA is unavailable: "}));
}

}  // namespace
