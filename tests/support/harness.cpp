#include "tests/support/harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace harness {
namespace {

using bregot::Device;

std::string label(const Target& target) {
  return std::string(target.device == Device::cuda ? "Cuda_" : "Cpu_") +
         (target.forced.empty() ? "auto" : target.forced) + (target.single ? "_f32" : "_f64");
}

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
  return {values.begin(), values.end()};
}

template <class To, class From>
void append(std::vector<To>& to, const std::vector<From>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

/// A view of part of `values`, or none if it is empty.
template <class Real>
bregot::View<const Real> part(const std::vector<Real>& values, Index step,
                              const bregot::Layout& layout) {
  if (values.empty()) return {};
  return {values.data() + step * layout.size(), layout};
}

template <class Real>
void finish(bregot::Aggregator<Real>& mix, Outcome& outcome) {
  append(outcome.weights, mix.weights().to_vector());
  outcome.accounts = mix.accounts();
  outcome.statuses = mix.statuses();
  for (Index b = 0; b < mix.batch(); ++b) outcome.learner_losses.push_back(mix.learner_losses(b));
}

}  // namespace

void PrintTo(const Target& target, std::ostream* out) { *out << label(target); }
std::string name_of(const testing::TestParamInfo<Target>& info) { return label(info.param); }

std::vector<Target> targets() {
  std::vector<Target> all;
  for (const bool single : {true, false}) {
    for (const char* set : {"avx512", "avx2", "neon", "baseline"}) {
      all.push_back({Device::cpu, set, single});
    }
    for (const char* regime : {"", "block", "shared", "grid"}) {
      all.push_back({Device::cuda, regime, single});
    }
  }
  const auto sets = bregot::capabilities().instruction_sets;
  std::erase_if(all, [&](const Target& target) {
    return target.device == Device::cpu && std::ranges::count(sets, target.forced) == 0;
  });
  return all;
}

const std::vector<std::string>& divergences() {
  static const std::vector<std::string> names{
      "kl",           "euclidean",   "itakura-saito", "chi2",        "reverse-kl",
      "hellinger",    "tsallis:0.1", "tsallis:0.5",   "tsallis:0.9", "tsallis:1.000001",
      "tsallis:1.25", "tsallis:1.5", "tsallis:1.8",   "tsallis:2",   "tsallis:3",
      "power:0.001",  "power:0.999", "power:1.5",     "power:2.5"};
  return names;
}

const std::vector<std::string>& few_divergences() {
  static const std::vector<std::string> names{"kl", "euclidean", "hellinger", "tsallis:1.25"};
  return names;
}

const std::string& cuda_problem() {
  static const std::string problem = bregot::capabilities().cuda_problem;
  return problem;
}

bool full_run() { return std::getenv("BREGOT_FULL_TESTS") != nullptr; }

bregot::Rule rule_of(const reference::Setup& setup) {
  const auto divergence = bregot::Divergence::parse(setup.divergence);
  const bregot::Rate rate = setup.rate > 0 ? bregot::Rate(setup.rate) : bregot::Rate();
  const auto correction =
      setup.corrected ? bregot::Correction::quadratic : bregot::Correction::none;
  if (setup.mirror) return bregot::Mirror{divergence, rate, correction};
  return bregot::Leader{divergence, rate, correction};
}

bregot::AggregatorOptions options_of(const reference::Setup& setup, Index batch) {
  bregot::AggregatorOptions options{.batch = batch, .prior = setup.prior};
  if (!setup.loss.empty()) {
    options.loss = bregot::Loss::parse(setup.loss);
    options.gradient = setup.gradient;
  }
  return options;
}

reference::Vector row_of(const Numbers& table, Index row, Index width) {
  return {table.begin() + row * width, table.begin() + (row + 1) * width};
}

double max_distance(std::span<const double> x, const reference::Vector& y) {
  if (x.size() != y.size()) return HUGE_VAL;
  double most = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto distance = static_cast<double>(std::abs(x[i] - y[i]));
    if (std::isnan(distance)) return distance;
    most = std::max(most, distance);
  }
  return most;
}

double max_distance(std::span<const double> x, std::span<const double> y) {
  return max_distance(x, reference::Vector(y.begin(), y.end()));
}

double l1_distance(const reference::Vector& x, const reference::Vector& y) {
  reference::Number sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += std::abs(x[i] - y.at(i));
  return static_cast<double>(sum);
}

void Suite::SetUp() {
  if (on_gpu() && !cuda_problem().empty()) GTEST_SKIP() << cuda_problem();
  setenv(on_gpu() ? "BREGOT_CUDA_REGIME" : "BREGOT_CPU_TARGET", GetParam().forced.c_str(), 1);
  context_ = on_gpu() ? bregot::Context::cuda() : bregot::Context::cpu();
  unsetenv("BREGOT_CUDA_REGIME");
  unsetenv("BREGOT_CPU_TARGET");
}

bool Suite::simulated() const { return context_.description().starts_with("ptxsim"); }

