#include "codegen/pipeline.h"

#include <algorithm>

#include "codegen/arena.h"
#include "codegen/finish/passes.h"
#include "codegen/host_expr.h"
#include "codegen/launch.h"
#include "codegen/lower/passes.h"
#include "codegen/opencl/legalize.h"
#include "codegen/optimize/passes.h"
#include "codegen/target_limits.h"
#include "codegen/unwritten_temporaries.h"
#include "ir/verify.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using ir::Function;
using ir::Kernel;

/// With `keep_launches`, marks each kernel for `has_fixed_interface`. Its arguments are then those of the text,
/// whatever later passes remove.
Function settle_arguments(Function function, const Context& context) {
  return ir::map_kernels(std::move(function), [&](Kernel kernel, ir::Location location) {
    if (!context.options.keep_launches) kernel.arguments.clear();
    if (!context.options.keep_launches || !kernel.arguments.empty()) return kernel;
    kernel.arguments = free_arguments(kernel, true);
    if (!kernel.arguments.empty() && std::holds_alternative<ir::Var>(kernel.arguments.back())) {
      context.warn(location, "this kernel takes scalars, and TVM's later passes may give its own kernel others",
                   "compare the two signatures, or dump after `SplitHostDevice`, where the text states them");
    }
    return kernel;
  });
}

/// A function on its way through the passes.
struct Passes {
  Function function;
  const Context& context;

  template <class Pass, class... Args>
  void run(Pass pass, const Args&... args) {
    function = pass(std::move(function), args...);
    if (context.options.verifies_passes) ir::verify(function);
  }
};

}  // namespace

Function lower(Function function, const Context& context) {
  Passes passes{std::move(function), context};
  if (context.options.level >= 1) passes.run(bind_single_assignments);
  // Once all arithmetic is in sight, and before every pass that looks at ranges, since those rely on it.
  passes.run(settle_size_overflow);
  // TVM's own host would not test these assertions.
  if (context.options.level >= 1 && !context.options.keep_launches) passes.run(limit_sizes);
  // Before reductions are lowered, since their axes say where an accumulator starts.
  passes.run(compact_memory);
  passes.run(lower_reductions);
  passes.run(inline_host_values);
  passes.run(count_passes_on_host, /*may_add_arguments=*/!context.options.keep_launches);
  passes.run(flatten_memory, context);
  passes.run(settle_arguments, context);
  // After the arguments, which TVM counts with those of the assertions.
  passes.run(lower_assertions, context);
  // Before loops are split up, when one iteration's store would look like one that is always outside.
  refuse_stores_outside(passes.function);
  refuse_unwritten_temporaries(passes.function);
  // Before virtual threads, which would come between a loop over channels and its store.
  passes.run(vectorize, context);
  passes.run(complete_texels, context);
  passes.run(expand_virtual_threads, context);
  return std::move(passes.function);
}

Function optimize(Function function, const Context& context) {
  Passes passes{std::move(function), context};
  if (context.options.level >= 2 && !context.options.keep_launches) {
    passes.run(simplify_kernels, context, /*unroll=*/false);
    passes.run(fuse_producers, context);
  }
  if (context.options.level >= 1) passes.run(free_lone_items);
  passes.run(regroup, context);
  return std::move(passes.function);
}

Function finish(Function function, const Context& context) {
  Passes passes{std::move(function), context};
  const bool tidies = context.options.level >= 1;
  if (tidies) passes.run(simplify_kernels, context, /*unroll=*/true);
  if (tidies) passes.run(fit_groups_to_registers, context);
  // After unrolling, so that only the iterations that stray pay for a guard.
  passes.run(guard_bounds, context, /*only=*/std::nullopt);
  // After the guards, which need each temporary's own size, and before any pass relies on the edges of an image.
  const bool has_arena = uses_arena(passes.function);
  if (tidies && has_arena && !context.options.uses_tvm_memory()) passes.run(enlarge_images);
  // After the guards, which this may remove again where a texture's border does their work.
  if (tidies) passes.run(use_texture_borders, context);
  if (tidies) passes.run(merge_loads, context);
  if (tidies) passes.run(decode_fields);
  if (tidies) passes.run(promote_accumulators, context);
  // After the guards too, which need each temporary's own size.
  if (tidies && !has_arena && !context.options.keep_launches) passes.run(share_temporaries, context);
  // An all-reduce counts as one barrier here, and brings its own.
  passes.run(insert_barriers);
  passes.run(lower_all_reduce, context.options.target);
  passes.run(close_barrier_loops, context.options.target);
  passes.run(legalize, context.options.target);
  // After legalising, so that the channels of one texel are seen to be one read.
  passes.run(eliminate_common_subexpressions, context);
  if (tidies) passes.run(reuse_shared_reads);
  // After common subexpressions, since that pass takes the reads of global memory out of conditions.
  if (tidies) passes.run(avoid_branches);
  return std::move(passes.function);
}

Generated generate(Function function, const Context& context, const std::set<std::string>& taken) {
  return emit(finish(optimize(lower(std::move(function), context), context), context), context.options, taken);
}

Function advance_to(std::string_view stage, Function function, const Context& context) {
  Options options = context.options;
  options.target.sub_groups = false;
  const std::array steps{lower, optimize, finish};
  for (size_t i = 0; i < steps.size() && kStages[i] != stage; ++i)
    function = steps[i](std::move(function), {options, context.diagnostics});
  return function;
}

}  // namespace tir2cl::codegen
