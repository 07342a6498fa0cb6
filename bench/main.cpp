// bregot_bench [--once | --inputs | --results | --restart] [--benchmark_...] [CASE...]
// Times the named cases (see cases.hpp), or a standard set.
//   --once     runs each once, untimed
//   --inputs   prints a CPU case's inputs (see print.hpp)
//   --results  runs a CPU case once, and prints its results
//   --restart  puts an aggregator back to its first round before each timed run

#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "cases.hpp"

namespace {

std::vector<std::string> standard_cases() {
  std::vector<std::string> devices{"cpu"};
  if (!bregot::capabilities().cuda_devices.empty()) devices.emplace_back("cuda");
  std::vector<std::string> names;
  for (const std::string& device : devices) {
    const auto add = [&](const char* job, const std::string& rest) {
      for (const char* precision : {"/f32/", "/f64/"}) {
        names.push_back(std::string(job).append("/").append(device).append(precision).append(rest));
      }
    };
    for (const std::string divergence :
         {"kl", "euclidean", "tsallis:1.5", "tsallis:1.25", "hellinger", "itakura-saito"}) {
      add("normalise", divergence + "/automatic/4096x1024/1");
      if (divergence != "kl") add("normalise", divergence + "/bisection/4096x1024/1");
      add("replay", divergence + "/auto/1000x1x1000");
    }
  }
  return names;
}

/// The case in hand. The library calls `measure` several times for each.
struct Current {
  bench::Stock stock;
  std::string name;
  bench::Case job;
  bool restarts = false;
  std::optional<bregot::Checkpoint> start;
};

void measure(benchmark::State& state, const std::string& name, Current* current) {
  bench::Case& job = current->job;
  if (current->name != name) {
    job = {};
    job = bench::make_case(name, current->stock);
    current->name = name;
    current->start.reset();
    if (current->restarts && job.checkpoint) current->start = job.checkpoint();
    if (!job.simulated) job.run();
  }
  if (job.simulated) return state.SkipWithError("a simulator gives no timings; use --once");
  for ([[maybe_unused]] const auto iteration : state) {
    if (current->start) {
      state.PauseTiming();
      job.restore(*current->start);
      state.ResumeTiming();
    }
    job.run();
  }
  state.SetItemsProcessed(state.iterations() * job.items);
}

void print_case(const std::string& name, bench::Stock& stock, bool results) {
  const bench::Case job = bench::make_case(name, stock);
  if (!job.print_inputs || name.find("/cpu") == std::string::npos)
    throw std::invalid_argument(name + " has nothing to print; it takes a CPU case with a peer");
  if (!results) return job.print_inputs();
  job.run();
  job.print_results();
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  std::vector<std::string> names(argv + 1, argv + argc);
  const bool once = std::erase(names, "--once") > 0;
  const bool inputs = std::erase(names, "--inputs") > 0;
  const bool results = std::erase(names, "--results") > 0;
  Current current;
  current.restarts = std::erase(names, "--restart") > 0;
  if (names.empty()) names = standard_cases();
  for (const std::string& name : names) {
    if (inputs || results) {
      print_case(name, current.stock, results);
    } else if (once) {
      bench::make_case(name, current.stock).run();
      std::cout << "ran " << name << '\n';
    } else {
      benchmark::RegisterBenchmark(name.c_str(), measure, name, &current)->UseRealTime();
    }
  }
  if (!once && !inputs && !results) benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bregot_bench: " << error.what() << '\n';
  return 1;
}
