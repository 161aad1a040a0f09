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

/// `pattern` once for each number below `count`, which takes the place of every `#`.
std::string numbered(const std::string& pattern, size_t count) {
  std::string text;
  for (size_t number = 0; number < count; ++number) {
    for (const char c : pattern) text += c == '#' ? std::to_string(number) : std::string(1, c);
  }
  return text;
}

const std::string kTensor = "R.Tensor((n,), 'int32')";
const std::string kModule = R"(@I.ir_module
class Module:
 @T.prim_func
 def f(A: T.Buffer(("n",), "int32"), B: T.Buffer(("n",), "int32")):
  with T.launch_thread("blockIdx.x", n) as i: B[i] = A[i])";

/// A Relax function of that module. Its body is one line.
std::string relax(const std::string& name, const std::string& body, const std::string& more_parameters = "") {
  return "\n @R.function\n def " + name + "(x: " + kTensor + more_parameters + "):\n  " + body;
}

std::string layer(const std::string& arguments, const std::string& function = "f") {
  return "R.call_tir(cls." + function + ", (" + arguments + ",), " + kTensor + ")";
}

TEST(Limits, AModelCannotExpandPastThem) {
  constexpr size_t kMost = frontend::kMaxModelCalls;
  const auto model = [](const std::string& body, const std::string& more_parameters = "") {
    return kModule + relax("main", body + "; return x", more_parameters);
  };
  const std::string wide = "t = (" + repeated("x, ", kMost - 1) + "); ";
  const std::string thousands =
      kModule + relax("same", "return x") + relax("many", repeated("cls.same(x); ", 4000) + "return x");
  const std::string launches =
      "\n @T.prim_func\n def g(A: T.Buffer(('n',), 'int32'), B: T.Buffer(('n',), 'int32')):\n  " +
      repeated("Module.f(A, B); ", 1000);
  const std::string intricate = "m = n; " + repeated("m = m * m % 7; ", 7) + "x = R.reshape(x, (m,)); ";
  const std::pair<std::string, const char*> cases[] = {
      {thousands + relax("main", repeated("cls.many(x); ", 3)), "10000 calls"},
      {thousands + numbered(relax("main#", "return cls.many(x)"), 25), "100000 calls in all"},
      {model("pass", numbered(", k#: R.Prim('int64')", kMost)), "10000 parameters"},
      {model(numbered("metadata['Constant'][#]; ", kMost) + "pass"), "10000 parameters"},
      {model(wide + "return (x, x, t[0])", numbered(", k#: R.Prim('int64')", kMost - 3)), "10000 parameters"},
      {kModule + relax("wide", wide + "return t") + numbered(relax("main#", "return cls.wide(x)"), 11),
       "100000 parameters in all"},
      {model(wide + "t = (t, t)"), "10000 fields"},
      {model(wide + layer(repeated("t, ", 1000) + "t")), "10000 arguments"},
      {model(wide + "t: R.Tuple() = t"), "this tuple has 9999 fields"},
      {model(repeated("a", 1001) + " = x"), "name is too long"},
      {model("m = n; " + repeated("m = m * m % 7; ", 30) + "pass"), "too intricate"},
      {kModule + launches + relax("main", repeated(layer("x", "g") + "; ", 101) + "return x"),
       "100000 launches in all"},
      {kModule + repeated(" + n", 900) +
           relax("main", intricate + repeated("R.call_tir(cls.f, (x,), R.Tensor((m,), 'int32')); ", 50) + "return x"),
       "operations in all"},
      {kModule + " #" + std::string(1 << 20, '.') + relax("main", repeated(layer("x") + "; ", 65)),
       "bytes of text in calls"},
  };
  for (const auto& [text, message] : cases) {
    const Reading reading(text);
    EXPECT_THAT(reading.messages(), ::testing::Contains(holds(message)));
    for (const ir::Diagnostic& each : reading.diagnostics) EXPECT_NE(each.location.line, 0U) << each.text;
  }
}

TEST(Limits, EntryPointsShareThatOnInlining) {
  const std::string callee = kModule + " #" + std::string(1 << 20, '.');
  const std::string caller =
      "\n @T.prim_func\n def g#(A: T.Buffer((4,), 'int32')):\n  " + repeated("Module.f(A, A); ", 20);
  EXPECT_THAT(Reading(callee + numbered(caller, 1)).messages(), ::testing::IsEmpty());
  EXPECT_THAT(Reading(callee + numbered(caller, 2)).messages(), ::testing::Contains(holds("at most 32 MiB")));
}

}  // namespace
}  // namespace tir2cl::testing
