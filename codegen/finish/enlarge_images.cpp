// Gives one size of image to the textures that are to share a block of the arena. A smaller texture lies in a corner of
// its image. The image's zero border no longer follows the texture's far edges, so a read that may pass those edges
// gets a guard.
//
// Before:
//   small: ... T.tvm_stack_make_shape(8, 1))
//   large: ... T.tvm_stack_make_shape(16, 1))
//   ...
//   B[t] = T.texture2d_load(small.data, t + 1, 0, 2)
// After:
//   small: ... T.tvm_stack_make_shape(16, 1))
//   large: ... T.tvm_stack_make_shape(16, 1))
//   ...
//   B[t] = T.if_then_else(t + 1 < 8, T.texture2d_load(small.data, t + 1, 0, 2), T.float32(0.0))

#include "codegen/arena.h"
#include "codegen/finish/passes.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Replacements = std::unordered_map<Memory, Memory>;

class EdgeGuard : public Mutator {
 public:
  explicit EdgeGuard(const Replacements& enlarged) : enlarged_(enlarged) {}
  using Mutator::mutate;

 private:
  Expr mutate(const Expr& original) override {
    if (!original->contents.scopes.contains(Scope::Texture)) return original;
    Expr expr = Mutator::mutate(original);
    if (expr->op != Op::Load || !enlarged_.contains(expr->memory)) return expr;
    const Image& image = expr->memory->image;
    Expr inside = boolean(true);
    for (const Expr& edge : {less(expr->args[0], image.width), less(expr->args[1], image.height)}) {
      if (facts.decide(edge) != true) inside = both(inside, edge);
    }
    return guarded(inside, expr);
  }

  const Replacements& enlarged_;
};

}  // namespace

Function enlarge_images(Function function) {
  if (!touches(function.body, Scope::Texture)) return function;
  Replacements enlarged;
  for (const auto& [members, image] :
       assign_blocks(find_lifetimes(function, find_set_up(function)), /*images_may_grow=*/true)) {
    for (const Memory& memory : members) {
      const Image& own = memory->image;
      if (memory->scope != Scope::Texture ||
          (as_int(own.width) == as_int(image.width) && as_int(own.height) == as_int(image.height) &&
           as_int(own.layers) == as_int(image.layers)))
        continue;
      MemoryNode node = *memory;
      node.image = image;
      enlarged[memory] = std::make_shared<const MemoryNode>(std::move(node));
    }
  }
  if (enlarged.empty()) return function;
  function = EdgeGuard(enlarged).mutate(std::move(function));
  function.body = replace_memories(function.body, enlarged);
  return function;
}

}  // namespace tir2cl::codegen
