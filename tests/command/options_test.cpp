// The command line itself.

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandOptions : public Command {
 protected:
  void expect_refused(const std::map<std::string, Words>& cases) const {
    write("t.csv", "y,a\n1,2\n");
    write("l.csv", "name,p\na,1\ny,1\n");
    for (const auto& [options, message] : cases) {
      EXPECT_TRUE(refuses("bregot run t.csv " + options, message)) << options;
    }
  }
};

TEST_F(CommandOptions, ThoseWithoutEffectAreRefused) {
  expect_refused({{"--loss square", {"--loss", "--target"}},
                  {"--gradient on", {"--gradient", "--target"}},
                  {"--rule auto --divergence kl", {"--divergence", "--rule leader"}},
                  {"--rule auto --rate 1", {"--rate", "--rule leader"}},
                  {"--rule auto --correction quadratic", {"--correction"}},
                  {"--seed 1 --weights w.csv", {"--seed", "--trace"}},
                  {"--device cuda --threads 2", {"--threads"}},
                  {"--learners l.csv", {"--learners", "--prior"}},
                  {"--learners l.csv --prior uniform", {"--learners", "--prior"}},
                  {"--learners-decimal comma", {"--learners-decimal"}}});
}

TEST_F(CommandOptions, ThoseOfTransportWithoutEffectAreRefused) {
  const std::string criterion = "--learners l.csv --criterion p ";
  const std::string cost = criterion + "--cost absolute ";
  expect_refused(
      {{"--alpha 1", {"--alpha", "--rule transport"}},
       {cost + "--rule leader", {"--cost", "--rule leader"}},
       {"--cost-matrix c.csv --rule auto", {"--cost-matrix", "--rule transport"}},
       {cost + "--cost-matrix c.csv", {"not both"}},
       {cost + "--divergence kl", {"--divergence", "--rule transport"}},
       {cost + "--rule tracking --rate 1 --correction quadratic", {"--correction", "tracking"}},
       {cost + "--rule transport-leader --rate 1 --correction none --seed 1", {"--seed"}},
       {cost + "--cost-matrix-decimal comma", {"--cost-matrix-decimal"}},
       {criterion + "--error p", {"--error", "tradeoff"}},
       {"--cost-matrix c.csv --learners l.csv", {"--learners", "--criterion"}}});
}

TEST_F(CommandOptions, ThoseOfForecastsAreRefusedWhereTheyDoNotFit) {
  const std::string y = "--target y ";
  expect_refused({{"--share 0.1", {"--share", "--rule fixed-share"}},
                  {"--rule boa --ridge 1", {"--ridge", "--rule ridge"}},
                  {"--rule boa --rate 1", {"--rate", "boa"}},
                  {"--rule fixed-share --divergence kl", {"--divergence"}},
                  {"--rule leader --forget 0.1", {"--forget", "ml-poly"}},
                  {"--rule fixed-share --forget 0.1", {"--forget", "--share 0"}},
                  {"--rule ml-poly --feedback bandit", {"ml-poly", "bandit"}},
                  {"--rule ridge", {"ridge", "--target"}},
                  {y + "--rule ridge --loss absolute", {"square"}},
                  {y + "--loss log-wealth", {"--target", "log-wealth"}},
                  {y + "--group Y", {"--group", "--target"}},
                  {y + "--quantiles 3 --loss square", {"--loss", "--quantiles"}},
                  {y + "--quantiles header", {"model@0.9"}},
                  {y + "--quantiles 0.5,1", {"--quantiles", "'0.5,1'"}},
                  {y + "--quantiles 0.5,.5", {"twice"}},
                  {"--quantiles 3", {"--target"}},
                  {"--rule fixed-share --share 2", {"--share", "'2'"}},
                  {"--rule boa --forget 1", {"--forget", "'1'"}},
                  {"--delay -1", {"--delay", "'-1'"}},
                  {"--block 0", {"--block", "'0'"}}});
}

TEST_F(CommandOptions, ThoseOfTransportThatNeedAnotherSayWhich) {
  const std::string matrix = "--cost-matrix c.csv ";
  expect_refused({{"--rule transport", {"--cost NAME", "--cost-matrix"}},
                  {"--cost absolute", {"--criterion"}},
                  {"--criterion p", {"--learners"}},
                  {"--learners l.csv --criterion p --prior budget:1", {"--error"}},
                  {"--learners l.csv --error p --prior tradeoff:1", {"--criterion"}},
                  {matrix + "--rule transport-proximal", {"transport-proximal", "--rate"}},
                  {matrix + "--rule transport-leader --correction none", {"--rate"}},
                  {matrix + "--correction quadratic", {"quadratic", "--rate"}}});
}

