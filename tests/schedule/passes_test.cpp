// Runs each pass over stages alone, on the graph that is raised from the `.tir` file of its name in
// tests/golden/stages/. The result must be valid, compute what the input does, and print as the `.expected` file
// beside it, which the target `renew-golden` rewrites. The example that opens the pass's source file must be an
// excerpt of that graph and that result.

#include "attention/raise/raise.h"
#include "graph/agreement.h"
#include "graph/plain.h"
#include "graph/print.h"
#include "graph/raise/copies.h"
#include "graph/raise/raise.h"
#include "graph/rewrite/concatenation.h"
#include "graph/rewrite/float16.h"
#include "graph/rewrite/inline.h"
#include "graph/rewrite/pack_constants.h"
#include "graph/rewrite/pad_groups.h"
#include "graph/rewrite/phases.h"
#include "graph/rewrite/split_reduction.h"
#include "graph/rewrite/stack.h"
#include "graph/rewrite/unroll.h"
#include "graph/rewrite/winograd.h"
#include "graph/rewrite/winograd_1d.h"
#include "graph/verify.h"
#include "graph/walk.h"
#include "ir/print/printer.h"
#include "schedule/accuracy.h"
#include "schedule/choosing.h"
#include "schedule/specialise.h"
#include "tests/codegen/compiling.h"
#include "tests/codegen/examples.h"
#include "verify/widen.h"

namespace tir2cl::testing {
namespace {

using namespace graph;
using schedule::Chooser;

constexpr std::array<int64_t, 3> kMaxImage{4096, 4096, 1};

/// What a pass may need to know of its input.
struct Input {
  const ir::Function& function;
  const Graph& graph;
  const Chooser& chooser;
  const Dataflow flow{graph};
  const size_t last = flow.size() - 1;

