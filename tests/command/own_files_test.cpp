// What a run must leave alone, and who may use the files that it replaces.

#include <unistd.h>

#include "harness.hpp"

namespace bregot::test {
namespace {

class CommandOwnFiles : public Command {
 protected:
  /// Each run learns one round more.
  static constexpr const char* run = "bregot run t.csv --rows new --state s";

  void SetUp() override {
    Command::SetUp();
    write("t.csv", "a,b\n1,3\n");
  }

  [[nodiscard]] bool succeeds(const std::string& line) const {
    const Finished finished = shell(line);
    EXPECT_EQ(finished.status, 0) << line << ": " << finished.err;
    return finished.status == 0;
  }
};

TEST_F(CommandOwnFiles, NoOutputReplacesAState) {
  ASSERT_TRUE(succeeds(std::string(run) + " && ln -s s link"));
  const std::string saved = read("s");
  for (const std::string line :
       {"run t.csv --report s", "run t.csv --trace link", "run t.csv --weights s --state other",
        "oracle t.csv --trace s", "fit t.csv --target a --report s"}) {
    EXPECT_TRUE(refuses("bregot " + line, {"is a state file"})) << line;
  }
  EXPECT_EQ(read("s"), saved);
  EXPECT_EQ(files(), (Words{"link", "s", "t.csv"}));
}

TEST_F(CommandOwnFiles, AReportReplacesOnlyAPage) {
  write("first.csv", read("t.csv"));
  for (const std::string command : {"run", "fit --target a"}) {
    EXPECT_TRUE(refuses("bregot " + command + " --report first.csv t.csv", {"no HTML page"}));
  }
  EXPECT_EQ(read("first.csv"), read("t.csv"));

  write("old.HTML", "soon");
  for (const std::string path : {"old.HTML", "page", "page"}) {
    EXPECT_TRUE(succeeds("bregot run t.csv --report " + path));
    EXPECT_TRUE(read(path).starts_with("<!DOCTYPE html>"));
  }
}

TEST_F(CommandOwnFiles, NoStateReplacesAnOutput) {
  ASSERT_TRUE(succeeds("bregot run t.csv --report s"));
  const std::string page = read("s");
  EXPECT_TRUE(refuses(run, {"not a bregot checkpoint"}));
  EXPECT_EQ(read("s"), page);
}

TEST_F(CommandOwnFiles, AUsersFilesWithLikeNamesStay) {
  for (const std::string text : {"mine", ""}) {
    write("s.lock", text);
    write(".bregot-s", text);
    ASSERT_TRUE(succeeds(run));
    EXPECT_EQ(files(), (Words{".bregot-s", "s", "s.lock", "t.csv"}));
    EXPECT_EQ(read("s.lock") + read(".bregot-s"), text + text);
  }
  for (const std::string make : {"mkdir", "ln -s nowhere", "mkfifo"}) {
    ASSERT_TRUE(succeeds(joined({"rm -r s.lock && ", make, " s.lock && ", run})));
    EXPECT_EQ(files(), (Words{".bregot-s", "s", "s.lock", "t.csv"}));
  }
}

TEST_F(CommandOwnFiles, AnOutputWithTheLocksNameStays) {
  ASSERT_TRUE(succeeds(std::string(run) + " --weights s.lock"));
  EXPECT_EQ(read("s.lock"), "round,a,b\n1,0.5,0.5\n");
}

TEST_F(CommandOwnFiles, RunsUnderTheCallersOwnLockTakeTurns) {
  ASSERT_TRUE(succeeds(
      joined({"timeout 60 flock s.lock sh -c 'for i in 1 2 3 4 5 6; do ", run, " & done; wait'"})));
  EXPECT_EQ(json(run).number("rounds"), 7);
  EXPECT_EQ(files(), (Words{"s", "s.lock", "t.csv"}));
}

TEST_F(CommandOwnFiles, ClosedStreamsPutNoTextInAFile) {
  // The summary goes to standard output, and the note on the empty column to standard error.
  write("t.csv", "a,b,c\n1,3,\n2,2,\n");
  const std::string line = std::string("rm -f s d w; ") + run + " --trace d --weights w ";
  const auto written = [&] { return Words{read("s"), read("d"), read("w")}; };
  ASSERT_TRUE(holds(shell(line).err, {"note"}));
  const Words expected = written();
  for (const std::string closed : {">&-", "2>&-", "<&- 2>&-", "<&- >&- 2>&-"}) {
    ASSERT_TRUE(succeeds(line + closed));
    EXPECT_EQ(written(), expected) << closed;
    EXPECT_EQ(files(), (Words{"d", "s", "t.csv", "w"}));
  }
}

TEST_F(CommandOwnFiles, AHardLinkKeepsTheOldState) {
  ASSERT_TRUE(succeeds(joined({run, " && ln s backup && cp s copy && ", run})));
  EXPECT_EQ(read("backup"), read("copy"));
  EXPECT_NE(read("s"), read("copy"));
}

class CommandOtherUsers : public CommandOwnFiles {
 protected:
  void SetUp() override {
    CommandOwnFiles::SetUp();
    if (::geteuid() != 0) GTEST_SKIP() << "it needs root";
    if (shell("chmod 777 .. . && " + as(1001, "", "bregot --version")).status != 0) {
      GTEST_SKIP() << "other users cannot run this build";
    }
    ASSERT_TRUE(succeeds(std::string(run) + " --trace d"));
  }