TEST_F(CommandOptions, ThoseThatNeedAnotherSayWhich) {
  expect_refused({{"--rule mirror --feedback bandit", {"mirror", "--rate"}},
                  {"--correction quadratic --rate auto", {"quadratic", "--rate"}},
                  {"--prior column:p", {"--learners"}},
                  {"--target y --ignore y", {"--ignore", "target"}}});
}

TEST_F(CommandOptions, BadValuesAreNamed) {
  expect_refused({{"--rate -1", {"--rate", "'-1'"}},
                  {"--rate 0", {"--rate"}},
                  {"--rate inf", {"--rate"}},
                  {"--rate 0,5", {"--rate", "'0,5'"}},
                  {"--rate 1 --rate 2", {"--rate"}},
                  {"--rule best", {"'best'", "mirror"}},
                  {"--divergence kll", {"--divergence", "kll", "hellinger"}},
                  {"--target y --loss pinball:2", {"--loss", "2"}},
                  {"--target y --gradient yes", {"'yes'", "'on'"}},
                  {"--target ''", {"--target"}},
                  {"--trace d.csv --seed -1", {"--seed", "'-1'"}},
                  {"--trace ''", {"--trace"}},
                  {"--prior column:", {"--prior"}},
                  {"--prior tradeoff:-1", {"--prior", "'tradeoff:-1'"}},
                  {"--prior budget:nan", {"--prior", "'budget:nan'"}},
                  {"--prior budget", {"--prior", "budget:B"}},
                  {"--cost far", {"'far'", "absolute"}},
                  {"--cost-matrix c.csv --alpha 0", {"--alpha", "'0'"}},
                  {"--cost-matrix c.csv --alpha inf", {"--alpha"}},
                  {"--cost-matrix c.csv --cost-matrix-header none", {"--cost-matrix-header"}},
                  {"--threads 0", {"--threads"}},
                  {"--device gpu", {"'gpu'", "cuda"}},
                  {"--precision f16", {"'f16'", "f32"}},
                  {"--delimiter colon", {"'colon'", "semicolon"}},
                  {"--header 0", {"--header"}},
                  {"--colour", {"--colour", "--help"}}});
}

TEST_F(CommandOptions, CommandAndTableAreNeeded) {
  EXPECT_TRUE(refuses("bregot", {"run", "--help"}));
  EXPECT_TRUE(refuses("bregot walk", {"walk"}));
  EXPECT_TRUE(refuses("bregot run", {"TABLE"}));
  EXPECT_TRUE(refuses("bregot run - --learners - --prior column:p", {"standard input"}));
  EXPECT_TRUE(refuses("bregot run - --cost-matrix -", {"standard input"}));
}

TEST_F(CommandOptions, HelpHasExamplesAndVersionIsTheProjects) {
  const Finished help = shell("bregot run --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_TRUE(holds(help.out, {"--divergence", "Examples:", "bregot run forecasts.csv"}));
  EXPECT_TRUE(holds(shell("bregot --help").out, {"run", "info", "Examples:"}));
  EXPECT_EQ(shell("bregot --version").out, "bregot " BREGOT_EXPECTED_VERSION "\n");
}

TEST_F(CommandOptions, InfoSaysTheSameToPeopleAndPrograms) {
  const Object machine = json("bregot info");
  EXPECT_EQ(machine.word("version"), BREGOT_EXPECTED_VERSION);
  EXPECT_GE(machine.number("threads"), 1);
  EXPECT_TRUE(holds(shell("bregot info").out,
                    {machine.word("version"), machine.word("instruction_set"),
                     machine.word(machine.has("cuda_devices") ? "cuda_devices" : "cuda_problem")}));
}

TEST_F(CommandOptions, UnavailableBackEndIsAFailureAndNotBadInput) {
  const Object machine = json("bregot info");
  if (machine.has("cuda_devices")) GTEST_SKIP() << "this machine has a CUDA device";
  write("t.csv", "a\n1\n");
  EXPECT_TRUE(refuses("bregot run t.csv --device cuda", {machine.word("cuda_problem")}, 1));
}

}  // namespace
}  // namespace bregot::test
