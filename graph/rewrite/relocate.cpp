// Moves the elements of a buffer to other places, which is how a layout changes, and how one buffer becomes a part of
// another. Normalising then splits each stage's axes so that the new indices need no division. Here the element `P[c,
// x]` of an 8 by 10 buffer moves to `Q[x, c]`.
//
// Before:
//   stage P(i: 80):
//     P_flat[i] = T.exp(A_flat[i])
//   stage B(i: 8):
//     total = sum(k: 10) of P[i, k]
// After:
//   stage Q(m: 10, n: 8):
//     Q[m, n] = T.exp(A[n, m])
//   stage B(i: 8):
//     total = sum(k: 10) of Q[k, i]

#include "graph/rewrite/relocate.h"

#include "graph/walk.h"
#include "ir/build.h"
#include "ir/indexing.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Exprs;

struct Element {
  Exprs indices;
  /// A read outside the old buffer gave zero and a write was dropped, but the new place might be another element's.
  Expr is_inside;
};

Element moved(const ir::Memory& buffer, const Exprs& indices, const Placement& placement, const ir::Facts& facts) {
  // Indices that are clamped to their axes, as in a resize, need not be taken apart again, which might be impossible.
  const auto is_within = [&](const Expr& index, const Expr& extent) {
    return facts.range(index).within({0, facts.range(extent).low - 1});
  };
  if (std::ranges::equal(indices, buffer->shape, is_within)) return {placement.indices(indices), ir::boolean(true)};
  const Expr position = flat_index(buffer, indices);
  return {placement.indices(ir::unravel(position, buffer->shape)), ir::within(position, ir::element_count(buffer))};
}

bool writes_part_of_a_texel(const Stage& stage) {
  return std::ranges::any_of(stage.outputs, [&](const Output& output) {
    return output.tensor->scope == ir::Scope::Texture && output.tensor->image.lanes > 1 &&
           !writes_whole_texels(stage, output);
  });
}

}  // namespace

Stage with_placements(Stage stage, const Placements& placements) {
  ir::Facts facts;
  const auto declare = [&](const Axis& axis) {
    facts.declare_counter(axis.var, ir::constant(axis.var->type, 0), axis.extent);
  };
  std::ranges::for_each(stage.axes, declare);
  for (const Reduction& reduction : stage.reductions) std::ranges::for_each(reduction.axes, declare);
  stage = map_exprs(std::move(stage), [&](const Expr& expr) {
    return ir::rewrite(expr, [&](const Expr& part) {
      const auto found = placements.find(part->memory);
      if (found == placements.end()) return part;
      const Element element = moved(part->memory, part->args, found->second, facts);
      return ir::guarded(element.is_inside,
                         ir::load(found->second.tensor, element.indices, part->type, part->location));
    });
  });
  for (Output& output : stage.outputs) {
    const auto found = placements.find(output.tensor);
    if (found == placements.end()) continue;
    const Element element = moved(output.tensor, output.indices, found->second, facts);
    output = {found->second.tensor, element.indices, output.value, ir::both(output.condition, element.is_inside)};
  }
  return stage;
}

std::optional<Nodes> relocate(const Stage& stage, const Placements& placements, const Dataflow& flow) {
  std::optional<Nodes> nodes = normalized(with_placements(stage, placements), flow);
  if (!nodes) return std::nullopt;
  // A division that the stage had, as for upsampling, may now be spelled once as a quotient and once as a remainder.
  const size_t allowed = 2 * count_divisions(stage);
  bool suits = true;
  for_each_stage(
      *nodes, [&](const Stage& each) { suits &= count_divisions(each) <= allowed && !writes_part_of_a_texel(each); });
  return suits ? std::move(nodes) : std::nullopt;
}

std::optional<Edit> relocate_all(const Dataflow& flow, const Placements& placements, Edit edit) {
  for (const auto& entry : placements) {
    const Dataflow::Uses& uses = flow.uses(entry.first);
    edit.try_emplace(*uses.allocation);
    for (const auto* leaves : {&uses.writers, &uses.readers}) {
      for (const size_t leaf : *leaves) {
        if (edit.contains(leaf)) continue;
        std::optional<Nodes> nodes = relocate(*flow.stage(leaf), placements, flow);
        if (!nodes) return std::nullopt;
        edit[leaf] = std::move(*nodes);
      }
    }
  }
  return edit;
}

}  // namespace tir2cl::graph
