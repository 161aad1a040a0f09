// Raises a hand-scheduled attention kernel of TVM's to the formula of form.h, which has no tiles and no running
// maximum. This is a decoding step over a paged cache.
//
// Before:
//   for iterator in range((kv_chunk_len[0] + 14) // 15):
//       ...
//       st_m[0] = T.max(st_m[0], S_local[j])
//       o_scale: T.float32 = T.exp2(m_prev[0] - st_m[0])
// After:
//   attention:
//     ...
//     depth below 64
//     column below 64
//     ...
//     value = T.Cast("float32",
//         pages[page_table_values[page_table_indptr[bx] + key // 16], 1, fused_by_bz, key % 16, column])
//     score = product * sm_scale * T.float32(1.442695)
//
// trace.cpp runs one work-group symbolically, tile.cpp sorts what the group stores into tables, and generalise.cpp
// finds each table's formula. This file joins the tiles and the loop's trips into whole axes, and then removes the
// padding of the old schedule. For example, an axis of `(n + 31) // 32 * 32` keys whose values are zero from `n` on
// becomes an axis of `n` keys.

#include "attention/raise/raise.h"

#include <fmt/core.h>

#include <cmath>

#include "attention/algebra.h"
#include "attention/raise/generalise.h"
#include "attention/raise/tile.h"
#include "attention/raise/trace.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::attention {
namespace {

using namespace ir;

class Raiser {
 public:
  Raiser(const Kernel& kernel, Location location) : kernel_(kernel), form_{location, kernel.layer} {}

  Attention run() {
    trace_ = trace(pool_, kernel_);
    tile_ = read_tile(pool_, trace_.writes, pool_.variable(form_.product), pool_.variable(form_.result));
    find_axes();
    find_formulas();
    simplify(algebra_);
    trim_rows();
    trim_keys();
    check_dependences();
    return std::move(form_);
  }

 private:
  Expr formula(const Terms& table, const Side& down, const Side& across, std::string_view what) const {
    return substitute(generalise(pool_, table, down, across, what), tiles_);
  }

  /// The position in its tile of an axis that a counter of tiles and that position make up.
  Side side_of(const graph::Axis& axis, size_t length) const {
    return {length, is_constant(axis.extent, static_cast<int64_t>(length))
                        ? ref(axis.var)
                        : floor_mod(ref(axis.var), static_cast<int64_t>(length))};
  }

  void find_axes() {
    const auto rows = static_cast<int64_t>(tile_.rows);
    const auto keys = static_cast<int64_t>(tile_.keys);
    form_.row = {make_var("row"), int32(rows)};
    form_.key = {make_var("key"), formula({trace_.trips}, {}, {}, "the numbers of keys") * keys};
    form_.depth = {make_var("depth"), int32(static_cast<int64_t>(tile_.depths))};
    form_.column = {make_var("column"), int32(static_cast<int64_t>(tile_.columns))};
    if (const auto& walk = trace_.walk) {
      form_.batch.push_back({walk->sequence, formula({walk->sequences}, {}, {}, "the numbers of sequences")});
      form_.row.extent = formula({walk->tiles}, {}, {}, "the numbers of tiles") * rows;
      tiles_[walk->tile] = floor_div(ref(form_.row.var), rows);
    }
    tiles_[trace_.trip] = floor_div(ref(form_.key.var), keys);
    for (const auto& axis : kernel_.axes) {
      if (!axis.tag.is_item && !is_constant(axis.extent, 1) && (!trace_.walk || axis.var != trace_.walk->groups))
        form_.batch.push_back({axis.var, axis.extent});
    }
    for (const graph::Axis& axis : form_.batch) algebra_.declare(axis);
    for (const graph::Axis& axis : {form_.row, form_.key, form_.depth, form_.column}) algebra_.declare(axis);
  }

  graph::Output output_of(const std::vector<Write>& writes, const Side& down, const Side& across) const {
    const Write& first = writes[0];
    const auto is_alike = [&](const Write& write) {
      return write.tensor == first.tensor && write.indices.size() == first.indices.size();
    };
    if (writes.size() != down.length * across.length || !std::ranges::all_of(writes, is_alike))
      throw Refusal{"its rows store to different tensors"};
    const auto part = [&](const std::function<Term(const Write&)>& of) {
      Terms table;
      std::ranges::transform(writes, std::back_inserter(table), of);
      return formula(table, down, across, fmt::format("the stores to `{}`", first.tensor->name));
    };
    graph::Output output{first.tensor, {}, part(&Write::value), part(&Write::condition)};
    for (size_t axis = 0; axis < first.indices.size(); ++axis)
      output.indices.push_back(part([&](const Write& write) { return write.indices[axis]; }));
    return output;
  }