  const Stage& last_stage() const { return *flow.stage(last); }
  Graph edited(const std::optional<Edit>& edit) const { return graph::apply(graph, edit.value()); }
  Graph with_last(const std::optional<Nodes>& nodes) const { return edited(Edit{{last, nodes.value()}}); }
  Graph with_last(const std::optional<Stage>& stage) const { return with_last(Nodes{stage.value()}); }
};

void expect_same_formula(const Graph& graph, const ir::Function& function) {
  const verify::ExactResult result = agreement(graph, function, {1, 3}, {.threads = 1});
  EXPECT_EQ(result.verdict, verify::ExactResult::Same) << result.reason;
}

/// For a pass that changes only the precision of floats.
void expect_same_formula_in_float64(const Graph& graph, const ir::Function& function) {
  expect_same_formula(graph::raise(verify::to_float64(plain_function(graph))), verify::to_float64(function));
}

/// For a pass that relies on identities which the exact test does not know, such as those of `exp`.
void expect_same_values(const Graph& graph, const ir::Function& function) {
  EXPECT_TRUE(implements(plain_function(graph), function));
}

struct Pass {
  const char* name;
  const char* file;
  Graph (*run)(const Input&);
  void (*expect_same_meaning)(const Graph&, const ir::Function&) = expect_same_formula;
};

std::ostream& operator<<(std::ostream& stream, const Pass& pass) { return stream << pass.name; }

template <auto kPass>
Graph choosing(const Input& in) {
  return kPass(in.graph, in.chooser);
}

Graph transpose_temporary(const Input& in) {
  const ir::Memory& old = in.flow.temporaries().at(0);
  const Placement transposed{make_temporary("Q", old->type, {old->shape[1], old->shape[0]}, old->location),
                             [](ir::Exprs indices) {
                               return ir::Exprs{indices[1], indices[0]};
                             }};
  Edit edit = relocate_all(in.flow, {{old, transposed}}, {}).value();
  edit[in.flow.uses(old).allocation.value()] = {allocation_of(transposed.tensor)};
  return in.edited(edit);
}

Graph lay_out_as_texture(const Input& in) {
  const ir::Memory& temporary = in.flow.temporaries().at(0);
  Placements placements{{temporary, lay_out(temporary, 0, Layout::Texture, kMaxImage).value()}};
  return in.edited(change_layouts(in.flow, placements));
}

Graph use_winograd(const Input& in) {
  const Winograd parts = winograd(in.last_stage(), {.points = 4}, in.flow).value();
  Nodes nodes = parts.allocations;
  nodes.insert(nodes.end(), {parts.filter, parts.input, parts.product, parts.output});
  return in.with_last(nodes);
}

/// For a pass that changes its graph in place.
Graph changed(const Input& in, const std::function<void(Graph&)>& change) {
  Graph graph = in.graph;
  change(graph);
  return graph;
}

constexpr Pass kPasses[] = {
    {"inline_producer", "graph/rewrite/inline.cpp",
     [](const Input& in) { return in.edited(inline_producer(in.flow, in.flow.temporaries().at(0))); }},
    {"concatenate_in_place", "graph/rewrite/concatenation.cpp",
     [](const Input& in) { return in.edited(concatenate_in_place(in.flow, in.last - 1)); }},
    {"stack_siblings", "graph/rewrite/stack.cpp",
     [](const Input& in) { return in.edited(stack_siblings(in.flow, find_siblings(in.flow).at(0))); }},
    {"relocate", "graph/rewrite/relocate.cpp", transpose_temporary},
    {"change_layouts", "graph/rewrite/layout.cpp", lay_out_as_texture},
    {"pack_constants", "graph/rewrite/pack_constants.cpp",
     [](const Input& in) {
       return in.with_last(pack_constants(in.last_stage(), Layout::ChannelsLast, kMaxImage, in.flow));
     }},
    {"pad_groups", "graph/rewrite/pad_groups.cpp",
     [](const Input& in) { return in.with_last(pad_groups(in.last_stage())); }},
    {"split_into_phases", "graph/rewrite/phases.cpp",
     [](const Input& in) { return in.with_last(split_into_phases(in.last_stage(), in.flow)); }},
    {"split_reduction", "graph/rewrite/split_reduction.cpp",
     [](const Input& in) { return in.with_last(split_reduction(in.last_stage(), 0, 0, 8).value().nodes()); }},
    {"unroll_reductions", "graph/rewrite/unroll.cpp",
     [](const Input& in) { return in.with_last(unroll_reductions(in.last_stage())); }},
    {"winograd", "graph/rewrite/winograd.cpp", use_winograd},
    {"winograd_1d", "graph/rewrite/winograd_1d.cpp",
     [](const Input& in) { return in.with_last(winograd_1d(in.last_stage(), Along::Columns, in.flow)); }},
    {"with_float16", "graph/rewrite/float16.cpp", [](const Input& in) { return with_float16(in.graph); },
     expect_same_formula_in_float64},
    {"fuse", "schedule/fusion.cpp", choosing<schedule::fuse>},
    {"fuse_windows", "schedule/fusion.cpp", choosing<schedule::fuse_windows>},
    {"fuse_attention", "schedule/attention.cpp", choosing<schedule::fuse_attention>, expect_same_values},
    {"choose_layouts", "schedule/layouts.cpp", choosing<schedule::choose_layouts>},
    {"choose_algorithms", "schedule/algorithms.cpp", choosing<schedule::choose_algorithms>},
    {"split_reductions", "schedule/splitting.cpp", choosing<schedule::split_reductions>},
    {"specialise", "schedule/specialise.cpp",
     [](const Input& in) { return changed(in, [&](Graph& g) { schedule::specialise(g, in.chooser.sizes()); }); }},
    {"widen_shared_sums", "schedule/accuracy.cpp",
     [](const Input& in) { return changed(in, [&](Graph& g) { schedule::widen_shared_sums(g.nodes, in.function); }); },
     expect_same_formula_in_float64},
    {"widen_half_sums", "schedule/accuracy.cpp",
     [](const Input& in) {
       return changed(in, [&](Graph& g) { schedule::widen_half_sums(g.nodes, in.chooser.sizes()); });
     },
     expect_same_formula_in_float64},
    {"widen_longest_sums", "schedule/accuracy.cpp",
     [](const Input& in) { return changed(in, [](Graph& g) { schedule::widen_longest_sums(g.nodes); }); },
     expect_same_formula_in_float64}};

std::string stem_of(const std::string& name) { return "tests/golden/stages/" + name; }

ir::Function parsed(const std::string& path) {
  ir::Diagnostics ignored;
  return driver::parse(driver::read_source(path), {}, ignored).at(0);
}

ir::Function input_of(const std::string& name) { return parsed(stem_of(name) + ".tir"); }

/// The graph as `--dump-ir graph` prints it.
std::string text_of(const Graph& graph) {
  std::string text = to_string(graph);
  for_each_opaque(graph.nodes, [&](const Opaque& each) { text += each.attention ? to_string(*each.attention) : ""; });
  return text;
}

void expect_recorded(const std::string& name, const char* file, const std::string& before, const std::string& after) {
  EXPECT_NE(after, before);
  expect_golden(after, stem_of(name) + ".expected");
  EXPECT_TRUE(opens_with_example(file, before, after));
}

class GoldenStagePass : public ::testing::TestWithParam<Pass> {};

TEST_P(GoldenStagePass, KeepsTheMeaningAndGivesTheRecordedText) {
  const Pass& pass = GetParam();
  const ir::Function function = input_of(pass.name);
  const codegen::Options options{.level = 3};
  ir::Diagnostics ignored;
  const codegen::Context context{options, ignored};
  schedule::Estimator estimator(schedule::typical_sizes(function), options.target);
  const Graph before = graph::raise(function);
  const Graph after = pass.run({function, before, {context, estimator}});
  graph::verify(after);
  pass.expect_same_meaning(after, function);
  expect_recorded(pass.name, pass.file, text_of(before), text_of(after));
}

INSTANTIATE_TEST_SUITE_P(Each, GoldenStagePass, ::testing::ValuesIn(kPasses),
                         [](const auto& info) { return std::string(info.param.name); });

TEST(GoldenRaise, TurnsAKernelIntoAStage) {
  const ir::Function function = input_of("raise");
  const Graph graph = graph::raise(function);
  expect_same_formula(graph, function);
  expect_recorded("raise", "graph/raise/raise.cpp", to_string(function), text_of(graph));
}

TEST(GoldenRaise, ReadsTheSourceInPlaceOfItsCopy) {
  const ir::Function before = input_of("without_copies");
  ir::Function after = before;
  after.body.back() = symbolic::without_copies(before.body.back());
  EXPECT_TRUE(implements(after, before, {.level = 0}));
  expect_recorded("without_copies", "graph/raise/copies.cpp", to_string(before), to_string(after));
}

TEST(GoldenRaise, TurnsAKernelOfTvmsIntoAttention) {
  const ir::Function function = parsed("tests/attention/decode.scheduled.tir");
  const auto raised = std::get<attention::Attention>(attention::raise(function.body.back()));
  expect_recorded("raise_attention", "attention/raise/raise.cpp", to_string(function), to_string(raised));
}

TEST(GoldenPlain, TurnsAStageIntoAKernel) {
  const ir::Function function = input_of("plain_function");
  const Graph graph = graph::raise(function);
  const ir::Function plain = plain_function(graph);
  EXPECT_TRUE(implements(plain, function, {.level = 0}));
  expect_recorded("plain_function", "graph/plain.cpp", text_of(graph), to_string(plain));
}

}  // namespace
}  // namespace tir2cl::testing