  /// With a group of the same number, and any further `group`.
  static std::string as(int user, const std::string& group, const std::string& line) {
    const std::string id = std::to_string(user);
    return joined({"setpriv --reuid ", id, " --regid ", id,
                   group.empty() ? " --clear-groups " : " --groups " + group + ' ', line});
  }

  [[nodiscard]] std::string owners() const { return shell("stat -c '%u:%g %a' s d").out; }
};

TEST_F(CommandOtherUsers, RootKeepsTheOwnerAndTheGroup) {
  ASSERT_TRUE(succeeds(
      joined({"chown 1001:2000 s d && chmod 640 s d && ln -s d link && ", run, " --trace link"})));
  EXPECT_EQ(owners(), "1001:2000 640\n1001:2000 640\n");
}

TEST_F(CommandOtherUsers, WhoeverCouldWriteStillCanAndNobodyElse) {
  const std::string both = std::string(run) + " --trace d";
  ASSERT_TRUE(succeeds("chown 1001:2000 s d && chmod 660 s d && " + as(1002, "2000", both)));
  EXPECT_EQ(owners(), "1002:2000 660\n1002:2000 660\n");
  if (shell("ls -l s").out.find('+') == std::string::npos) GTEST_SKIP() << "there are no ACLs here";
  // The first owner is not in the group, so from now on both count on the ACL.
  EXPECT_TRUE(succeeds(as(1001, "", both)));
  EXPECT_TRUE(succeeds(both));
  EXPECT_NE(shell(as(1004, "1001", "cat s")).status, 0);
  EXPECT_TRUE(succeeds(as(1003, "2000", both)));
  EXPECT_TRUE(succeeds(as(1001, "", both)));
}

TEST_F(CommandOtherUsers, TheLockOfAnothersKilledRunIsCleared) {
  // Opening the pipe's other end waits for bregot, which by then has the lock.
  const std::string killed =
      "chmod 666 s; mkfifo pipe; umask 077; bregot run pipe --rows new --state s & exec 3>pipe; "
      "kill -9 $!; wait; rm pipe; ";
  ASSERT_TRUE(succeeds(killed + "test -e s.lock"));
  EXPECT_EQ(json(as(1002, "", run)).number("rounds"), 2);
  EXPECT_EQ(files(), (Words{"d", "s", "t.csv"}));
}

}  // namespace
}  // namespace bregot::test
