// Runs each pass alone on the `.tir` file of its name in tests/golden/passes/. The result must be valid, compute what
// the input does, and print as the `.expected` file beside it, which the target `renew-golden` rewrites.
// The example that opens the pass's source file must be an excerpt of that input and that result.

#include "codegen/finish/passes.h"

#include "codegen/host_expr.h"
#include "codegen/lower/passes.h"
#include "codegen/opencl/legalize.h"
#include "codegen/optimize/passes.h"
#include "ir/print/printer.h"
#include "ir/verify.h"
#include "tests/codegen/compiling.h"
#include "tests/codegen/examples.h"

namespace tir2cl::testing {
namespace {

using namespace codegen;
using ir::Function;

struct Pass {
  const char* name;
  /// In codegen/.
  const char* file;
  Function (*run)(Function, const Context&);
};

std::ostream& operator<<(std::ostream& stream, const Pass& pass) { return stream << pass.name; }

template <auto kPass>
Function alone(Function function, const Context& /*context*/) {
  return kPass(std::move(function));
}

template <auto kPass>
Function for_target(Function function, const Context& context) {
  return kPass(std::move(function), context.options.target);
}

/// The pass joins only kernels that came from one line, which no text can give directly.
Function join_as_if_from_one_line(Function function, const Context& /*context*/) {
  for (ir::Stmt& launch : function.body) launch = ir::make_stmt(*launch->as<ir::Kernel>(), function.location);
  return join_launches(std::move(function));
}

constexpr Pass kPasses[] = {
    {"bind_single_assignments", "lower/single_assignments.cpp", alone<bind_single_assignments>},
    {"settle_size_overflow", "lower/size_overflow.cpp", alone<settle_size_overflow>},
    {"limit_sizes", "lower/size_limits.cpp", alone<limit_sizes>},
    {"compact_memory", "lower/compact_memory.cpp", alone<compact_memory>},
    {"lower_reductions", "lower/reductions.cpp", alone<lower_reductions>},
    {"inline_host_values", "host_expr.cpp", alone<inline_host_values>},
    {"count_passes_on_host", "host_expr.cpp",
     [](Function f, const Context&) { return count_passes_on_host(std::move(f), true); }},
    {"flatten_memory", "lower/flatten_memory.cpp", flatten_memory},
    {"lower_assertions", "lower/assertions.cpp", lower_assertions},
    {"vectorize", "lower/vectorize.cpp", vectorize},
    {"complete_texels", "lower/complete_texels.cpp", complete_texels},
    {"expand_virtual_threads", "lower/virtual_threads.cpp", expand_virtual_threads},
    {"simplify_kernels", "optimize/simplify_kernels.cpp",
     [](Function f, const Context& c) { return simplify_kernels(std::move(f), c, true); }},
    {"fuse_producers", "optimize/fuse.cpp",
     [](Function f, const Context& c) { return fuse_producers(std::move(f), c); }},
    {"join_launches", "optimize/join_launches.cpp", join_as_if_from_one_line},
    {"free_lone_items", "optimize/lone_items.cpp", alone<free_lone_items>},
    {"regroup", "optimize/regroup.cpp", regroup},
    {"fit_groups_to_registers", "finish/fit_groups.cpp", fit_groups_to_registers},
    {"guard_bounds", "finish/guard_bounds.cpp",
     [](Function f, const Context& c) { return guard_bounds(std::move(f), c); }},
    {"enlarge_images", "finish/enlarge_images.cpp", alone<enlarge_images>},
    {"use_texture_borders", "finish/texture_borders.cpp", use_texture_borders},
    {"merge_loads", "finish/merge_loads.cpp", merge_loads},
    {"decode_fields", "finish/decode_fields.cpp", alone<decode_fields>},
    {"promote_accumulators", "finish/accumulators.cpp", promote_accumulators},
    {"share_temporaries", "finish/share_temporaries.cpp", share_temporaries},
    {"insert_barriers", "finish/barriers.cpp", alone<insert_barriers>},
    {"lower_all_reduce", "finish/all_reduce.cpp", for_target<lower_all_reduce>},
    {"close_barrier_loops", "finish/barrier_loops.cpp", for_target<close_barrier_loops>},
    {"legalize", "opencl/legalize.cpp", for_target<legalize>},
    {"eliminate_common_subexpressions", "finish/common_subexpressions.cpp", eliminate_common_subexpressions},
    {"reuse_shared_reads", "finish/reuse_shared_reads.cpp", alone<reuse_shared_reads>},
    {"avoid_branches", "finish/avoid_branches.cpp", alone<avoid_branches>}};

class GoldenPass : public ::testing::TestWithParam<Pass> {};

TEST_P(GoldenPass, KeepsTheMeaningAndGivesTheRecordedText) {
  const std::string stem = std::string("tests/golden/passes/") + GetParam().name;
  const Function before = compiled(driver::read_source(stem + ".tir")).functions[0];
  const Options options;
  ir::Diagnostics ignored;
  const Function after = GetParam().run(before, {options, ignored});
  ir::verify(after);
  EXPECT_NE(to_string(after), to_string(before));
  EXPECT_TRUE(implements(after, before, {.level = 0}));
  expect_golden(to_string(after), stem + ".expected");
  EXPECT_TRUE(opens_with_example(std::string("codegen/") + GetParam().file, to_string(before), to_string(after)));
}

INSTANTIATE_TEST_SUITE_P(Each, GoldenPass, ::testing::ValuesIn(kPasses),
                         [](const auto& info) { return std::string(info.param.name); });

}  // namespace
}  // namespace tir2cl::testing
