// Gives the textures that are to share a block of the arena one size of image. A texture keeps its shape, and
// lies in a corner of the image. It then no longer ends where its image does, so a read that may pass its far edges
// gets a guard:
//
//   small = image(8, 8)               small = image(16, 16)
//   ... small[x + 1, y] ...     =>    ... small[x + 1, y] if x + 1 < 8 else 0 ...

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
