// The normaliser on rows so long that each thread has many scores: how often it reads them, and
// that it agrees with the CPU.

#include <algorithm>
#include <cstdio>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

constexpr Index size = 600001;

template <class Score>
std::vector<float> row_of(Score score) {
  std::vector<float> scores(size);
  for (Index i = 0; i < size; ++i) scores[i] = static_cast<float>(score(static_cast<double>(i)));
  return scores;
}

std::vector<float> normal(double deviation) {
  std::mt19937 random(7);
  std::normal_distribution<double> law(0, deviation);
  return row_of([&](double /*place*/) { return law(random); });
}

class CudaWorkOnLongRows : public harness::CountedCudaTest {
 protected:
  void expect_reads(const char* what, const std::vector<float>& scores,
                    const Divergence& divergence, double ceiling) const {
    Array<float> row(gpu(), scores);
    Normaliser<float> normaliser(gpu(), 1, size, {divergence});
    gpu().synchronize();
    const Index before = count("global_load_bytes");
    normaliser.solve(row, row);
    const std::vector<float> got = row.to_vector();
    const double reads = static_cast<double>(count("global_load_bytes") - before) / (4 * size);
    std::printf("%-12s %-24s %5.2f reads\n", divergence.name().c_str(), what, reads);
    EXPECT_GE(reads, 2) << what;
    EXPECT_LE(reads, ceiling) << what;

    std::vector<double> want(scores.begin(), scores.end());
    Normaliser<double>(Context::cpu(), 1, size, {divergence}).solve(want, want);
    double distance = 0;
    for (Index i = 0; i < size; ++i) distance += std::abs(got[i] - want[i]);
    EXPECT_LT(distance, 64 * 0x1p-23) << what;
  }
};

TEST_F(CudaWorkOnLongRows, KlReadsTwice) {
  expect_reads("normal", normal(1), kl(), 2.1);
  expect_reads("rising", row_of([](double i) { return i * 1e-4; }), kl(), 2.1);
}

TEST_F(CudaWorkOnLongRows, SparseWeightsTakeTwoOrThreeReads) {
  expect_reads("normal", normal(2), euclidean(), 2.2);
  expect_reads("normal", normal(1.5), tsallis(1.5), 2.2);
  expect_reads("normal, 3% with weight", normal(3e-4), euclidean(), 2.35);
  expect_reads("normal, a fifth", normal(20.0 / size), euclidean(), 3.3);
  expect_reads("a sine wave", row_of([](double i) { return std::sin(i); }), euclidean(), 2.2);
  expect_reads("rising", row_of([](double i) { return i * 1e-6; }), euclidean(), 2.2);
}

// More scores have weight than the threads can hold.
TEST_F(CudaWorkOnLongRows, DenseWeightsTakeAReadForEachStep) {
  expect_reads("normal, most with weight", normal(2.0 / size), euclidean(), 5.5);
}

}  // namespace
