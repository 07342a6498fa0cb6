// The best fixed model of `bregot fit`, on tables whose optimum is known in closed form.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "harness.hpp"

namespace bregot::test {
namespace {

/// Rows with the same features: so many with the target 1, and so many with 0.
struct Group {
  int ones = 0;
  int zeros = 0;

  /// The least total loss of one forecast for them all.
  [[nodiscard]] double least(const std::string& loss) const {
    const double all = ones + zeros;
    if (ones == 0 || zeros == 0) return 0;
    if (loss == "square") return ones * zeros / all;
    if (loss == "logistic") return -ones * std::log(ones / all) - zeros * std::log(zeros / all);
    return (loss == "hinge" ? 2 : 1) * std::min(ones, zeros);
  }
};

class CommandHindsight : public Command {
 protected:
  const Words losses = {"square", "absolute", "hinge", "logistic"};
  const std::string fit = "bregot fit t.csv --target y ";
  /// The last can be separated from the others, so its logistic loss has no minimum.
  const std::vector<Group> three = {{3, 1}, {1, 2}, {0, 2}};

  /// `cells` must let a linear model give each group any forecast.
  void expect_optimum(const std::string& names, const std::vector<Group>& groups,
                      const Words& cells, const std::string& options = "") {
    std::string table = "y," + names + '\n';
    for (std::size_t i = 0; i < groups.size(); ++i) {
      table += repeated("1," + cells[i] + '\n', groups[i].ones) +
               repeated("0," + cells[i] + '\n', groups[i].zeros);
    }
    write("t.csv", table);
    const std::string line = fit + options + " --loss ";
    for (const std::string& loss : losses) {
      double least = 0;
      for (const Group& group : groups) least += group.least(loss);
      const Object result = json(line + loss);
      ASSERT_TRUE(result.has("best_loss")) << loss;
      EXPECT_NEAR(result.number("best_loss"), least, 1e-7 * least) << loss;
    }
  }
};

TEST_F(CommandHindsight, FindsALineThroughFourPoints) {
  write("t.csv", "x,y\n0,0\n1,1\n2,1\n3,3\n");
  EXPECT_NEAR(json(fit).number("best_loss"), 0.7, 1e-12);
  EXPECT_NEAR(json(fit + "--intercept off").number("best_loss"), 11 - 144.0 / 14, 1e-12);
  EXPECT_NEAR(json(fit + "--loss absolute").number("best_loss"), 1, 1e-9);
}

TEST_F(CommandHindsight, FindsTheOptimumOfEveryLoss) {
  expect_optimum("a,b", three, {"0,0", "1,0", "0,1"});
  expect_optimum("a,b,c", three, {"1,1,0", "1,0,0", "0,2,1"}, "--intercept off");
  expect_optimum("a,b", {{3001, 2000}, {70, 1500}, {900, 1}}, {"0,0", "1,0", "0,1"});
}

TEST_F(CommandHindsight, UnitsAndOffsetsDoNotMatter) {
  expect_optimum("a,b", three, {"0,1700000000", "1e-40,1700000000", "0,1700000001"});
}

TEST_F(CommandHindsight, NearlyEqualFeaturesStayTwo) {
  expect_optimum("a,b", three, {"0,0", "1,1", "2,2.000000001"});
}

TEST_F(CommandHindsight, DependentFeaturesGainNothingFromTheirRounding) {
  // The last two groups differ only in the rounding of a + b.
  write("t.csv",
        "y,a,b,sum,again,same\n0,0,0,0,0,7\n0,1,0,1,1,7\n1,0.1,0.2,0.30000000000000004,0.1,7\n"
        "0,0.1,0.2,0.3,0.1,7\n");
  for (const std::string& loss : losses) {
    EXPECT_NEAR(json(fit + "--loss " + loss).number("best_loss"), (Group{1, 1}.least(loss)), 1e-7);
  }
}

TEST_F(CommandHindsight, AWildValueHidesNothing) {
  // The wild row is on the right side of the model that suits the others.
  write("t.csv", "y,a\n" + repeated("1,1\n1,1\n0,1\n1,0\n0,0\n0,0\n", 10) + "1,999999999\n");
  for (const std::string loss : {"hinge", "logistic"}) {
    EXPECT_NEAR(json(fit + "--missing none --loss " + loss).number("best_loss"),
                (20 * Group{1, 2}.least(loss)), 1e-5);
  }
}

TEST_F(CommandHindsight, AnUnfinishedSearchIsOnlyABound) {
  // Wild rows with both labels pin a coefficient more finely than f64 resolves.
  write("t.csv", "y,a,b\n" + repeated("1,1,2\n1,1,0\n0,1,1\n1,0,1\n0,0,0\n0,0,3\n", 10) +
                     "1,1e30,1\n0,3e30,2\n0,7e30,0\n");
  const double least = 41.987252835;  // By SciPy, with a in units of 1e30.
  const Object result = json(fit + "--loss logistic");
  if (result.has("best_loss")) {  // The roundings may happen to cancel.
    EXPECT_NEAR(result.number("best_loss"), least, 1e-5);
    return;
  }
  EXPECT_FALSE(result.has("regret"));
  EXPECT_GT(result.number("best_loss_at_most"), least - 1e-5);
  EXPECT_TRUE(holds(result.notes, {"did not converge"}));
  EXPECT_TRUE(holds(shell(fit + "--loss logistic").out, {"may do better"}));
}

TEST_F(CommandHindsight, WideTablesNeedNoMatrix) {
  std::string names = "f";
  for (int k = 1; k < 300; ++k) names += ",f" + std::to_string(k);
  std::vector<Group> groups;
  Words cells;
  for (int i = 0; i < 12; ++i) {
    groups.push_back({i % 3, 1 + i % 4});
    cells.push_back(repeated("1,", 20 * i + 1) + repeated("0,", 298 - 20 * i) + "0");
  }
  expect_optimum(names, groups, cells);
}

TEST_F(CommandHindsight, SeparableLabelsCostNothing) {
  expect_optimum("a", {{2, 0}, {1, 0}, {0, 1}, {0, 3}}, {"1", "1", "0", "0"});
  write("t.csv", "y,a\n0,-50\n0,0.999\n1,1\n1,70\n");
  for (const std::string loss : {"hinge", "logistic"}) {
    EXPECT_EQ(json(fit + "--loss " + loss).number("best_loss"), 0);
    EXPECT_TRUE(holds(shell(fit + "--loss " + loss).out, {"separates the labels"}));
  }
}

TEST_F(CommandHindsight, NothingToLearnFromLeavesTheTargets) {
  write("t.csv", "y,a\n1,0\n-1,0\n1,0\n");
  const Numbers least = {3, 3, 3, 3 * std::numbers::ln2};
  for (std::size_t i = 0; i < losses.size(); ++i) {
    EXPECT_NEAR(json(fit + "--intercept off --loss " + losses[i]).number("best_loss"), least[i],
                1e-9);
  }
}

TEST_F(CommandHindsight, TheTemporaryFileIsOptionalAndLeavesNoTrace) {
  write("t.csv", "y,a\n" + repeated("1,2\n3,5\n2,2\n", 1000));
  EXPECT_NEAR(json("TMPDIR=. " + fit).number("best_loss"), 500, 1e-9);
  EXPECT_EQ(files(), Words{"t.csv"});
  EXPECT_TRUE(refuses("TMPDIR=absent " + fit, {"absent", "TMPDIR", "--best off"}, 1));
  // A limit on the size of files stands in for a full disk.
  EXPECT_TRUE(refuses("trap '' XFSZ; ulimit -f 8; " + fit, {"cannot write", "--best off"}, 1));
  const Object without = json("TMPDIR=absent " + fit + "--best off");
  EXPECT_FALSE(without.has("best_loss") || without.has("regret"));
}

TEST_F(CommandHindsight, MemoryDoesNotGrowWithAStream) {
  const auto peak = [&](const std::string& rows) {
    const Finished finished =
        shell("{ echo y,a,b,c; yes '1,2,3,4\n0,2,3,4\n1,0,1,5' | head -n " + rows +
              "; } | bregot fit - --target y --loss logistic --rule oga");
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.peak_kibibytes;
  };
  EXPECT_LT(peak("200000"), peak("10000") + 3000);
}

}  // namespace
}  // namespace bregot::test
