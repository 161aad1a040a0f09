// What the forms that end in the front end compute, checked by value in the interpreter.

#include "tests/frontend/reading.h"
#include "tests/interpreter/program.h"

namespace tir2cl::testing {
namespace {

using Numbers = std::vector<double>;

/// Runs `body` on one thread, with `A[i] == i`, and gives the four elements of `B`, which start as -1.
Numbers run(const std::string& body) {
  const std::string signature = R"(A: T.Buffer((4, 6), "float32"), B: T.Buffer((4,), "float32"))";
  const std::string lines = "\n    tx = T.launch_thread(\"threadIdx.x\", 1)" + body;
  Numbers counting(24);
  for (size_t i = 0; i < counting.size(); ++i) counting[i] = static_cast<double>(i);
  const Interpreted direct(signature, lines, {counting, {-1}});
  EXPECT_THAT(direct.findings(), ::testing::IsEmpty());
  const std::string printed = reprint("@T.prim_func\ndef main(" + signature + "):" + lines);
  EXPECT_EQ(Interpreted(signature, printed.substr(printed.find("):\n") + 2), {counting, {-1}}).output(),
            direct.output());
  return direct.output();
}

Numbers vector_of(const std::string& expression) { return run("\n    B[0:4] = " + expression); }
double value_of(const std::string& expression) { return vector_of(expression)[0]; }

TEST(Language, OperatorsHavePythonsPrecedence) {
  EXPECT_EQ(value_of("(tx + 2) + 3 * 4 - 10 // 3 % 2"), 13);
  EXPECT_EQ(value_of("-2 ** 2"), -4);
  EXPECT_EQ(value_of("2 ** 3 ** 2"), 512);
  EXPECT_EQ(value_of("tx + 1 << 2 | 1 ^ 3 & ~tx"), 6);
  EXPECT_EQ(value_of("not tx == 1 and tx == 0 or tx == 5"), 1);
  EXPECT_EQ(value_of("1 if tx > 0 else 2 if tx < 0 else 3"), 3);
  EXPECT_EQ(value_of("20 - tx - 5 - 3"), 12);
}

TEST(Language, AChainOfComparisonsIsPythonsUnlessItComparesTruths) {
  EXPECT_EQ(value_of("-5 <= tx + 9 < 4"), 0);
  EXPECT_EQ(value_of("-5 <= tx - 3 < 0"), 1);
  EXPECT_EQ(value_of("tx < -1 == T.bool(False)"), 1);
}

TEST(Language, BareNumbersTakeTheOtherOperandsType) {
  EXPECT_EQ(value_of("T.int8(100) + 100"), -56);
  EXPECT_EQ(value_of("T.int8(100) + 1000"), 1100);
  EXPECT_EQ(value_of("T.float16(2048) + 1"), 2048);
  EXPECT_EQ(value_of("(tx + 3) * 0.5"), 1.5);
  EXPECT_EQ(value_of("1 / 4"), 0.25);
  EXPECT_EQ(value_of("0x10 + 1_000 + 0b11"), 1019);
  EXPECT_EQ(value_of("(T.int64(1) << 40) + tx >> 38"), 4);
}

TEST(Language, LiteralsReachTheEndsOfTheirTypes) {
  EXPECT_EQ(value_of("T.uint64(18446744073709551615) == T.max_value(\"uint64\")"), 1);
  EXPECT_EQ(value_of("T.int64(-9223372036854775808) == T.min_value(\"int64\")"), 1);
  EXPECT_EQ(value_of("T.large_uint_imm(T.uint32(5), T.uint32(1)) - T.uint64(4294967296)"), 5);
  EXPECT_EQ(value_of("T.float32(340282346638528859811704183484516925440.0) == T.max_value(\"float32\")"), 1);
  EXPECT_EQ(value_of("T.float32(1) / T.float32(-0) == T.float32(\"-inf\")"), 1);
}

TEST(Language, VectorsAreBuiltAndTakenApart) {
  EXPECT_EQ(vector_of("T.Shuffle([A[0, 0:2], A[1, 0:2]], [3, 0, 2, 1])"), (Numbers{7, 0, 6, 1}));
  EXPECT_EQ(vector_of("T.vectorcombine(\"float32x4\", T.vectorhigh(\"float32x2\", A[0, 0:4]), A[1, 0:2])"),
            (Numbers{2, 3, 6, 7}));
  EXPECT_EQ(vector_of("A[1, 5:1:-1]"), (Numbers{11, 10, 9, 8}));
  EXPECT_EQ(vector_of("A[0:4, tx + 2]"), (Numbers{2, 8, 14, 20}));
  EXPECT_EQ(vector_of("A[2, (tx + 1) * 2:(tx + 3) * 2]"), (Numbers{14, 15, 16, 17}));
  EXPECT_EQ(vector_of("T.if_then_else(T.Ramp(0, 1, 4) < 2, A[1, 0:4], 9)"), (Numbers{6, 7, 9, 9}));
  EXPECT_EQ(value_of("T.dp4a(\"int32\", T.Ramp(T.int8(-2), T.int8(1), 4), T.Broadcast(T.int8(100), 4), 7)"), -193);
}

TEST(Language, AliasesSeeTheSameElements) {
  EXPECT_EQ(run(R"(
    quads = T.Buffer((6,), "float32x4", data=A.data)
    B[0:4] = quads[2])"),
            (Numbers{8, 9, 10, 11}));
  EXPECT_EQ(run(R"(
    pairs = T.decl_buffer((11,), "float32x2", data=A.data, elem_offset=1)
    B[0:4] = pairs[0:6:3])"),
            (Numbers{2, 3, 8, 9}));
  EXPECT_EQ(run(R"(
    sparse = T.decl_buffer((2, 4), data=T.address_of(A[1, 1]), strides=(1, 3))
    B[0:4] = sparse[1, 0:4])"),
            (Numbers{8, 11, 14, 17}));
  EXPECT_EQ(run(R"(
    bytes = T.decl_buffer((4,), data=T.ptr_byte_offset(A.data, 20, T.type_annotation("float32")))
    B[0] = bytes[1]
    B[1] = A.view(-1, 8)[2, 1]
    B[2] = A.permute(1, 0)[5, 1]
    B[3] = A.partition(num_tiles=(2, 2))[1, 1, 0, 2])"),
            (Numbers{6, 17, 11, 17}));
}

TEST(Language, ARegionAddsItsOffsetsOnEachAxis) {
  EXPECT_EQ(run(R"(
    with T.block("outer"):
        step = T.int32()
        tile = T.match_buffer(A[1:3, 2:6], (2, 4), strides=(step, 1), offset_factor=1)
        row = T.match_buffer(tile[1, 1:3], (2,))
        B[0] = tile[1, 0]
        B[1] = row[1]
        B[2] = step
        B[3] = row.elem_offset)"),
            (Numbers{14, 16, 6, 15}));
}

TEST(Language, MaskedLanesAreNotTouched) {
  EXPECT_EQ(run(R"(
    mask = T.get_active_lane_mask("uint1x4", 1, 4)
    B.vstore([T.Ramp(0, 1, 4)], A.vload([3, T.Ramp(4, 1, 4)], predicate=T.Ramp(0, 1, 4) < 2), predicate=mask))"),
            (Numbers{22, 23, 0, -1}));
  EXPECT_EQ(run(R"(
    T.masked_store(B, T.masked_load("float32x4", A, 1, T.Ramp(0, 1, 4), T.Ramp(0, 1, 4) > 1), T.Ramp(0, 1, 4), T.Ramp(0, 1, 4) > 0))"),
            (Numbers{-1, 0, 8, 9}));
}

TEST(Language, ExternsReachOpenCLsBuiltIns) {
  EXPECT_EQ(run(R"(
    source = T.tvm_access_ptr(T.type_annotation("float32"), A.data, 1, 20, 1)
    T.call_extern("handle", "vstore4", T.call_extern("float32x4", "vload4", 2, source), 0, B.data))"),
            (Numbers{9, 10, 11, 12}));
  EXPECT_EQ(value_of("T.call_pure_extern(\"float32\", \"sqrtf\", A[2, 4])"), 4);
  EXPECT_EQ(vector_of("T.call_extern(\"float32x4\", \"select\", A[0, 0:4], A[1, 0:4], T.Ramp(-2, 1, 4))"),
            (Numbers{6, 7, 2, 3}));
  EXPECT_EQ(value_of("T.Call(\"tirx.sqrt\", [A[1, 3]], attrs={\"k\": 1}, ret_ty=\"float32\")"), 3);
}

TEST(Language, AnAtomicInsideAnExpressionRunsOnce) {
  EXPECT_EQ(run(R"(
    B[1] = 10 * T.call_extern("float32", "atomic_add", T.address_of(B[0]), 3)
    old = T.atomic_add(B.ptr_to([0]), 5)
    B[2] = old + old)"),
            (Numbers{7, -10, 4, -1}));
}

TEST(Language, LoopsMayHaveAStartAndAStep) {
  EXPECT_EQ(run(R"(
    for i in range(3, 0, -2):
        B[i] = i
    for i in T.serial(tx, tx + 3, step=2):
        B[i] = 10 + i)"),
            (Numbers{10, 1, 12, 3}));
}

TEST(Language, ANameThatIsAssignedAgainIsAVariable) {
  EXPECT_EQ(run(R"(
    total = 0.0
    count: T.int32 = 0
    first = A[0, 1]
    for i in range(4):
        total += A[i, 1]
        if i % 2 == 1: count = count + 1
    first = first * 2
    B[0], B[1] = total, count
    B[2] = first; B[3] *= 5
    B[0], B[1] = B[1], B[0])"),
            (Numbers{2, 40, 2, -5}));
}

TEST(Language, ConstantArraysKeepTheirValues) {
  EXPECT_EQ(run(R"(
    halves = T.allocate_const([15360, -16384], "float16", [2])
    floats = T.allocate_const([0.25, 3], "float32", [2])
    view = T.Buffer((2,), "float16", data=halves)
    B[0:2] = view[0:2]
    B[2:4] = floats[0:2])"),
            (Numbers{1, -2, 0.25, 3}));
}

TEST(Language, ALaunchWithASmallerExtentIsGuarded) {
  const Interpreted result(R"(B: T.Buffer((6,), "int32"))", R"(
    bx = T.launch_thread("blockIdx.x", 1)
    with T.launch_thread("threadIdx.x", 2) as narrow:
        B[narrow] += 10
    with T.launch_thread("threadIdx.x", T.int64(4)) as wide:
        B[wide] += 1)",
                           {{0}});
  EXPECT_EQ(result.output(), (Numbers{11, 11, 1, 1, 0, 0}));
}

TEST(Language, ABlockRunsItsInitOnceAndOnlyWhereItsPredicateHolds) {
  const Interpreted result(R"(B: T.Buffer((4,), "int32"))", R"(
    for i in T.thread_binding(4, thread="threadIdx.x"):
        for k in range(2, 5):
            with T.block("sum"):
                vi, vk = T.axis.remap("SR", [i, k])
                T.where(i < 3)
                with T.init():
                    B[vi] = vi
                B[vi] = B[vi] + vk)",
                           {{-1}});
  EXPECT_EQ(result.output(), (Numbers{9, 10, 11, -1}));
}

}  // namespace
}  // namespace tir2cl::testing
