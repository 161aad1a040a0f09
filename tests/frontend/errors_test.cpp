// Each fault gets one message, at its line, in the user's terms.

#include "ir/render.h"
#include "tests/frontend/reading.h"

namespace tir2cl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::StartsWith;

struct Fault {
  const char* text;
  int line;
  const char* mentions;
};

void expect_fault(const std::string& text, const Fault& fault) {
  const Reading reading(text);
  EXPECT_THAT(reading.messages(), ElementsAre(::testing::AllOf(StartsWith(std::to_string(fault.line) + ": error: "),
                                                               holds(fault.mentions))))
      << text;
  EXPECT_TRUE(reading.functions.empty());
}

TEST(Errors, OfSyntax) {
  const Fault faults[] = {
      {"A[tx] = T.max(A[tx], 0\n    A[0] = 1", 4, "`(` is never closed"},
      {"A[tx) = 0", 4, "the bracket `[` at 4:6 is still open"},
      {"A[tx] = 1)", 4, "closes no bracket"},
      {"A[tx] = 1 +", 4, "expected an expression, but found the end of the line"},
      {"A[tx] = T.max(1 2)", 4, "expected `,`"},
      {"A[tx] = T.max(1,, 2)", 4, "expected an expression, but found `,`"},
      {"if tx = 1: pass", 4, "write `==`"},
      {"if tx && tx: pass", 4, "Python writes `and`"},
      {"if tx\n        pass", 4, "expected `:`"},
      {"A[tx] = 1 if tx", 4, "has no `else`"},
      {"A[tx] = 1.5f", 4, "suffix"},
      {"A[tx] = tx ? 1 : 0", 4, "T.if_then_else"},
      {"T.attr(0, \"open, 1)", 4, "string is never closed"},
      {"A[tx] = 1 \xE2\x80\x93 2", 4, "plain quote, dash or space"},
      {"else: pass", 4, "no `if` before it"},
      {"if tx:\n    pass", 4, "expected an indented block"},
      {"pass\n      pass", 5, "opens no block"},
      {"if tx:\n        pass\n      pass", 6, "matches no enclosing block"},
  };
  for (const Fault& fault : faults) expect_fault(kernel(fault.text), fault);
}

TEST(Errors, OfNamesAndTypes) {
  const Fault faults[] = {
      {"A[tz] = 0", 4, "`tz` is not defined; did you mean `tx`?"},
      {"if tx: y = tx\n    A[y] = 0", 5, "`y` is out of scope"},
      {"A[tx] = T.exq(A[0])", 4, "did you mean `T.exp`?"},
      {"A[tx] = exp(A[0])", 4, "did you mean `T.exp`?"},
      {"A[tx] = T.call_extern(\"float32\", \"native_sine\", A[0])", 4, "did you mean `native_sin`?"},
      {"L = T.alloc_buffer((1,), scop=\"local\")", 4, "did you mean `scope`?"},
      {"L = T.alloc_buffer((1,), scope=\"shraed\")", 4, "did you mean `shared`?"},
      {"L = T.alloc_buffer((1,), \"bfloat16\")", 4, "not a type that OpenCL has"},
      {"ty = T.launch_thread(\"threadidx.y\", 2)\n    A[ty] = 0", 4, "did you mean `threadIdx.y`?"},
      {"A[tx] = T.Select(tx, 1)", 4, "needs its argument `false_value`"},
      {"A[0:4] = A[0:2] + A[0:4]", 4, "lanes disagree"},
      {"A[0:5] = 0", 4, "no vector of 5 lanes"},
      {"A[0:tx] = 0", 4, "no constant number of lanes"},
      {"A[0, 1] = 0", 4, "has 1 axis, but is given 2 indices"},
      {"A[A[0]] = 0", 4, "expected an integer index"},
      {"N[0] = A[0]", 4, "T.Cast(\"int32\""},
      {"N[0] = tx / 2", 4, "write `//`"},
      {"N[0] = tx // 0", 4, "by zero"},
      {"N[0] = A + 1", 4, "expected a number, but found a buffer"},
      {"N[0] = T.int8(300)", 4, "does not fit"},
      {"N[0] = T.reinterpret(\"int16\", A[0])", 4, "sizes differ"},
      {"if tx: tx = tx + 1", 4, "cannot be changed from an inner block"},
      {"break", 4, "need a loop"},
      {"T.serial(4)", 4, "what a `for` runs over"},
      {"U = T.Buffer((4,))\n    U[0] = 0", 5, "never allocated"},
      {"N[0] = T.if_then_else(tx < 1, T.atomic_add(N.data, 1), 0)", 4, "may or may not be evaluated"},
      {"for i in range(4):\n        T.launch_thread(\"threadIdx.y\", i)", 5, "changes within the kernel"},
      {"ty = T.env_thread(\"threadIdx.y\")\n    A[ty] = 0", 5, "never launches `threadIdx.y`"},
      {"T.tvm_thread_allreduce(1, A[tx], True, A[0], tx)", 4, "no combiner"},
      {"A[0] = T.texture2d_load(A.data, 0, 0, 0)", 4, "not a texture"},
  };
  for (const Fault& fault : faults) expect_fault(kernel(fault.text), fault);
}

