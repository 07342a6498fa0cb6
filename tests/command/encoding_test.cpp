// A file's encoding comes from its byte-order mark or from --encoding, or is UTF-8.

#include <string>

#include "harness.hpp"

namespace bregot::test {
namespace {

using namespace std::string_literals;

/// UTF-16 or UTF-32, by the type of the units.
template <class Unit>
std::string bytes_of(const std::basic_string<Unit>& text, bool little_endian = true) {
  std::string bytes;
  for (const char32_t unit : text) {
    for (std::size_t i = 0; i < sizeof(Unit); ++i) {
      bytes += static_cast<char>(unit >> (8 * (little_endian ? i : sizeof(Unit) - 1 - i)));
    }
  }
  return bytes;
}

class CommandEncoding : public Command {
 protected:
  // "да" and "нет" in Windows-1251.
  const std::string yes = "\xE4\xE0";
  const std::string no = "\xED\xE5\xF2";
  const std::string table = yes + "," + no + "\n1,2\n3,1\n";
  const std::string priors = "name,prior\n" + no + ",3\n" + yes + ",1\n";
  const Words names = {"да", "нет"};
};

TEST_F(CommandEncoding, OptionServesEveryCommandAndStandardInput) {
  write("t.csv", table);
  EXPECT_EQ(json("bregot run t.csv --encoding windows-1251").words.at("learners"), names);
  EXPECT_EQ(json("cat t.csv | bregot run - --encoding CP1251").words.at("learners"), names);
  EXPECT_EQ(json("bregot oracle t.csv --encoding cp1251").word("best_learner"), "нет");
  EXPECT_EQ(json("bregot fit t.csv --encoding cp1251 --target да").number("rounds"), 2);
}

TEST_F(CommandEncoding, ByteOrderMarkOverridesTheOption) {
  const std::u16string narrow = u"\uFEFFда,𝛼\n1,2\n";
  const std::u32string wide = U"\uFEFFда,𝛼\n1,2\n";
  for (const std::string& bytes : {"\uFEFFда,𝛼\n1,2\n"s, bytes_of(narrow), bytes_of(narrow, false),
                                   bytes_of(wide), bytes_of(wide, false)}) {
    write("t.csv", bytes);
    EXPECT_EQ(json("bregot run t.csv").words.at("learners"), (Words{"да", "𝛼"}));
    EXPECT_EQ(json("bregot run t.csv --encoding cp1251").words.at("learners"), (Words{"да", "𝛼"}));
  }
}

TEST_F(CommandEncoding, CharacterMayStraddleTheEndOfABuffer) {
  // The reader takes 65,536 bytes at a time.
  for (const std::size_t before : {1U, 2U, 3U}) {
    write("t.csv", std::string(65536 - before, '\n') + "𝛼,b\n1,2\n");
    EXPECT_EQ(json("bregot run t.csv").word("best_learner"), "𝛼");
    write("t.csv", std::string(65536 - before, '\n') + "\x94\x33\xD6\x36,b\n1,2\n");
    EXPECT_EQ(json("bregot run t.csv --encoding gb18030").word("best_learner"), "𝛼");
  }
  write("t.csv", bytes_of(u"\uFEFF" + std::u16string(32766, u'\n') + u"𝛼,b\n1,2\n"));
  EXPECT_EQ(json("bregot run t.csv").word("best_learner"), "𝛼");
}

TEST_F(CommandEncoding, LastLetterOfAFileIsKept) {
  // In Windows-1258 an accent may follow any letter, so the converter holds each one back.
  write("t.csv", "a,b\n1,2\n1,NA");
  EXPECT_EQ(json("bregot run t.csv --encoding windows-1258").number("rounds"), 2);
}

TEST_F(CommandEncoding, InvalidBytesNameTheLineAndTheOption) {
  const std::string rows = "a,b,note\r\n" + repeated("1,2,x\r\n", 20000) + "1,2,";
  // Latin-1, an overlong form, a surrogate, a number beyond Unicode, and a cut character.
  for (const char* bad :
       {"\xE9\n", "\xC0\xAF\n", "\xED\xA0\x80\n", "\xF4\x90\x80\x80\n", "\xE2\x82"}) {
    write("t.csv", rows + bad);
    const Finished finished = shell("bregot run t.csv");
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(holds(finished.err, {"t.csv, line 20002", "UTF-8", "--encoding"}));
  }
  write("t.csv", "a,b\n" + repeated("1,2\n", 20000) + "1,\x98\n1,2\n");
  EXPECT_TRUE(
      refuses("bregot run t.csv --encoding cp1251", {"line 20002", "cp1251", "--encoding"}));
  write("t.csv", "\"a\n\xE9\",b\n1,2\n");
  EXPECT_TRUE(refuses("bregot run - < t.csv", {"standard input, line 2", "--encoding"}));
}

TEST_F(CommandEncoding, DamagedUtf16IsRefused) {
  const std::string rows = bytes_of(u"\uFEFFa,b\n1,2\n1,2"s);
  // Half a unit, half a pair, and a pair without its first half.
  for (const std::string& end : {"5"s, "\x35\xD8"s, "\xFC\xDE\n\0"s}) {
    write("t.csv", rows + end);
    EXPECT_TRUE(refuses("bregot run t.csv", {"line 3", "UTF-16LE", "mark", "--encoding"}));
  }
}

TEST_F(CommandEncoding, Utf16WithoutAMarkNeedsTheOption) {
  for (const bool little_endian : {true, false}) {
    write("t.csv", bytes_of(u"\"да\",\"нет\"\n1,2\n"s, little_endian));
    EXPECT_TRUE(refuses("bregot run t.csv", {"line 1", "--encoding utf-16le"}));
    const std::string name = little_endian ? "utf-16le" : "utf-16be";
    EXPECT_EQ(json("bregot run t.csv --encoding " + name).words.at("learners"), names);
  }
}

TEST_F(CommandEncoding, UnknownNamesAndUnusedOptionsAreRefused) {
  write("t.csv", "\uFEFFa,b\n1,2\n");
  EXPECT_TRUE(refuses("bregot run t.csv --encoding ansi-ish", {"--encoding", "'ansi-ish'"}));
  EXPECT_TRUE(refuses("bregot run t.csv --encoding ''", {"--encoding"}));
  EXPECT_TRUE(
      refuses("bregot run t.csv --awake t.csv --awake-encoding x", {"--awake-encoding", "'x'"}));
  EXPECT_TRUE(refuses("bregot run t.csv --awake-encoding cp1251", {"without --awake"}));
}

TEST_F(CommandEncoding, SideFilesFollowTheTableUnlessTheyHaveTheirOwn) {
  write("t.csv", table);
  write("utf8.csv", "да,нет\n1,2\n3,1\n");
  const auto check = [&](const std::string& option, const std::string& rest,
                         const std::string& bytes, const std::string& utf8) {
    write("side.csv", bytes);
    write("side8.csv", utf8);
    const auto weights = [&](const std::string& line) { return json(line).numbers.at("weights"); };
    const std::string side = joined({" --rate 0.5 ", rest, " ", option});
    const Numbers expected = weights("bregot run utf8.csv" + side + " side8.csv");
    EXPECT_EQ(weights("bregot run t.csv --encoding cp1251" + side + " side.csv"), expected);
    EXPECT_EQ(weights("bregot run utf8.csv" + side + " side.csv " + option + "-encoding cp1251"),
              expected);
    EXPECT_EQ(weights("bregot run t.csv --encoding cp1251" + side + " side8.csv " + option +
                      "-encoding utf-8"),
              expected);
    EXPECT_TRUE(
        refuses("bregot run utf8.csv" + side + " side.csv", {"side.csv", option + "-encoding"}));
  };
  check("--learners", "--prior column:prior", priors, "name,prior\nнет,3\nда,1\n");
  check("--awake", "", no + "\n0\n1\n", "нет\n0\n1\n");
  check("--cost-matrix", "--rule transport --alpha 0.5",
        joined({"from,", no, ",", yes, "\n", no, ",0,1\n", yes, ",2,0\n"}),
        "from,нет,да\nнет,0,1\nда,2,0\n");
}

TEST_F(CommandEncoding, StateRemembersTheEncodingOfASideFile) {
  write("t.csv", table);
  write("utf8.csv", "да,нет\n1,2\n3,1\n");
  write("next.csv", "да,нет\n5,2\n");
  write("l.csv", priors);
  for (const char* first : {"t.csv --encoding cp1251", "utf8.csv --learners-encoding cp1251"}) {
    const std::string start =
        "rm -f s; bregot run --rate 0.5 --learners l.csv --prior column:prior --state s ";
    EXPECT_EQ(json(start + first).number("rounds"), 2);
    EXPECT_TRUE(near(json("bregot run next.csv --state s").numbers.at("weights"),
                     exponential_weights({9, 5}, 0.5, {0.25, 0.75})));
  }
}

}  // namespace
}  // namespace bregot::test
