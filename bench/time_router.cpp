// Times the router on the requests that bench/compare_router.py writes to the standard input:
//   bregot_time_router JOB MODELS FEATURES REQUESTS NUMBER
// `serve` has NUMBER tickets in flight and `choose` takes batches of NUMBER. Both print the seconds
// for a request. `forget` prints the resident bytes after each tenth of NUMBER requests.

#include <unistd.h>

#include <algorithm>
#include <bregot/router.hpp>
#include <ctime>
#include <fstream>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

namespace {

using bregot::Index;
using bregot::Router;

std::vector<double> read_doubles(Index count) {
  std::vector<double> values(static_cast<std::size_t>(count));
  std::cin.read(reinterpret_cast<char*>(values.data()), count * Index{sizeof(double)});
  if (!std::cin) throw std::invalid_argument("the input is too short");
  return values;
}

struct Workload {
  Index models;
  Index features;
  Index requests;
  double budget = read_doubles(1).front();
  std::vector<double> usual_costs = read_doubles(models);
  std::vector<double> x = read_doubles(requests * features);
  std::vector<double> losses = read_doubles(requests * models);
  std::vector<double> costs = read_doubles(requests * models);

  [[nodiscard]] Router router() const {
    std::vector<bregot::RouterModel> named;
    named.reserve(usual_costs.size());
    for (const double cost : usual_costs) named.push_back({std::to_string(named.size()), cost});
    return {named, {.budget = budget, .features = features, .seed = 1}};
  }
  [[nodiscard]] bregot::View<const double> row(Index request) const {
    return {x.data() + request * features, {features}};
  }
};

/// The least CPU time for a request, over passes through the workload.
template <class Pass>
double best_seconds(const Workload& work, const Pass& pass) {
  constexpr int passes = 100;
  double best = std::numeric_limits<double>::infinity();
  for (int done = 0; done < passes; ++done) {
    const std::clock_t start = std::clock();
    pass();
    best = std::min(best, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best / static_cast<double>(work.requests);
}

double time_serving(const Workload& work, Index in_flight) {
  Router router = work.router();
  std::vector<bregot::Ticket> tickets(static_cast<std::size_t>(work.requests));
  return best_seconds(work, [&] {
    for (Index t = 0; t < work.requests + in_flight - 1; ++t) {
      if (t < work.requests) tickets[t] = router.choose(work.row(t));
      const Index due = t - in_flight + 1;
      if (due < 0) continue;
      const Index cell = due * work.models + tickets[due].index;
      if (!router.feedback(tickets[due], {.loss = work.losses[cell], .cost = work.costs[cell]})) {
        throw std::logic_error("the router ignored feedback");
      }
    }
  });
}

double time_choices(const Workload& work, Index batch) {
  Router router = work.router();
  return best_seconds(work, [&] {
    for (Index t = 0; t < work.requests; t += batch) {
      if (batch == 1) {
        std::ignore = router.choose(work.row(t));
      } else {
        const Index count = std::min(batch, work.requests - t);
        std::ignore = router.choose_many(count, {work.row(t).data(), {count, work.features}});
      }
    }
  });
}

void print_memory(const Workload& work, Index requests) {
  Router router = work.router();
  for (Index t = 1; t <= requests; ++t) {
    std::ignore = router.choose(work.row(t % work.requests));
    if (t % (requests / 10) != 0) continue;
    Index pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    std::cout << pages * sysconf(_SC_PAGESIZE) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6) throw std::invalid_argument("run this through bench/compare_router.py");
  const std::string job = argv[1];
  const Workload work{std::stoll(argv[2]), std::stoll(argv[3]), std::stoll(argv[4])};
  const Index number = std::stoll(argv[5]);
  if (job == "forget") {
    print_memory(work, number);
  } else {
    std::cout << (job == "serve" ? time_serving : time_choices)(work, number) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
