#include "codegen/finish/reducers.h"

#include <algorithm>

#include "codegen/opencl/sub_groups.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

Exprs hold_all(const char* name, Exprs values, Location location, Block& out) {
  for (Expr& value : values) value = hold(name, value, location, out);
  return values;
}

/// One step of the all-reduce's own combiner.
Exprs combine(const AllReduce& reduce, const Exprs& left, const Exprs& right) {
  Bindings operands;
  for (size_t i = 0; i < left.size(); ++i) {
    operands[reduce.left[i]] = left[i];
    operands[reduce.right[i]] = right[i];
  }
  Exprs combined = reduce.combined;
  for (Expr& value : combined) value = substitute(value, operands);
  return combined;
}

/// Combines the partial results at `rank`, `rank + stride` and so on, below `count`. `rank` is below `stride`.
Exprs combine_strided(const Partials& partials, const Expr& rank, int64_t stride, int64_t count, Block& out) {
  const AllReduce& reduce = partials.reduce;
  // Such a combiner uses each operand once, so that its steps make one readable expression.
  const bool is_one_operator = reduce.combined.size() == 1 && reduce.combined[0]->size == 3;
  Exprs totals = hold_all("total", partials.read(rank), partials.location, out);
  for (int64_t offset = stride; offset < count; offset += stride) {
    const Expr exists = offset + stride <= count ? boolean(true) : less(rank, count - offset);
    Exprs others = partials.read(rank + offset);
    for (Expr& other : others) other = guarded(exists, other);
    if (!is_one_operator) others = hold_all("partial", others, partials.location, out);
    const Exprs combined = combine(reduce, totals, others);
    for (size_t i = 0; i < totals.size(); ++i) totals[i] = guarded(exists, combined[i], totals[i]);
    if (!is_one_operator || !is_constant(exists, 1)) totals = hold_all("total", totals, partials.location, out);
  }
  return totals;
}

/// The type in which a sub-group operation takes a scalar of at most 32 bits.
Type widened(Type scalar) { return scalar.is_bool() ? kInt32 : Type{scalar.kind, 32}; }

/// The values as they are in another lane.
Exprs shuffle(Exprs values, const Expr& lane, Location location, Block& out) {
  const auto move_word = [&](const Expr& word) { return sub_group_call(SubGroupOp::Shuffle, {word, lane}); };
  const auto move_scalar = [&](const Expr& scalar) {
    const Type type = scalar->type;
    if (type.bits == 64) {
      const Expr words = reinterpret(kUInt32.with_lanes(2), scalar);
      return reinterpret(type, per_lane(2, [&](int word) { return move_word(lane_of(words, word)); }));
    }
    if (!type.is_float()) return cast(type, move_word(cast(kUInt32, scalar)));
    return cast(type, reinterpret(kFloat32, move_word(reinterpret(kUInt32, cast(kFloat32, scalar)))));
  };
  for (Expr& value : values)
    value = per_lane(value->type.lanes, [&](int each) { return move_scalar(lane_of(value, each)); });
  return hold_all("other", std::move(values), location, out);
}

/// The built-in reduction that does what the combiner does to value `i`, if there is one.
std::optional<SubGroupOp> built_in_for(const AllReduce& reduce, size_t i) {
  const Expr& step = reduce.combined[i];
  const auto takes = [&](const Var& var) { return std::ranges::count(step->args, var, &ExprNode::var) == 1; };
  if (!takes(reduce.left[i]) || !takes(reduce.right[i]) || step->type.bits > 32 || step->type.is_bool())
    return std::nullopt;
  switch (step->op) {
    case Op::Add: return SubGroupOp::Add;
    case Op::Min: return SubGroupOp::Min;
    case Op::Max: return SubGroupOp::Max;
    default: return std::nullopt;
  }
}

bool has_built_ins(const AllReduce& reduce) {
  for (size_t i = 0; i < reduce.values.size(); ++i) {
    if (!built_in_for(reduce, i)) return false;
  }
  return true;
}

/// Private variables that hold a running result, one for each value.
class Accumulators {
 public:
  Accumulators(const Exprs& initial, Location location, Block& out) : location_(location) {
    for (const Expr& value : initial) {
      const Memory memory = make_memory("running", value->type, Scope::Local, value->type.lanes);
      out.push_back(make_stmt(Alloc{memory}, location));
      values.push_back(read(memory, dense(int32(0), value->type.lanes)));
    }
    assign(initial, out);
  }

  /// The next values may depend on any of the present ones.
  void assign(Exprs next, Block& out) const {
    const auto is_variable = [](const Expr& value) { return value->op == Op::Var; };
    if (next.size() > 1 && !std::ranges::all_of(next, is_variable)) next = hold_all("next", next, location_, out);
    for (size_t i = 0; i < next.size(); ++i)
      out.push_back(store(values[i]->memory, values[i]->args[0], next[i], location_));
  }

  Exprs values;

 private:
  Location location_;
};

