// Host views in any layout reach the device whole, and in few copies and launches.

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;
using Triple = std::array<Index, 3>;

class CudaStaging : public harness::CudaTest {};
class CudaWorkOfStaging : public harness::CountedCudaTest {};

/// `order` has the axes from the fastest to the slowest. Each has `gap` elements to spare.
Layout laid_out(const Triple& extents, const Triple& order, Index gap = 0) {
  Triple strides{};
  Index stride = 1;
  for (const Index axis : order) {
    strides.at(axis) = stride;
    stride *= extents.at(axis) + gap;
  }
  return Layout::strided({extents[0], extents[1], extents[2]},
                         {strides[0], strides[1], strides[2]});
}

template <class T>
std::vector<T> counting(Index size) {
  std::vector<T> values(static_cast<std::size_t>(size));
  std::iota(values.begin(), values.end(), T{});
  return values;
}

template <class T>
std::vector<T> row_major(const T* data, const Layout& layout) {
  std::vector<T> values;
  for (Index i = 0; i < layout.extent(0); ++i) {
    for (Index j = 0; j < layout.extent(1); ++j) {
      for (Index k = 0; k < layout.extent(2); ++k)
        values.push_back(data[i * layout.stride(0) + j * layout.stride(1) + k * layout.stride(2)]);
    }
  }
  return values;
}

template <class T>
void expect_every_layout_to_arrive(const Context& context) {
  const std::vector<T> memory = counting<T>(40000);
  const auto expect_whole = [&](const T* data, const Layout& layout) {
    EXPECT_TRUE(Array<T>(context, {data, layout}).to_vector() == row_major(data, layout))
        << layout.stride(0) << ", " << layout.stride(1) << ", " << layout.stride(2);
  };
  for (const Triple& extents : {Triple{3, 4, 5}, {701, 1, 10}, {37, 45, 3}, {2, 70, 67}}) {
    Triple order{0, 1, 2};
    do {
      for (const Index gap : {0, 1}) expect_whole(memory.data(), laid_out(extents, order, gap));
    } while (std::ranges::next_permutation(order).found);
  }
  // Backwards, with steps, and repeated.
  for (const auto& [rounds, problems, learners] :
       {Triple{-1, 50, 600}, {2, -100, 1200}, {0, 1, 12}, {1, 50, 0}, {0, 0, 3}}) {
    expect_whole(&memory[2000], Layout::strided({50, 12, 11}, {rounds, problems, learners}));
  }
}

TEST(Staging, EveryLayoutArrivesOnTheCpu) { expect_every_layout_to_arrive<float>(Context::cpu()); }

TEST_F(CudaStaging, EveryLayoutArrives) {
  expect_every_layout_to_arrive<float>(Context::cuda());
  expect_every_layout_to_arrive<Index>(Context::cuda());
}

