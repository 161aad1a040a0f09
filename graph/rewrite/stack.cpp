// Makes one stage of several that differ only in their weights, as the three projections before attention do. A set-up
// stage stacks the weights, and the results become the slices of one temporary.
//
// Before:
//   stage Q(m: 4, n: 8):
//     total = sum(k: 16) of X[m, k] * U[k, n]
//     Q[m, n] = total
//   stage K(m: 4, n: 8):
//     total = sum(k: 16) of X[m, k] * V[k, n]
//     K[m, n] = total
// After:
//   stage U_stacked(slice: 2, ...):
//     U_stacked_flat[...] = T.if_then_else(slice < 1, U_flat[i], V_flat[i])
//   ...
//   stage Q_stacked(b: 2, m: 4, n: 8):
//     total = sum(k: 16) of X[m, k] * U_stacked[b, k, n]
//     Q_stacked[b, m, n] = total

#include "graph/rewrite/stack.h"

#include "graph/print.h"
#include "graph/rewrite/relocate.h"
#include "graph/walk.h"
#include "ir/build.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Exprs;

bool is_fixed_buffer(const ir::Memory& tensor) {
  return tensor->scope == ir::Scope::Global && ir::as_int(ir::element_count(tensor)).has_value();
}

/// Whether the stage at `leaf` could run just as well at `first`, into a slice of another temporary.
bool can_move(const Dataflow& flow, size_t leaf, size_t first) {
  const ir::Footprint& used = flow.footprint(leaf);
  return flow.run_together(first, leaf) && std::ranges::all_of(used.all, [&](const ir::Memory& tensor) {
           if (!used.written.contains(tensor)) return !flow.is_written_within(tensor, first, leaf);
           const Dataflow::Uses& uses = flow.uses(tensor);
           return flow.is_replaceable(tensor) && tensor->scope == ir::Scope::Global && uses.writers.size() == 1 &&
                  flow.run_together(*uses.allocation, leaf) && !uses.readers.empty() && uses.readers[0] > leaf;
         });
}

/// Given two stages with the same canonical text, which does not name their free variables.
bool are_siblings(const Dataflow& flow, size_t first, size_t leaf) {
  const ir::Footprint& used = flow.footprint(first);
  const auto is_weights = [&](const ir::Memory& tensor) { return flow.is_constant(tensor) && is_fixed_buffer(tensor); };
  return can_move(flow, leaf, first) && free_variables(*flow.stage(first)) == free_variables(*flow.stage(leaf)) &&
         std::ranges::equal(used.all, flow.footprint(leaf).all, [&](const ir::Memory& a, const ir::Memory& b) {
           if (used.written.contains(a)) return ir::equal(a->shape, b->shape);
           return a == b || (is_weights(a) && is_weights(b));
         });
}

Placement slice_of(const ir::Memory& stacked, const Expr& which) {
  return {stacked, [which](Exprs indices) {
            indices.insert(indices.begin(), which);
            return indices;
          }};
}

/// The stage that copies `parts` into the slices of `stacked`.
Stage stacking(const std::vector<ir::Memory>& parts, const ir::Memory& stacked, const Stage& user) {
  const Axis slice{ir::make_var("slice"), stacked->shape[0]};
  const Axis element{ir::make_var("i", ir::kInt64), ir::element_count(parts[0])};
  Expr value = ir::read(parts.back(), ir::ref(element.var));
  for (size_t i = parts.size() - 1; i-- > 0;)
    value = ir::guarded(ir::less(ir::ref(slice.var), i + 1), ir::read(parts[i], ir::ref(element.var)), value);
  return {stacked->name, user.location, {slice, element}, {}, {{stacked, {position_in({slice, element})}, value}},
          user.layer};
}

}  // namespace

std::vector<std::vector<size_t>> find_siblings(const Dataflow& flow) {
  std::vector<std::vector<size_t>> sets;
  // Siblings have the same first input, so only the sets of that tensor need be compared.
  std::map<std::pair<ir::Memory, std::string>, std::vector<size_t>> sets_of;
  for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
    const Stage* stage = flow.stage(leaf);
    if (stage == nullptr || stage->reductions.empty() || flow.is_set_up(leaf) || !can_move(flow, leaf, leaf)) continue;
    const std::vector<ir::Memory>& tensors = flow.footprint(leaf).all;
    const auto input = std::ranges::find_if(tensors, [&](const ir::Memory& each) { return !flow.is_constant(each); });
    if (input == tensors.end() || flow.uses(*input).readers.size() < 2) continue;
    std::vector<size_t>& alike = sets_of[{*input, canonical_text(*stage)}];
    const auto own = std::ranges::find_if(alike, [&](size_t set) { return are_siblings(flow, sets[set][0], leaf); });
    if (own != alike.end()) {
      sets[*own].push_back(leaf);
    } else {
      alike.push_back(sets.size());
      sets.push_back({leaf});
    }
  }
  std::erase_if(sets, [](const std::vector<size_t>& set) { return set.size() < 2; });
  return sets;
}

std::optional<Edit> stack_siblings(const Dataflow& flow, const std::vector<size_t>& siblings) {
  Stage stage = *flow.stage(siblings[0]);
  const ir::Footprint& used = flow.footprint(siblings[0]);
  const Axis slice{ir::make_var("slice"), ir::int32(std::ssize(siblings))};
  stage.axes.insert(stage.axes.begin(), slice);
  Nodes nodes;
  Placements in_stage, results;
  for (size_t i = 0; i < used.all.size(); ++i) {
    std::vector<ir::Memory> parts;
    parts.reserve(siblings.size());
    for (const size_t leaf : siblings) parts.push_back(flow.footprint(leaf).all[i]);
    if (std::ranges::count(parts, parts[0]) == std::ssize(parts)) continue;
    Exprs shape = parts[0]->shape;
    shape.insert(shape.begin(), slice.extent);
    const ir::Memory stacked = make_temporary(parts[0]->name + "_stacked", parts[0]->type, shape, stage.location);
    nodes.push_back(allocation_of(stacked));
    in_stage[parts[0]] = slice_of(stacked, ir::ref(slice.var));
    if (!used.written.contains(parts[0])) {
      nodes.emplace_back(stacking(parts, stacked, stage));
      continue;
    }
    for (size_t part = 0; part < parts.size(); ++part)
      results[parts[part]] = slice_of(stacked, ir::int32(static_cast<int64_t>(part)));
  }
  const std::optional<Nodes> joined = relocate(stage, in_stage, flow);
  if (!joined) return std::nullopt;
  nodes.insert(nodes.end(), joined->begin(), joined->end());
  Edit edit;
  for (const size_t leaf : siblings) edit[leaf] = {};
  edit[siblings[0]] = std::move(nodes);
  return relocate_all(flow, results, std::move(edit));
}

}  // namespace tir2cl::graph
