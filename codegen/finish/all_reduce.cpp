// Lowers each all-reduce to the operations that the target has. On any target it can be a tree in shared memory, as
// here for a maximum over 16 work-items.
//
// Before:
//   with T.attr(T.comm_reducer(lambda x, y: T.max(x, y), ...), "reduce_scope", 0):
//       T.tvm_thread_allreduce(T.uint32(1), A[t], T.bool(True), B[t], t)
// After:
//   partials[t] = A[t]
//   T.tvm_storage_sync("shared")
//   if t < 4:
//       total: T.float32 = partials[t]
//       partials[t] = T.max(T.max(T.max(total, partials[t + 4]), partials[t + 8]), partials[t + 12])
//   T.tvm_storage_sync("shared")
//   total: T.float32 = partials[0]
//   B[t] = T.max(T.max(T.max(total, partials[1]), partials[2]), partials[3])
//
// On NVIDIA's GPUs, where a work-item's place in its warp is known, shuffles come first and leave the tree one value
// for each warp. OpenCL's own sub-groups may hold any of a group's work-items, so they serve only where the whole group
// is reduced. The tree then stays under `#else`, since the driver's options decide whether sub-groups exist.

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/finish/passes.h"
#include "codegen/finish/reducers.h"
#include "codegen/launch.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// An all-reduce that has shared memory of its own need not wait for the readers of the one before it. More than this
/// in all would leave room for fewer groups on a compute unit.
constexpr int64_t kMaxOwnBytes = 4096;

/// Where a work-item stands in an all-reduce.
struct Place {
  /// Its rank among those that it is combined with, and which such set it is in.
  Expr rank = int32(0);
  Expr set = int32(0);
  int64_t ranks = 1;
  int64_t sets = 1;
  /// Whether the work-items that follow each other are in different sets.
  bool sets_interleave = false;
  /// Its position in the whole group.
  Expr position = int32(0);
  /// The bits of that position over which a warp's shuffles reduce, and how many neighbouring ranks they combine.
  int64_t shuffle_mask = 0;
  int64_t shuffled_ranks = 1;

  /// How many values of each set pass through shared memory, unless that is 1.
  int64_t partial_results() const { return ranks / shuffled_ranks; }
};

Place place_of(const Kernel& kernel, const AllReduce& reduce, bool has_warps, Location location) {
  const auto group = group_shape(kernel);
  if (!group) throw ProgramError(location, "an all-reduce needs constant `threadIdx` extents");
  Place place;
  for (uint8_t dimension = 0; dimension < 3; ++dimension) {
    const auto axis = std::ranges::find(kernel.axes, ThreadTag{true, dimension}, &Kernel::Axis::tag);
    const int64_t extent = (*group)[dimension];
    if (extent <= 1) continue;
    const bool is_reduced = std::ranges::count(reduce.threads, axis->var) > 0;
    const Expr coordinate = cast(kInt32, ref(axis->var));
    const int64_t stride = place.ranks * place.sets;
    if (stride == 1) place.sets_interleave = !is_reduced;
    place.position = coordinate * stride + place.position;
    // An axis has bits of the lane number to itself only if the axes before it make a power of two.
    if (has_warps && is_reduced && kWarp % stride == 0) {
      const int64_t lanes = std::gcd(extent, kWarp / stride);
      place.shuffle_mask |= (lanes - 1) * stride;
      place.shuffled_ranks *= lanes;
    }
    Expr& index = is_reduced ? place.rank : place.set;
    int64_t& count = is_reduced ? place.ranks : place.sets;
    index = coordinate * count + index;
    count *= extent;
  }
  return place;
}

/// Whether work-items may hand each other values through memory, so that each all-reduce must serve as a barrier.
bool exchanges_through_memory(const Kernel& kernel) {
  const Footprint used = footprint(kernel.body);
  return std::ranges::any_of(
      used.written, [&](const Memory& memory) { return memory->scope != Scope::Local && used.read.contains(memory); });
}

class Lowering {
 public:
  /// `own_bytes` is how much shared memory may go to all-reduces that have their own.
  Lowering(const Kernel& kernel, const Target& target, int64_t own_bytes)
      : kernel_(kernel), target_(target), own_bytes_(own_bytes), needs_barriers_(exchanges_through_memory(kernel)) {}

  Block run() {
    const Block body = lower(kernel_.body, false);
    append(allocations_, body);
    return allocations_;
  }

 private:
  Place place_of(const Stmt& stmt) const {
    return codegen::place_of(kernel_, *stmt->as<AllReduce>(), target_.sub_groups && target_.is_nvidia, stmt->location);
  }

  bool is_barrier(const Stmt& stmt) const {
    return stmt->as<Barrier>() != nullptr ||
           (stmt->as<AllReduce>() != nullptr && (needs_barriers_ || place_of(stmt).partial_results() > 1));
  }

