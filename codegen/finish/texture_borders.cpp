// Lets a texture's border do the work of the guards around a padded read, since a sampler gives zero outside its image.
// A guard is dropped if the read is outside whenever the guard fails. Any other guard sends the read to row -1, which
// needs no branch.
//
// Before:
//   T.if_then_else(t >= 1 and row < 7, T.texture2d_load(A_1.data, t - 1, row, 2), T.float32(0.0))
// After:
//   T.texture2d_load(A_1.data, t - 1, T.Select(row < 7, row, -1), 2)

#include <fmt/core.h>

#include "codegen/finish/passes.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

class BorderUser : public Mutator {
 public:
  BorderUser(const Function& function, const Context& context)
      : context_(context), parameters_(function.parameters.begin(), function.parameters.end()) {}
  using Mutator::mutate;

 private:
  Expr mutate(const Expr& original) override {
    if (!original->contents.scopes.contains(Scope::Texture)) return original;
    const bool is_padded = original->op == Op::IfThenElse && is_safe_anywhere(original->args[2]);
    const Expr value = is_padded ? original->args[1] : original;
    const Expr texel = value->op == Op::Broadcast ? value->args[0] : value;
    if (!is_padded || texel->op != Op::Load || texel->memory->scope != Scope::Texture || !can_be_read_anyway(texel)) {
      return map_args(original, [&](const Expr& arg) { return mutate(arg); });
    }
    // A read outside is harmless, so other padding, as in a pool, needs only a choice between two values.
    if (!is_constant(original->args[2], 0))
      return make(Op::Select, {mutate(original->args[0]), value, original->args[2]});
    Exprs conditions = conjuncts(mutate(original->args[0]));
    if (std::erase_if(conditions, [&](const Expr& condition) { return is_outside_unless(condition, texel); }) > 0) {
      context_.explain(texel->location,
                       fmt::format("the zero border of `{}` does the work of a guard", texel->memory->name));
    }
    // What is left of the guard sends the read to row -1, so that no branch is needed.
    Exprs place = texel->args;
    if (!conditions.empty()) place[1] = make(Op::Select, {all_of(conditions), place[1], constant(place[1]->type, -1)});
    return broadcast(with_args(texel, place), value->type.lanes);
  }

  static bool can_be_read_anyway(const Expr& texel) {
    return std::ranges::all_of(texel->args, is_safe_anywhere) && texel->args[1]->type.kind == Type::Int;
  }

  /// Whether the read falls outside the image whenever `condition` is false. An image that the caller gives us may be
  /// larger than its texture, so only its near edges count.
  bool is_outside_unless(const Expr& condition, const Expr& texel) {
    const Facts::Scope scope(facts);
    facts.assume(condition, false);
    const Image& image = texel->memory->image;
    const bool is_ours = !context_.options.uses_tvm_memory() && !parameters_.contains(texel->memory);
    const auto is_outside = [&](const Expr& at, const Expr& extent) {
      const Interval values = facts.range(at);
      return values.high < 0 || (is_ours && values.low >= facts.range(extent).high);
    };
    return is_outside(texel->args[0], image.width) || is_outside(texel->args[1], image.height);
  }

  const Context& context_;
  std::unordered_set<Parameter> parameters_;
};

}  // namespace

Function use_texture_borders(Function function, const Context& context) {
  if (!touches(function.body, Scope::Texture)) return function;
  BorderUser user(function, context);
  return user.mutate(std::move(function));
}

}  // namespace tir2cl::codegen
