// The spellings of each release and stage, which must all give the same IR.

#include "tests/frontend/reading.h"

namespace tir2cl::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Not;

TEST(Dialects, TheOldPrinterMeansWhatTheNewOneDoes) {
  EXPECT_EQ(reprint(R"(
@tvm.script.ir_module
class Module:
    @T.prim_func
    def func(A: T.Buffer[32, "float32"], B: T.Buffer[(8, 4), "float32"]) -> None:
        # function attr dict
        T.func_attr({"global_symbol": "copy", "tir.noalias": True})
        # var definition
        tx = T.env_thread("threadIdx.x")
        half = T.var("int32")
        flat = T.buffer_decl([32], dtype="float32", data=B.data)
        # body
        t: T.Ptr[T.float32, "global.texture"] = T.nd_mem_alloc_with_scope("global.texture", 2, T.tvm_stack_make_shape(8, 1, dtype="handle"), dtype="handle")
        with T.launch_thread(tx, 8):
            T.evaluate(T.texture2d_store(t, tx, 0, T.load("float32x4", A.data, T.ramp(tx * 4, 1, 4)), dtype="float32x4"))
        T.attr(T.iter_var(tx, [0:8], "ThreadIndex", "threadIdx.x"), "thread_extent", 8)
        with T.let(half, tx / 2):
            if not(half == 1):
                flat[tx * 4:tx * 4 + 4] = T.exp(T.texture2d_load(t, half, 0, 1, dtype="float32x4"), dtype="float32x4")
)"),
            R"(@T.prim_func
def copy(A: T.Buffer((32,), "float32"), B: T.Buffer((8, 4), "float32")):
    B_flat = T.Buffer((32,), "float32", data=B.data)
    t: T.handle("float32", "global.texture") = T.nd_mem_alloc_with_scope("global.texture", T.int64(2), T.tvm_stack_make_shape(8, 1))
    with T.launch_thread("threadIdx.x", 8) as tx:
        T.texture2d_store(t.data, tx, 0, A[tx * 4:tx * 4 + 4])
    with T.launch_thread("threadIdx.x", 8) as tx:
        half: T.int32 = T.Div(tx, 2)
        if not (half == 1):
            B_flat[tx * 4:tx * 4 + 4] = T.exp(T.Broadcast(T.texture2d_load(t.data, half, 0, 1), 4))
)");
}

TEST(Dialects, RoundTiesToEvenOnlyInTirx) {
  const std::string function = kernel("A[tx] = T.round(A[tx])");
  const std::string printed =
      reprint("# from tvm.script import tirx as T\n" + function + "\n# from tvm.script import tir as T\n" + function);
  EXPECT_LT(printed.find("T.nearbyint(A[tx])"), printed.find("def main_v2"));
  EXPECT_THAT(printed.substr(printed.find("def main_v2")), holds("\"round\""));
}

TEST(Dialects, SizesMayBeQuotedOrTypeVariables) {
  const std::string body = "    tx = T.launch_thread(\"threadIdx.x\", n)\n    A[tx] = 0\n";
  const std::string expected = reprint(
      "@T.prim_func\ndef f(A: T.handle):\n    n = T.int64()\n    A_1 = T.match_buffer(A, (n,))\n"
      "    tx = T.launch_thread(\"threadIdx.x\", n)\n    A_1[tx] = 0\n");
  EXPECT_EQ(reprint("@T.prim_func(s_tir=True)\ndef f(A: T.Buffer((\"n\",))):\n" + body), expected);
  EXPECT_EQ(reprint("n = TypeVar(\"n\")\n@T.prim_func\ndef f(A: T.Buffer((n,))):\n" + body), expected);
  EXPECT_EQ(reprint("@T.prim_func\ndef f[n](A: T.Buffer((n,))):\n" + body), expected);
}

TEST(Dialects, EachTextureScopeHasItsImageInEachEra) {
  const auto image = [](const std::string& dialect, const std::string& scope) {
    const Reading reading("# from tvm.script import " + dialect +
                          " as T\n@T.prim_func\ndef f(A: T.Buffer((2, 3, 5, 7, 4), scope=\"global.texture" + scope +
                          "\")):\n    T.launch_thread(\"threadIdx.x\", 1)\n");
    const ir::Image& found = std::get<ir::Memory>(reading.functions.at(0).parameters[0])->image;
    return to_string(found.width) + "x" + to_string(found.height) +
           (found.is_array ? "x" + to_string(found.layers) : "");
  };
  EXPECT_EQ(image("tir", ""), "7x30");
  EXPECT_EQ(image("tir", "-weight"), "105x2");
  EXPECT_EQ(image("tir", "-nhwc"), "35x6");
  EXPECT_EQ(image("tirx", ""), "7x5x6");
  EXPECT_EQ(image("tirx", "-weight"), "105x2x1");
  EXPECT_EQ(image("tirx", "-nhwc"), "35x3x2");
}

