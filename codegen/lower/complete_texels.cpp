// Makes every store to a texture write a whole texel, and keeps a kernel from reading a texture that it writes, since
// OpenCL allows neither. A kernel that breaks either rule works on a copy of the texture in a buffer, between two new
// launches that copy it there and back.
//
// Before:
//   with T.launch_thread("threadIdx.x", 16) as t:
//       ...
//       T.texture2d_store(B_1.data, t, 0, A[t], channel=2)
// After:
//   B_copy = T.alloc_buffer((64,), "float32")
//   with T.launch_thread("blockIdx.x", 2) as blockIdx_x:
//       ...
//       B_copy[...] = T.texture2d_load(B_1.data, ...)
//   with T.launch_thread("threadIdx.x", 16) as t:
//       ...
//       B_copy[T.Select(t >= 0 and t < 16, t * 4 + 2, -1)] = A[t]
//   with T.launch_thread("blockIdx.x", 2) as blockIdx_x:
//       ...
//       T.texture2d_store(B_1.data, ..., B_copy[...])
//
// A temporary of which only channel 0 is ever used needs no copy, since its stores may fill the whole texel.

#include <fmt/core.h>

#include <algorithm>

#include "codegen/launch.h"
#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/indexing.h"
#include "ir/layer.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

bool is_whole_texel(const Access& access) {
  const Expr base = dense_base(access.indices.back());
  return base && is_constant(base, 0) && access.type.lanes == access.memory->image.lanes;
}

/// Where a temporary is only ever used at channel 0, a store may as well fill the whole texel.
Block fill_unused_channels(const Function& function) {
  std::unordered_set<Parameter> kept(function.parameters.begin(), function.parameters.end());
  visit_accesses(function.body, [&](const Access& access) {
    if (access.memory->scope == Scope::Texture && !is_constant(access.indices.back(), 0)) kept.insert(access.memory);
  });
  return rewrite(function.body, [&](const Stmt& stmt, Block& out) {
    const auto* store = stmt->as<Store>();
    if (store == nullptr || store->memory->scope != Scope::Texture || kept.contains(store->memory))
      return out.push_back(stmt);
    Store whole = *store;
    whole.indices.back() = dense(int32(0), whole.memory->image.lanes);
    whole.value = broadcast(lane_of(whole.value, whole.value->type.lanes - 1), whole.memory->image.lanes);
    out.push_back(make_stmt(std::move(whole), stmt->location));
  });
}

/// OpenCL can neither write part of a texel nor read an image that it writes. A kernel that needs to works on a copy
/// in a buffer instead.
class Stager : public StatementMutator {
 public:
  explicit Stager(const Context& context) : context_(context) {}
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    Mutator::mutate(stmt, out);
    if (stmt->as<Kernel>() == nullptr) return;
    Kernel staged = *stmt->as<Kernel>();
    const Footprint used = footprint(staged.body);
    std::unordered_map<Memory, Location> needy;
    visit_accesses(staged.body, [&](const Access& access) {
      if (access.memory->scope != Scope::Texture || !access.is_write) return;
      if (used.read.contains(access.memory) || !is_whole_texel(access))
        needy.try_emplace(access.memory, access.location);
    });
    if (needy.empty()) return;
    out.pop_back();
    Block after;
    for (const Memory& texture : used.all) {
      if (!needy.contains(texture)) continue;
      require_own_texels(staged, texture);
      if (has_fixed_interface(staged)) {
        throw ProgramError(
            needy[texture],
            fmt::format("this kernel reads `{}` back or writes part of a texel, which takes extra launches",
                        texture->name),
            "drop `--keep-launches`, or compute each texel in a local buffer and store it once");
      }
      context_.explain(needy[texture],
                       fmt::format("`{}` is copied to a buffer and back, since this kernel cannot write it directly",
                                   texture->name));
      const auto& [width, height, layers, lanes, is_array] = texture->image;
      const auto copy = std::make_shared<const MemoryNode>(
          MemoryNode{texture->name + "_copy", texture->type, Scope::Global, {layers * height * width * lanes}});
      staged.body = redirect(staged.body, texture, copy);
      append(out, {make_stmt(Alloc{copy}, stmt->location),
                   with_layer(transfer(texture, copy, false, stmt->location), staged.layer)});
      after.push_back(with_layer(transfer(texture, copy, true, stmt->location), staged.layer));
    }
    out.push_back(make_stmt(std::move(staged), stmt->location));
    append(out, after);
  }

  /// Refuses a read whose texel is not one that the same work-item writes.
  void require_own_texels(const Kernel& launch, const Memory& texture) {
    const auto is_thread = [&](const Expr& part) {
      return std::ranges::count(launch.axes, part->var, &Kernel::Axis::var) > 0;
    };
    const auto is_same_place = [&](const Expr& a, const Expr& b) {
      const Linear read = facts.sum_of(a);
      const Linear written = facts.sum_of(b);
      const Linear own = written.only([&](const auto& term) { return contains(term.atom, is_thread); });
      const bool same_owner =
          std::ranges::none_of((read - own).terms, [&](const auto& term) { return contains(term.atom, is_thread); });
      return same_owner && facts.range(read - own).within(facts.range(written - own));
    };
    std::vector<Exprs> written;
    visit_accesses(launch.body, [&](const Access& access) {
      if (access.memory == texture && access.is_write) written.push_back(access.indices);
    });
    visit_accesses(launch.body, [&](const Access& access) {
      const auto covers = [&](const Exprs& place) {
        return std::equal(access.indices.begin(), access.indices.end() - 1, place.begin(), is_same_place);
      };
      if (access.memory != texture || access.is_write || std::ranges::any_of(written, covers)) return;
      throw ProgramError(
          access.location,
          fmt::format("this kernel writes texture `{}`, and here reads a texel of it that is not the work-item's own",
                      texture->name),
          "write to another texture, or read this one in a later kernel");
    });
  }

  static Block redirect(const Block& body, const Memory& texture, const Memory& copy) {
    return map_accesses(body, [&](Memory& memory, Exprs& indices, Type type) {
      if (memory != texture) return;
      const Image& image = texture->image;
      // Whatever is outside the texture goes to index -1, which is outside the buffer.
      const Expr index = per_lane(type.lanes, [&](int lane) {
        const Expr inside = both(is_in_image(image, indices), within(lane_of(indices[3], lane), int32(image.lanes)));
        const Expr flat = texel_position(image, indices) * image.lanes + lane_of(indices[3], lane);
        return make(Op::Select, {inside, flat, constant(flat->type, -1)});
      });
      indices = {index};
      memory = copy;
    });
  }

  static Stmt transfer(const Memory& texture, const Memory& copy, bool to_texture, Location location) {
    const Image& image = texture->image;
    const Grid grid({image.width, image.height, image.layers}, {8, 8, 1});
    const Exprs texel{grid.position[0], grid.position[1], grid.position[2], dense(int32(0), image.lanes)};
    const Expr index = dense(texel_position(image, texel) * image.lanes, image.lanes);
    const Store move = to_texture ? Store{texture, texel, read(copy, index)}
                                  : Store{copy, {index}, load(texture, texel, texture->type)};
    return make_stmt(grid.kernel({make_stmt(move, location)}), location);
  }

  const Context& context_;
};

}  // namespace

Function complete_texels(Function function, const Context& context) {
  if (!touches(function.body, Scope::Texture)) return function;
  function.body = fill_unused_channels(function);
  return Stager(context).mutate(std::move(function));
}

}  // namespace tir2cl::codegen
