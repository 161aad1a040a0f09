// The rewrites across a model's layers. Each is held to the exact test, and is run on the device.

#include <fmt/core.h>

#include "codegen/lifetimes.h"
#include "graph/agreement.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/rewrite/inline.h"
#include "graph/rewrite/pack_constants.h"
#include "graph/rewrite/winograd.h"
#include "graph/rewrite/winograd_1d.h"
#include "graph/verify.h"
#include "graph/walk.h"
#include "runtime/function.h"
#include "schedule/planner.h"
#include "tests/codegen/compiling.h"
#include "tests/schedule/networks.h"
#include "tune/proving.h"
#include "tune/scout.h"
#include "verify/comparison/reference.h"

namespace tir2cl::testing {
namespace {

using graph::Dataflow;
using graph::Graph;
using graph::Layout;
using graph::Stage;
using schedule::Round;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::array<int64_t, 3> kMaxImage{4096, 4096, 1};
const codegen::Target kProcessor{.is_gpu = false, .wave = 1};

Graph prepared(const ir::Function& function, const codegen::Options& options = {}, schedule::Measure measure = {}) {
  ir::Diagnostics ignored;
  return schedule::prepare_graph(function, schedule::typical_sizes(function), {options, ignored}, std::move(measure));
}

/// The stages that each call runs.
std::vector<Stage> launches(const Graph& graph) { return Dataflow(graph).stages_of_a_call(graph.nodes); }

size_t last_leaf(const Dataflow& flow) { return flow.size() - 1; }

::testing::AssertionResult is_same_formula(const Graph& graph, const ir::Function& function) {
  graph::verify(graph);
  if (graph::agreement(graph, function, {1}).verdict == verify::ExactResult::Same) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "another formula:\n" << to_string(graph);
}

/// The graph with the kernels that a brief search picks for a processor, which are quick to build.
ir::Function scheduled(const Graph& graph) {
  return graph::to_function(graph, [&](const Stage& stage) -> ir::Block {
    const auto problem = schedule::Problem::of(stage, schedule::typical_sizes(graph.signature), kProcessor).value();
    return {problem.lower(problem.search(schedule::kBriefEffort)[0].schedule)};
  });
}

::testing::AssertionResult is_right(const Graph& graph, const ir::Function& function) {
  if (auto result = is_same_formula(graph, function); !result) return result;
  return implements(scheduled(graph), function);
}

/// Gives every temporary of three axes the layout, with its first axis as the channels.
Graph laid_out(const Graph& graph, Layout layout, const std::array<int64_t, 3>& max_image = kMaxImage) {
  const Dataflow flow(graph);
  graph::Placements placements;
  for (const ir::Memory& temporary : flow.temporaries()) {
    if (const auto placement = lay_out(temporary, 0, layout, max_image)) placements.emplace(temporary, *placement);
  }
  return graph::apply(graph, change_layouts(flow, placements));
}

ir::Function residual_block(int channels = 8) {
  Network net;
  const auto stem = net.relu(net.convolution(net.input({3, 14, 10}), channels, {.stride = 2}));
  const auto inner = net.relu(net.convolution(stem, channels, {}));
  return net.finish(net.relu(net.map("{0} + {1}", net.convolution(inner, channels, {}), stem)));
}

TEST(Fusion, LeavesOneLaunchForEachConvolution) {
  const ir::Function function = residual_block();
  const Graph graph = prepared(function);
  EXPECT_EQ(launches(graph).size(), 3);
  EXPECT_TRUE(is_same_formula(graph, function));
}

TEST(Fusion, WritesThePiecesOfConcatenationsInPlace) {
  Network net;
  const auto image = net.input({3, 5, 6});
  const auto first = net.relu(net.convolution(image, 4, {}));
  const auto both = net.concatenation(first, net.relu(net.convolution(image, 8, {.size = 1})));
  const ir::Function function =
      net.finish(net.convolution(net.concatenation(both, net.depthwise(net.input({4, 5, 6}), {})), 2, {}));
  const Graph graph = prepared(function);
  ASSERT_EQ(launches(graph).size(), 4) << to_string(graph);
  EXPECT_EQ(temporaries(graph).size(), 1);
  EXPECT_TRUE(is_same_formula(graph, function));
  EXPECT_TRUE(is_right(laid_out(graph, Layout::Texture), function));
}

TEST(Fusion, KeepsAChoiceThatOnlyLooksLikeAConcatenation) {
  const ir::Function function = compiled(function_of("A: T.Buffer((4,)), B: T.Buffer((8, 8))", R"(
    with T.block("root"):
        P = T.alloc_buffer((4,))
        Q = T.alloc_buffer((4,))
        C = T.alloc_buffer((8,))
        for i in range(4): P[i] = T.exp(A[i])
        for i in range(4): Q[i] = T.sin(A[i])
        for i in range(8): C[i] = T.if_then_else(i < 4, P[i], Q[7 - i])
        for i, j in T.grid(8, 8): B[i, j] = C[i] - C[j])"))
                                    .functions[0];
  EXPECT_TRUE(is_same_formula(prepared(function), function));
}

TEST(Fusion, StacksProjectionsOfOneInput) {
  Network net;
  const auto rows = net.rms_norm(net.input({6, 16}));
  const auto query = net.dense(rows, 16);
  const auto key = net.dense(rows, 16);
  const auto value = net.dense(rows, 16);
  const auto joined = net.map("{0} * {1}", net.dense(query, 8), net.dense(net.rms_norm(key), 8));
  const ir::Function function = net.finish(net.map("{0} - {1}", joined, net.dense(net.rms_norm(value), 8)));
  const Graph graph = prepared(function, {.level = 3});
  EXPECT_THAT(to_string(graph), HasSubstr("_stacked"));
  EXPECT_TRUE(is_right(graph, function));
}

TEST(Fusion, PutsAWindowInsideThePointwiseConvolutionAfterIt) {
  for (const bool is_pool : {false, true}) {
    Network net;
    const auto image = net.input({8, 7, 6});
    const auto inner = is_pool ? net.max_pool(image, {.stride = 2}) : net.relu(net.depthwise(image, {}));
    const ir::Function function = net.finish(net.convolution(inner, 4, {.size = 1}));
    const Graph graph = prepared(function, {.level = 3});
    EXPECT_EQ(launches(graph).size(), 1);
    EXPECT_TRUE(is_right(graph, function));
  }
}

TEST(Fusion, SkipsTheZerosOfATransposedConvolution) {
  using Window = Network::Window;
  for (const Window window : {Window{2, 2, 0}, Window{4, 2, 1}, Window{3, 2, 1}, Window{5, 3, 0}}) {
    Network net;
    const ir::Function function = net.finish(net.transposed_convolution(net.input({3, 4, 5}), 2, window));
    const Graph graph = prepared(function);
    ASSERT_EQ(launches(graph).size(), 1);
    const int64_t taps = (window.size + window.stride - 1) / window.stride;
    EXPECT_EQ(as_int(point_count(launches(graph)[0].reductions.at(0).axes)), 3 * taps * taps) << to_string(graph);
    EXPECT_TRUE(window.size == 3 ? is_right(graph, function) : is_same_formula(graph, function));
  }
}

TEST(Layouts, KeepTheValuesAndNeedNoDivision) {
  const ir::Function function = residual_block();
  const Graph given = prepared(function);
  const std::array<std::pair<Graph, const char*>, 3> cases{
      {{laid_out(given, Layout::ChannelsLast), "float32[7, 5, 8] global"},
       {laid_out(given, Layout::Texture), "texture of (5, 14, 1) x 4"},
       {laid_out(given, Layout::Texture, {4, 4, 1}), "float32[2, 7, 5, 4] global"}}};
  for (const auto& [graph, declaration] : cases) {
    EXPECT_EQ(occurrences(to_string(graph), declaration), 2) << to_string(graph);
    for (const Stage& stage : launches(graph)) EXPECT_EQ(count_divisions(stage), 0);
    EXPECT_TRUE(is_same_formula(graph, function));
  }
  EXPECT_TRUE(implements(scheduled(cases[0].first), function));
}

TEST(Layouts, KeepAReadOutsideTheTensorZero) {
  const ir::Function function = compiled(function_of("A: T.Buffer((4, 6, 5)), B: T.Buffer((4, 6))", R"(
    with T.block("root"):
        P = T.alloc_buffer((4, 6))
        for c, x in T.grid(4, 6):
            P[c, x] = 0.0
            for k in range(5): P[c, x] += A[c, x, k]
        for c, x in T.grid(4, 6):
            B[c, x] = 0.0
            for r in range(3): B[c, x] += P[c + r, x] * A[c, x, r])"))
                                    .functions[0];
  const Graph graph = laid_out(prepared(function), Layout::ChannelsLast);
  EXPECT_THAT(to_string(graph), HasSubstr("float32[6, 4] global"));
  EXPECT_TRUE(is_same_formula(graph, function));
}

TEST(Layouts, FollowIndicesThatAreComputedInFloats) {
  const ir::Function function = compiled(function_of("A: T.Buffer((8, 3, 5, 2)), B: T.Buffer((8, 3, 10))", R"(
    with T.block("root"):
        P = T.alloc_buffer((8, 3, 5))
        for c, y, x in T.grid(8, 3, 5):
            P[c, y, x] = 0.0
            for k in range(2): P[c, y, x] += A[c, y, x, k]
        for c, y, x in T.grid(8, 3, 10):
            B[c, y, x] = P[c, y, T.max(T.min(T.Cast("int32", T.floor(T.Cast("float32", x) * 0.5 - 0.25)), 4), 0)])"))
                                    .functions[0];
  const Graph graph = laid_out(prepared(function), Layout::Texture);
  EXPECT_THAT(to_string(graph), HasSubstr("texture of (5, 6, 1) x 4"));
  EXPECT_TRUE(is_right(graph, function));
}

TEST(Constants, AreLaidOutByStagesThatThePlanRunsOnce) {
  Network net;
  const ir::Function function = net.finish(net.convolution(net.input({4, 5, 6}), 8, {}));
  const Graph given = prepared(function);
  const Dataflow flow(given);
  for (const Layout layout : {Layout::ChannelsLast, Layout::Texture}) {
    const auto nodes = pack_constants(*flow.stage(last_leaf(flow)), layout, kMaxImage, flow);
    const Graph graph = graph::apply(given, {{last_leaf(flow), nodes.value()}});
    EXPECT_EQ(launches(graph).size(), 1);
    EXPECT_EQ(codegen::find_set_up(plain_function(graph)).launches.size(), 1);
    EXPECT_TRUE(is_right(graph, function));
  }
}

/// The graph whose last stage is done by Winograd's algorithm, if it can be.
std::optional<Graph> with_winograd(const Graph& graph, const graph::WinogradOptions& options) {
  const Dataflow flow(graph);
  std::optional<graph::Winograd> parts = winograd(*flow.stage(last_leaf(flow)), options, flow);
  if (!parts) return std::nullopt;
  graph::Nodes nodes = parts->allocations;
  nodes.insert(nodes.end(), {parts->filter, parts->input, parts->product, parts->output});
  return graph::apply(graph, {{last_leaf(flow), nodes}});
}

TEST(Winograd, IsExactInTheFieldAndWithinToleranceInFloats) {
  struct Case {
    int64_t points;
    Network::Window window;
    int rows, columns;
  };
  for (const auto& [points, window, rows, columns] :
       {Case{6, {}, 8, 11}, Case{4, {.padding = 0}, 7, 6}, Case{6, {.size = 5}, 7, 6}}) {
    Network net;
    const ir::Function function = net.finish(net.relu(net.convolution(net.input({16, rows, columns}), 6, window)));
    const Graph graph = with_winograd(prepared(function), {points}).value();
    EXPECT_EQ(launches(graph).size(), 3);
    EXPECT_TRUE(is_right(graph, function)) << points << " points, " << window.size << " taps";
  }
}

TEST(Winograd, KeepsAResidualAndWorksOnTextures) {
  Network net;
  const auto stem = net.convolution(net.input({3, 7, 9}), 8, {.size = 1});
  const auto block = net.map("{0} + {1}", net.convolution(stem, 8, {}), stem);
  const ir::Function function = net.finish(net.convolution(block, 2, {.stride = 2}));
  const Graph given = laid_out(prepared(function), Layout::Texture);
  const Dataflow flow(given);
  graph::Edit edit;
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    auto parts = flow.stage(leaf) != nullptr ? winograd(*flow.stage(leaf), {6, kMaxImage}, flow) : std::nullopt;
    if (!parts) continue;
    edit[leaf] = parts->allocations;
    edit[leaf].insert(edit[leaf].end(), {parts->filter, parts->input, parts->product, parts->output});
  }
  // Neither the pointwise nor the strided convolution has the form.
  EXPECT_EQ(edit.size(), 1);
  EXPECT_TRUE(is_right(graph::apply(given, edit), function));
}

TEST(Winograd, NeedsConstantWeightsAndSumsOverChannels) {
  Network net;
  EXPECT_FALSE(with_winograd(prepared(net.finish(net.depthwise(net.input({4, 8, 8}), {}))), {}));
  const ir::Function varying =
      compiled(function_of("A: T.Buffer((4, 10, 10)), W: T.Buffer((2, 4, 3, 3)), B: T.Buffer((2, 8, 8))", R"(
    with T.block("root"):
        for c, y, x in T.grid(2, 8, 8):
            B[c, y, x] = 0.0
            for k, i, j in T.grid(4, 3, 3): B[c, y, x] += A[k, y + i, x + j] * W[c, k, i, j])"))
          .functions[0];
  EXPECT_FALSE(with_winograd(prepared(varying), {}));
}

/// The graph in which every stage that can be is done by Winograd's algorithm in one launch.
Graph with_winograd_1d(const Graph& graph, graph::Along along) {
  const Dataflow flow(graph);
  graph::Edit edit;
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    if (auto nodes = flow.stage(leaf) != nullptr ? winograd_1d(*flow.stage(leaf), along, flow) : std::nullopt)
      edit[leaf] = std::move(*nodes);
  }
  EXPECT_FALSE(edit.empty());
  return graph::apply(graph, edit);
}

TEST(Winograd1d, IsExactInTheFieldAndWithinToleranceInFloats) {
  for (const graph::Along along : {graph::Along::Rows, graph::Along::Columns}) {
    for (const Network::Window window : {Network::Window{}, {.padding = 0}, {.size = 5}}) {
      Network net;
      const ir::Function function = net.finish(net.relu(net.convolution(net.input({16, 8, 11}), 6, window)));
      const Graph graph = with_winograd_1d(prepared(function), along);
      EXPECT_EQ(launches(graph).size(), 1);
      EXPECT_TRUE(is_right(graph, function)) << window.size << " taps";
    }
  }
}

TEST(Winograd1d, KeepsAResidualAndWorksOnTextures) {
  const ir::Function function = residual_block();
  const Graph graph = with_winograd_1d(laid_out(prepared(function), Layout::Texture), graph::Along::Rows);
  EXPECT_EQ(launches(graph).size(), 3);
  EXPECT_TRUE(is_right(graph, function));
}

TEST(Winograd1d, HasTwoOperandsAndIsRightUnderRandomSchedules) {
  Network net;
  const ir::Function function = net.finish(net.convolution(net.input({6, 7, 10}), 4, {}));
  const Graph graph = with_winograd_1d(prepared(function), graph::Along::Rows);
  const Stage stage = launches(graph).at(0);
  const std::vector<schedule::Sizes> sizes = schedule::typical_sizes(function);
  const auto problem = schedule::Problem::of(stage, sizes, codegen::adreno()).value();
  ASSERT_EQ(problem.workload().phases[0].operands.size(), 2);
  for (const schedule::Operand& operand : problem.workload().phases[0].operands) {
    EXPECT_EQ(operand.values.size(), 6);
    EXPECT_EQ(operand.reads.size(), 6);
  }
  schedule::Random random;
  for (uint64_t i = 0; i < 24; ++i) {
    schedule::Schedule schedule = problem.plain(i % 4, 1 + static_cast<int64_t>(i / 4 % 2));
    for (int step = 0; step < 30; ++step) {
      const schedule::Schedule next = neighbour(problem.workload(), schedule, random);
      const auto features = problem.features(next);
      if (!features.empty() && features[0].code_size < 600) schedule = next;
    }
    EXPECT_EQ(
        tune::doubt_about_schedule(tune::unit_of(stage, {.name = "main"}), schedule, sizes[0], codegen::adreno(), {}),
        std::nullopt)
        << to_string(schedule);
  }
}

TEST(Winograd, IsChosenForALargeLayerUnlessTheDeviceSaysOtherwise) {
  Network net;
  const ir::Function function = net.finish(net.convolution(net.input({256, 28, 28}), 256, {}));
  EXPECT_EQ(launches(prepared(function, {.level = 3})).size(), 3);
  EXPECT_EQ(launches(prepared(function, {.level = 1})).size(), 1);
  size_t measured = 0;
  const auto textures_are_slow = [&](const std::vector<Stage>& stages, Round) {
    std::vector<double> times;
    times.reserve(stages.size());
    for (const Stage& stage : stages)
      times.push_back(canonical_text(stage).find("texture") != std::string::npos ? 9 : 1);
    measured += times.size();
    return times;
  };
  EXPECT_THAT(to_string(prepared(function, {.level = 3})), HasSubstr("texture"));
  EXPECT_THAT(to_string(prepared(function, {.level = 3}, textures_are_slow)), Not(HasSubstr("texture")));
  EXPECT_GT(measured, 0);
}

/// A network of a few layers, each of which reads the last one's result, and perhaps an earlier one of the same size.
ir::Function random_network(schedule::Random& random) {
  const auto pick = [&](std::initializer_list<int> values) { return values.begin()[random() % values.size()]; };
  Network net;
  std::vector<Network::Tensor> results{net.input({pick({3, 4, 16}), pick({6, 9, 14}), pick({5, 8, 13})})};
  for (int layer = 0; layer < 6; ++layer) {
    const Network::Tensor last = results.back();
    const Network::Tensor other = results[random() % results.size()];
    const bool is_same_size = other.shape[1] == last.shape[1] && other.shape[2] == last.shape[2];
    const int channels = pick({2, 8, 20, 32});
    const Network::Window window{pick({1, 3, 3, 5}), pick({1, 1, 1, 2})};
    const int kind = pick({0, 0, 1, 2, 3, 4, 5, 6});
    if (kind == 1) results.push_back(net.relu(net.depthwise(last, window)));
    if (kind == 2) results.push_back(net.max_pool(last, {3, pick({1, 2})}));
    if (kind == 3 && is_same_size) results.push_back(net.concatenation(other, last));
    if (kind == 4 && other.shape == last.shape) results.push_back(net.map("{0} + {1}", other, last));
    if (kind == 5 && last.shape[1] < 8)
      results.push_back(net.transposed_convolution(last, channels, {pick({3, 4}), 2, 1}));
    if (kind == 6)
      results.push_back(
          net.map("{0} * {1}", net.convolution(last, channels, window), net.convolution(last, channels, window)));
    if (results.back().name == last.name) results.push_back(net.relu(net.convolution(last, channels, window)));
  }
  return net.finish(results.back());
}

TEST(RandomNetworks, KeepTheirFormulasWhateverTheDeviceFavours) {
  const char* seeds = std::getenv("TIR2CL_GRAPH_SEEDS");
  for (uint64_t seed = 0; seed < (seeds != nullptr ? std::stoull(seeds) : 6); ++seed) {
    schedule::Random random(seed);
    const ir::Function function = random_network(random);
    const auto any_times = [&](const std::vector<Stage>& stages, Round) {
      std::vector<double> times(stages.size());
      std::ranges::generate(times, [&] { return 1 + random() % 100; });
      return times;
    };
    // A processor is slow enough for Winograd's algorithm to pay on small layers.
    const codegen::Target target = seed % 2 == 0 ? codegen::adreno() : kProcessor;
    EXPECT_TRUE(is_same_formula(prepared(function, {.target = target, .level = 3}, any_times), function)) << seed;
  }
}

TEST(Estimator, GivesAFinalRoundToTheOptionsThatStayClose) {
  Network net;
  const ir::Function function = net.finish(net.dense(net.input({4, 8}), 4));
  const schedule::Option option{launches(prepared(function)).at(0)};
  const auto times_after = [&](const std::optional<std::vector<double>>& final_times) {
    const auto measure = [&](const std::vector<Stage>& stages, Round round) {
      EXPECT_EQ(stages.size(), round == Round::First ? 3 : 2);
      return round == Round::First ? std::vector<double>{10, 11, 14} : final_times;
    };
    schedule::Estimator estimator(schedule::typical_sizes(function), codegen::adreno(), measure);
    return estimator.microseconds({{option, option, option}}, Round::Final).at(0);
  };
  EXPECT_THAT(times_after(std::vector<double>{9, 5}), ::testing::ElementsAre(9, 5, 7));
  EXPECT_THAT(times_after(std::nullopt), ::testing::ElementsAre(10, 11, 14));
}

TEST(Scout, TimesEachDistinctStageOnceAndOnlyWhileItHasTime) {
  Network net;
  const ir::Function function = net.finish(net.dense(net.input({4, 8}), 4));
  const Stage stage = launches(prepared(function)).at(0);
  const auto device = runtime::open_device();
  const tune::Task task{.function = function,
                        .toolchain = {codegen::target_of(device->info())},
                        .find_record = [](const std::string&) { return std::nullopt; },
                        .cancelled = [] { return false; }};
  tune::Workers workers(device, {}, 1, 0);
  EXPECT_FALSE(tune::Scout(task, workers, schedule::typical_sizes(function), 0).measure({stage}, Round::First));
  tune::Scout scout(task, workers, schedule::typical_sizes(function), 1000);
  const std::vector<double> times = scout.measure({stage, with_new_variables(stage)}, Round::First).value();
  EXPECT_THAT(times, ::testing::ElementsAre(::testing::Lt(HUGE_VAL), times[0]));
  ASSERT_EQ(scout.new_records().size(), 1);
  EXPECT_EQ(scout.measure({stage}, Round::First), std::vector{times[0]});
  const size_t first_round = scout.tried();
  EXPECT_LE(scout.measure({stage}, Round::Final).value().at(0), times[0]);
  const size_t both_rounds = scout.tried();
  EXPECT_GT(both_rounds, first_round);
  EXPECT_TRUE(scout.measure({stage}, Round::Final));
  EXPECT_EQ(scout.tried(), both_rounds);
  EXPECT_EQ(scout.new_records()[0].measured.size(), both_rounds);
}

/// The largest error of the function's last parameter on the device, as a share of its largest element.
double error_on_device(const ir::Function& function, codegen::Options options) {
  const verify::Reference reference(function);
  const verify::Trial& trial = reference.trials()[0];
  const auto device = runtime::open_device();
  options.target = codegen::target_of(device->info());
  runtime::Function kernels(device, driver::compile({}, {function}, {options}).program);
  const runtime::Tensor actual = kernels.run(trial.arguments).back();
  double error = 0;
  double largest = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    error = std::max(error, verify::distance(actual.get(i), trial.expected.back().get(i)));
    largest = std::max(largest, std::abs(trial.expected.back().get(i).to_double()));
  }
  return error / largest;
}

TEST(Float16, StoresAndMultipliesInHalf) {
  const ir::Function function = residual_block(16);
  const codegen::Options options{.level = 3, .float16 = true};
  const Graph graph = prepared(function, options);
  for (const ir::Memory& temporary : temporaries(graph)) EXPECT_EQ(temporary->type, ir::kFloat16) << temporary->name;
  for (const Stage& stage : launches(graph)) EXPECT_EQ(stage.reductions.at(0).terms[0]->type, ir::kFloat16);
  const double error = error_on_device(function, options);
  EXPECT_GT(error, 1e-5);
  EXPECT_LT(error, 5e-3);
}

TEST(Float16, KeepsANormInFloat) {
  Network net;
  // The squares of these rows are beyond the range of a half.
  const ir::Function function = net.finish(net.rms_norm(net.dense(net.map("{0} * 500.0", net.input({12, 16})), 12)));
  EXPECT_LT(error_on_device(function, {.float16 = true}), 5e-3);
}

TEST(Float16, AddsAVeryLongSumInFloat) {
  for (const auto& [terms, type] : {std::pair(2048, ir::kFloat16), std::pair(2052, ir::kFloat32)}) {
    Network net;
    const Graph graph = prepared(net.finish(net.dense(net.input({64, terms}), 64)), {.float16 = true});
    EXPECT_EQ(launches(graph)[0].reductions.at(0).terms[0]->type, type);
  }
}

}  // namespace
}  // namespace tir2cl::testing
