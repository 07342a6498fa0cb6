// Replays every rule in every kind of setting, and prints or checks the results.
//
//   bregot_baseline cpu|cuda          prints them, which is how baseline.txt is made
//   bregot_baseline cpu|cuda FILE     compares them with a file
//
// The bits must be equal where the compiler, the C library and the instruction set are those on the
// file's first line. Elsewhere the totals must agree to a tolerance.

#include <gnu/libc-version.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <map>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "bregot/bregot.hpp"

namespace {

using namespace bregot;

constexpr Index rounds = 12;

/// From integers alone, so that every machine has the same inputs.
class Numbers {
 public:
  double next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(state_ >> 44U) * 0x1p-20;
  }
  template <class Real>
  std::vector<Real> many(Index count, double low = 0) {
    std::vector<Real> values(static_cast<std::size_t>(count));
    for (Real& value : values) value = static_cast<Real>(low + next());
    return values;
  }

 private:
  std::uint64_t state_ = 1;
};

/// FNV-1a.
struct Digest {
  std::uint64_t bits = 0xcbf29ce484222325U;

  template <class T>
  void add(const std::vector<T>& values) {
    for (const std::byte byte : std::as_bytes(std::span(values))) {
      bits = (bits ^ static_cast<std::uint64_t>(byte)) * 0x100000001b3U;
    }
  }
};

struct Setting {
  std::string name;
  Index learners;
  AggregatorOptions options;
  bool sleepers = false;
};

std::vector<Setting> settings() {
  Numbers numbers;
  const auto prior = numbers.many<double>(7, 0.125);
  const auto criteria = numbers.many<double>(7);
  return {
      {"losses", 7, {}},
      {"forecasts", 7, {.batch = 2, .loss = square_loss()}},
      {"sleepers", 7, {.prior = prior, .loss = square_loss()}, true},
      {"absolute", 7, {.loss = absolute_loss(), .gradient = false, .average = true}, true},
      {"late", 7, {.loss = square_loss(), .delay = 2, .block = 3}, true},
      {"levels", 7, {.batch = 3, .levels = {0.25, 0.5, 0.75}}},
      {"criteria", 7, {.loss = square_loss(), .criteria = criteria}},
      {"budget", 7, {.criteria = criteria, .budgets = {0.375}}},
      {"bandit", 7, {.seed = 3, .bandit = true}},
      {"batch", 5, {.batch = 64, .loss = square_loss()}},
      {"long", 2100, {}},
  };
}

std::vector<std::pair<std::string, Rule>> rules(Index learners) {
  const Cost cost = absolute_cost(Numbers().many<double>(learners));
  return {
      {"auto", Auto{}},
      {"leader", Leader{}},
      {"leader-chi2", Leader{.divergence = chi2()}},
      {"leader-corrected", Leader{.rate = 0.5, .correction = Correction::quadratic}},
      {"mirror", Mirror{.divergence = tsallis(0.5), .rate = 0.5}},
      {"mirror-tuned", Mirror{}},
      {"transport", Transport{cost}},
      {"tracking", Tracking{.cost = cost, .rate = 0.5}},
      {"tracking-tuned", Tracking{cost}},
      {"transport-proximal", TransportProximal{.cost = cost, .rate = 0.5}},
      {"transport-leader", TransportLeader{.cost = cost, .rate = 0.5}},
      {"fixed-share", FixedShare{}},
      {"fixed-share-0", FixedShare{.rate = 2, .share = 0, .forget = 0.125}},
      {"boa", Boa{}},
      {"ml-poly", MlPoly{.forget = 0.125}},
      {"ml-prod", MlProd{}},
      {"ml-ewa", MlEwa{}},
      {"ogd", Ogd{}},
      {"ridge", Ridge{}},
      {"uniform", Uniform{}},
  };
}

struct Outcome {
  std::string digest = "refused";
  double loss = 0;      ///< The mixtures' mean.
  double position = 0;  ///< The mean place of the last weights, from 0 to 1.
};

