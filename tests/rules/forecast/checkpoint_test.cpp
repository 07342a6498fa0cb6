// Checkpoints of every rule: exact resumption, conflicts, damage, and the files of version 1.

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <thread>

#include "src/core/checkpoint/fields.hpp"
#include "tests/rules/forecast/fixture.hpp"

namespace {

using namespace harness;
using namespace bregot;
namespace fs = std::filesystem;

constexpr Index learners = 5;

struct Plan {
  std::string name;
  Rule rule;
  AggregatorOptions options;
};

/// Between them, every array that a state can have.
std::vector<Plan> plans() {
  const Numbers criteria{3, 0, 4, 1, 2};
  Numbers matrix(learners * learners);
  for (Index k = 0; k < std::ssize(matrix); ++k) matrix[k] = static_cast<double>(k * k % 7) / 4;
  const AggregatorOptions plain{.batch = 2, .loss = square_loss()};
  const AggregatorOptions capped{.batch = 2,
                                 .loss = square_loss(),
                                 .criteria = criteria,
                                 .budgets = {1, 1.5},
                                 .average = true};
  const AggregatorOptions late{
      .batch = 2, .prior = {1, 2, 3, 4, 5}, .loss = absolute_loss(), .delay = 1, .block = 2};
  return {
      {"auto", Auto{}, plain},
      {"auto-late", Auto{}, late},
      {"auto-budget", Auto{}, capped},
      {"auto-bandit", Auto{}, {.batch = 2, .loss = square_loss(), .seed = ~0ULL, .bandit = true}},
      {"leader", Leader{tsallis(1.5), {0.25, 0.5}, Correction::quadratic}, plain},
      {"leader-late", Leader{}, late},
      {"mirror", Mirror{euclidean()}, plain},
      {"transport", Transport{increase_cost(criteria)}, capped},
      {"tracking",
       Tracking{matrix_cost(View<const double>(view(matrix, {learners, learners}))), 0.5, 0.25},
       plain},
      {"transport-proximal", TransportProximal{absolute_cost(criteria), 0.5, 0.25}, plain},
      {"transport-leader", TransportLeader{squared_cost(criteria), 0.5, 0.25}, plain},
      {"fixed-share", FixedShare{0.25}, plain},
      {"boa", Boa{0.125}, {.batch = 2, .levels = {0.25, 0.75}}},
      {"ml-poly", MlPoly{}, plain},
      {"ml-prod", MlProd{}, plain},
      {"ml-ewa", MlEwa{}, plain},
      {"ogd", Ogd{}, plain},
      {"ridge", Ridge{.forget = 0.125}, plain},
      {"uniform", Uniform{}, plain}};
}

/// The same numbers on every machine, as the stored files need.
Rounds series(Index rounds) {
  Rounds data{rounds, 2, learners, Numbers(rounds * 2 * learners), Numbers(rounds * 2)};
  for (Index k = 0; k < std::ssize(data.values); ++k)
    data.values[k] = static_cast<double>(k * k * 7 % 61) / 32;
  for (Index k = 0; k < std::ssize(data.targets); ++k)
    data.targets[k] = static_cast<double>(k * 11 % 17) / 8 + 0x1p-7;
  return data;
}

template <class Real>
Numbers advance(Aggregator<Real>& mix, const Rounds& data) {
  const std::vector<Real> values(data.values.begin(), data.values.end());
  const std::vector<Real> targets(data.targets.begin(), data.targets.end());
  std::vector<Real> paid(targets.size());
  mix.replay({view(values, {data.rounds, 2, learners}), view(targets, {data.rounds, 2})},
             {view(paid, {data.rounds, 2})});
  return {paid.begin(), paid.end()};
}

template <class Real>
Numbers advance(VariationalLinear<Real>& model, const Rounds& data) {
  const std::vector<Real> values(data.values.begin(), data.values.end());
  const std::vector<Real> targets(data.targets.begin(), data.targets.end());
  std::vector<Real> means(targets.size());
  model.replay({view(values, {data.rounds, 2, learners}), view(targets, {data.rounds, 2})},
               {view(means, {data.rounds, 2})});
  return {means.begin(), means.end()};
}

/// Its gradients are its draws less the forecasts.
template <class Real>
Numbers advance(VariationalModel<Real>& model, const Rounds& data) {
  Numbers drawn;
  for (Index t = 0; t < data.rounds; ++t) {
    std::vector<Real> draws = model.draws().to_vector();
    drawn.insert(drawn.end(), draws.begin(), draws.end());
    for (Index k = 0; k < std::ssize(draws); ++k)
      draws[k] -= static_cast<Real>(data.values[t * 2 * learners + k % (2 * learners)]);
    model.update(view(draws, {2, 2, learners}));
  }
  return drawn;
}

/// Calls `use(name, make)` for each kind of learner, where `make(context)` makes a new one.
template <class Real, class Use>
void for_every_learner(Use use) {
  for (const Plan& plan : plans()) {
    use(plan.name, [&](const Context& context) {
      return Aggregator<Real>(context, learners, plan.rule, plan.options);
    });
  }
  use("variational", [](const Context& context) {
    return VariationalLinear<Real>::batched(context, learners,
                                            {{.update = Update::sva,
                                              .steps = Steps::decaying(0.5, 3),
                                              .constraint = Constraint::ball(1)},
                                             {.forget = 0.125}});
  });
  use("variational-full", [](const Context& context) {
    return VariationalLinear<Real>(context, learners, {}, {.batch = 2, .full_covariance = true});
  });
  use("variational-model", [](const Context& context) {
    return VariationalModel<Real>(context, learners, {.update = Update::svb},
                                  {.batch = 2, .seed = 7, .centre = Numbers(learners, 1)});
  });
}

Checkpoint through_bytes(const Checkpoint& checkpoint) {
  return Checkpoint::from_bytes(checkpoint.to_bytes());
}

class Checkpoints : public Forecasting {};

TEST_P(Checkpoints, HoldTheGuardsCountsAsIntegers) {
  Aggregator<double> mix(context(), learners, Auto{}, {.loss = square_loss()});
  const Numbers forecasts{1, 2, 3, 4, 1e9};
  const Numbers target{2.5};
  for (int round = 0; round < 3; ++round) mix.update({.values = forecasts, .targets = target});
  const Checkpoint saved = mix.checkpoint();
  const detail::Fields& fields = detail::CheckpointAccess::fields(saved);
  EXPECT_EQ(fields.at("state.guard.targets"), detail::Field(std::vector<Index>{3}));
  EXPECT_EQ(fields.at("state.guard.suspects"), detail::Field(std::vector<Index>{1}));
}

TEST_P(Checkpoints, ResumingEqualsGoingOnBitForBit) {
  const Rounds data = series(simulated() ? 5 : 12);
  const Rounds first = part_of(data, 0, 3);
  const Rounds rest = part_of(data, 3, data.rounds - 3);
  in_precision([&]<class Real>(Real) {
    for_every_learner<Real>([&](const std::string& name, auto make) {
      SCOPED_TRACE(name);
      auto going = make(context());
      advance(going, first);
      const Checkpoint saved = through_bytes(going.checkpoint());
      const Numbers want = advance(going, rest);

      decltype(going) resumed(context(), saved);
      EXPECT_EQ(advance(resumed, rest), want);
      EXPECT_TRUE(resumed.checkpoint().to_bytes() == going.checkpoint().to_bytes());
      EXPECT_EQ(resumed.account().rounds, data.rounds);
      if (!on_gpu()) {
        going.restore(saved);  // Back in time, over a state in use.
        EXPECT_EQ(advance(going, rest), want);
        return;
      }
      // From one back end to the other, and back.
      auto on_cpu = make(Context::cpu());
      on_cpu.restore(saved);
      going.restore(on_cpu.checkpoint());
      EXPECT_TRUE(going.checkpoint().to_bytes() == saved.to_bytes());
      EXPECT_LT(max_distance(advance(on_cpu, rest), want), 30 * tolerance() + 1e-7);
    });
  });
}

/// Never rewrite these files: they stand for what users have stored. With BREGOT_NEW_FIXTURES set,
/// the test writes those that are missing.
template <class Real>
void expect_version_1_to_resume(const char* suffix) {
  const Rounds data = series(12);
  for_every_learner<Real>([&](const std::string& name, auto make) {
    const fs::path path = fs::path(FIXTURES) / (name + suffix);
    const std::string key = "next rounds";
    if (!fs::exists(path) && std::getenv("BREGOT_NEW_FIXTURES") != nullptr) {
      auto learner = make(Context::cpu());
      advance(learner, part_of(data, 0, 7));
      Checkpoint saved = learner.checkpoint();
      for (const double value : advance(learner, part_of(data, 7, 5)))
        saved.notes[key] += std::to_string(value * 1e4) + " ";
      saved.save(path);
    }
    const Checkpoint saved = Checkpoint::load(path);
    auto restored = make(Context::cpu());
    restored.restore(saved);
    decltype(restored) resumed(Context::cpu(), saved);
    for (auto* learner : {&restored, &resumed}) {
      std::istringstream want(saved.notes.at(key));
      for (const double value : advance(*learner, part_of(data, 7, 5))) {
        double stored = NAN;
        want >> stored;
        EXPECT_NEAR(value, stored / 1e4, sizeof(Real) == 4 ? 1e-3 : 1e-7) << name;
      }
    }
  });
}

TEST(CheckpointFiles, OfVersion1StillResume) {
  expect_version_1_to_resume<double>("-f64.bregot");
  expect_version_1_to_resume<float>("-f32.bregot");
}

Aggregator<double> taught(const Rule& rule = MlPoly{},
                          const AggregatorOptions& options = {.batch = 2, .loss = square_loss()}) {
  Aggregator<double> mix(Context::cpu(), learners, rule, options);
  advance(mix, series(4));
  return mix;
}

/// The bytes with `from` replaced, and the checksum made good.
std::string rewritten(std::string bytes, const std::string& from, const std::string& to) {
  bytes.replace(bytes.find(from), from.size(), to);
  bytes.resize(bytes.size() - 4);
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0xedb88320U : 0);
  }
  crc = ~crc;
  return bytes.append(reinterpret_cast<const char*>(&crc), 4);
}

