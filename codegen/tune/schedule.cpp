#include "codegen/tune/schedule.h"

#include <fmt/core.h>

#include "codegen/indexing.h"
#include "codegen/store_sites.h"
#include "ir/analysis/facts.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Operand = Contraction::Operand;

/// The position of the counters in their grid.
Expr flatten(const Counters& counters) {
  Expr position = int32(0);
  for (auto counter = counters.rbegin(); counter != counters.rend(); ++counter)
    position = position * counter->second + ref(counter->first);
  return position;
}

/// The reverse of `flatten`.
Bindings unflatten(const Counters& counters, Expr position) {
  Bindings values;
  for (const auto& [var, extent] : counters) {
    values[var] = floor_mod(position, extent);
    position = floor_div(position, extent);
  }
  return values;
}

class Builder {
 public:
  Builder(const Arrangement& work, const Schedule& schedule, Location location)
      : work_(work), schedule_(schedule), location_(location) {
    place_threads();
    place_outputs();
    place_terms();
  }

  Kernel build() {
    Counters held = tile_;
    held.insert(held.begin(), lane_);
    const Memory sums = allocate("sums", work_.sum->type, Scope::Local, point_count(held));
    const Expr own = read(sums, flatten(held));
    Block body = for_each_output({store(sums, flatten(held), identity(), location_)});
    append(body, accumulate(own));
    append(body, schedule_.group[2] == 1 ? for_each_output(finish(own)) : combine_and_finish(own));
    append(allocations_, body);
    return {axes_, allocations_};
  }

 private:
  void place_threads() {
    constexpr size_t kRolesByFastest[3][3] = {{0, 1, 2}, {1, 0, 2}, {2, 0, 1}};
    for (uint8_t role = 0; role < 2; ++role) {
      blocks_[role] = make_var(role == 0 ? "column_group" : "row_group");
      axes_.push_back({{false, role},
                       blocks_[role],
                       int32(ceil_quotient(tile_count(work_, schedule_, role == 0), schedule_.group[role]))});
    }
    for (uint8_t dimension = 0; dimension < 3; ++dimension) {
      const size_t role = kRolesByFastest[schedule_.fastest][dimension];
      items_[role] = make_var(std::array{"column", "row", "part"}[role]);
      axes_.push_back({{true, dimension}, items_[role], int32(schedule_.group[role])});
      threads_.emplace_back(items_[role], schedule_.group[role]);
    }
  }

  /// Work-items and tile elements past the edge compute the last output again, and store nothing.
  Expr clamped(const Expr& position, int64_t count, int64_t extent) {
    if (count == extent) return position;
    is_output_ = both(is_output_, less(position, extent));
    return binary(Op::Min, position, extent - 1);
  }

  void place_outputs() {
    lane_ = {make_var("lane"), work_.extents[0]};
    digits_ = {ref(lane_.first)};
    std::array<Expr, 2> rest;
    for (size_t role = 0; role < 2; ++role) {
      const int64_t size = schedule_.group[role];
      const int64_t count = tile_count(work_, schedule_, role == 0);
      rest[role] = clamped(ref(blocks_[role]) * size + ref(items_[role]), ceil_quotient(count, size) * size, count);
    }
    for (size_t digit = 1; digit < work_.output_digits; ++digit) {
      const int64_t tile = schedule_.tile[digit];
      const int64_t tiles = ceil_quotient(work_.extents[digit], tile);
      Expr& position = rest[work_.is_column[digit] ? 0 : 1];
      const Expr which = floor_mod(std::exchange(position, floor_div(position, tiles)), tiles);
      const Expr within =
          tile == 1 ? int32(0) : ref(tile_.emplace_back(make_var(fmt::format("i{}", digit)), tile).first);
      digits_.push_back(clamped(schedule_.is_tile_dense ? which * tile + within : within * tiles + which, tiles * tile,
                                work_.extents[digit]));
    }
  }

  void place_terms() {
    for (size_t digit = work_.output_digits; digit + 1 < work_.extents.size(); ++digit) {
      digits_.push_back(
          ref(inner_.emplace_back(make_var(fmt::format("k{}", inner_.size())), work_.extents[digit]).first));
    }
    inner_.emplace_back(make_var("k_step"), schedule_.unrolled_steps);
    const int64_t per_round = schedule_.unrolled_steps * schedule_.group[2];
    round_ = {make_var("k_round"), ceil_quotient(work_.extents.back(), per_round)};
    digits_.push_back(ref(round_.first) * per_round + ref(inner_.back().first) * schedule_.group[2] + ref(items_[2]));
  }

