// Serves requests from several threads with one router, which needs no lock of yours. Costs come
// back at once, and verdicts late or never. To adapt it, call your own models in `run`.

#include <array>
#include <atomic>
#include <bregot/router.hpp>
#include <cstdio>
#include <deque>
#include <random>
#include <thread>
#include <vector>

namespace {

constexpr int threads = 4;
constexpr int requests_each = 5000;
constexpr double budget = 1.5;
constexpr std::array joules{0.2, 1.0, 5.0};

struct Request {
  double length;
  bool hard;
};

struct Answer {
  double joules;
  bool wrong;
};

/// A simulated model. The large one is worth its cost only on hard requests.
Answer run(bregot::Index model, const Request& request, std::mt19937_64& random) {
  constexpr std::array easy_errors{0.08, 0.06, 0.05};
  constexpr std::array hard_errors{0.80, 0.60, 0.15};
  const double error = (request.hard ? hard_errors : easy_errors)[model];
  return {joules[model] * request.length, std::bernoulli_distribution(error)(random)};
}

/// Returns the number of wrong answers.
int serve(bregot::Router& router, std::uint64_t seed) {
  struct Verdict {
    std::int64_t ticket;
    double loss;
  };
  std::deque<Verdict> unjudged;
  std::mt19937_64 random(seed);
  int mistakes = 0;
  for (int served = 0; served < requests_each; ++served) {
    const Request request{.length = std::uniform_real_distribution(0.5, 1.5)(random),
                          .hard = std::bernoulli_distribution(0.25)(random)};
    const std::array features{request.length, request.hard ? 1.0 : 0.0};
    const bregot::Ticket ticket = router.choose(features);
    const Answer answer = run(ticket.index, request, random);
    router.feedback(ticket, {.cost = answer.joules});
    mistakes += answer.wrong ? 1 : 0;

    // Half of the answers are judged, each after 50 more have joined the queue.
    if (served % 2 == 0) unjudged.push_back({ticket.id, answer.wrong ? 1.0 : 0.0});
    if (unjudged.size() > 50) {
      router.feedback(unjudged.front().ticket, {.loss = unjudged.front().loss});
      unjudged.pop_front();
    }
  }
  return mistakes;
}

}  // namespace

int main() try {
  bregot::Router router({{"small", joules[0]}, {"medium", joules[1]}, {"large", joules[2]}},
                        {.budget = budget, .features = 2, .seed = 1});
  std::atomic<int> mistakes = 0;
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int id = 0; id < threads; ++id) {
    workers.emplace_back([&, id] { mistakes += serve(router, id); });
  }
  workers.clear();  // Which waits for them.

  const bregot::RouterAccount account = router.account();
  const auto requests = static_cast<double>(account.requests);
  std::printf("%.0f requests, of which %td wait for a verdict\n", requests, account.open);
  for (const bregot::RouterAccount::Model& model : account.models) {
    std::printf("%-6s served %5td\n", model.name.c_str(), model.draws);
  }
  std::printf("%.2f joules a request, for a budget of %.2f\n", account.spent / requests, budget);
  std::printf("%.1f%% wrong\n", 100 * mistakes / requests);
} catch (const bregot::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
