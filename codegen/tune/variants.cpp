#include <fmt/core.h>

#include "codegen/finish/passes.h"
#include "codegen/indexing.h"
#include "codegen/launch.h"
#include "codegen/optimize/passes.h"
#include "codegen/pipeline.h"
#include "codegen/tune/spaces.h"
#include "codegen/tune/trace.h"
#include "ir/build.h"
#include "ir/walk.h"
#include "support/parallel.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Keeps each temporary texture in a buffer instead.
Function with_buffers(Function function) {
  std::unordered_map<Memory, Memory> buffers;
  for (Stmt& stmt : function.body) {
    const auto* alloc = stmt->as<Alloc>();
    if (alloc == nullptr || alloc->memory->scope != Scope::Texture) continue;
    MemoryNode node{alloc->memory->name, alloc->memory->type, Scope::Global, alloc->memory->shape};
    const Memory& buffer = buffers[alloc->memory] = std::make_shared<MemoryNode>(std::move(node));
    stmt = make_stmt(Alloc{buffer}, stmt->location);
  }
  const auto texel = [](const Image& image, const Exprs& at) {
    return dense(texel_position(image, at) * image.lanes, image.lanes);
  };
  const auto redirect = [&](const Expr& expr) {
    if (!buffers.contains(expr->memory)) return expr;
    const Image& image = expr->memory->image;
    Expr whole = guarded(is_in_image(image, expr->args), read(buffers[expr->memory], texel(image, expr->args)));
    const Expr first = dense_base(expr->args[3]);
    if (whole->type == expr->type && first && is_constant(first, 0)) return whole;
    return per_lane(expr->type.lanes, [&](int lane) {
      return make(Op::Lane, {broadcast(whole, std::max(image.lanes, 2)), lane_of(expr->args[3], lane)});
    });
  };
  function.body = rewrite(
      map_exprs(function.body, [&](const Expr& expr) { return rewrite(expr, redirect); }),
      [&](const Stmt& stmt, Block& out) {
        const auto* write = stmt->as<Store>();
        if (write == nullptr || !buffers.contains(write->memory)) return out.push_back(stmt);
        const Image& image = write->memory->image;
        append(out, when(is_in_image(image, write->indices),
                         {store(buffers[write->memory], texel(image, write->indices), write->value, stmt->location)}));
      });
  return function;
}

size_t count_textures(const Function& function) {
  return std::ranges::count(footprint(function.body).all, Scope::Texture,
                            [](const Memory& memory) { return memory->scope; });
}

void find_spaces(Variant& variant, const Target& target, const std::function<void()>& poll) {
  map_kernels(variant.function, [&](Kernel kernel, Location location) {
    KernelSpaces& found = variant.kernels.emplace_back();
    auto& spaces = found.spaces;
    try {
      const Contraction contraction = recover(kernel, poll);
      const int texel_lanes = contraction.output.memory->image.lanes;
      for (const int lanes : {texel_lanes == 1 ? 4 : texel_lanes, 1}) {
        if (auto work = arrange(contraction, lanes)) spaces.push_back(rescheduling(std::move(*work), target, location));
      }
      found.guessed = spaces.size();
      found.drops_zero_terms = contraction.drops_zero_terms;
    } catch (const NotRecoverable& failure) {
      variant.notes.push_back(
          {Diagnostic::Note, location, fmt::format("this kernel keeps its schedule, since {}", failure.reason)});
    }
    if (can_regroup(kernel) && group_shape(kernel)) spaces.push_back(regrouping(kernel, target));
    return kernel;
  });
}

}  // namespace

std::vector<Variant> tuning_variants(const Function& function, const Options& options,
                                     const std::function<void()>& poll) {
  Diagnostics ignored;
  const Context context{options, ignored};
  const auto simplified = [&](Function changed) { return simplify_kernels(std::move(changed), context, false); };
  const Function plain = map_kernels(simplified(lower(function, context)), [](Kernel kernel, Location) {
    kernel.name.clear();
    return kernel;
  });
  std::vector<Variant> variants;
  if (const Function fused = fuse_producers(plain, context, true); fused.body.size() < plain.body.size())
    variants.push_back({"fused", simplified(fused)});
  variants.push_back({"as written", plain});
  // What fusion leaves is what is worth storing, so that is where the kind of memory matters.
  if (const Function buffered = with_buffers(variants[0].function);
      count_textures(buffered) < count_textures(variants[0].function)) {
    variants.push_back({"with buffers for temporaries", simplified(buffered)});
  }
  parallel_for(variants.size(), [&](size_t i) { find_spaces(variants[i], options.target, poll); });
  return variants;
}

Function tidy(Function function) {
  const Options options;
  Diagnostics ignored;
  return eliminate_common_subexpressions(simplify_kernels(std::move(function), {options, ignored}, false),
                                         {options, ignored});
}

}  // namespace tir2cl::codegen
