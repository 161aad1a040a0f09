#include <fmt/core.h>

#include "graph/plain.h"
#include "graph/raise/raise.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "ir/print/printer.h"
#include "schedule/planner.h"
#include "tests/codegen/compiling.h"
#include "tune/accuracy.h"
#include "tune/proving.h"
#include "tune/records.h"
#include "tune/whole_check.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::testing {
namespace {

using schedule::parse_schedule;
using ::testing::HasSubstr;
using ::testing::Not;

/// Its axes are m, n and k.
driver::Source product(int rows, int columns, int depth) {
  return function_of(
      fmt::format(
          R"(A: T.Buffer(({0}, {2}), "float32"), B: T.Buffer(({2}, {1}), "float32"), C: T.Buffer(({0}, {1}), "float32"))",
          rows, columns, depth),
      fmt::format(R"(
    m = T.launch_thread("blockIdx.x", {})
    n = T.launch_thread("threadIdx.x", {})
    C[m, n] = T.float32(0)
    for k in range({}):
        C[m, n] += A[m, k] * B[k, n])",
                  rows, columns, depth));
}

/// A function of one stage.
struct Raised {
  explicit Raised(const driver::Source& source) : function(compiled(source).functions[0]) {}

  schedule::Features features(const std::string& text) const {
    return problem.features(parse_schedule(text).value()).at(0);
  }
  ir::Function scheduled(const std::string& text) const {
    return graph::to_function(
        graph, [&](const graph::Stage&) { return ir::Block{problem.lower(parse_schedule(text).value())}; });
  }

  ir::Function function;
  graph::Graph graph = graph::raise(function);
  schedule::Problem problem = schedule::Problem::of(std::get<graph::Stage>(graph.nodes.back()),
                                                    schedule::typical_sizes(function), codegen::adreno())
                                  .value();
};

TEST(Actions, HaveATextThatReadsBack) {
  const std::string text = "vectorize 1 4; fuse 1 0; bind 1 32; cache 0 2";
  EXPECT_EQ(to_string(parse_schedule(text).value()), text);
  EXPECT_EQ(describe(Raised(product(8, 64, 16)).problem.workload(), *parse_schedule(text)),
            "vectorize n 4; fuse n m; bind n 32; cache A 2");
  for (const char* other : {"bind 1", "twist 1 2", "bind x 2"}) EXPECT_FALSE(parse_schedule(other)) << other;
}

TEST(Actions, AreRefusedWhereTheyHaveNoKernel) {
  const Raised raised(product(64, 62, 64));
  for (const char* text :
       {"vectorize 1 4", "bind 2 4", "unroll 0 2", "split 0 2", "fuse 1 2", "tile 7 2", "bind 0 64; bind 1 32",
        "split 2 2; split 2 2", "bind 0 64; bind 1 16; loop 2 64; cache 0 2", "cache 0 1; prefetch 0 0"})
    EXPECT_TRUE(raised.problem.features(parse_schedule(text).value()).empty()) << text;
}

TEST(Lowering, GivesTheSameValuesWhereNoFactorDivides) {
  const Raised raised(product(13, 20, 22));
  for (const char* text : {"vectorize 1 4; unroll 2 4; tile 0 3; bind 1 2; bind 0 4; cache 0 2; cache 1 2",
                           "tile 0 4; fuse 1 0; bind 1 16; split 2 3", "unroll 2 2; bind 1 8; tile 1 2; prefetch 1 0"})
    EXPECT_TRUE(implements(raised.scheduled(text), raised.function)) << text;
}

TEST(Lowering, SharesASumAmongLanes) {
  const Raised raised(product(13, 20, 24));
  for (const char* text : {"vectorize 2 2; unroll 2 2; tile 0 3; bind 1 4; bind 0 2; loop 2 2; cache 0 2; cache 1 2",
                           "vectorize 2 4; bind 1 8; split 2 4", "vectorize 2 2; unroll 2 4; bind 1 8; prefetch 0 0"})
    EXPECT_TRUE(implements(raised.scheduled(text), raised.function)) << text;
}

TEST(Lowering, NeedsOneBarrierATripWithTwoCopies) {
  const Raised raised(product(64, 64, 64));
  const auto in_loop = [&](const char* text) {
    const std::string tir = to_string(raised.scheduled(text));
    return occurrences(tir.substr(tir.find("for trip")), "tvm_storage_sync");
  };
  EXPECT_EQ(in_loop("bind 1 8; bind 0 8; loop 2 8; cache 0 1"), 2);
  EXPECT_EQ(in_loop("bind 1 8; bind 0 8; loop 2 8; cache 0 2"), 1);
}