TEST_F(CudaStaging, ATraceComesBackInEveryLayoutAndLeavesItsGapsAlone) {
  constexpr Triple extents{9, 40, 12};
  std::vector<double> losses = counting<double>(Index{9} * 40 * 12);
  for (double& loss : losses) loss = std::sin(loss);
  const auto trace = [&](const Context& context, const Layout& layout) {
    std::vector<double> weights(Index{10} * 41 * 13, -1);
    Aggregator<double>(context, 12, Leader{.rate = 1}, {.batch = 40})
        .replay({view(losses, {9, 40, 12})}, {.weights = {weights.data(), layout}});
    return weights;
  };
  const Context gpu = Context::cuda();
  Triple order{0, 1, 2};
  do {
    const Layout layout = laid_out(extents, order, 1);
    EXPECT_LT(harness::max_distance(trace(gpu, layout), trace(Context::cpu(), layout)), 1e-14);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(CudaWorkOfStaging, AFrameGoesInLongCopiesAndIsTransposedInWholeSectors) {
  for (const Index columns : {10, 200}) {
    const Index rows = 160000 / columns;
    const std::vector<float> frame = counting<float>(rows * columns);
    const Index copies = count("h2d_copies");
    const Index sectors = count("global_load_sectors") + count("global_store_sectors");
    const Array<float> table(gpu(), {frame.data(), Layout::strided({rows, columns}, {1, rows})});
    gpu().synchronize();
    EXPECT_LE(count("h2d_copies") - copies, 2);
    const Index moved = count("global_load_sectors") + count("global_store_sectors") - sectors;
    constexpr Index least = 2 * 160000 / 8;
    EXPECT_TRUE(moved >= least && moved <= least * 11 / 10) << columns << ": " << moved;
  }
}

TEST_F(CudaWorkOfStaging, ALargeBatchHasManyRoundsInATile) {
  constexpr Index rounds = 256;
  constexpr Index batch = 1000;
  Aggregator<float> mix(gpu(), 10, MlPoly{}, {.batch = batch});
  const std::vector<float> losses(rounds * batch * 10);
  std::vector<Index> lengths(batch);  // So that there is little to simulate.
  lengths[0] = 1;
  std::vector<float> played(rounds * batch);
  gpu().synchronize();
  const Index launches = count("launches");
  mix.replay({.values = view(losses, {rounds, batch, 10}), .lengths = lengths},
             {.mixture_loss = {played.data(), Layout::strided({rounds, batch}, {1, rounds})}});
  EXPECT_EQ(count("launches") - launches, 2);  // The rounds, and the trace's transposition.
}

TEST_F(CudaWorkOfStaging, ARepeatedCallOnTablesOfFourMegabytesWaitsTwice) {
  constexpr Index rounds = 256;
  constexpr Index batch = 1000;
  const Layout rows{rounds, batch, 4};
  Aggregator<float> mix(gpu(), 4, MlPoly{}, {.batch = batch});
  const std::vector<float> ones(rows.size(), 1);
  const std::vector<Index> lengths(batch);  // So that there is little to simulate.
  std::vector<float> weights(rows.size());
  std::vector<float> played(rounds * batch);
  for (int call = 0; call < 3; ++call) {
    const Index waits = count("host_syncs");
    mix.replay({.values = view(ones, rows), .awake = view(ones, rows), .lengths = lengths},
               {.mixture_loss = view(played, {rounds, batch}), .weights = view(weights, rows)});
    EXPECT_TRUE(call == 0 || count("host_syncs") - waits == 2) << count("host_syncs") - waits;
  }
}

TEST_F(CudaStaging, PinnedMemoryIsNotReusedBeforeItsCopiesHaveRun) {
  const Context gpu = Context::cuda();
  const std::vector<Index> numbers = counting<Index>(1700000);
  std::vector<std::pair<std::span<const Index>, Array<Index>>> arrays;
  for (const std::size_t size : {300001, 5, 700003, 1600001, 262144, 1048576, 3}) {
    const auto part = std::span(numbers).subspan(arrays.size(), size);
    arrays.emplace_back(part, Array<Index>(gpu, part));
    if (size == 5) std::ignore = arrays.back().second.to_vector();  // A wait within a segment.
  }
  for (const auto& [part, array] : arrays) EXPECT_TRUE(std::ranges::equal(array.to_vector(), part));
}

TEST_F(CudaWorkOfStaging, ManySeriesShareACallForManyRounds) {
  constexpr Index learners = 100;
  SeriesSettings settings{.rule = MlPoly{}};
  for (Index i = 0; i < learners; ++i) settings.learners.push_back(std::to_string(i));
  SeriesBatch<float> batch(gpu(), settings);
  for (Index k = 0; k < 1000; ++k) batch.add_series(std::to_string(k));
  const std::vector<Index> series(20, 7);
  const std::vector<float> losses(20 * learners);
  const auto replay = [&] {
    batch.replay({.series = series, .values = view(losses, {20, learners})});
  };
  replay();
  const Index launches = count("launches");
  replay();
  EXPECT_EQ(count("launches") - launches, 1);
}

TEST_F(CudaWorkOfStaging, AnObjectMadeForOneCallNeedsNoMallocAndTwoWaits) {
  const std::vector<float> scores(800, 1);
  std::vector<float> weights(800);
  std::vector<float> constants(8);
  const auto call = [&] {
    Normaliser<float>(gpu(), 8, 100)
        .solve(view(scores, {8, 100}), view(weights, {8, 100}), constants);
  };
  const auto mallocs = [&] {
    return count("malloc_calls") + count("malloc_host_calls") + count("free_calls");
  };
  call();
  const Index mallocs_before = mallocs();
  const Index waits = count("host_syncs");
  call();
  EXPECT_EQ(mallocs(), mallocs_before);
  EXPECT_EQ(count("host_syncs") - waits, 2);  // For the outputs, and for the statuses.
  EXPECT_FLOAT_EQ(weights.back(), 0.01F);
}

}  // namespace
