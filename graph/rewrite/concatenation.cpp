// Removes a concatenation, by having the producer of each piece write straight into the result.
//
// Before:
//   stage P(i: 4):
//     P[i] = T.exp(A[i])
//   stage Q(i: 6):
//     Q[i] = T.sin(A[i])
//   stage C(i: 10):
//     C[i] = T.if_then_else(i < 4, P[i], Q[i - 4])
// After:
//   stage C(i: 4):
//     C[i] = T.exp(A[i])
//   stage C(i: 6):
//     C[i + 4] = T.sin(A[i])
//
// The shapes suggest where each piece belongs. The guess is right if the concatenation, once its pieces are moved
// there, only copies each element onto itself.

#include "graph/rewrite/concatenation.h"

#include "graph/rewrite/relocate.h"
#include "graph/walk.h"
#include "ir/analysis/simplify.h"
#include "ir/build.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;

/// Adds the tensors among which `value` chooses, and says whether it does nothing else.
bool find_pieces(const Expr& value, std::vector<ir::Memory>& pieces) {
  if (value->op == ir::Op::IfThenElse)
    return !value->args[0]->reads_memory && find_pieces(value->args[1], pieces) && find_pieces(value->args[2], pieces);
  if (value->op != ir::Op::Load || std::ranges::count(pieces, value->memory) > 0) return false;
  pieces.push_back(value->memory);
  return true;
}

/// The pieces one after another along the one axis in which their shapes differ from that of `whole`.
std::optional<Placements> side_by_side(const std::vector<ir::Memory>& pieces, const ir::Memory& whole) {
  const auto is_same = [](const Expr& a, const Expr& b) { return ir::Simplifier().decide(ir::equals(a, b)) == true; };
  Placements placements;
  std::optional<size_t> joined;
  Expr offset = ir::int32(0);
  for (const ir::Memory& piece : pieces) {
    if (piece->shape.size() != whole->shape.size() || piece->type != whole->type) return std::nullopt;
    for (size_t axis = 0; axis < whole->shape.size(); ++axis) {
      if (!is_same(piece->shape[axis], whole->shape[axis]) && std::exchange(joined, axis).value_or(axis) != axis)
        return std::nullopt;
    }
    if (!joined) return std::nullopt;
    placements[piece] = {whole, [offset, axis = *joined](ir::Exprs indices) {
                           indices[axis] = indices[axis] + offset;
                           return indices;
                         }};
    offset = offset + piece->shape[*joined];
  }
  return joined && is_same(offset, whole->shape[*joined]) ? std::optional(placements) : std::nullopt;
}

/// Whether `value` is the element at `position` of its tensor, whichever way its conditions go.
bool is_element(const Expr& value, const Expr& position, ir::Simplifier& facts) {
  if (value->op == ir::Op::Load)
    return facts.decide(ir::equals(flat_index(value->memory, value->args), position)) == true;
  if (value->op != ir::Op::IfThenElse) return false;
  return std::ranges::all_of(std::array{true, false}, [&](bool truth) {
    const ir::Facts::Scope scope(facts);
    facts.assume(value->args[0], truth);
    return is_element(value->args[truth ? 1 : 2], position, facts);
  });
}

bool changes_nothing(const Stage& concatenation, const Placements& placements, const Dataflow& flow) {
  // The normal form may not read what it writes under a condition, so the pieces go to a twin of the result.
  const ir::Memory twin = ir::with_scope(concatenation.outputs[0].tensor, ir::Scope::Global);
  Placements in_twin = placements;
  for (auto& entry : in_twin) entry.second.tensor = twin;
  const std::optional<Nodes> nodes = normalized(with_placements(concatenation, in_twin), flow);
  if (!nodes || nodes->size() != 1) return false;
  const auto& stage = std::get<Stage>(nodes->front());
  ir::Simplifier facts;
  for (const Axis& axis : stage.axes) facts.declare_counter(axis.var, ir::constant(axis.var->type, 0), axis.extent);
  const Output& output = stage.outputs[0];
  return is_element(output.value, flat_index(output.tensor, output.indices), facts);
}

}  // namespace

std::optional<Edit> concatenate_in_place(const Dataflow& flow, size_t leaf) {
  const Stage* stage = flow.stage(leaf);
  std::vector<ir::Memory> pieces;
  if (stage == nullptr || flow.is_set_up(leaf) || !stage->reductions.empty() || stage->outputs.size() != 1 ||
      !find_pieces(stage->outputs[0].value, pieces) || pieces.size() < 2)
    return std::nullopt;
  const ir::Memory& whole = stage->outputs[0].tensor;
  // Nothing may change a piece afterwards, or the result at any other time, since either would now change the other.
  const auto is_settled = [&](const ir::Memory& tensor) {
    const Dataflow::Uses& uses = flow.uses(tensor);
    return flow.is_replaceable(tensor) && tensor->scope == ir::Scope::Global && !flow.is_constant(tensor) &&
           flow.run_together(*uses.allocation, leaf) &&
           (tensor == whole ? uses.writers.size() == 1 : !flow.is_written_within(tensor, leaf, flow.size()));
  };
  const auto is_fixed = [](const Expr& extent) { return extent->op == ir::Op::Const; };
  if (!is_settled(whole) || !std::ranges::all_of(pieces, is_settled) || flow.footprint(leaf).read.contains(whole) ||
      !std::ranges::all_of(whole->shape, is_fixed))
    return std::nullopt;
  size_t first = *flow.uses(whole).allocation;
  for (const ir::Memory& piece : pieces) first = std::min(first, *flow.uses(piece).allocation);
  for (int attempt = 0; attempt < 2; ++attempt, std::ranges::reverse(pieces)) {
    const std::optional<Placements> placements = side_by_side(pieces, whole);
    if (!placements || !changes_nothing(*stage, *placements, flow)) continue;
    Edit edit{{leaf, {}}, {*flow.uses(whole).allocation, {}}};
    edit[first] = {allocation_of(whole)};
    return relocate_all(flow, *placements, std::move(edit));
  }
  return std::nullopt;
}

}  // namespace tir2cl::graph