std::string bytes_of(double value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

TEST(CheckpointConfiguration, OfAutoIsTheStoredOne) {
  auto mix = taught(Auto{});
  // A release whose last base rule forgot more.
  const std::string rate = bytes_of(0);
  const Checkpoint other = Checkpoint::from_bytes(
      rewritten(mix.checkpoint().to_bytes(), bytes_of(0.2) + rate, bytes_of(0.5) + rate));
  Aggregator<double> resumed(Context::cpu(), other);
  auto restored = taught(Auto{});
  restored.restore(other);
  EXPECT_TRUE(restored.checkpoint().to_bytes() == other.to_bytes());
  const Numbers want = advance(resumed, series(12));
  EXPECT_EQ(advance(restored, series(12)), want);
  EXPECT_NE(advance(mix, series(12)), want);
}

TEST(CheckpointBatch, CanGrow) {
  auto two =
      taught(Mirror{},
             {.batch = 2, .loss = square_loss(), .criteria = ladder(learners), .budgets = {1, 2}});
  Aggregator<double> three(
      Context::cpu(), learners, Mirror{},
      {.batch = 3, .loss = square_loss(), .criteria = ladder(learners), .budgets = {1, 2, 9}});
  three.restore(two.checkpoint());
  Numbers want = two.weights().to_vector();
  want.resize(3 * learners, 0.2);
  EXPECT_LT(max_distance(three.weights().to_vector(), want), 1e-15);
  EXPECT_EQ(three.account(2).rounds, 0);
  EXPECT_TRUE(refused([&] { two.restore(three.checkpoint()); }, {"3 problems", "batch of 2"}));
}

TEST(CheckpointConflicts, AreNamedAndChangeNothing) {
  const Checkpoint saved = taught().checkpoint();
  const auto restoring = [&](Aggregator<double> mix,
                             std::initializer_list<std::string_view> words) {
    const std::string before = mix.checkpoint().to_bytes();
    EXPECT_TRUE(refused([&] { mix.restore(saved); }, words));
    EXPECT_TRUE(mix.checkpoint().to_bytes() == before);
  };
  restoring(taught(Boa{}), {"rule is ml-poly", "boa here"});
  restoring(taught(MlPoly{0.5}), {"forget is 0", "0.5 here"});
  restoring(taught(MlPoly{}, {.batch = 2, .loss = absolute_loss()}),
            {"loss is square", "absolute here"});
  restoring(taught(MlPoly{}, {.batch = 2, .prior = {1, 2, 3, 4, 5}, .loss = square_loss()}),
            {"prior is left out"});
  restoring(Aggregator<double>(Context::cpu(), 4, MlPoly{}), {"5 learners", "not 4"});
  EXPECT_TRUE(refused([&] { return Aggregator<float>(Context::cpu(), saved); }, {"f64", "f32"}));
  EXPECT_TRUE(
      refused([&] { return VariationalLinear<double>(Context::cpu(), saved); }, {"aggregator"}));
  taught(MlPoly{}, {.batch = 2, .loss = square_loss(), .gradient = true}).restore(saved);
}

TEST(CheckpointOptions, AreHandedBack) {
  const AggregatorOptions given{
      .loss = pinball_loss(0.25), .criteria = {1, 2, 3}, .budgets = {1.5}, .delay = 2};
  const Aggregator<double> resumed(
      Context::cpu(), Aggregator<double>(Context::cpu(), 3, Leader{}, given).checkpoint());
  EXPECT_EQ(resumed.options().loss, given.loss);
  EXPECT_EQ(resumed.options().criteria, given.criteria);
  EXPECT_EQ(resumed.options().budgets, given.budgets);
  EXPECT_EQ(resumed.options().delay, 2);
}

TEST(CheckpointDamage, IsAlwaysNoticed) {
  auto mix = taught();
  const std::string bytes = mix.checkpoint().to_bytes();
  for (std::size_t k = 0; k < bytes.size(); ++k) {
    std::string flipped = bytes;
    flipped[k] ^= 0x10;
    EXPECT_THROW(Checkpoint::from_bytes(flipped), CheckpointError) << k;
    EXPECT_THROW(Checkpoint::from_bytes(bytes.substr(0, k)), CheckpointError) << k;
  }
  const auto loading = [](const std::string& other) {
    return [=] { return Checkpoint::from_bytes(other); };
  };
  EXPECT_TRUE(refused<CheckpointError>(loading("a,b\n1,2\n"), {"not a bregot checkpoint"}));
  EXPECT_TRUE(refused<CheckpointError>(loading(rewritten(bytes, "T\n\x01", "T\n\x02")),
                                       {"version 2", "newer"}));
  // Whole as a file, but not as a state.
  const double loss = mix.account().mixture_loss;
  const Checkpoint unsound =
      Checkpoint::from_bytes(rewritten(bytes, bytes_of(loss), bytes_of(NAN)));
  advance(mix, series(1));
  const std::string before = mix.checkpoint().to_bytes();
  EXPECT_TRUE(refused<CheckpointError>([&] { mix.restore(unsound); }, {"mixture_loss", "nan"}));
  EXPECT_TRUE(mix.checkpoint().to_bytes() == before);
}

/// The sanitizers watch this one.
TEST(CheckpointDamage, BehindAGoodChecksumIsRefusedOrHarmless) {
  std::mt19937_64 random(7);
  const std::array<std::string, 6> words{bytes_of(0),     bytes_of(-1),     bytes_of(HUGE_VAL),
                                         bytes_of(1e300), bytes_of(5e-324), bytes_of(2e-322)};
  int refusals = 0;
  for_every_learner<double>([&](const std::string& /*name*/, auto make) {
    auto learner = make(Context::cpu());
    advance(learner, series(3));
    const std::string bytes = learner.checkpoint().to_bytes();
    for (int trial = 0; trial < (full_run() ? 3000 : 150); ++trial) {
      std::string other = bytes;
      other.replace(20 + random() % (bytes.size() - 32), 8, words.at(random() % words.size()));
      try {
        decltype(learner) resumed(Context::cpu(), Checkpoint::from_bytes(rewritten(other, "", "")));
        advance(resumed, series(3));
        static_cast<void>(resumed.account());
      } catch (const Error&) {
        ++refusals;
      }
    }
  });
  EXPECT_GT(refusals, 500);
}

TEST(CheckpointFiles, KeepTheLastGoodStateWhenTheDiskIsFull) {
  const fs::path folder =
      fs::temp_directory_path() / ("bregot-checkpoint-" + std::to_string(getpid()));
  fs::create_directory(folder);
  fs::create_symlink("state", folder / "link");
  Checkpoint saved = taught().checkpoint();
  saved.notes["names"] = std::string("a\0b", 3);
  saved.save(folder / "link");
  fs::permissions(folder / "state", fs::perms::owner_read | fs::perms::owner_write);
  saved.save(folder / "link");

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto refusal = refused<CheckpointError>(
      [&] { taught(Boa{}).checkpoint().save(folder / "link"); }, {"cannot write", "link"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(refusal);
  EXPECT_TRUE(Checkpoint::load(folder / "state").to_bytes() == saved.to_bytes());
  EXPECT_EQ(Checkpoint::load(folder / "link").notes, saved.notes);
  EXPECT_EQ(fs::status(folder / "state").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
  EXPECT_TRUE(refused<CheckpointError>([&] { return Checkpoint::load(folder / "none"); },
                                       {"cannot read", "none"}));
  fs::remove_all(folder);
}

TEST(SeparateObjects, RunOnSeparateThreadsOverOneContext) {
  const Context context = Context::cpu();
  const auto states = [&] {
    std::vector<std::string> all;
    for_every_learner<double>([&](const std::string& /*name*/, auto make) {
      auto learner = make(context);
      advance(learner, series(20));
      all.push_back(learner.checkpoint().to_bytes());
    });
    return all;
  };
  std::array<std::vector<std::string>, 3> found;
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (auto& own : found) threads.emplace_back([&] { own = states(); });
  }
  for (const auto& own : found) EXPECT_TRUE(own == states());
}

BREGOT_ON_EVERY_TARGET(Checkpoints);

}  // namespace