Exprs reduce_by_built_ins(const AllReduce& reduce, Exprs values, Location location, Block& out) {
  for (size_t i = 0; i < values.size(); ++i) {
    const Type scalar = values[i]->type.element();
    values[i] = per_lane(values[i]->type.lanes, [&](int lane) {
      return cast(scalar, sub_group_call(*built_in_for(reduce, i), {cast(widened(scalar), lane_of(values[i], lane))}));
    });
  }
  return hold_all("total", std::move(values), location, out);
}

/// Each lane takes in the result of the lane that is 1, 2, 4 and so on above it. Lane 0 ends with the total.
Exprs reduce_by_shuffles(const AllReduce& reduce, const Exprs& values, const Expr& lane, Location location,
                         Block& out) {
  const Expr size = hold("lanes", sub_group_call(SubGroupOp::Size, {lane}), location, out);
  const Accumulators totals(values, location, out);
  const Memory distance = make_memory("distance", kUInt32, Scope::Local, 1);
  const Expr apart = read(distance, int32(0));
  append(out, {make_stmt(Alloc{distance}, location), store(distance, int32(0), constant(kUInt32, 1), location)});
  Block step;
  const Expr source = hold("source", binary(Op::Min, lane + apart, size - 1), location, step);
  const Exprs others = shuffle(totals.values, source, location, step);
  Block update;
  totals.assign(combine(reduce, totals.values, others), update);
  append(step, when(less(lane + apart, size), std::move(update)));
  step.push_back(store(distance, int32(0), apart * 2, location));
  out.push_back(make_stmt(While{less(apart, size), std::move(step)}, location));
  return totals.values;
}

}  // namespace

Exprs Partials::read(const Expr& rank) const {
  Exprs values;
  for (size_t i = 0; i < memories.size(); ++i) {
    const int lanes = reduce.values[i]->type.lanes;
    values.push_back(ir::read(memories[i], dense((first + rank * stride) * lanes, lanes)));
  }
  return values;
}

Block Partials::write(const Expr& rank, const Exprs& values) const {
  Block stores;
  for (const Expr& place : read(rank))
    stores.push_back(store(place->memory, place->args[0], values[stores.size()], location));
  return stores;
}

Exprs reduce_by_tree(const Partials& partials, const Expr& rank, int64_t count, Block& out) {
  const Stmt barrier = make_stmt(Barrier{}, partials.location);
  out.push_back(barrier);
  while (count > kRadix) {
    const int64_t left = std::max(ceil_quotient(count, kRadix), kRadix / 2);
    Block level;
    const Exprs totals = combine_strided(partials, rank, left, count, level);
    append(level, partials.write(rank, totals));
    append(out, when(less(rank, left), std::move(level)));
    out.push_back(barrier);
    count = left;
  }
  // Every work-item computes the last level for itself, which saves a barrier.
  return combine_strided(partials, int32(0), 1, count, out);
}

Exprs reduce_in_warp(const AllReduce& reduce, Exprs values, const Expr& lane, int64_t mask, Location location,
                     Block& out) {
  for (int64_t bit = 1; bit <= mask; bit *= 2) {
    if ((mask & bit) == 0) continue;
    const Exprs others = shuffle(values, binary(Op::BitXor, lane, bit), location, out);
    values = hold_all("total", combine(reduce, values, others), location, out);
  }
  return values;
}

Exprs take_from_first_lane(const Exprs& values, const Expr& lane, int64_t mask, Location location, Block& out) {
  return shuffle(values, binary(Op::BitAnd, lane, (kWarp - 1) & ~mask), location, out);
}

Expr has_sub_groups_for(const AllReduce& reduce) {
  return sub_group_call(has_built_ins(reduce) ? SubGroupOp::HasReductions : SubGroupOp::HasShuffle, {int32(0)});
}

Exprs reduce_by_sub_groups(const Partials& partials, const Exprs& values, const Expr& rank, Block& out) {
  const AllReduce& reduce = partials.reduce;
  const Location location = partials.location;
  const Expr lane = sub_group_call(SubGroupOp::Lane, {cast(kUInt32, rank)});
  const Exprs own = has_built_ins(reduce) ? reduce_by_built_ins(reduce, values, location, out)
                                          : reduce_by_shuffles(reduce, values, lane, location, out);
  append(out, when(equals(lane, 0), partials.write(cast(kInt32, sub_group_call(SubGroupOp::Position, {lane})), own)));
  out.push_back(make_stmt(Barrier{}, location));

  const Accumulators totals(partials.read(int32(0)), location, out);
  const Var other = make_var("part", kUInt32);
  Block step;
  const Exprs others = hold_all("partial", partials.read(ref(other)), location, step);
  totals.assign(combine(reduce, totals.values, others), step);
  const Expr count = sub_group_call(SubGroupOp::Count, {constant(kUInt32, 0)});
  out.push_back(make_stmt(For{For::Serial, other, constant(kUInt32, 1), count - 1, std::move(step)}, location));
  return totals.values;
}

}  // namespace tir2cl::codegen