template <class Real>
Outcome replay(const Context& context, const Rule& rule, const Setting& setting) {
  const Index batch = setting.options.batch;
  const Layout table{rounds, batch, setting.learners};
  const Layout column{rounds, batch};
  Numbers numbers;
  const auto values = numbers.many<Real>(table.size());
  const auto targets = numbers.many<Real>(column.size());
  auto awake = numbers.many<Real>(table.size());
  for (Real& share : awake) share = share < 0.25 ? 0 : std::fmin(2 * share, Real(1));
  std::vector<Real> played(values.size());
  std::vector<Real> losses(targets.size());
  std::vector<Real> forecasts(targets.size());

  Feedback<Real> feedback{.values = view(values, table)};
  Trace<Real> trace{.mixture_loss = view(losses, column), .weights = view(played, table)};
  if (setting.sleepers) feedback.awake = view(awake, table);
  if (setting.options.loss || !setting.options.levels.empty()) {
    feedback.targets = view(targets, column);
    trace.forecasts = view(forecasts, column);
  }
  Aggregator<Real> mix(context, setting.learners, rule, setting.options);
  mix.replay(feedback, trace);

  Outcome outcome;
  Digest digest;
  const std::vector<Real> weights = mix.weights().to_vector();
  for (const auto& traced : {played, losses, forecasts, weights}) digest.add(traced);
  digest.add(mix.learner_losses());
  for (const Account& account : mix.accounts()) {
    const Spending spending = account.spending.value_or(Spending{});
    digest.add(std::vector{account.uniform_loss, account.regret, account.rate, spending.mean,
                           spending.drawn_mean});
    for (const auto& figure :
         {account.gap, account.regret_bound, account.gap_bound, account.a_priori_bound,
          account.transport_residual, account.log_smoothing_mass, account.drawn_loss,
          account.best_mixture_loss, account.mixture_regret_bound, account.crps}) {
      digest.add(std::vector{figure.value_or(-1)});
    }
    outcome.loss += account.mixture_loss / static_cast<double>(rounds * batch);
  }
  for (Index k = 0; k < std::ssize(weights); ++k) {
    outcome.position += weights[k] * static_cast<double>(k % setting.learners) /
                        static_cast<double>(setting.learners * batch);
  }
  outcome.digest = (std::ostringstream() << std::hex << digest.bits).str();
  return outcome;
}

std::map<std::string, Outcome> outcomes(const Context& context) {
  const bool on_cpu = context.device() == Device::cpu;
  std::map<std::string, Outcome> all;
  for (const Setting& setting : settings()) {
    for (const auto& [name, rule] : rules(setting.learners)) {
      // A simulator takes minutes over the large cases of these.
      const bool large = setting.learners * setting.options.batch > 100;
      const bool slow = name.starts_with("transport-") || name.ends_with("-tuned");
      if (!on_cpu && large && slow) continue;
      const std::string label = name + "/" + setting.name;
      Outcome& single = all[label + "/f32"];
      Outcome& twice = all[label + "/f64"];
      try {
        single = replay<float>(context, rule, setting);
        twice = replay<double>(context, rule, setting);
      } catch (const ArgumentError&) {
        continue;
      }
    }
  }
  return all;
}

int compare(const std::map<std::string, Outcome>& found, const std::string& platform,
            std::istream& file) {
  std::string name;
  std::getline(file, name);
  const bool exact = name == platform;
  std::map<std::string, Outcome> recorded;
  for (Outcome old; file >> name >> old.digest >> old.loss >> old.position;) recorded[name] = old;

  int failed = 0;
  for (const auto& [label, now] : found) {
    const Outcome& old = recorded[label];
    const auto close = [&](const Outcome& one, const Outcome& other) {
      const double tolerance = label.ends_with("f32") ? 1e-4 : 1e-8;
      return std::fabs(one.loss - other.loss) <= tolerance &&
             std::fabs(one.position - other.position) <= tolerance;
    };
    // Two results in float may be rounded to either side of the true one, which double gives.
    const Outcome& in_double = recorded[label.substr(0, label.size() - 2) + "64"];
    const Outcome& expected = close(old, in_double) ? in_double : old;
    if (close(now, expected) && (!exact || now.digest == old.digest)) continue;
    ++failed;
    std::printf("%s: %s %.10f %.10f, but the baseline has %s %.10f %.10f\n", label.c_str(),
                now.digest.c_str(), now.loss, now.position, old.digest.c_str(), old.loss,
                old.position);
  }
  std::printf("Compared %s.\n%zu passed, %d failed\n", exact ? "bit for bit" : "to a tolerance",
              found.size() - failed, failed);
  return failed > 0 ? 1 : 0;
}

}  // namespace

int main(int count, char** arguments) try {
  const bool cuda = count > 1 && std::string(arguments[1]) == "cuda";
  const Context context = cuda ? Context::cuda() : Context::cpu({.threads = 1});
  const std::string platform =
      std::string(BREGOT_BUILD ", glibc ") + gnu_get_libc_version() + ", " + context.description();
  const auto found = outcomes(context);
  if (count > 2) {
    std::ifstream file(arguments[2]);
    return compare(found, platform, file);
  }
  std::cout << platform << '\n';
  for (const auto& [label, outcome] : found) {
    std::printf("%s %s %.10f %.10f\n", label.c_str(), outcome.digest.c_str(), outcome.loss,
                outcome.position);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
