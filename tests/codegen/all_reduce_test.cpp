// On a device with sub-groups, such as Intel's CPU runtime, these tests run its own operations too.

#include <fmt/core.h>

#include <regex>

#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(AllReduce, CombinesSeveralValuesOverAnOddCountInEachRow) {
  EXPECT_TRUE(is_right(function_of(R"(A: T.Buffer((3, 21), "float32"), B: T.Buffer((3, 21), "int32"))", R"(
    ty = T.launch_thread("threadIdx.y", 3)
    tx = T.launch_thread("threadIdx.x", 21)
    where = T.decl_buffer((1,), "int32", scope="local")
    peak = T.decl_buffer((1,), scope="local")
    with T.attr(T.comm_reducer(lambda i, x, j, y: (T.Select(x > y or x == y and i < j, i, j), T.max(x, y)), [99, T.float32("-inf")]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(2), tx, A[ty, tx], tx != 4, where[0], peak[0], tx)
    B[ty, tx] = where[0])")));
}

struct Reducer {
  const char* type;
  const char* step;
  const char* identity;
};

// The sums are of small integers, which every order gives exactly.
constexpr Reducer kReducers[] = {
    {"float32", "x + y", "0"}, {"float16", "T.max(x, y)", "-9"},   {"int8", "x + y", "0"},
    {"int64", "x + y", "0"},   {"float32x4", "T.min(x, y)", "99"}, {"uint16", "x ^ y", "0"}};

/// A group of `rows` by `columns` that reduces over `axes`, on each of three trips.
driver::Source reduction(int rows, int columns, const std::string& axes, const Reducer& reducer = kReducers[0]) {
  const std::string type = reducer.type;
  const bool is_vector = type.ends_with("x4");
  const std::string scalar = type.substr(0, type.find('x'));
  const auto whole = [&](const std::string& value) {
    return is_vector ? fmt::format("T.Broadcast({}, 4)", value) : value;
  };
  return function_of(
      fmt::format(R"(A: T.Buffer((3, {0}, {1}), "int32"), B: T.Buffer((3, {0}, {1}), "{2}"))", rows, columns, type),
      fmt::format(R"(
    ty = T.launch_thread("threadIdx.y", {0})
    tx = T.launch_thread("threadIdx.x", {1})
    total = T.decl_buffer((1,), "{2}", scope="local")
    for k in range(3):
        with T.attr(T.comm_reducer(lambda x, y: {3}, [{4}]), "reduce_scope", 0):
            T.tvm_thread_allreduce(T.uint32(1), {5}, tx != 1, total[0], {6})
        B[k, ty, tx] = total[0])",
                  rows, columns, type, reducer.step, whole(fmt::format("T.{}({})", scalar, reducer.identity)),
                  whole(fmt::format(R"(T.Cast("{}", (A[k, ty, tx] + tx * 7 + ty * 3) % 61 - 5))", scalar)), axes));
}

driver::Source argmax(int items) {
  return function_of(fmt::format(R"(A: T.Buffer(({0},), "float32"), B: T.Buffer(({0},), "int32"))", items),
                     fmt::format(R"(
    tx = T.launch_thread("threadIdx.x", {})
    where = T.decl_buffer((1,), "int32", scope="local")
    peak = T.decl_buffer((1,), scope="local")
    with T.attr(T.comm_reducer(lambda i, x, j, y: (T.Select(x > y or x == y and i < j, i, j), T.max(x, y)), [9999, T.float32("-inf")]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(2), tx, A[tx], True, where[0], peak[0], tx)
    B[tx] = where[0])",
                                 items));
}

const codegen::Options kNvidia{.target = {.is_nvidia = true, .sub_groups = true}};

/// Replaces NVIDIA's shuffle by one through shared memory, in which a lane that does not exist gives garbage.
std::string with_emulated_warps(const std::string& source) {
  const std::string emulation = R"(uint emulated_shuffle(uint x, uint lane, __local uint* all) {
  size_t own = get_local_id(0) + get_local_size(0) * get_local_id(1);
  barrier(CLK_LOCAL_MEM_FENCE);
  all[own] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  size_t other = own / 32 * 32 + lane % 32;
  return other < get_local_size(0) * get_local_size(1) ? all[other] : 12345;
}
#define subgroup_shuffle(x, lane) emulated_shuffle(x, lane, all_lanes)
)";
  return std::regex_replace(std::regex_replace(source, std::regex(R"(uint subgroup_shuffle[^}]*\}\n)"), emulation),
                            std::regex(R"(__kernel[^{]*\{)"), "$& __local uint all_lanes[1024];");
}

