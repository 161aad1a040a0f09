// Runs each pass alone on the `.tir` file of its name in tests/golden/passes/. The result must be valid, compute what
// the input does, and print as the `.expected` file beside it, which the target `renew-golden` rewrites.

#include "codegen/finish/passes.h"

#include "codegen/host_expr.h"
#include "codegen/lower/passes.h"
#include "codegen/opencl/legalize.h"
#include "codegen/optimize/passes.h"
#include "ir/print/printer.h"
#include "ir/verify.h"
#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

using namespace codegen;
using ir::Function;

struct Pass {
  const char* name;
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

constexpr Pass kPasses[] = {
    {"bind_single_assignments", alone<bind_single_assignments>},
    {"settle_size_overflow", alone<settle_size_overflow>},
    {"limit_sizes", alone<limit_sizes>},
    {"compact_memory", alone<compact_memory>},
    {"lower_reductions", alone<lower_reductions>},
    {"inline_host_values", alone<inline_host_values>},
    {"count_passes_on_host", [](Function f, const Context&) { return count_passes_on_host(std::move(f), true); }},
    {"flatten_memory", alone<flatten_memory>},
    {"lower_assertions", lower_assertions},
    {"vectorize", vectorize},
    {"complete_texels", complete_texels},
    {"expand_virtual_threads", expand_virtual_threads},
    {"simplify_kernels", [](Function f, const Context& c) { return simplify_kernels(std::move(f), c, true); }},
    {"fuse_producers", [](Function f, const Context& c) { return fuse_producers(std::move(f), c); }},
    {"free_lone_items", alone<free_lone_items>},
    {"regroup", regroup},
    {"fit_groups_to_registers", fit_groups_to_registers},
    {"guard_bounds", [](Function f, const Context& c) { return guard_bounds(std::move(f), c); }},
    {"use_texture_borders", use_texture_borders},
    {"merge_loads", merge_loads},
    {"decode_fields", alone<decode_fields>},
    {"promote_accumulators", promote_accumulators},
    {"share_temporaries", share_temporaries},
    {"insert_barriers", alone<insert_barriers>},
    {"lower_all_reduce", for_target<lower_all_reduce>},
    {"close_barrier_loops", for_target<close_barrier_loops>},
    {"legalize", for_target<legalize>},
    {"eliminate_common_subexpressions", eliminate_common_subexpressions},
    {"reuse_shared_reads", alone<reuse_shared_reads>},
    {"avoid_branches", alone<avoid_branches>}};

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
}

INSTANTIATE_TEST_SUITE_P(Each, GoldenPass, ::testing::ValuesIn(kPasses),
                         [](const auto& info) { return std::string(info.param.name); });

}  // namespace
}  // namespace tir2cl::testing
