// Follows the two loops whose lengths come from memory. The loop over the keys is run for one trip, which softmax.cpp
// turns into a closed form. The other loop hands the tiles of ragged sequences out to a fixed number of groups:
//
//   tile = group; sequence = 0; tiles = count(0)
//   while sequence < n:
//       while tile >= tiles and sequence < n:
//           tile -= tiles; sequence += 1
//           if sequence < n: tiles = count(sequence)
//       if sequence < n:
//           work(sequence, tile); tile += groups
//
// Each of those parts is run on unknown counters, and must give just those values. Then `work` runs once for each tile
// of each sequence, provided that no count is negative.

#include "attention/raise/trace.h"

#include "attention/raise/softmax.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::attention {
namespace {

using namespace ir;

void require_walk(bool holds) {
  if (!holds) throw Refusal{"its `while` loops do not simply hand out the tiles of each sequence"};
}

class Tracer {
 public:
  Tracer(TermPool& pool, const Kernel& kernel)
      : pool_(pool), kernel_(kernel), group_(pool, kernel, [this](const Stmt& stmt) { follow(stmt); }) {}

  Trace run() {
    group_.run(kernel_.body);
    trace_.writes = group_.writes();
    if (!trace_.trip) throw Refusal{"it has no loop over a number of keys"};
    require_walk(!trace_.walk || walked_writes_ == trace_.writes.size());
    return std::move(trace_);
  }

 private:
  void follow(const Stmt& stmt) {
    if (!group_.is_unconditional()) throw Refusal{"a loop of unknown length stands under a condition"};
    if (const auto* loop = stmt->as<For>()) return follow_keys(*loop);
    follow_walk(*stmt->as<While>());
  }

  void follow_keys(const For& loop) {
    if (trace_.trip || pool_.as_int(group_.uniform(loop.min)) != 0 || loop.var->type != kInt32)
      throw Refusal{"it has a loop of unknown length besides the one over the keys"};
    trace_.trip = loop.var;
    trace_.trips = group_.uniform(loop.extent);
    group_.bind(loop.var, pool_.variable(loop.var, TermPool::HasTrip));
    const std::vector<Group::Carried> carried = group_.run_trip(loop.body);
    const Terms results = close_loop(pool_, carried);
    for (size_t i = 0; i < carried.size(); ++i) group_.set(carried[i].cell, results[i]);
  }

  /// The elements that hold the walk's counters.
  struct Counters {
    Expr tile, sequence, tiles;
  };

  Counters find_counters(const While& search, Walk& walk) {
    Counters counters;
    visit(search.condition, [&](const Expr& part) {
      if (part->op != Op::Load) return;
      require_walk(part->memory->scope == Scope::Local && part->type == kInt32 &&
                   std::ranges::all_of(part->args, [](const Expr& index) { return as_int(index).has_value(); }));
      const Term first = group_.uniform(part);
      if (pool_.is(first, Op::Var)) {
        walk.groups = pool_.origin(first)->var;
        counters.tile = part;
      } else if (pool_.as_int(first) == 0) {
        counters.sequence = part;
      } else {
        counters.tiles = part;
      }
    });
    require_walk(counters.tile && counters.sequence && counters.tiles);
    return counters;
  }

  void follow_walk(const While& outer) {
    require_walk(!trace_.walk && !trace_.trip && group_.writes().empty() && outer.body.size() == 2);
    const auto* search = outer.body[0]->as<While>();
    const auto* work = outer.body[1]->as<If>();
    require_walk(search != nullptr && work != nullptr && work->else_body.empty());
    Walk& walk = trace_.walk.emplace();
    const Counters counters = find_counters(*search, walk);
    const auto axis = std::ranges::find(kernel_.axes, walk.groups, &Kernel::Axis::var);
    require_walk(axis != kernel_.axes.end() && as_int(axis->extent) > 0 && !holds<For>(search->body));

    const Term first_tiles = group_.uniform(counters.tiles);
    const Term tile = pool_.variable(walk.tile);
    const Term sequence = pool_.variable(walk.sequence);
    const Term tiles = pool_.state(kInt32);
    const auto plus = [&](Term term, int64_t more) { return pool_.binary(Op::Add, term, pool_.integer(kInt32, more)); };
    const auto start_at = [&](Term current) {
      group_.forget(outer.body);
      group_.assign(counters.tile, tile);
      group_.assign(counters.sequence, current);
      group_.assign(counters.tiles, tiles);
    };
    const auto has = [&](const Expr& expr, Term term) { return group_.uniform(expr) == term; };

    start_at(sequence);
    const Term has_more = group_.uniform(outer.condition);
    require_walk(pool_.is(has_more, Op::Less) && pool_[pool_.operand(has_more, 0)].type == kInt32);
    walk.sequences = pool_.binary(Op::Sub, sequence, pool_.operand(has_more, 0));
    require_walk(has_more == pool_.binary(Op::Less, sequence, walk.sequences));
    const Term is_past = pool_.binary(Op::GreaterEqual, tile, tiles);
    require_walk(has(work->condition, has_more) && (has(search->condition, pool_.binary(Op::And, is_past, has_more)) ||
                                                    has(search->condition, pool_.binary(Op::And, has_more, is_past))));

    const auto count_tiles = [&](Term next) {
      start_at(plus(next, -1));
      group_.run(search->body);
      require_walk(has(counters.sequence, next) && has(counters.tile, pool_.binary(Op::Sub, tile, tiles)));
      return pool_.given(group_.uniform(counters.tiles), pool_.binary(Op::Less, next, walk.sequences), true);
    };
    walk.tiles = count_tiles(sequence);
    require_walk(count_tiles(pool_.integer(kInt32, 0)) == first_tiles && group_.writes().empty());

    start_at(sequence);
    group_.run(work->then_body);
    require_walk(trace_.trip && has(counters.tile, plus(tile, axis->extent->int_value)) &&
                 has(counters.sequence, sequence) && has(counters.tiles, tiles));
    walked_writes_ = group_.writes().size();
    group_.forget(outer.body);
  }

  TermPool& pool_;
  const Kernel& kernel_;
  Group group_;
  Trace trace_;
  size_t walked_writes_ = 0;
};

}  // namespace

Trace trace(TermPool& pool, const Kernel& kernel) { return Tracer(pool, kernel).run(); }

}  // namespace tir2cl::attention
