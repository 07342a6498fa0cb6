// The work of ensembles and of `predict`, as the simulator counts it.

#include <cstdio>

#include "tests/backends/cuda/fixture.hpp"

namespace {

using namespace bregot;

class CudaWorkOfEnsembles : public harness::CountedCudaTest {
 protected:
  static constexpr Index features = 64;

  /// How much `work` adds to each counter. The waits are only its own.
  template <class Work, class... Names>
  [[nodiscard]] auto added(Work work, Names... names) const {
    gpu().synchronize();
    const std::array before{count(names)...};
    work();
    std::array after{count(names)...};
    for (std::size_t k = 0; k < after.size(); ++k) after[k] -= before[k];
    return after;
  }

  static LearnerSet<float> models(Index learners, Index classes = 0) {
    return LearnerSet<float>::draws(
        gpu(), {.learners = learners, .features = features, .classes = classes, .scale = 0.125});
  }
};

TEST_F(CudaWorkOfEnsembles, ARoundMovesAFewColumns) {
  constexpr Index learners = 30300;  // For each of 4 processors, what a million is on an H100.
  constexpr Index rounds = 64;
  Ensemble<float> mix(models(learners), Leader{});
  const Array<float> table = wave<float>(rounds * features);
  const Array<float> targets = wave<float>(rounds);
  mix.update(wave<float>(features), 1);  // The first round takes a path of its own.
  const auto replay = [&] {
    mix.replay({view(table, {rounds, features}), targets});
    gpu().synchronize();
  };
  const auto [loads, stores, instructions, products, launches] =
      added(replay, "global_load_bytes", "global_store_bytes", "thread_instructions",
            "library_calls", "launches");
  EXPECT_EQ(products, 1);
  EXPECT_EQ(launches, 4);

  // The simulator does not count what cuBLAS moves: it reads the models, and writes the forecasts.
  const Index values =
      (loads + stores) / Index{sizeof(float)} + (products * features + rounds) * learners;
  const double columns = static_cast<double>(values) / (rounds * learners);
  const double each = static_cast<double>(instructions) / (rounds * learners);
  std::printf("%.2f columns and %.0f instructions a learner-round\n", columns, each);
  EXPECT_LE(columns, 4.7);
  EXPECT_LE(each, 180);
}

TEST_F(CudaWorkOfEnsembles, QuantilesTakeOneSortForAllLevels) {
  Ensemble<float> mix(models(9000), Leader{});
  const Array<float> row = wave<float>(features);
  const auto work = [&](std::size_t levels) {
    const auto find = [&] {
      static_cast<void>(mix.quantiles(row, std::vector<double>(levels, 0.5)));
      gpu().synchronize();
    };
    return added(find, "launches", "global_load_bytes");
  };
  const auto [launches, loads] = work(1);
  const auto [most_launches, most_loads] = work(Ensemble<float>::max_levels);
  EXPECT_EQ(most_launches, launches);
  EXPECT_LT(10 * most_loads, 11 * loads);
}

TEST_F(CudaWorkOfEnsembles, PredictIsOneJobForAllRows) {
  constexpr Index rows = 50;
  const Array<float> table = wave<float>(rows * features);
  const auto inputs = view(table, {rows, features});
  Array<float> on_device(gpu(), rows);
  std::vector<float> on_host(rows);
  const auto work = [&](const auto& predict) {
    const Index waits = added([&] { predict(on_device); }, "host_syncs")[0];
    const auto [launches, host_waits] = added([&] { predict(on_host); }, "launches", "host_syncs");
    return std::array{launches, waits, host_waits};
  };
  // A wait for the output, and one for the statuses.
  constexpr Index waits = 2;
  for (const Rule& rule : std::vector<Rule>{Auto{}, Leader{}, MlPoly{}}) {
    Aggregator<float> mix(gpu(), features, rule, {.loss = square_loss()});
    EXPECT_EQ(work([&](View<float> out) { mix.predict(inputs, out); }),
              (std::array<Index, 3>{1, 0, waits}));
  }
  // It also screens the features, multiplies and names the causes of bad data.
  Ensemble<float> mix(models(100));
  EXPECT_EQ(work([&](View<float> out) { mix.predict(inputs, out); }),
            (std::array<Index, 3>{4, 0, waits}));
}

}  // namespace
