// Lowers an all-reduce to a tree in shared memory. A barrier costs more than a read, so each level of the tree combines
// up to eight values, and every work-item computes the last level for itself. For a sum over 32 work-items:
//
//   partials[t] = value
//   barrier
//   if t < 4: partials[t] = partials[t] + partials[t + 4] + ... + partials[t + 28]
//   barrier
//   result = partials[0] + partials[1] + partials[2] + partials[3]

#include <bit>
#include <map>

#include "codegen/finish/passes.h"
#include "codegen/launch.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr int64_t kRadix = 8;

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

/// The partial results of one all-reduce, one for each rank.
struct Tree {
  const AllReduce& reduce;
  /// The position of rank 0 in the scratch memory.
  Expr first;
  Location location;
  /// One memory for each value.
  std::vector<Memory> scratch;

  Expr slot(size_t i, const Expr& rank) const {
    const int lanes = reduce.values[i]->type.lanes;
    return dense((first + rank) * lanes, lanes);
  }

  void write(const Expr& rank, const Exprs& values, Block& out) const {
    for (size_t i = 0; i < scratch.size(); ++i) out.push_back(store(scratch[i], slot(i, rank), values[i], location));
  }

  /// Combines the partial results at `rank`, `rank + stride` and so on, below `count`. `rank` is below `stride`.
  Exprs combine(const Expr& rank, int64_t stride, int64_t count, Block& out) const {
    Exprs totals;
    for (size_t i = 0; i < scratch.size(); ++i)
      totals.push_back(hold("total", read(scratch[i], slot(i, rank)), location, out));
    for (int64_t offset = stride; offset < count; offset += stride) {
      const Expr exists = offset + stride <= count ? boolean(true) : less(rank, count - offset);
      Bindings operands;
      for (size_t i = 0; i < scratch.size(); ++i) {
        const Expr partial = guarded(exists, read(scratch[i], slot(i, rank + offset)));
        operands[reduce.left[i]] = totals[i];
        operands[reduce.right[i]] = scratch.size() > 1 ? hold("partial", partial, location, out) : partial;
      }
      for (size_t i = 0; i < scratch.size(); ++i) {
        const Expr next = guarded(exists, substitute(reduce.combined[i], operands), totals[i]);
        const bool is_used_once = scratch.size() == 1 && is_constant(exists, 1) && reduce.combined[i]->size == 3;
        totals[i] = is_used_once ? next : hold("total", next, location, out);
      }
    }
    return totals;
  }
};

class Lowering {
 public:
  explicit Lowering(const Kernel& kernel) : kernel_(kernel) {}

  /// `repeats` says that the all-reduce stands in a loop.
  void lower(const AllReduce& reduce, Location location, bool repeats, Block& out) {
    const Place place = place_of(kernel_, reduce, location);
    const Stmt barrier = make_stmt(Barrier{}, location);
    // Others may still be reading the result of the last all-reduce.
    const bool is_in_use = repeats || !scratch_.empty();
    if (is_in_use && (out.empty() || out.back()->as<Barrier>() == nullptr)) out.push_back(barrier);
    Tree tree{reduce, place.set * place.ranks, location};
    Exprs own;
    for (size_t i = 0; i < reduce.values.size(); ++i) {
      tree.scratch.push_back(scratch_for(i, reduce.values[i]->type, place.ranks * place.sets));
      own.push_back(guarded(reduce.condition, reduce.values[i], reduce.identities[i]));
    }
    tree.write(place.rank, own, out);
    out.push_back(barrier);
    int64_t count = place.ranks;
    while (count > kRadix) {
      const int64_t left = std::max(ceil_quotient(count, kRadix), kRadix / 2);
      Block level;
      tree.write(place.rank, tree.combine(place.rank, left, count, level), level);
      append(out, when(less(place.rank, left), std::move(level)));
      out.push_back(barrier);
      count = left;
    }
    const Exprs results = tree.combine(int32(0), 1, count, out);
    for (size_t i = 0; i < results.size(); ++i)
      out.push_back(make_stmt(Store{reduce.results[i]->memory, reduce.results[i]->args, results[i]}, location));
  }

  Block lower(const Block& block, bool repeats) {
    Block out;
    for (const Stmt& stmt : block) {
      if (const auto* reduce = stmt->as<AllReduce>()) {
        lower(*reduce, stmt->location, repeats, out);
        continue;
      }
      const bool inside_repeats = repeats || stmt->as<If>() == nullptr;
      out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return lower(body, inside_repeats); }));
    }
    return out;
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
    const Block body = lowering.lower(kernel.body, false);
    kernel.body = lowering.allocations;
    append(kernel.body, body);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