double Suite::epsilon() { return GetParam().single ? 0x1p-23 : 0x1p-52; }

double Suite::rounded(double x) { return GetParam().single ? static_cast<float>(x) : x; }

Numbers Suite::normal(Index count, double deviation, double mean) {
  std::normal_distribution<double> law(mean, deviation);
  Numbers values(static_cast<std::size_t>(count));
  for (double& value : values) value = rounded(law(random_));
  return values;
}

Numbers Suite::uniform(Index count, double low, double high) {
  std::uniform_real_distribution<double> law(low, high);
  Numbers values(static_cast<std::size_t>(count));
  for (double& value : values) value = rounded(law(random_));
  return values;
}

Index Suite::integer(Index low, Index high) {
  return std::uniform_int_distribution<Index>(low, high)(random_);
}

Rounds Suite::losses(Index rounds, Index batch, Index learners) {
  return {rounds, batch, learners, uniform(rounds * batch * learners)};
}

Rounds Suite::forecasts(Index rounds, Index batch, Index learners, const std::string& loss) {
  Rounds data{rounds, batch, learners, normal(rounds * batch * learners),
              uniform(rounds * batch, 0.5, 2)};
  for (double& target : data.targets) {
    if (loss == "hinge" || loss == "logistic") target = 1;
    if (integer(0, 1) == 0) target = -target;
  }
  return data;
}

void Suite::add_sleepers(Rounds& data, double share, bool graded) {
  data.awake = uniform(static_cast<Index>(data.values.size()));
  for (std::size_t i = 0; i < data.awake.size(); ++i) {
    double& wake = data.awake[i];
    wake = wake < share ? 0 : (graded && wake < 0.8 ? wake : 1);
    if (wake == 0) data.values[i] = std::numeric_limits<double>::quiet_NaN();
  }
}

Solved Suite::normalise(const Numbers& scores, Index learners,
                        bregot::NormaliserOptions options) const {
  options.on_bad_data = bregot::OnBadData::record;
  const Index rows = static_cast<Index>(scores.size()) / learners;
  return in_precision([&]<class Real>(Real) {
    const auto input = converted<Real>(scores);
    std::vector<Real> weights(input.size());
    std::vector<Real> constants(static_cast<std::size_t>(rows));
    bregot::Normaliser<Real> normaliser(context(), rows, learners, options);
    normaliser.solve(bregot::view(input, {rows, learners}), bregot::view(weights, {rows, learners}),
                     constants);
    return Solved{converted<double>(weights), converted<double>(constants), normaliser.statuses()};
  });
}

Outcome Suite::replay(const Rounds& data, const bregot::Rule& rule,
                      bregot::AggregatorOptions options) const {
  options.batch = data.batch;
  options.on_bad_data = bregot::OnBadData::record;
  return in_precision([&]<class Real>(Real) {
    const bregot::Layout table{data.rounds, data.batch, data.learners};
    const bregot::Layout column{data.rounds, data.batch};
    const auto values = converted<Real>(data.values);
    const auto targets = converted<Real>(data.targets);
    const auto awake = converted<Real>(data.awake);
    std::vector<Real> played(values.size());
    std::vector<Real> losses(static_cast<std::size_t>(column.size()));
    std::vector<Real> mixed(targets.size());
    Outcome outcome;
    outcome.draws.resize(losses.size());
    bregot::Aggregator<Real> mix(context(), data.learners, rule, options);
    mix.replay({part(values, 0, table), part(targets, 0, column), part(awake, 0, table)},
               {bregot::view(losses, column),
                mixed.empty() ? bregot::View<Real>() : bregot::view(mixed, column),
                bregot::view(outcome.draws, column), bregot::view(played, table)});
    append(outcome.played, played);
    append(outcome.mixture_losses, losses);
    append(outcome.forecasts, mixed);
    finish(mix, outcome);
    return outcome;
  });
}

Outcome Suite::round_by_round(const Rounds& data, const bregot::Rule& rule,
                              bregot::AggregatorOptions options) const {
  options.batch = data.batch;
  options.on_bad_data = bregot::OnBadData::record;
  return in_precision([&]<class Real>(Real) {
    const auto values = converted<Real>(data.values);
    const auto targets = converted<Real>(data.targets);
    const auto awake = converted<Real>(data.awake);
    Outcome outcome;
    bregot::Aggregator<Real> mix(context(), data.learners, rule, options);
    for (Index t = 0; t < data.rounds; ++t) {
      const bregot::Feedback<Real> round{part(values, t, {data.batch, data.learners}),
                                         part(targets, t, {data.batch}),
                                         part(awake, t, {data.batch, data.learners})};
      append(outcome.played, mix.weights(round.awake).to_vector());
      append(outcome.draws, mix.draw(round.awake).to_vector());
      if (!targets.empty()) {
        append(outcome.forecasts, mix.forecast(round.values, round.awake).to_vector());
      }
      mix.update(round);
    }
    finish(mix, outcome);
    return outcome;
  });
}

}  // namespace harness
