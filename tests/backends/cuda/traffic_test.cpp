// Global memory traffic of the on-chip regimes against the least possible. Both the bytes that
// threads ask for and the 32-byte sectors that bring them must stay within 1.1 times that, which
// also means that over 90% of each sector is used.

#include <cstdio>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

class CudaTraffic : public harness::CountedCudaTest {
 protected:
  template <class Real, class Work>
  void expect_lean(const std::string& what, Index learners, Index least_bytes, Work work) const {
    const auto moved = [&](const std::string& unit) {
      gpu().synchronize();
      return count(("global_load_" + unit).c_str()) + count(("global_store_" + unit).c_str());
    };
    const Index bytes_before = moved("bytes");
    const Index sectors_before = moved("sectors");
    work();
    const auto least = static_cast<double>(least_bytes);
    const double bytes = static_cast<double>(moved("bytes") - bytes_before) / least;
    const double sectors = 32 * static_cast<double>(moved("sectors") - sectors_before) / least;
    std::printf("%-24s f%zu p = %5lld: bytes %.3f, sectors %.3f\n", what.c_str(), 8 * sizeof(Real),
                static_cast<long long>(learners), bytes, sectors);
    EXPECT_TRUE(bytes >= 1 && bytes <= 1.1 && sectors <= 1.1) << what << ", p = " << learners;
  }

  template <class Real>
  void normalise(Index rows, Index learners, const NormaliserOptions& options) const {
    Normaliser<Real> normaliser(gpu(), rows, learners, options);
    const Array<Real> scores = wave<Real>(rows * learners);
    Array<Real> weights(gpu(), rows * learners);
    expect_lean<Real>(
        "normalise " + options.divergence.name(), learners,
        (2 * rows * learners + std::ssize(options.reference)) * Index{sizeof(Real)},
        [&] { normaliser.solve(view(scores, {rows, learners}), view(weights, {rows, learners})); });
  }

  /// What two more iterations add. Everything that they read or write counts against the kernel.
  template <class Real>
  void sinkhorn(Index size) const {
    const Cost cost = squared_cost(wave<double>(size).to_vector());
    const Array<Real> even(gpu(), std::vector<Real>(size, 1));
    const auto sectors_of = [&](Index iterations) {
      Sinkhorn<Real> solver(gpu(), cost,
                            {.tolerance = 1e-300,
                             .max_iterations = iterations,
                             .accelerate = false,
                             .on_bad_data = OnBadData::record});
      gpu().synchronize();
      const Index before = count("global_load_sectors") + count("global_store_sectors");
      const Index waits = count("host_syncs");
      solver.solve({even, even});
      EXPECT_EQ(count("host_syncs"), waits);
      EXPECT_EQ(solver.reports()[0].iterations, iterations);
      return count("global_load_sectors") + count("global_store_sectors") - before;
    };
    const double reads = 16.0 * static_cast<double>(sectors_of(3) - sectors_of(1)) /
                         static_cast<double>(size * size * Index{sizeof(Real)});
    std::printf("a Sinkhorn iteration     f%zu p = %5lld: sectors %.3f\n", 8 * sizeof(Real),
                static_cast<long long>(size), reads);
    EXPECT_TRUE(reads >= 1 && reads <= 1.2) << reads;
  }

  template <class Real>
  void replay(Index rounds, Index batch, Index learners, const Divergence& divergence) const {
    Aggregator<Real> mix(gpu(), learners, Leader{divergence},
                         {.batch = batch, .loss = square_loss()});
    const Array<Real> forecasts = wave<Real>(rounds * batch * learners);
    const Array<Real> targets = wave<Real>(rounds * batch);
    // Weights, H and L; in float the last two have a second array. And 16 scalars.
    const Index state = learners * (sizeof(Real) == 4 ? 20 : 24) + 128;
    const Index inputs = rounds * (learners + 1) * Index{sizeof(Real)};
    expect_lean<Real>(
        (rounds > 1 ? "replay " : "round ") + divergence.name(), learners,
        batch * (inputs + 2 * state), [&] {
          mix.replay({view(forecasts, {rounds, batch, learners}), view(targets, {rounds, batch})});
        });
  }
};

TEST_F(CudaTraffic, TheNormaliserReadsAndWritesEachRowOnce) {
  for (const Index learners :
       {1, 2, 7, 8, 33, 100, 101, 256, 257, 513, 1000, 1001, 4096, 20000, 20001}) {
    for (const Divergence& divergence : {kl(), tsallis(1.25)}) {
      normalise<float>(learners < 2000 ? 64 : 4, learners, {divergence});
      normalise<double>(learners < 2000 ? 64 : 4, learners, {divergence});
    }
  }
  std::vector<double> reference(128, 1);
  reference[0] = 2;
  normalise<float>(4096, 128, {chi2(), reference});
}

TEST_F(CudaTraffic, ASinkhornIterationReadsTheKernelOnceAndNeverWaits) {
  sinkhorn<float>(1024);
  sinkhorn<double>(1000);
}

TEST_F(CudaTraffic, RoundsReadEachLossAndTheStateOnce) {
  // A row of 16 bytes or less has one thread, which asks for its scalars half a sector at a time.
  for (const Index learners : {5, 8, 33, 100, 128, 129, 257, 1000, 1001, 4000}) {
    for (const Index rounds : {1, 16}) {
      const Divergence divergence = learners % 2 == 0 ? kl() : hellinger();
      replay<float>(rounds, learners < 200 ? 32 : 2, learners, divergence);
      replay<double>(rounds, learners < 200 ? 32 : 2, learners, divergence);
    }
  }
}

}  // namespace