  Memory allocate(const std::string& name, Type type, Scope scope, int64_t count) {
    Memory memory = make_memory(name, type, scope, count);
    allocations_.push_back(make_stmt(Alloc{memory}, location_));
    return memory;
  }

  Block repeat(For::Kind kind, const Counters::value_type& counter, Block body) const {
    if (counter.second == 1) return substitute(body, {{counter.first, int32(0)}});
    return {loop(kind, counter.first, counter.second, std::move(body), location_)};
  }

  Block for_each_output(Block body) const {
    body = repeat(For::Vectorized, lane_, std::move(body));
    for (const auto& counter : tile_) body = repeat(For::Unrolled, counter, std::move(body));
    return body;
  }

  Expr identity() const { return identity_of(work_.combine, work_.sum->type); }

  Expr index_of(const Contraction::Affine& affine) const {
    Expr index = int32(0);
    for (size_t digit = digits_.size(); digit-- > 0;) index = index + digits_[digit] * affine.factors[digit];
    return affine.base < 0 ? index - -affine.base : index + affine.base;
  }

  Exprs indices_of(const Operand& operand) const {
    Exprs indices;
    for (const auto& index : operand.indices) indices.push_back(index_of(index));
    return indices;
  }

  /// The bounds that some digits can break.
  Expr is_in_range(const Operand& operand) const {
    Expr inside = boolean(true);
    for (const auto& [index, extent] : operand.bounds) {
      Interval values{index.base, index.base};
      for (size_t digit = 0; digit < digits_.size(); ++digit)
        values = values + Interval{0, work_.extents[digit] - 1} * index.factors[digit];
      if (values.low < 0) inside = both(inside, at_least(index_of(index), 0));
      if (values.high >= extent) inside = both(inside, less(index_of(index), extent));
    }
    return inside;
  }

  Expr value_of(const Operand& operand) const {
    if (!operand.memory) return cast(operand.slot->type, index_of(operand.indices[0]));
    return guarded(is_in_range(operand), load(operand.memory, indices_of(operand), operand.slot->type, location_),
                   operand.padding);
  }

  /// Reads four neighbours at once, where the sum's first digit runs over them. Textures are read so anyway.
  Expr packed(const Expr& value) const {
    const auto& [var, extent] = inner_[0];
    const Expr element = value->op == Op::IfThenElse ? value->args[1] : value;
    if (extent != 4 || element->op != Op::Load || element->memory->scope == Scope::Texture) return value;
    const Expr first = substitute(element->args[0], {{var, int32(0)}});
    const Linear step = Facts().linear(element->args[0]) - Facts().linear(first) - Linear(ref(var));
    if (!step.is_constant() || (element != value && uses(value->args[0], var))) return value;
    const Expr vector = load(element->memory, {dense(first, 4)}, element->type, location_);
    return make(Op::Lane,
                {element == value ? vector : guarded(value->args[0], vector, broadcast(value->args[2], 4)), ref(var)});
  }

  /// Has the group fetch what one round needs of an operand, and gives the read of that copy.
  Expr stage(const Operand& operand, Block& fetches) {
    const Expr value = value_of(operand);
    Counters used;
    for (const Counters& counters :
         {Counters{lane_, inner_[0]}, threads_, tile_, Counters(inner_.begin() + 1, inner_.end())}) {
      std::ranges::copy_if(counters, std::back_inserter(used),
                           [&](const auto& counter) { return counter.second > 1 && uses(value, counter.first); });
    }
    const Memory copy = allocate(operand.memory->name + "_shared", value->type, Scope::Shared, point_count(used));
    const bool has_vector = !used.empty() && (used[0].first == lane_.first || used[0].first == inner_[0].first);
    const Counters::value_type lane{make_var("fetch_lane"), has_vector ? used[0].second : 1};
    const int64_t vectors = point_count(used) / lane.second;
    const Counters::value_type step{make_var("fetch"), ceil_quotient(vectors, point_count(threads_))};
    const Expr vector = ref(step.first) * point_count(threads_) + flatten(threads_);
    Bindings at = unflatten(Counters(used.begin() + (has_vector ? 1 : 0), used.end()), vector);
    if (has_vector) at[used[0].first] = ref(lane.first);
    // What is left of these has one value.
    for (const auto& counter : inner_) at.try_emplace(counter.first, int32(0));
    at.try_emplace(lane_.first, int32(0));
    const Block fetch = repeat(For::Vectorized, lane,
                               {store(copy, vector * lane.second + ref(lane.first), substitute(value, at), location_)});
    append(fetches, repeat(For::Unrolled, step,
                           when(vectors % point_count(threads_) == 0 ? boolean(true) : less(vector, vectors), fetch)));
    return read(copy, flatten(used));
  }