TEST(Dialects, AStoresChannelIsTheLoopThatTheCoordinatesDoNotUse) {
  EXPECT_THAT(reprint(R"(
@T.prim_func
def main(A: T.Buffer((2, 4, 8), "float16", scope="global.texture")):
    tx = T.launch_thread("threadIdx.x", 2)
    for c, x in T.grid(8, 8):
        cse_v1: T.let[T.int32] = x // 2
        T.texture2d_store(A.data, cse_v1, tx, 0, 128, T.Cast("float16", c))
)"),
              holds("128, T.Cast(\"float16\", c), channel=c)"));
}

TEST(Dialects, AnyRampIsTheWholeTexelOfA2DImage) {
  EXPECT_THAT(
      reprint(R"(
@T.prim_func
def main(A: T.Buffer((2, 2, 4), scope="global.texture"), B: T.Buffer((8,))):
    tx = T.launch_thread("threadIdx.x", 1)
    B[0:4] = T.texture2d_load(A.data, 0, 0, T.Ramp(2, 1, 2))
    B[4:6] = A[1, 0, 2:4]
)"),
      holds("B[0:4] = T.texture2d_load(A_1.data, 0, 0, T.Ramp(0, 1, 4))", "(A_1.data, 0, 1, channel=T.Ramp(2, 1, 2))"));
}

TEST(Dialects, ATextureThatWasFlattenedAsABufferIsOne) {
  EXPECT_THAT(reprint(R"(
@T.prim_func
def main():
    B = T.alloc_buffer((8,), scope="global.texture")
    tx = T.launch_thread("threadIdx.x", 8)
    B[tx] = 0
)"),
              holds("B = T.alloc_buffer((8,), \"float32\")"));
}

constexpr const char* kKernel = R"(
    @T.prim_func
    def main_kernel(A_ptr: T.handle("float32"), scale: T.float32):
        T.func_attr({"calling_conv": 2, "tir.kernel_launch_params": ["threadIdx.x"]})
        A = T.decl_buffer((8,), data=A_ptr)
        twice: T.float32 = scale * 2
        tx = T.launch_thread("threadIdx.x", 8)
        A[tx] = twice
)";

TEST(Dialects, EveryFormOfLaunchInlinesItsKernel) {
  for (const std::string launch :
       {"Module.main_kernel(X.data, 3)", "T.call_packed(\"main_kernel\", X.data, 3, 8)",
        "T.evaluate(T.tvm_call_packed(\"main_kernel\", X.data, 3, 8, dtype=\"int32\"))",
        R"(T.call_ffi_kernel("main_kernel", X.data, 3, 8, launch_params=["threadIdx.x"], ret_ty="int32"))"}) {
    EXPECT_EQ(reprint(std::string("@I.ir_module\nclass Module:") + kKernel +
                      "    @T.prim_func\n    def main(X: T.Buffer((8,))):\n        " + launch + "\n"),
              R"(@T.prim_func
def main(X: T.Buffer((8,), "float32")):
    scale: T.float32 = T.float32(3.0)
    with T.attr([X, scale], "tir2cl.kernel", "main_kernel"):
        tx = T.launch_thread("threadIdx.x", 8)
        twice: T.float32 = scale * T.float32(2.0)
        X[tx] = twice
)") << launch;
  }
}

TEST(Dialects, AFunctionMayReturnAValue) {
  const std::string helper = R"(
@T.prim_func(private=True)
def square(x: T.float32) -> T.float32:
    y: T.let[T.float32] = x + 1
    return y * y
)";
  EXPECT_THAT(reprint(helper + kernel("A[tx] = 2 * Module.square(A[0])")),
              holds("x: T.float32 = A[0]", "A[tx] = T.float32(2.0) * (y * y)"));
  EXPECT_THAT(reprint(helper + kernel("A[tx] = Module.square(A[tx]) if tx < 4 else 0")),
              holds("T.if_then_else(tx < 4, (A[tx] + T.float32(1.0)) * (A[tx] + T.float32(1.0)), "));
}

TEST(Dialects, ALoneKernelTakesItsShapesFromItsBuffers) {
  EXPECT_THAT(reprint(kKernel), holds("A = T.match_buffer(A_ptr, (8,), \"float32\")", "[A, scale], \"tir2cl.kernel\""));
  EXPECT_THAT(reprint(R"(
@T.prim_func
def k(t: T.handle("float16", "global.texture")):
    tx = T.launch_thread("threadIdx.x", 8)
    T.texture2d_store(t, tx, 0, T.Broadcast(T.float16(1), 4))
)"),
              holds("T.match_buffer(t, (t_height, t_width, 4), \"float16\""));
}

TEST(Dialects, ADumpSkipsFunctionsWithoutThreadsAndKeepsNamesApart) {
  const Reading reading(kernel("A[tx] = 1") + "@T.prim_func\ndef folded(A: T.Buffer((1,))):\n    A[0] = T.unknown()\n" +
                        kernel("A[tx] = 2"));
  EXPECT_THAT(reading.messages(), ElementsAre("6: warning: `folded` binds no threads, so it is skipped"));
  EXPECT_THAT(reading.printed(), holds("def main(", "def main_v2("));
}