  /// `repeats` says that the block stands in a loop.
  Block lower(const Block& block, bool repeats) {
    if (!holds<AllReduce>(block)) return block;
    // With a second barrier in the block, all have read one trip's partial results before any writes the next.
    const bool trips_are_apart =
        !holds<Jump>(block) && std::ranges::count_if(block, [&](const Stmt& stmt) { return is_barrier(stmt); }) > 1;
    Block out;
    for (const Stmt& stmt : block) {
      if (stmt->as<AllReduce>() != nullptr) {
        lower(stmt, repeats, trips_are_apart, out);
        continue;
      }
      const bool inside_repeats = repeats || stmt->as<If>() == nullptr;
      out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return lower(body, inside_repeats); }));
    }
    return out;
  }

  void lower(const Stmt& stmt, bool repeats, bool trips_are_apart, Block& out) {
    const AllReduce& reduce = *stmt->as<AllReduce>();
    const Location location = stmt->location;
    const Place place = place_of(stmt);
    const bool follows_barrier = !out.empty() && out.back()->as<Barrier>() != nullptr;
    const Stmt barrier = make_stmt(Barrier{}, location);
    const int64_t count = place.partial_results();
    Partials partials{reduce, location};
    if (count > 1) {
      partials.first = place.sets_interleave ? place.set : place.set * count;
      partials.stride = place.sets_interleave ? place.sets : 1;
      const bool was_common_used = !common_.empty();
      const bool is_own = allocate(partials, count * place.sets);
      // Others may still be reading what the memory held before.
      const bool is_in_use = is_own ? repeats && !trips_are_apart : repeats || was_common_used;
      if (is_in_use && !follows_barrier) out.push_back(barrier);
    }

    Exprs values;
    const bool is_only_a_tree = !target_.sub_groups && count > 1;
    for (size_t i = 0; i < reduce.values.size(); ++i) {
      const Expr own = guarded(reduce.condition, reduce.values[i], reduce.identities[i]);
      values.push_back(is_only_a_tree ? own : hold("own", own, location, out));
    }
    const Expr lane = cast(kUInt32, place.position);
    values = reduce_in_warp(reduce, values, lane, place.shuffle_mask, location, out);
    if (count == 1) {
      if (place.shuffle_mask != 0) values = take_from_first_lane(values, lane, place.shuffle_mask, location, out);
      if (needs_barriers_) out.push_back(barrier);
      return store_results(stmt, values, out);
    }

    Block tree = when(equals(floor_mod(place.rank, place.shuffled_ranks), 0),
                      partials.write(floor_div(place.rank, place.shuffled_ranks), values));
    store_results(stmt, reduce_by_tree(partials, place.rank, count, tree), tree);
    // A tree of one level has one barrier too.
    if (!target_.sub_groups || target_.is_nvidia || place.sets > 1 || count <= kRadix) return append(out, tree);
    Block by_sub_groups;
    store_results(stmt, reduce_by_sub_groups(partials, values, place.rank, by_sub_groups), by_sub_groups);
    out.push_back(make_stmt(If{has_sub_groups_for(reduce), std::move(by_sub_groups), std::move(tree)}, location));
  }

  static void store_results(const Stmt& stmt, const Exprs& values, Block& out) {
    const Exprs& results = stmt->as<AllReduce>()->results;
    for (size_t i = 0; i < results.size(); ++i)
      out.push_back(make_stmt(Store{results[i]->memory, results[i]->args, values[i]}, stmt->location));
  }

  /// Gives the table memory for `slots` of each value. Says whether no other all-reduce has that memory.
  bool allocate(Partials& partials, int64_t slots) {
    const Exprs& values = partials.reduce.values;
    int64_t bytes = 0;
    for (const Expr& value : values) bytes += slots * value->type.bytes();
    const bool is_own = bytes <= own_bytes_;
    if (is_own) own_bytes_ -= bytes;
    for (size_t i = 0; i < values.size(); ++i) {
      const Type type = values[i]->type;
      Memory own;
      Memory& memory = is_own ? own : common_[{i, to_string(type), slots}];
      if (!memory) {
        memory = make_memory("partials", type, Scope::Shared, slots * type.lanes);
        allocations_.push_back(make_stmt(Alloc{memory}));
      }
      partials.memories.push_back(memory);
    }
    return is_own;
  }

  const Kernel& kernel_;
  const Target& target_;
  int64_t own_bytes_;
  const bool needs_barriers_;
  Block allocations_;
  /// The memory that the other all-reduces take turns in, by the value's position and type, and the slots.
  std::map<std::tuple<size_t, std::string, int64_t>, Memory> common_;
};

}  // namespace

Function lower_all_reduce(Function function, const Target& target) {
  if (!holds<AllReduce>(function.body)) return function;
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    if (!holds<AllReduce>(kernel.body)) return kernel;
    Block body = Lowering(kernel, target, kMaxOwnBytes).run();
    if (shared_memory_bytes(body) > target.local_memory_bytes) body = Lowering(kernel, target, 0).run();
    kernel.body = std::move(body);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