  Block accumulate(const Expr& own) {
    Block round;
    Bindings operands;
    for (size_t i = 0; i < work_.term_operands.size(); ++i) {
      const Operand& operand = work_.term_operands[i];
      operands[operand.slot] = packed((schedule_.staged >> i & 1) != 0 ? stage(operand, round) : value_of(operand));
    }
    Block body = for_each_output(
        {store(own->memory, own->args[0], make(work_.combine, {own, substitute(work_.term, operands)}), location_)});
    for (size_t i = 0; i + 1 < inner_.size(); ++i)
      body = repeat(i <= schedule_.unrolled_digits ? For::Unrolled : For::Serial, inner_[i], std::move(body));
    const bool divides = round_.second * schedule_.unrolled_steps * schedule_.group[2] == work_.extents.back();
    append(round, repeat(For::Unrolled, inner_.back(),
                         when(divides ? boolean(true) : less(digits_.back(), work_.extents.back()), body)));
    return repeat(For::Serial, round_, round);
  }

  Block finish(const Expr& sum) const {
    Bindings operands{{work_.sum, sum}};
    for (const Operand& operand : work_.epilogue_operands) operands[operand.slot] = value_of(operand);
    return when(is_output_,
                {make_stmt(Store{work_.output.memory, indices_of(work_.output), substitute(work_.epilogue, operands)},
                           location_)});
  }

  /// The work-items that share a tile's sums put their parts in shared memory, and then each finishes some outputs.
  Block combine_and_finish(const Expr& own) {
    const int64_t parts = schedule_.group[2];
    Counters layout{lane_};
    for (const Counters& more : {threads_, tile_}) layout.insert(layout.end(), more.begin(), more.end());
    const Memory shared = allocate("parts", own->type, Scope::Shared, point_count(layout));
    Block body = for_each_output({store(shared, flatten(layout), own, location_)});

    const Memory totals = allocate("total", own->type, Scope::Local, lane_.second);
    const Expr total = read(totals, ref(lane_.first));
    const auto set_total = [&](const Expr& value) {
      return repeat(For::Vectorized, lane_, {store(totals, total->args[0], value, location_)});
    };
    const Counters::value_type other{make_var("other"), parts};
    Block one = set_total(identity());
    append(
        one,
        repeat(For::Unrolled, other,
               set_total(make(work_.combine,
                              {total, read(shared, substitute(flatten(layout), {{items_[2], ref(other.first)}}))}))));
    append(one, repeat(For::Vectorized, lane_, finish(total)));

    const int64_t outputs = point_count(tile_);
    const Counters::value_type turn{make_var("turn"), ceil_quotient(outputs, parts)};
    const Expr output = ref(turn.first) * parts + ref(items_[2]);
    append(body, repeat(For::Unrolled, turn,
                        when(outputs % parts == 0 ? boolean(true) : less(output, outputs),
                             substitute(one, unflatten(tile_, output)))));
    return body;
  }

  const Arrangement& work_;
  const Schedule& schedule_;
  Location location_;
  std::vector<Kernel::Axis> axes_;
  /// By role: columns, rows, and parts of a sum.
  std::array<Var, 3> blocks_, items_;
  /// The three `threadIdx` axes; the tile; and one round of the sum, whose last counter is the unrolled steps.
  Counters threads_, tile_, inner_;
  Counters::value_type lane_, round_;
  /// Each digit of the arrangement in terms of those.
  Exprs digits_;
  Expr is_output_ = boolean(true);
  Block allocations_;
};

}  // namespace

int64_t tile_count(const Arrangement& work, const Schedule& schedule, bool columns) {
  int64_t count = 1;
  for (size_t digit = 1; digit < work.output_digits; ++digit) {
    if (work.is_column[digit] == columns) count *= ceil_quotient(work.extents[digit], schedule.tile[digit]);
  }
  return count;
}

Kernel build_kernel(const Arrangement& work, const Schedule& schedule, Location location) {
  return Builder(work, schedule, location).build();
}

}  // namespace tir2cl::codegen