TEST(Dialects, AThreadWhoseTagWasLostIsKnownByItsName) {
  EXPECT_THAT(reprint(R"(
@T.prim_func
def main(A: T.Buffer((9,))):
    blockIdx_y = T.int32()
    T.attr(blockIdx_y, "pragma_unroll_explicit", 1)
    T.launch_thread(blockIdx_y, 9)
    A[blockIdx_y] = 0
)"),
              holds("with T.launch_thread(\"blockIdx.y\", 9) as blockIdx_y:"));
}

TEST(Dialects, RoundNeedsToKnowTheRelease) {
  const auto rounding = [](const std::string& head, const std::string& attribute) {
    return head + "@T.prim_func\ndef main(A: T.Buffer((8,))):\n    T.func_attr({\"" + attribute +
           "\": True})\n    i = T.launch_thread(\"threadIdx.x\", 8)\n    A[i] = T.round(A[i])\n";
  };
  EXPECT_THAT(reprint(rounding("", "tirx.noalias")), holds("T.nearbyint("));
  EXPECT_THAT(reprint(rounding("", "tir.noalias")), holds("\"round\""));
  EXPECT_THAT(Reading(rounding("", "mine")).messages().at(0), holds("nothing shows which release"));
  EXPECT_THAT(Reading(rounding("# from tvm.script import tir as T\n", "tirx.noalias")).messages().at(0),
              holds("the marks of both"));
}

TEST(Dialects, TheMainBranchPrintsTensorsAndAnOpenClNamespace) {
  const std::string text = reprint(R"(
@I.ir_module
class Layers:
    @Ts.prim_func(private=True)
    def twice(x: T.float32) -> T.float32:
        return T.call_intrin("float32", "tirx.exp2", x)

    @Ts.prim_func
    def main(A: T.Tensor((8, 4), "float32", scope="global.texture"), B: T.Tensor((8,), "float32", data_alignment=64)):
        C = T.decl_buffer((32,), data=T.opencl.nd_mem_alloc_with_scope("global.texture", T.int64(3), T.tvm_stack_make_shape(8, 1, 1), T.int64(128)), scope="global.texture")
        with T.launch_thread("threadIdx.x", 8) as i:
            T.opencl.texture2d_store(C.data, i, 0, 0, 128, T.opencl.texture2d_load(A.data, 0, 0, i, 128, T.Ramp(0, 1, 4)))
            B[i] = Layers.twice(T.opencl.texture2d_load(A.data, 0, 0, i, 128, 1))
)");
  EXPECT_THAT(text, holds("T.texture2d_store(C", "T.texture2d_load(A"));
  EXPECT_THAT(text, holds("B[i] = T.exp2("));
}

TEST(Dialects, AThreadBindingIsALaunch) {
  const std::string head = R"(
@T.prim_func
def main(A: T.Buffer((8,))):
    for i in T.thread_binding(8, thread="threadIdx.x"):
        A[i] = 0
)";
  EXPECT_THAT(reprint(head), holds(R"(T.launch_thread("threadIdx.x", 8))"));
  EXPECT_THAT(reprint(head + "        T.tvm_storage_sync(\"shared\")\n"),
              holds("T.launch_thread(\"threadIdx.x\", 8) as i"));
}

TEST(Dialects, AScalarThatOneWorkItemWritesForAllIsShared) {
  const std::string use = "\n    if tx == 0:\n        x = A[9]\n    T.tvm_storage_sync(\"shared\")\n    A[tx] = x";
  EXPECT_THAT(reprint(kernel("x: T.float32" + use)), holds("scope=\"shared\""));
  EXPECT_THAT(reprint(kernel("x: T.float32\n    x = A[9]\n    A[tx] = x")), holds("scope=\"local\""));
  EXPECT_THAT(Reading(kernel("x: T.float32\n    x = A[1]" + use)).messages().at(0),
              holds("4: error: `x`", "T.shared_scalar"));
}

TEST(Dialects, HandThreadedExcusesAKernelOnlyIfItCoversAllSharedMemory) {
  const std::string body = R"(S = T.alloc_shared((8,))
    with T.attr(0, "hand_threaded", 0):
        S[tx] = 1)";
  EXPECT_THAT(reprint(kernel(body)), holds("hand_threaded"));
  EXPECT_THAT(reprint(kernel(body + "\n    A[tx] = S[7 - tx]")), Not(holds("hand_threaded")));
}

TEST(Dialects, StridesThatPadKeepTheBuffersAxes) {
  EXPECT_THAT(reprint(kernel("S = T.alloc_shared((4, 8), strides=(9, 1))\n    S[1, tx] = 0")),
              holds("T.alloc_buffer((4, 9)", "S[1, tx] ="));
}

TEST(Dialects, TensorsMayHaveTheNamesOfKeywords) {
  EXPECT_THAT(reprint(R"(
@T.prim_func
def main(in: T.Buffer((8,)), lambda: T.Buffer((8,)), T: T.Buffer((8,))):
    tx = T.launch_thread("threadIdx.x", 8)
    flat = T.Buffer((8,), data=T.data)
    flat[tx] = T.max(in[tx], lambda[tx])
)"),
              holds("T_[tx] = T.max(in_[tx], lambda_[tx])"));
}

}  // namespace
}  // namespace tir2cl::testing
