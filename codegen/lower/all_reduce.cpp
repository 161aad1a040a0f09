#include <bit>
#include <map>

#include "codegen/launch.h"
#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// A work-item's place: its rank among those that it is combined with, and which such set it is in.
struct Place {
  Expr rank = int32(0);
  Expr set = int32(0);
  int64_t ranks = 1;
  int64_t sets = 1;
};

Place place_of(const Kernel& kernel, const AllReduce& reduce, Location location) {
  if (!group_shape(kernel)) throw ProgramError(location, "an all-reduce needs constant `threadIdx` extents");
  Place place;
  for (uint8_t dimension = 0; dimension < 3; ++dimension) {
    const auto axis = std::ranges::find(kernel.axes, ThreadTag{true, dimension}, &Kernel::Axis::tag);
    if (axis == kernel.axes.end() || is_constant(axis->extent, 1)) continue;
    const bool is_reduced = std::ranges::count(reduce.threads, axis->var) > 0;
    Expr& position = is_reduced ? place.rank : place.set;
    int64_t& count = is_reduced ? place.ranks : place.sets;
    position = cast(kInt32, ref(axis->var)) * count + position;
    count *= (*group_shape(kernel))[dimension];
  }
  return place;
}

class Lowering {
 public:
  explicit Lowering(const Kernel& kernel) : kernel_(kernel) {}

  void lower(const AllReduce& reduce, Location location, Block& out) {
    const Place place = place_of(kernel_, reduce, location);
    const Stmt barrier = make_stmt(Barrier{}, location);
    const Expr first = place.set * place.ranks;
    std::vector<Memory> scratch;
    for (const Expr& value : reduce.values)
      scratch.push_back(scratch_for(scratch.size(), value->type, place.ranks * place.sets));
    const auto slot = [&](size_t i, const Expr& rank) {
      const int lanes = reduce.values[i]->type.lanes;
      return dense((first + rank) * lanes, lanes);
    };

    // Others may still be reading the result of the last all-reduce, or of this one in a loop.
    if (out.empty() || out.back()->as<Barrier>() == nullptr) out.push_back(barrier);
    for (size_t i = 0; i < scratch.size(); ++i) {
      out.push_back(store(scratch[i], slot(i, place.rank),
                          guarded(reduce.condition, reduce.values[i], reduce.identities[i]), location));
    }
    out.push_back(barrier);
    for (auto step = static_cast<int64_t>(std::bit_ceil<uint64_t>(place.ranks) / 2); step > 0; step /= 2) {
      Bindings operands;
      Block body;
      for (size_t i = 0; i < scratch.size(); ++i) {
        for (const auto& [var, rank] :
             {std::pair(reduce.left[i], place.rank), std::pair(reduce.right[i], place.rank + step)}) {
          operands[var] = read(scratch[i], slot(i, rank));
          if (scratch.size() > 1) operands[var] = hold(var->name, operands[var], location, body);
        }
      }
      for (size_t i = 0; i < scratch.size(); ++i)
        body.push_back(store(scratch[i], slot(i, place.rank), substitute(reduce.combined[i], operands), location));
      append(out, when(less(place.rank, std::min(step, place.ranks - step)), std::move(body)));
      out.push_back(barrier);
    }
    for (size_t i = 0; i < scratch.size(); ++i) {
      out.push_back(make_stmt(
          Store{reduce.results[i]->memory, reduce.results[i]->args, read(scratch[i], slot(i, int32(0)))}, location));
    }
  }

  /// The scratch memory, which all of the kernel's all-reduces share.
  Block allocations;

 private:
  Memory scratch_for(size_t position, Type type, int64_t items) {
    Memory& memory = scratch_[{position, to_string(type)}];
    if (!memory) {
      memory = make_memory("partials", type, Scope::Shared, items * type.lanes);
      allocations.push_back(make_stmt(Alloc{memory}));
    }
    return memory;
  }

  const Kernel& kernel_;
  std::map<std::pair<size_t, std::string>, Memory> scratch_;
};

}  // namespace

Function lower_all_reduce(Function function) {
  return map_kernels(std::move(function), [](Kernel kernel, Location) {
    if (!holds<AllReduce>(kernel.body)) return kernel;
    Lowering lowering(kernel);
    const Block body = rewrite(kernel.body, [&](const Stmt& stmt, Block& out) {
      const auto* reduce = stmt->as<AllReduce>();
      reduce != nullptr ? lowering.lower(*reduce, stmt->location, out) : out.push_back(stmt);
    });
    kernel.body = lowering.allocations;
    append(kernel.body, body);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