TEST(Errors, SayWhatToDumpInstead) {
  const Fault statements[] = {
      {"T.realize(A[0:4], \"local\")", 4, "`tvm.lower`"},
      {"A[0] = metadata[\"tir.FloatImm\"][0]", 4, "show_meta"},
      {"W = T.allocate_const([1, 2, ...], \"int32\", [300])", 4, "cuts long arrays short"},
      {"A[0] = T.tvm_warp_shuffle(0, A[0], 0, 32, 32)", 4, "LowerThreadAllreduce"},
      {"T.tvm_storage_sync(\"global\")", 4, "launch another"},
  };
  for (const Fault& fault : statements) expect_fault(kernel(fault.text), fault);
  const Fault files[] = {
      {"", 0, "empty"},
      {"def @main(%x: Tensor[(1), float32]) { %x }", 0, "Relay"},
      {"@main = primfn(a: handle) -> ()", 0, "mod.script()"},
      {"@R.function\ndef main(x): return x", 0, "only Relax"},
      {"# from tvm.script import tir as T @T.prim_func def f(): pass", 1, "lost its line breaks"},
      {"@T.prim_func\ndef f(args: T.handle):\n    T.func_attr({\"calling_conv\": 1})", 2, "MakePackedAPI"},
      {"@T.prim_func\ndef f(A: T.Buffer((2,))):\n    A[0] = 1\n    A[1] = 1", 3, "outside any thread binding"},
      {"@T.prim_func\ndef f(A: T.Buffer((2,))):\n    Module.f_kernel(A.data)", 3, "give the whole module"},
      {"@T.prim_func\ndef f(A: T.Buffer((2, 2, 4), scope=\"global.texture\")):\n    T.launch_thread(\"threadIdx.x\", "
       "1)\n"
       "    T.texture2d_store(A.data, 0, 0, T.float32(1))",
       4, "which channel"},
  };
  for (const Fault& fault : files) expect_fault(fault.text, fault);
}

TEST(Errors, SeveralAreReportedWithoutThoseThatFollowFromThem) {
  const Reading reading(kernel("x = T.nope()\n    A[x] = x\n    for i in range(y):\n        A[i] = z") +
                        kernel("A[0] = 1"));
  EXPECT_THAT(reading.messages(), ElementsAre(StartsWith("4: error"), StartsWith("6: error"), StartsWith("7: error")));
  ASSERT_EQ(reading.functions.size(), 1);
  EXPECT_EQ(reading.functions[0].name, "main_v2");
}

TEST(Errors, AnUnusedValueIsAWarning) {
  EXPECT_THAT(Reading(kernel("N[tx] == 1")).messages(), ElementsAre(holds("4: warning", "to assign, write `=`")));
}

TEST(Render, ShowsTheLineWithACaretAndCountsCharacters) {
  const std::string text = kernel("\xC3\xA9 = T.exq(1)");
  EXPECT_EQ(ir::render(Reading(text).diagnostics, "f.tir", text, false),
            "f.tir:4:9: error: `T.exq` is not a function that tir2cl knows\n"
            "    4 |     \xC3\xA9 = T.exq(1)\n"
            "      |         ^~~~~\n"
            "help: did you mean `T.exp`?\n");
}

TEST(Render, WindowsLongLinesCapsTheCountAndDisarmsControlCodes) {
  const std::string text = std::string(500, 'a') + "X\x1B]" + std::string(500, 'b');
  const std::string shown =
      ir::render(ir::Diagnostics(25, {ir::Diagnostic::Error, {1, 501, 1}, "bad\n"}), "f", text, false);
  EXPECT_THAT(shown, holds("f:1:501: error: bad \n", "| ...aaa", "aX ]b", "bbb...\n", "5 more errors are not shown"));
  EXPECT_EQ(shown.find('^') - shown.rfind('\n', shown.find('^')), shown.find('X') - shown.rfind('\n', shown.find('X')));
  EXPECT_LT(shown.size(), 25 * 200);
}

}  // namespace
}  // namespace tir2cl::testing
