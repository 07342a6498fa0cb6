#include "cases.hpp"

#include <cmath>
#include <memory>
#include <numbers>

#include "floor_cases.hpp"
#include "learner_cases.hpp"
#include "normal.hpp"
#include "print.hpp"
#include "transport_cases.hpp"
#include "variational_cases.hpp"
#include "words.hpp"

namespace bench {
namespace {

using bregot::Array;
using bregot::Index;

template <class Real>
Case normalise(Stock& stock, const bregot::Context& context, const Words& words) {
  expect(words.size() == 7 && (words[4] == "automatic" || words[4] == "bisection"), "the method");
  const auto sizes = sizes_of(words[5], 2);
  const bregot::Layout layout{sizes[0], sizes[1]};
  const auto method =
      words[4] == "bisection" ? bregot::Method::bisection : bregot::Method::automatic;
  const auto normaliser = std::make_shared<bregot::Normaliser<Real>>(
      context, sizes[0], sizes[1],
      bregot::NormaliserOptions{.divergence = bregot::Divergence::parse(words[3]),
                                .method = method});
  const auto scores = normal<Real>(stock, context, layout.size(), std::stod(words[6]));
  const auto weights = std::make_shared<Array<Real>>(context, layout.size());
  return {[=] {
            normaliser->solve(start_of(scores, layout), bregot::view(*weights, layout));
            context.synchronize();
          },
          layout.size(), [=] { print("scores", scores.data(), layout); },
          [=] { print("weights", weights->to_vector().data(), layout); }};
}

bregot::Rule rule_of(const Words& words, Index learners) {
  const bregot::Rate rate = words[4] == "auto" ? bregot::Rate() : bregot::Rate(std::stod(words[4]));
  const Words name = split(words[3], ':');
  if (name.at(0) == "transport") return transport_rule(name.at(1), learners, rate);
  if (name[0] == "ml-poly") return bregot::MlPoly{};
  if (name[0] == "boa") return bregot::Boa{};
  if (name[0] == "fixed-share") return bregot::FixedShare{};
  if (name[0] == "ridge") return bregot::Ridge{std::stod(name.at(1))};
  if (name[0] == "auto") return bregot::Auto{};
  if (name[0] == "mirror") return bregot::Mirror{bregot::Divergence::parse(name.at(1)), rate};
  return bregot::Leader{bregot::Divergence::parse(words[3]), rate};
}

bool follows_targets(const std::string& option) {
  return option == "clustered" || option == "heavy" || option == "wild";
}

bregot::AggregatorOptions options_of(const std::string& option, Index batch, Index learners) {
  if (option == "losses") return {.batch = batch};
  bregot::AggregatorOptions options{
      .batch = batch, .loss = bregot::square_loss(), .bandit = option == "bandit"};
  if (option == "interval") options.intervals = {0.9};
  options.debias = option == "debias";
  const bool calibrates = options.debias || !options.intervals.empty();
  if (option.empty() || follows_targets(option) || options.bandit || calibrates) return options;
  // Evenly spread over [0, 1], in an order that has no pattern.
  for (Index i = 0; i < learners; ++i) {
    options.criteria.push_back(std::fmod(static_cast<double>(i) * std::numbers::phi, 1.0));
  }
  options.budgets = {std::stod(option)};
  return options;
}

/// The targets plus independent errors, whose deviation grows from ½ to 2 along the learners. If
/// `heavy`, they are Student's t with 4 degrees of freedom; if `wild`, the first learner is far
/// off.
template <class Real>
std::shared_ptr<Array<Real>> clustered(Stock& stock, const bregot::Context& context, Index rows,
                                       Index learners, const std::string& option) {
  const bregot::Context host = bregot::Context::cpu();
  const Real* errors = normal<Real>(stock, host, rows * learners, 1).data();
  const Real* targets = normal<Real>(stock, host, rows, 1).data();
  std::vector<Real> values(static_cast<std::size_t>(rows * learners));
  std::mt19937_64 random(1);
  std::student_t_distribution<Real> student(4);
  for (Index k = 0; k < std::ssize(values); ++k) {
    const Real place = static_cast<Real>(k % learners) / static_cast<Real>(learners);
    const Real error = option == "heavy" ? student(random) : errors[k] * (1 + 3 * place) / 2;
    values[k] = targets[k / learners] + error;
    if (option == "wild" && k % learners == 0) values[k] += 10000;
  }
  return std::make_shared<Array<Real>>(context, values);
}

template <class Real>
Case rounds(Stock& stock, const bregot::Context& context, const Words& words) {
  const auto sizes = sizes_of(words[5], 3);
  const Index length = sizes[0];
  const Index batch = sizes[1];
  const Index learners = sizes[2];
  const std::string option = words.size() > 6 ? words[6] : "";
  const auto options = options_of(option, batch, learners);
  const auto mix = std::make_shared<bregot::Aggregator<Real>>(context, learners,
                                                              rule_of(words, learners), options);
  const bool frame = words[0] == "frame";
  const bregot::Context home = frame || words[0] == "host" ? bregot::Context::cpu() : context;
  const bregot::Layout table{length, batch, learners};
  const auto own = follows_targets(option)
                       ? clustered<Real>(stock, home, length * batch, learners, option)
                       : nullptr;
  const auto x = start_of(
      own ? bregot::View<const Real>(*own) : normal<Real>(stock, home, table.size(), 1),
      frame ? bregot::Layout::strided({length, batch, learners}, {batch, 1, length * batch})
            : table);
  const auto y = options.loss
                     ? start_of(normal<Real>(stock, home, length * batch, 1), {length, batch})
                     : bregot::View<const Real>();
  const bool whole = words[0] != "update";
  expect(whole || y.given(), "an update without targets");
  return {.run =
              [=, keeps_values = own] {
                if (whole) mix->replay({.values = x, .targets = y});
                for (Index t = 0; t < length && !whole; ++t) {
                  mix->update(
                      {.values = {x.data() + t * batch * learners, {batch, learners}, x.device()},
                       .targets = {y.data() + t * batch, {batch}, y.device()}});
                }
                mix->check();
              },
          .items = table.size(),
          .print_inputs =
              [=] {
                expect(!frame, "a column-major table for a peer");
                print("values", x.data(), table);
                if (y.given()) print("targets", y.data(), {length, batch, 1});
                if (!options.criteria.empty())
                  print("criteria", options.criteria.data(), {learners});
              },
          .print_results = [=] { print_results(*mix); },
          .checkpoint = [=] { return mix->checkpoint(); },
          .restore = [=](const bregot::Checkpoint& start) { mix->restore(start); }};
}

template <class Real>
Case make(Stock& stock, const bregot::Context& context, const Words& words) {
  if (words[0] == "normalise") return normalise<Real>(stock, context, words);
  if (words[0] == "floor") return make_floor_case<Real>(context, words);
  if (words[0] == "learners") return make_learner_case<Real>(context, words);
  if (words[0] == "variational") return make_variational_case<Real>(stock, context, words);
  if (words[0] == "sinkhorn" || words[0] == "step")
    return make_transport_case<Real>(context, words);
  const Words jobs{"replay", "update", "host", "frame"};
  expect(words.size() <= 7 && std::ranges::count(jobs, words[0]) > 0, "the job");
  return rounds<Real>(stock, context, words);
}

}  // namespace

Case make_case(const std::string& name, Stock& stock) {
  const Words words = split(name, '/');
  expect(words.size() >= 6 && (words[2] == "f32" || words[2] == "f64"), name);
  const Words device = split(words[1], ':');
  expect(words[1] == "cuda" || (!device.empty() && device[0] == "cpu"), "the device " + words[1]);
  if (!stock.contexts.contains(words[1])) {
    const int threads = device.size() > 1 ? std::stoi(device[1]) : 1;
    stock.contexts.emplace(
        words[1], words[1] == "cuda" ? bregot::Context::cuda() : bregot::Context::cpu({threads}));
  }
  const bregot::Context& context = stock.contexts.at(words[1]);
  Case made =
      words[2] == "f32" ? make<float>(stock, context, words) : make<double>(stock, context, words);
  made.simulated = context.description().starts_with("ptxsim");
  return made;
}

}  // namespace bench
