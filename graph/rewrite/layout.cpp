// Gives a temporary another layout. With its channels last, `P[c, y, x]` becomes `P[y, x, c]`. As a texture, it has
// four channels to a texel, as in the example. If no texture can hold it, it becomes the buffer `P[c // 4, y, x, c %
// 4]`.
//
// Before:
//   temporary P: float32[8, 3, 5] global
//   stage P(i: 120):
//     P_flat[i] = T.exp(A_flat[i])
// After:
//   temporary P: float32[6, 5, 4] texture of (5, 6, 1) x 4
//   stage P(plane: 2, y: 3, x: 5, channel: 4):
//     P[x, plane * 3 + y, 0, channel] = T.exp(A[plane * 4 + channel, y, x])

#include "graph/rewrite/layout.h"

#include <set>

#include "ir/build.h"
#include "support/parallel.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Exprs;

constexpr int kBlock = kTexelLanes;

Exprs with_channel_last(Exprs parts, size_t channel) {
  const auto place = parts.begin() + static_cast<ptrdiff_t>(channel);
  std::rotate(place, place + 1, parts.end());
  return parts;
}

/// `parts` without the channels, between the two that stand for those.
Exprs blocked(Exprs parts, size_t channel, const Expr& within_block) {
  const Expr block = ir::floor_div(parts[channel], kBlock);
  parts.erase(parts.begin() + static_cast<ptrdiff_t>(channel));
  parts.insert(parts.begin(), block);
  parts.push_back(within_block);
  return parts;
}

/// The texture that holds a blocked buffer.
std::optional<Placement> as_texture(const Placement& buffer, const std::array<int64_t, 3>& max_image) {
  const Exprs shape = buffer.tensor->shape;
  const size_t column = shape.size() - 2;
  Expr rows = ir::constant(ir::kInt64, 1);
  for (size_t axis = 0; axis < column; ++axis) rows = rows * shape[axis];
  const ir::Memory texture = make_texture(*buffer.tensor, shape[column], rows, max_image);
  if (!texture) return std::nullopt;
  return Placement{texture, [=](Exprs indices) {
                     indices = buffer.indices(std::move(indices));
                     Expr row = ir::int32(0);
                     for (size_t axis = 0; axis < column; ++axis) row = row * shape[axis] + indices[axis];
                     return Exprs{indices[column], row, ir::int32(0), indices.back()};
                   }};
}

}  // namespace

std::optional<Placement> lay_out(const ir::Memory& buffer, size_t channel_axis, Layout layout,
                                 const std::array<int64_t, 3>& max_image) {
  if (layout == Layout::Given || buffer->scope != ir::Scope::Global) return std::nullopt;
  const Exprs& shape = buffer->shape;
  const auto is_single = [](const Expr& extent) { return ir::is_constant(extent, 1); };
  const auto with_shape = [&](Exprs other) {
    return make_temporary(buffer->name, buffer->type, std::move(other), buffer->location);
  };
  if (layout == Layout::ChannelsLast) {
    if (std::all_of(shape.begin() + static_cast<ptrdiff_t>(channel_axis) + 1, shape.end(), is_single))
      return std::nullopt;
    return Placement{with_shape(with_channel_last(shape, channel_axis)),
                     [=](Exprs indices) { return with_channel_last(std::move(indices), channel_axis); }};
  }
  if (ir::as_int(shape[channel_axis]).value_or(1) % kBlock != 0) return std::nullopt;
  const Placement placement{with_shape(blocked(shape, channel_axis, ir::int32(kBlock))), [=](const Exprs& indices) {
                              return blocked(indices, channel_axis, ir::floor_mod(indices[channel_axis], kBlock));
                            }};
  return as_texture(placement, max_image).value_or(placement);
}

Edit change_layouts(const Dataflow& flow, Placements& placements) {
  Edit edit;
  std::set<size_t> pending;
  const auto add_users = [&](const ir::Memory& buffer) {
    const Dataflow::Uses& uses = flow.uses(buffer);
    pending.insert(uses.writers.begin(), uses.writers.end());
    pending.insert(uses.readers.begin(), uses.readers.end());
  };
  for (const auto& entry : placements) add_users(entry.first);
  while (!pending.empty()) {
    const std::vector<size_t> leaves(pending.begin(), pending.end());
    pending.clear();
    std::vector<std::optional<Nodes>> results(leaves.size());
    parallel_for(leaves.size(), [&](size_t i) {
      const Stage& stage = *flow.stage(leaves[i]);
      const bool moves = std::ranges::any_of(flow.footprint(leaves[i]).all,
                                             [&](const ir::Memory& tensor) { return placements.contains(tensor); });
      results[i] = moves ? relocate(stage, placements, flow) : Nodes{stage};
    });
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (results[i]) {
        edit[leaves[i]] = std::move(*results[i]);
        continue;
      }
      // The buffers whose layouts fail on their own are to blame. If none does, all are.
      std::vector<ir::Memory> moved, blamed;
      for (const ir::Memory& tensor : flow.footprint(leaves[i]).all) {
        const auto found = placements.find(tensor);
        if (found == placements.end()) continue;
        moved.push_back(tensor);
        if (!relocate(*flow.stage(leaves[i]), {*found}, flow)) blamed.push_back(tensor);
      }
      for (const ir::Memory& tensor : blamed.empty() ? moved : blamed) {
        placements.erase(tensor);
        add_users(tensor);
      }
    }
  }
  for (const auto& [buffer, placement] : placements)
    edit[*flow.uses(buffer).allocation] = {allocation_of(placement.tensor)};
  return edit;
}

}  // namespace tir2cl::graph