::testing::AssertionResult is_right_with(const driver::Source& source, const codegen::Options& options) {
  const ir::Function function = compiled(source).functions[0];
  return implements(function, function, options, options.target.is_nvidia ? with_emulated_warps : nullptr);
}

TEST(AllReduce, ShufflesWithinAWarpOnNvidia) {
  struct Shape {
    int rows, columns;
    const char* axes;
    size_t barriers;
  };
  for (const auto& [rows, columns, axes, barriers] :
       {Shape{3, 32, "tx", 0}, Shape{5, 8, "tx", 0}, Shape{8, 4, "ty", 0}, Shape{2, 96, "tx", 2}, Shape{12, 8, "ty", 2},
        Shape{6, 12, "tx, ty", 3}, Shape{4, 6, "ty", 2}}) {
    const auto source = reduction(rows, columns, axes);
    EXPECT_EQ(occurrences(opencl(source, kNvidia), "barrier("), barriers) << source.text;
    EXPECT_TRUE(is_right_with(source, kNvidia)) << source.text;
  }
  EXPECT_EQ(occurrences(opencl(argmax(256), kNvidia), "barrier("), 1);
  EXPECT_TRUE(is_right_with(argmax(256), kNvidia));
  for (const Reducer& reducer : {kReducers[2], kReducers[3], kReducers[4]})
    EXPECT_TRUE(is_right_with(reduction(3, 4, "tx", reducer), kNvidia)) << reducer.type;
}

TEST(AllReduce, UsesOpenClsSubGroupsForAWholeGroup) {
  const codegen::Options options{.target = codegen::adreno("adreno-830")};
  EXPECT_THAT(opencl(reduction(1, 64, "tx"), options), HasSubstr("sub_group_reduce_add("));
  EXPECT_THAT(opencl(argmax(64), options), HasSubstr("subgroup_shuffle("));
  EXPECT_THAT(opencl(reduction(2, 64, "tx"), options), Not(HasSubstr("sub_group")));
  EXPECT_THAT(opencl(reduction(1, 64, "tx")), Not(HasSubstr("sub_group")));
  for (const Reducer& reducer : kReducers)
    EXPECT_TRUE(is_right_with(reduction(3, 21, "tx, ty", reducer), options)) << reducer.type;
  EXPECT_TRUE(is_right_with(argmax(203), options));
}

TEST(AllReduce, AvoidsTheSubGroupsOfQualcommsOlderCompilers) {
  const auto has_them = [](const char* driver, const char* extensions = "cl_khr_subgroups") {
    return codegen::target_of({.version = "OpenCL 3.0 Adreno(TM) 740", .driver = driver, .extensions = extensions})
        .sub_groups;
  };
  EXPECT_FALSE(has_them("OpenCL 3.0 QUALCOMM build: Compiler E031.38.01.00"));
  EXPECT_TRUE(has_them("OpenCL 3.0 QUALCOMM build: Compiler E031.38.11.00"));
  EXPECT_TRUE(has_them("Compiler E031.45.02.16"));
  EXPECT_FALSE(has_them("Compiler E031.45.02.16", "cl_khr_fp16"));
}

TEST(AllReduce, DoesNotWaitForTheReadersOfAnother) {
  const auto source = function_of(R"(
    t = T.launch_thread("threadIdx.x", 8)
    r = T.decl_buffer((2,), scope="local")
    for k in range(8):
        with T.attr(T.comm_reducer(lambda x, y: T.max(x, y), [T.float32(-9)]), "reduce_scope", 0):
            T.tvm_thread_allreduce(T.uint32(1), A[k * 8 + t], True, r[0], t)
        with T.attr(T.comm_reducer(lambda x, y: T.min(x, y), [T.float32(9)]), "reduce_scope", 0):
            T.tvm_thread_allreduce(T.uint32(1), A[k * 8 + t] - r[0], True, r[1], t)
        B[k * 8 + t] = r[1])");
  EXPECT_EQ(occurrences(opencl(source), "barrier("), 2);
  EXPECT_TRUE(is_right(source));
  // With room for only one table, both take turns in it.
  const codegen::Options small{.target = {.local_memory_bytes = 32}};
  EXPECT_EQ(occurrences(opencl(source, small), "barrier("), 4);
  EXPECT_TRUE(is_right_with(source, small));
}

}  // namespace
}  // namespace tir2cl::testing