  void find_formulas() {
    const Side row = side_of(form_.row, tile_.rows);
    const Side key = side_of(form_.key, tile_.keys);
    const Side depth = side_of(form_.depth, tile_.depths);
    const Side column = side_of(form_.column, tile_.columns);
    form_.query = formula(tile_.queries, row, depth, "the queries");
    form_.key_element = formula(tile_.key_elements, key, depth, "the keys");
    form_.value = formula(tile_.values, key, column, "the values");
    form_.score = formula(tile_.scores, row, key, "the scores");
    form_.visible = formula(tile_.visible, row, key, "the masks");
    form_.hidden = tile_.hidden;
    form_.initial_peak = tile_.initial_peak;
    form_.initial_total = float_constant(kFloat32, tile_.initial_total);
    form_.output = output_of(tile_.outputs, row, column);
    if (!tile_.log_sums.empty()) form_.log_sum = output_of(tile_.log_sums, row, {});
    // One trip count is `(length + keys - 1) // keys`. Any other gives a length that `trim_keys` does not accept.
    const Expr trips = formula({trace_.trips}, {}, {}, "the numbers of keys");
    if (trips->op == Op::FloorDiv) length_ = algebra_.simplify(trips->args[0] - (static_cast<int64_t>(tile_.keys) - 1));
  }

  void simplify(const Algebra& algebra) {
    const Attention before = form_;
    form_ = map_exprs(std::move(form_), [&](const Expr& expr) { return algebra.simplify(expr); });
    // What is assumed of a row or a key says nothing where there is none.
    form_.row.extent = algebra_.simplify(before.row.extent);
    form_.key.extent = algebra_.simplify(before.key.extent);
    form_.initial_total = before.initial_total;
  }

  bool is_padded_to(const Expr& length, size_t tile, const Expr& extent) const {
    const auto step = static_cast<int64_t>(tile);
    return length && is_constant(algebra_.simplify(floor_div(length + (step - 1), step) * step - extent), 0);
  }

  /// The condition that holds for each row of which anything is stored.
  Expr is_stored() const {
    const Expr& condition = form_.output.condition;
    const bool is_common = !form_.log_sum || equal(form_.log_sum->condition, condition);
    return is_common && !uses(condition, form_.column.var) ? condition : boolean(true);
  }

  void trim_rows() {
    stored_ = algebra_;
    stored_.assume(is_stored());
    const Expr length = algebra_.exact_span_of(is_stored(), form_.row.var).end;
    if (!form_.is_ragged() || !is_padded_to(length, tile_.rows, form_.row.extent)) return;
    form_.row.extent = length;
    simplify(stored_);
  }

  /// Keys past the length that are hidden and have no value only add to the total.
  void trim_keys() {
    if (!is_padded_to(length_, tile_.keys, form_.key.extent)) return;
    const Expr is_inside = less(ref(form_.key.var), length_);
    Algebra outside = stored_;
    outside.assume(is_inside, false);
    Expr value = outside.simplify(form_.value);
    while (value->op == Op::Cast) value = value->args[0];
    if (!is_constant(value, 0) || !is_constant(outside.simplify(form_.visible), 0)) return;
    const Expr padding = binary(Op::Max, form_.key.extent, 0) - binary(Op::Max, length_, 0);
    const Expr weight = float_constant(kFloat32, std::exp2(form_.hidden - form_.initial_peak));
    form_.initial_total = form_.initial_total + cast(kFloat32, padding) * weight;
    form_.key.extent = length_;
    Algebra inside = algebra_;
    inside.assume(is_inside);
    simplify(inside);
  }

  void check_dependences() const {
    const auto& walk = trace_.walk;
    if (!has_allowed_dependences(form_, walk ? std::vector{walk->groups, walk->tile} : std::vector<Var>()))
      throw Refusal{"an operand, a length or a store depends on the tile or the group that it is in"};
    if (form_.log_sum && form_.log_sum->tensor == form_.output.tensor) throw Refusal{"its two results share a tensor"};
    if (walk && (!form_.is_ragged() || form_.batch[0].extent->reads_memory))
      throw Refusal{"the host knows the lengths of its sequences, or does not know their number"};
  }

  const Kernel& kernel_;
  Attention form_;
  TermPool pool_;
  Trace trace_;
  Tile tile_;
  /// The counters of tiles and trips, in terms of the row and the key.
  Bindings tiles_;
  /// The number of keys before their padding, if the loop's bound shows one.
  Expr length_;
  /// The second also assumes that the row is stored.
  Algebra algebra_, stored_;
};

void check_memories(const Kernel& kernel) {
  if (kernel.hand_threaded) throw Refusal{"it orders its shared memory by hand"};
  const Footprint used = footprint(kernel.body);
  for (const Memory& memory : used.all) {
    if (memory->scope == Scope::Texture) throw Refusal{"it has textures"};
    if (memory->scope == Scope::Global && used.read.contains(memory) && used.written.contains(memory))
      throw Refusal{fmt::format("it both reads and writes `{}`", memory->name)};
  }
}

}  // namespace

bool may_be_attention(const Stmt& launch) {
  bool found = false;
  if (launch->as<Kernel>() != nullptr) visit({launch}, [&](const Stmt& stmt) { found = found || is_key_loop(stmt); });
  return found;
}

std::variant<Attention, std::string> raise(const Stmt& launch) {
  try {
    check_memories(*launch->as<Kernel>());
    return Raiser(*launch->as<Kernel>(), launch->location).run();
  } catch (const Refusal& refusal) {
    return refusal.reason;
  }
}

}  // namespace tir2cl::attention
