// The files of --trace and --weights: what they hold, and what they must never destroy.

#include <fcntl.h>
#include <unistd.h>

#include "harness.hpp"

namespace bregot::test {
namespace {

bool has_nameless_files() {
  const int file = ::open(testing::TempDir().c_str(), O_TMPFILE | O_WRONLY, 0600);
  return file >= 0 && ::close(file) == 0;
}

class CommandOutputs : public Command {
 protected:
  static constexpr const char* table = "a,b\n1,3\n";
  static constexpr const char* weights = "round,a,b\n1,0.5,0.5\n";

  void SetUp() override {
    Command::SetUp();
    write("t.csv", table);
  }
};

TEST_F(CommandOutputs, HoldWhatWasPlayed) {
  write("t.csv", "y,a,b\n2,,5\n2,NA,NA\n2,1,\n");
  ASSERT_EQ(shell("bregot run t.csv --target y --rule leader --trace d.csv --weights w.csv").status,
            0);
  EXPECT_EQ(read("d.csv"), "round,draw,mixture_loss,forecast\n1,b,9,5\n2,,,\n3,a,1,1\n");
  EXPECT_EQ(read("w.csv"), "round,a,b\n1,0,1\n2,0,0\n3,1,0\n");
}

TEST_F(CommandOutputs, RoundsCountOnThroughALongTable) {
  write("t.csv", "a,b\n" + repeated("0,1\n", 9001));
  ASSERT_EQ(shell("bregot run t.csv --rate 1e-4 --trace d.csv --weights w.csv").status, 0);
  const double played = exponential_weights({0, 9000}, 1e-4)[1];
  for (const char* name : {"d.csv", "w.csv"}) {
    const std::vector<Words> rows = read_rows(name);
    ASSERT_EQ(rows.size(), 9002U);
    ASSERT_EQ(rows.back().size(), 3U);
    EXPECT_EQ(rows.back()[0], "9001");
    EXPECT_NEAR(std::stod(rows.back()[2]), played, 1e-10) << name;
  }
}

TEST_F(CommandOutputs, NamesStayText) {
  write("t.csv", "=1+1,\"x,\"\"y\"\"\",@z,\"-a,b\"\n1,,,\n");
  ASSERT_EQ(shell("bregot run t.csv --trace d.csv --weights w.csv").status, 0);
  EXPECT_EQ(read("w.csv"), "round,'=1+1,\"x,\"\"y\"\"\",'@z,\"'-a,b\"\n1,1,0,0,0\n");
  EXPECT_EQ(read("d.csv"), "round,draw,mixture_loss\n1,'=1+1,1\n");
}

TEST_F(CommandOutputs, NeverReplaceAnInputOrEachOther) {
  write("l.csv", "name,p\na,1\nb,1\n");
  ASSERT_EQ(shell("ln -s t.csv soft && ln t.csv hard && ln -s new.csv ahead").status, 0);
  for (const std::string options :
       {"t.csv --trace ./t.csv", "t.csv --weights soft", "t.csv --weights hard",
        "- --trace t.csv <t.csv", "t.csv --learners l.csv --prior column:p --trace l.csv",
        "t.csv --trace new.csv --weights ./new.csv", "t.csv --trace new.csv --weights ahead",
        "t.csv --cost-matrix l.csv --weights l.csv", "t.csv --trace - --weights /dev/stdout"}) {
    EXPECT_TRUE(refuses("bregot run " + options, {"same file"})) << options;
  }
  EXPECT_EQ(read("t.csv"), table);
  EXPECT_EQ(files(), (Words{"ahead", "hard", "l.csv", "soft", "t.csv"}));
}

TEST_F(CommandOutputs, FailedRunLeavesTheOldFile) {
  write("bad.csv", table + repeated("1,2\n", 9000) + "1,oops\n");
  write("w.csv", "precious");
  EXPECT_TRUE(refuses("bregot run bad.csv --weights w.csv --trace d.csv", {"oops"}));
  EXPECT_TRUE(refuses("bregot run t.csv --weights w.csv --trace /dev/full", {"/dev/full"}, 1));
  EXPECT_TRUE(refuses("bregot run t.csv --weights w.csv >/dev/full", {"standard output"}, 1));
  EXPECT_TRUE(refuses("bregot run t.csv --trace w.csv --weights no/w.csv", {"no/w.csv"}, 1));
  EXPECT_EQ(read("w.csv"), "precious");
  EXPECT_EQ(files(), (Words{"bad.csv", "t.csv", "w.csv"}));
}

TEST_F(CommandOutputs, TerminatedRunLeavesTheOldFile) {
  write("w.csv", "precious");
  // Opening the pipe's other end waits for bregot, which by then has opened its output.
  const Finished finished =
      shell("mkfifo pipe; bregot run pipe --weights w.csv & exec 3>pipe; kill $!; wait $!");
  EXPECT_EQ(finished.status, 128 + 15);
  EXPECT_EQ(read("w.csv"), "precious");
  EXPECT_EQ(files(), (Words{"pipe", "t.csv", "w.csv"}));
}

TEST_F(CommandOutputs, KilledRunLeavesNothingBehind) {
  if (!has_nameless_files()) GTEST_SKIP() << "the file system has no O_TMPFILE";
  write("w.csv", "precious");
  const Finished finished = shell(
      "mkfifo pipe; bregot run pipe --weights w.csv --trace d.csv --report r.html & exec 3>pipe; "
      "kill -9 $!; wait $!");
  EXPECT_EQ(finished.status, 128 + 9);
  EXPECT_EQ(read("w.csv"), "precious");
  EXPECT_EQ(files(), (Words{"pipe", "t.csv", "w.csv"}));
}

TEST_F(CommandOutputs, ReplacementKeepsLinksAndModes) {
  write("w.csv", "old");
  const Finished finished = shell(
      "chmod 640 w.csv && ln -s w.csv link && umask 022 && "
      "bregot run t.csv --weights link --trace d.csv >/dev/null && stat -c %a w.csv d.csv");
  EXPECT_EQ(finished.out, "640\n644\n");
  EXPECT_EQ(read("w.csv"), weights);
}

TEST_F(CommandOutputs, StandardOutputGetsOnlyTheTable) {
  for (const std::string target : {"-", "/dev/stdout", "/dev/stdout | cat"}) {
    const Finished finished = shell("echo first; bregot run t.csv --weights " + target);
    EXPECT_EQ(finished.out, std::string("first\n") + weights) << target;
    EXPECT_TRUE(holds(finished.err, {"Regret"}));
  }
}

TEST_F(CommandOutputs, NamedPipesAndTheNullDeviceAreWrittenDirectly) {
  EXPECT_EQ(shell("mkfifo pipe; bregot run t.csv --weights pipe >/dev/null & cat pipe; wait").out,
            weights);
  EXPECT_EQ(json("bregot run t.csv --trace /dev/null --weights /dev/null").number("rounds"), 1);
}

}  // namespace
}  // namespace bregot::test
