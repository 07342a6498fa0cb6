#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tests/streams/route/service.hpp"

namespace route_test {
namespace {

namespace fs = std::filesystem;

/// A router that has used every part of its state.
Router seasoned(Service& service) {
  Router router({{"small", 0.1}, {"medium", 1}}, {.total = 9000,
                                                  .requests = 5000,
                                                  .features = 3,
                                                  .seed = ~0ULL,
                                                  .explore = 0.1,
                                                  .max_open = 60,
                                                  .switching = absolute_cost(Vector{0, 1}),
                                                  .switching_fee = 0.2});
  for (int t = 0; t < 70; ++t) router.feedback(router.choose(service.features(3)), {.loss = 1});
  service.serve(router, 100);
  router.add({"large", 4}, absolute_cost(Vector{0, 1, 2}));
  router.cancel(router.choose(service.features(3)));
  router.set_cost("large", 5);
  service.serve(router, 100);
  router.retire("medium");
  return router;
}

class RouterFile : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }
  [[nodiscard]] fs::path path() const { return folder_ / "router.bregot"; }

 private:
  fs::path folder_ = fs::path(testing::TempDir()) / ("router-" + std::to_string(::getpid()));
};

TEST_F(RouterFile, GoesOnToTheSameBits) {
  Service service{.delay = 20};
  Router router = seasoned(service);
  router.save(path());
  Router loaded = Router::load(path());
  Service same = service;
  EXPECT_EQ(same.serve(loaded, 500).shares, service.serve(router, 500).shares);
  EXPECT_EQ(bytes_of(loaded), bytes_of(router));
}

TEST(RouterCheckpoint, AStoredOneOpensWhole) {
  const Checkpoint stored = Checkpoint::load(SAMPLES "/router.bregot");
  Router router(stored);
  EXPECT_EQ(router.checkpoint().lists, stored.lists);
  const RouterAccount account = router.account();
  EXPECT_EQ(account.requests, 271);
  EXPECT_EQ(account.models[2].name, "large");
  EXPECT_TRUE(account.models[1].retired);
  const auto& ids = std::get<std::vector<Index>>(stored.lists.at("router.tickets.open.id"));
  EXPECT_TRUE(router.feedback(ids.back(), {0, 1}));
  EXPECT_EQ(Service().serve(router, 100).shares[1], 0);
}

TEST(RouterCheckpoint, TicketsThatACrashLostGoToNoOtherRequest) {
  Service service;
  Router crashed(three_models(), {.budget = 1, .features = 1, .seed = 1});
  Router restarted(crashed.checkpoint());
  for (int t = 0; t < 200; ++t) {
    const Ticket lost = crashed.choose(service.features(1));
    std::ignore = restarted.choose(service.features(1));
    // The first has the same standardised features and model, whatever it was given.
    EXPECT_EQ(restarted.feedback(lost, {.loss = 1}), t == 0) << t;
    if (t == 0) service.random.seed(7);
  }
}

TEST(RouterCheckpoint, DamageIsRefusedOrHarmless) {
  Service service{.delay = 20};
  const Checkpoint whole = seasoned(service).checkpoint();
  int refusals = 0;
  for (const auto& entry : whole.lists) {
    for (const Index wrong : {Index{-2}, Index{0}, Index{1} << 40}) {
      Checkpoint changed = whole;
      if (auto* numbers = std::get_if<std::vector<Index>>(&changed.lists[entry.first])) {
        numbers->back() = wrong;
      } else {
        std::visit([](auto& values) { values.pop_back(); }, changed.lists[entry.first]);
      }
      try {
        Router router(changed);
        Service().serve(router, 3);
      } catch (const CheckpointError&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, 100);
}

TEST_F(RouterFile, IsWholeAfterAKillDuringASave) {
  Router router(three_models(), {.budget = 1, .features = 16, .seed = 1});
  Service{.delay = 5000}.serve(router, 5000);
  router.save(path());
  for (int attempt = 0; attempt < 25; ++attempt) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::pipe(ends.data()), 0);
    const pid_t child = ::fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      Router own = Router::load(path());
      ::close(ends[1]);
      for (Service service{.delay = 5000};; own.save(path())) service.serve(own, 10);
    }
    // The child closes the pipe, and from then on spends nearly all its time in saving.
    ::close(ends[1]);
    char none = 0;
    EXPECT_EQ(::read(ends[0], &none, 1), 0);
    ::close(ends[0]);
    ::usleep(700 * attempt);
    ::kill(child, SIGKILL);
    int status = 0;
    ::waitpid(child, &status, 0);
    ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    const RouterAccount account = Router::load(path()).account();
    EXPECT_EQ(account.requests % 10, 0);
    EXPECT_EQ(account.open, account.requests);
  }
}

TEST_F(RouterFile, ThreadsShareOneRouter) {
  constexpr Index each = 2000;
  constexpr Index workers = 4;
  Router router(three_models(), {.budget = 1, .features = 2, .seed = 1});
  std::atomic<std::int64_t> passed_on = 0;  // A ticket for another thread to judge.
  std::atomic<Index> names = 0;
  {
    std::vector<std::jthread> threads(workers);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        Service service;
        for (Index t = 0; t < each; t += 2) {
          const Vector x = service.features(2);
          for (const Ticket& ticket : {router.choose(x), router.choose_many(1, x)[0]}) {
            names += ticket.model.empty() ? 0 : 1;
            router.feedback(ticket, {.cost = 0.5});
            if (const auto id = passed_on.exchange(ticket.id)) router.feedback(id, {.loss = 0.5});
          }
        }
      });
    }
    const std::jthread saver([&] {
      for (int i = 0; i < 10; ++i) router.save(path());
    });
    for (int i = 0; i < 30; ++i) {
      const std::string name = "model " + std::to_string(i);
      EXPECT_EQ(router.add({name, 1}), 3 + i);
      router.set_cost(name, 2);
      router.set_budget(1 + i % 2);
      router.learn(Vector{1, 2}, std::array<Index, 1>{0}, Vector{1});
      EXPECT_EQ(router.probabilities(Vector{0, 0}).size(),
                router.predict(Vector{0, 0}).costs.size());
      router.retire(name);
      if (i % 10 == 0) router.save(path());
      EXPECT_LE(router.account().open, 2 * workers + 1);
    }
  }
  const RouterAccount account = router.account();
  EXPECT_EQ(names, workers * each);
  EXPECT_EQ(account.requests, workers * each);
  EXPECT_EQ(account.open, 1);
  EXPECT_EQ(account.ignored, 0);
  EXPECT_NEAR(account.spent, 0.5 * workers * each, 1e-7);
  EXPECT_LE(Router::load(path()).account().requests, account.requests);
}

}  // namespace
}  // namespace route_test
