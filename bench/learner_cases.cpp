#include "learner_cases.hpp"

#include <cmath>
#include <memory>
#include <random>
#include <vector>

#include "print.hpp"

namespace bench {
namespace {

using bregot::Index;

template <class Real>
std::vector<Real> normal(Index count) {
  std::mt19937_64 random(static_cast<std::uint64_t>(count));
  std::vector<Real> values(static_cast<std::size_t>(count));
  std::normal_distribution<Real> law;
  std::ranges::generate(values, [&] { return law(random); });
  return values;
}

template <class Real>
bregot::LearnerSet<Real> set_of(const bregot::Context& context, const std::string& kind,
                                Index learners, Index features) {
  using Set = bregot::LearnerSet<Real>;
  if (kind == "stumps" || kind == "sparse") {
    const Index each = kind == "stumps" ? 1 : std::min<Index>(4, features);
    std::vector<Index> offsets{0};
    std::vector<Index> indices;
    for (Index i = 0; i < learners; ++i) {
      for (Index k = 0; k < each; ++k) indices.push_back((i * 7 + k) % features);
      offsets.push_back(std::ssize(indices));
    }
    const std::vector<Real> values = normal<Real>(learners * each);
    return kind == "stumps" ? Set::stumps(context, {features, indices, values})
                            : Set::sparse(context, {features, offsets, indices, values});
  }
  expect(kind == "linear" || kind == "logistic" || kind == "multiclass", "the set " + kind);
  return Set::draws(context,
                    {.learners = learners,
                     .features = features,
                     .classes = kind == "multiclass" ? 4 : 0,
                     .link = kind == "logistic" ? bregot::Link::logistic : bregot::Link::identity,
                     .law = bregot::Law::uniform,
                     .scale = std::sqrt(3 / static_cast<double>(features))});
}

/// [d, p]: the forecasts for each unit vector.
template <class Real>
void print_coefficients(const bregot::LearnerSet<Real>& set) {
  const Index features = set.features();
  std::vector<Real> identity(static_cast<std::size_t>(features * features));
  for (Index k = 0; k < features; ++k) identity[k * (features + 1)] = 1;
  const bregot::Layout layout{features, set.learners()};
  std::vector<Real> coefficients(static_cast<std::size_t>(layout.size()));
  set.evaluate(bregot::view(identity, {features, features}), bregot::view(coefficients, layout));
  print("coefficients", coefficients.data(), layout);
}

}  // namespace

template <class Real>
Case make_learner_case(const bregot::Context& context, const Words& words) {
  expect(words.size() == 7, "the learner case");
  const auto sizes = sizes_of(words[5], 3);
  const Index rounds = sizes[0];
  const Index features = sizes[1];
  const std::string& call = words[6];
  expect(call == "replay" || call == "update" || call == "play" || call == "summary", call);
  const bregot::Rate rate = words[4] == "auto" ? bregot::Rate() : bregot::Rate(std::stod(words[4]));
  const auto mix = std::make_shared<bregot::Ensemble<Real>>(
      set_of<Real>(context, words[3], sizes[2], features), bregot::Leader{bregot::kl(), rate});

  std::vector<Real> targets = normal<Real>(rounds);
  const bool multiclass = mix->set().classes() > 0;
  for (Index t = 0; t < rounds && multiclass; ++t) targets[t] = static_cast<Real>(t % 4);
  const auto xs = std::make_shared<bregot::Array<Real>>(context, normal<Real>(rounds * features));
  const auto ys = std::make_shared<bregot::Array<Real>>(context, targets);
  return {.run =
              [=] {
                const bregot::View<const Real> table = bregot::view(*xs, {rounds, features});
                const bregot::View<const Real> column = *ys;
                if (call == "replay") mix->replay({table, column});
                for (Index t = 0; t < rounds && call != "replay"; ++t) {
                  const bregot::View<const Real> x(table.data() + t * features, {features},
                                                   table.device());
                  const bregot::View<const Real> y(column.data() + t, {1}, column.device());
                  if (call == "update") {
                    mix->update({x, y});
                  } else if (call == "play") {
                    static_cast<void>(multiclass ? mix->probabilities(x) : mix->forecast(x));
                    mix->update({.targets = y});
                  } else {
                    static_cast<void>(mix->quantiles(x, {0.05, 0.5, 0.95}));
                    static_cast<void>(mix->posterior_mean());
                    static_cast<void>(mix->effective_sample_size());
                  }
                }
                mix->aggregator().check();
              },
          .items = rounds * sizes[2],
          .print_inputs =
              [=] {
                print_coefficients(mix->set());
                print("features", xs->to_vector().data(), {rounds, features});
                print("targets", targets.data(), {rounds, 1, 1});
              },
          .print_results = [=] { print_results(mix->aggregator()); },
          .checkpoint = [=] { return mix->aggregator().checkpoint(); },
          .restore = [=](const bregot::Checkpoint& start) { mix->aggregator().restore(start); }};
}

template Case make_learner_case<float>(const bregot::Context&, const Words&);
template Case make_learner_case<double>(const bregot::Context&, const Words&);

}  // namespace bench