TEST(Lowering, PadsTheRowsOfATransposedTile) {
  const Raised raised(function_of(R"(A: T.Buffer((64, 64), "float32"), B: T.Buffer((64, 64), "float32"))", R"(
    i = T.launch_thread("blockIdx.x", 64)
    j = T.launch_thread("threadIdx.x", 64)
    B[i, j] = A[j, i])"));
  const char* text = "bind 1 32; bind 0 8; cache 0 1";
  EXPECT_EQ(raised.features(text).shared_bytes, 33 * 8 * 4);
  EXPECT_TRUE(implements(raised.scheduled(text), raised.function));
}

TEST(Lowering, CachesOverlappingWindowsOnce) {
  const Raised raised(
      function_of(R"(A: T.Buffer((64,), "float32"), W: T.Buffer((3,), "float32"), B: T.Buffer((32,), "float32"))", R"(
    x = T.launch_thread("threadIdx.x", 32)
    B[x] = T.float32(0)
    for r in range(3):
        B[x] += T.if_then_else(1 <= x * 2 + r, A[x * 2 + r - 1], T.float32(0)) * W[r])"));
  const char* text = "unroll 1 3; tile 0 2; bind 0 4; cache 0 1";
  EXPECT_EQ(raised.features(text).shared_bytes, (7 * 2 + 3) * 4);
  EXPECT_TRUE(implements(raised.scheduled(text), raised.function));
}

TEST(Features, CountEachReadOfATileOnce) {
  // For each of 16 trips, 4 vectors of A and 4 of B. At the end, 4 vectors are stored.
  const schedule::Features features =
      Raised(product(64, 64, 64)).features("vectorize 1 4; unroll 2 4; tile 0 4; bind 1 16");
  EXPECT_EQ(features.buffer_accesses, 16 * 8 + 4);
  EXPECT_EQ(features.groups, 16);
  EXPECT_EQ(features.held_registers, 16);
  EXPECT_EQ(features.tensor_bytes, 3 * 64 * 64 * 4);
}

TEST(CostModel, PrefersATileAndLearnsOtherwise) {
  const Raised raised(product(512, 512, 512));
  const schedule::Features plain = raised.features("bind 1 128");
  const schedule::Features tiled = raised.features("vectorize 1 4; unroll 2 4; tile 0 4; bind 1 128");
  schedule::CostModel model(schedule::machine_of(codegen::adreno()));
  EXPECT_LT(2 * model.microseconds(tiled), model.microseconds(plain));
  for (int i = 0; i < 20; ++i) {
    model.observe(plain, 100);
    model.observe(tiled, 150);
  }
  model.refit();
  EXPECT_NEAR(model.microseconds(plain), 100, 5);
  EXPECT_NEAR(model.microseconds(tiled), 150, 8);
}

TEST(Level3, IsRightForTheSamplesAndAlwaysTheSame) {
  for (const char* name : {"blend", "conv_f16", "matmul", "softmax"}) {
    const ir::Function function = compiled(sample(name)).functions[0];
    EXPECT_TRUE(implements(function, function, {.level = 3})) << name;
    EXPECT_EQ(opencl(sample(name), {.level = 3}), opencl(sample(name), {.level = 3})) << name;
  }
}

TEST(Level3, SplitsALongSumOverGroups) {
  const driver::Source source = function_of(R"(A: T.Buffer((4000037,), "int32"), B: T.Buffer((1,), "int32"))", R"(
    t = T.launch_thread("threadIdx.x", 1)
    B[0] = 0
    for k in range(4000037):
        B[0] += A[k] % 7)");
  EXPECT_THAT(messages(source, {.level = 3, .explain = true}), HasSubstr("split over work-groups"));
  const ir::Function function = compiled(source).functions[0];
  EXPECT_TRUE(implements(function, function, {.level = 3}));
}

TEST(Level3, KeepsALongSumOfHalvesFromStalling) {
  const driver::Source source = function_of(R"(A: T.Buffer((4096,), "float16"), B: T.Buffer((64,), "float16"))", R"(
    row = T.launch_thread("blockIdx.x", 64)
    t = T.launch_thread("threadIdx.x", 64)
    part = T.decl_buffer((1,), "float16", scope="local")
    part[0] = T.float16(0)
    for k in range(64):
        part[0] += T.max(T.min(A[k * 64 + t], T.float16(1)), T.float16(1))
    with T.attr(T.comm_reducer(lambda a, b: a + b, [T.float16(0)]), "reduce_scope", 0):
        T.tvm_thread_allreduce(T.uint32(1), part[0], T.bool(True), part[0], t)
    if t == 0:
        B[row] = part[0])");
  const ir::Function function = compiled(source).functions[0];
  ir::Diagnostics ignored;
  const graph::Graph graph = schedule::prepare_graph(function, schedule::typical_sizes(function), {{}, ignored});
  // The plain kernels add in the worst order. In halves, they would stop at 2,048.
  EXPECT_TRUE(implements(graph::plain_function(graph), function));
}

TEST(Level3, SaysWhichKernelKeepsItsSchedule) {
  const driver::Source source = function_of(R"(
    t = T.launch_thread("threadIdx.x", 64)
    B[t] = A[t]
    while B[t] < T.float32(9):
        B[t] = B[t] + T.float32(2))");
  EXPECT_THAT(messages(source, {.level = 3, .explain = true}), HasSubstr("keeps its schedule, since"));
  EXPECT_THAT(messages(source, {.level = 3}), Not(HasSubstr("keeps its schedule")));
  EXPECT_THAT(messages(source, {.level = 3, .keep_launches = true}), HasSubstr("none of TVM's launches"));
}

TEST(Proving, RejectsACandidateThatDiffersWhereNoInputShowsIt) {
  const Raised raised(product(13, 20, 22));
  const ir::Function right = raised.scheduled("unroll 2 4; bind 1 8");
  ir::Function clamped = right;
  clamped.body = rewrite(right.body, [](const ir::Stmt& stmt, ir::Block& out) {
    const auto* store = stmt->as<ir::Store>();
    if (store == nullptr || store->memory->scope != ir::Scope::Global) return out.push_back(stmt);
    const ir::Expr value = make(ir::Op::Min, {store->value, float_constant(ir::kFloat32, 1e6)});
    out.push_back(with_store(stmt, {store->memory, store->indices, value}));
  });
  EXPECT_EQ(tune::doubt_about_function(raised.function, right, {}, {}), std::nullopt);
  EXPECT_THAT(tune::doubt_about_function(raised.function, clamped, {}, {}).value_or(""),
              HasSubstr("another formula for 260"));
}

TEST(Proving, AcceptsAScheduleAtASmallSize) {
  const Raised raised(product(1001, 1000, 1003));
  const schedule::Schedule tiled =
      *parse_schedule("vectorize 1 4; unroll 2 4; tile 0 3; bind 1 4; bind 0 4; cache 1 2");
  EXPECT_EQ(tune::doubt_about_schedule(tune::kernels_of(raised.graph).at(0), tiled, {{}, 1}, codegen::adreno(), {}),
            std::nullopt);
}

TEST(Proving, KeepsAFusedAxisLongEnoughForItsFactors) {
  const Raised raised(function_of(
      R"(A: T.Buffer((64, 9, 7), "float32"), B: T.Buffer((7, 9), "float32"), C: T.Buffer((64,), "float32"))", R"(
    m = T.launch_thread("threadIdx.x", 64)
    C[m] = T.float32(0)
    for y, x in T.grid(9, 7):
        C[m] += A[m, y, x] * B[x, y])"));
  // A prefetch needs the split to divide the sum, which it does for 9 x 7 terms and not for 2 x 7.
  const schedule::Schedule fused = *parse_schedule("fuse 2 1; bind 0 4; split 2 3; prefetch 0 0");
  ASSERT_FALSE(raised.problem.features(fused).empty());
  EXPECT_EQ(tune::doubt_about_schedule(tune::kernels_of(raised.graph).at(0), fused, {{}, 1}, codegen::adreno(), {}),
            std::nullopt);
}

TEST(Accuracy, IsLostOnlyBeyondChanceAndTheRoundingOfFloats) {
  EXPECT_TRUE(tune::has_lost_accuracy({.plain = 1e-3, .tuned = 2e-3, .elements = 2048}));
  EXPECT_FALSE(tune::has_lost_accuracy({.plain = 1e-3, .tuned = 1.1e-3, .elements = 2048}));
  EXPECT_FALSE(tune::has_lost_accuracy({.plain = 1e-3, .tuned = 2e-3, .elements = 4}));
  EXPECT_FALSE(tune::has_lost_accuracy({.plain = 1e-7, .tuned = 4e-7, .elements = 2048}));
}

TEST(Accuracy, ExcusesTheDifferencesThatThePlainCompilesErrorExplains) {
  const driver::Source source = function_of(
      R"(A: T.Buffer((16384,), "float16"), W: T.Buffer((128, 16384), "float16"), B: T.Buffer((128,), "float16"))",
      R"(
    i = T.launch_thread("blockIdx.x", 128)
    B[i] = T.float16(0)
    for k in range(16384):
        B[i] += A[k] * (W[i, k] + A[k]))");
  const driver::Compiled plain = compiled(source);
  tune::Task task{.function = plain.functions[0], .plain = plain.program, .cancelled = [] { return false; }};
  const verify::InputMaker inputs(verify::signature_of(task.function), {});
  task.reference.inputs.given = {inputs.draw(0), inputs.draw(1), std::nullopt};
  std::mutex turn;
  tune::WholeCheck whole(task, turn, [] { return false; });
  // As for a function that is too large to interpret.
  whole.interpret(/*is_all_raised=*/true, [] { return true; });
  const auto device = runtime::open_device({});
  runtime::Function in_halves(device, task.plain);
  runtime::Function in_floats(device, compiled(source, {.level = 3}).program);
  whole.check_plain(in_halves, {{}, 1});
  const tune::Accuracy accuracy(task, graph::raise(task.function), whole.timed_arguments(), {});
  const tune::Errors errors = accuracy.measure(in_halves, in_floats, turn).at(0);
  EXPECT_LT(errors.tuned, 1e-3);
  EXPECT_FALSE(whole.has_right_results(in_floats, 0));
  EXPECT_TRUE(whole.has_right_results(in_floats, errors.plain));
}

TEST(Accuracy, RefusesAGrossErrorUnlessTheFunctionsOwnRoundingMakesIt) {
  const auto storing = [](const std::string& value) {
    return compiled(function_of("\n    tx = T.launch_thread(\"threadIdx.x\", 32)\n    B[tx] = " + value));
  };
  const auto plain_error = [](const driver::Compiled& original, const driver::Compiled& on_device) {
    const tune::Task task{.function = original.functions[0], .plain = on_device.program};
    const verify::InputMaker inputs(verify::signature_of(task.function), {});
    runtime::Function plain(runtime::open_device({}), task.plain);
    std::mutex turn;
    const tune::Accuracy accuracy(task, graph::raise(task.function), inputs.make(verify::FloatInputs::Signed), {});
    return accuracy.measure(plain, plain, turn).at(0).plain;
  };
  // The second program stands for a driver that miscompiles the first.
  EXPECT_THROW(plain_error(storing("A[tx] + A[0]"), storing("A[tx] - A[0]")), InputError);
  const driver::Compiled cancelling = storing("(A[tx] + T.float32(1e9)) - T.float32(1e9)");
  EXPECT_NEAR(plain_error(cancelling, cancelling), 1, 1e-6);
}

TEST(Records, AreDamagedIfAnIntegerIsAFloat) {
  for (const char* rest : {"1e80", R"(1, "tried": 1e80)", R"(2, "sizes": {"n": 0.5})"}) {
    EXPECT_THAT([&] { tune::Records::parse(fmt::format(R"({{"tir2cl_record": {}}})", rest)); },
                ::testing::ThrowsMessage<InputError>(HasSubstr("not an integer")));
  }
}

TEST(Records, AKeyFollowsTheMeaningAndNotTheName) {
  const auto key = [](const std::string& name, const std::string& index) {
    driver::Source source =
        function_of("\n    tx = T.launch_thread(\"threadIdx.x\", 32)\n    B[tx] = A[" + index + "]");
    source.text.replace(source.text.find("main"), 4, name);
    return tune::record_key(compiled(source).functions[0]);
  };
  EXPECT_EQ(key("main", "tx"), key("layer", "( tx )"));
  EXPECT_NE(key("main", "tx"), key("main", "tx + 1"));
}

}  // namespace
}  // namespace tir2cl::testing
