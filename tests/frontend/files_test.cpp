// Files as people have them, and the limits on their size.

#include "frontend/limits.h"
#include "tests/frontend/reading.h"

namespace tir2cl::testing {
namespace {

using ::testing::ElementsAre;

std::string plain() { return kernel("if tx < 4:\n        A[tx] = 1  # caf\xC3\xA9\n    N[tx] = 2"); }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string repeated(const std::string& text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

std::string utf16(const std::string& ascii, bool is_big_endian) {
  std::string bytes = is_big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char c : ascii) bytes += is_big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return bytes;
}

TEST(Files, EveryWayOfSavingReadsTheSame) {
  const std::string text = plain();
  const std::string ascii = replaced(text, "\xC3\xA9", "e");
  for (const std::string& saved : {
           "\xEF\xBB\xBF" + replaced(text, "\n", "\r\n") + "\x1A",
           replaced(text, "\n", "\r"),
           replaced(text, "\n", "\r\r\n"),
           replaced(text, "\xC3\xA9", "\xE9"),
           utf16(replaced(ascii, "\n", "\r\n"), false),
           utf16(ascii, true),
           replaced(text, "    ", "\t"),
           replaced(text, "        ", "\t"),
           replaced(text, "    ", "\xC2\xA0 "),
           replaced(text, "\n", " \t\n\n"),
           replaced(text, "def", "\x1B[38;5;28mdef\x1B[39;00m"),
           replaced(text, "\"", "'"),
           replaced(text, "@T.prim_func\n", ""),
           replaced(text, "@T.prim_func", "@prim_func"),
           replaced(text, "T.", "tir."),
           replaced(text, ", N:", ",\nN:"),
           replaced(text, "= 2", "= \\\n2"),
           replaced(text, "    tx =", "    \"\"\"Sets it.\n\nAnd more (\n\"\"\"\n    tx ="),
           text.substr(0, text.size() - 1),
           replaced("\n" + text, "\n", "\n      "),
           "It's the @T.prim_func\nthat fails:\n```python\n" + text + "```\nT.max(a, b)\n",
           "[12:00] note (\nINFO:root:" + text + "done: 'ok\n",
           "SIZE = 2 * HALF\nHALF = 32\n" + replaced(text, "64", "SIZE") + "def test():\n    A[0] = 1\n",
       }) {
    EXPECT_EQ(reprint(saved), reprint(text)) << saved;
  }
}

TEST(Files, NoLineOfAFunctionIsDroppedSilently) {
  for (const std::string& text :
       {replaced(plain(), "    N[tx]", "N[tx]"), replaced(plain(), "    N[tx]", "[12:00] a log line\n    N[tx]"),
        replaced(plain(), "= 2", "= 2\n+ N[0]"), plain() + "T.tvm_storage_sync(\"shared\")\n",
        plain() + "if tx == 0:\n    N[0] += 1\n"}) {
    const Reading reading(text);
    EXPECT_THAT(reading.messages(), ElementsAre(holds("error: this line looks like TIR"))) << text;
    EXPECT_TRUE(reading.functions.empty());
  }
}

TEST(Files, TirThatIsInNoFunctionGetsAWarning) {
  for (const std::string& text :
       {"    A[0] = 1\n    T.evaluate(0)\n" + plain(), plain() + "```\nand then\n```\n    N[0] = 3\n"}) {
    EXPECT_THAT(Reading(text).messages(), ElementsAre(holds("warning: this line looks like TIR"))) << text;
  }
}

TEST(Files, ATabThatCouldMeanEitherBlockIsRefused) {
  EXPECT_THAT(Reading(replaced(plain(), "    N[tx]", "\tN[tx]")).messages(),
              ElementsAre(holds("6: error", "width of a tab")));
}

TEST(Files, AScriptsConstantMustHaveOneValue) {
  const std::string function = kernel("N[tx] = K");
  EXPECT_THAT(Reading("K = 1\nif big:\n    K = 2\n" + function).messages(), ElementsAre(holds("`K` is not defined")));
  EXPECT_THAT(Reading("K = K + 1\n" + function).messages(), ElementsAre(holds("depends on itself")));
  EXPECT_THAT(Reading("K = tx\n" + function).messages(), ElementsAre(holds("script gives `K`")));
}

TEST(Limits, LongAndDeepRealCodeIsAccepted) {
  EXPECT_THAT(reprint(kernel("A[tx] = A[0]" + repeated(" + A[tx]", 5000))), holds("A[0] + A[tx]"));
  EXPECT_THAT(reprint(kernel("N[tx] = " + repeated("T.max(tx, ", 1000) + "0" + repeated(")", 1000))),
              holds("T.max(tx, 0)"));
  EXPECT_THAT(reprint(kernel(repeated("T.attr(0, \"pragma\", 1)\n    ", 5000) + "N[tx] = 0")), holds("N[tx] = 0"));
}

TEST(Limits, WhatIsPastThemIsRefused) {
  std::string nested;
  for (size_t depth = 1; depth <= frontend::kMaxBlockDepth; ++depth) nested += "if tx:\n" + std::string(4 + depth, ' ');
  const std::pair<std::string, const char*> cases[] = {
      {kernel("N[0] = " + repeated("(", 100'000)), "brackets are nested too deeply"},
      {kernel("N[0] = " + repeated("-", 100'000) + "tx"), "too deep"},
      {kernel("N[0] = tx" + repeated(" + tx", 30'000)), "too deep"},
      {kernel("N[0] = tx" + repeated("+1", frontend::kMaxStatementTokens / 2)), "statement is too long"},
      {kernel(nested + "pass"), "blocks are nested too deeply"},
      {kernel("if tx: pass" + repeated("\n    elif tx: pass", 1000)), "blocks are nested too deeply"},
      {kernel(repeated("T.launch_thread(\"vthread\", 1)\n    ", 998)), "scopes are nested too deeply"},
      {kernel("N[0] = T.Let(" + repeated("T.Let(", 29) + "x" + repeated(", where={x: x + x})", 29) +
              ", where={x: tx})"),
       "too large"},
      {kernel("a = [1]\n    b = [a, a]"), "no list"},
      {kernel("main(A, N)"), "recursive"},
      {kernel(repeated("1;", frontend::kMaxInputMarks)), "input is too large"},
      {std::string(frontend::kMaxInputBytes + 1, ' '), "input is too large"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(Reading(text).messages(), ElementsAre(holds(message)));
}

}  // namespace
}  // namespace tir2cl::testing
