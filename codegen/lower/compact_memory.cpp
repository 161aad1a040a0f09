// Shrinks a local or shared memory to the tile that is in use at one time. Scheduled TensorIR declares such a memory
// with the shape of the whole tensor that it caches.
//
// Before:
//   tile = T.alloc_buffer((4, 16), "float32", scope="shared")
//   with T.launch_thread("threadIdx.x", 16) as t:
//       for step in range(4):
//           tile[step, t] = A[step * 16 + t]
// After:
//   with T.launch_thread("threadIdx.x", 16) as t:
//       tile_1 = T.alloc_buffer((1, 16), "float32", scope="shared")
//       for step in range(4):
//           tile_1[step - step, t] = A[step * 16 + t]
//
// The pass starts with the smallest tile, which moves with every loop that encloses all the accesses. If that tile
// might lose a value which a later iteration reads, the tile grows to cover the innermost of those loops, and the test
// is repeated.

#include <fmt/core.h>

#include <algorithm>

#include "codegen/lower/carried_values.h"
#include "codegen/lower/counterexample.h"
#include "codegen/lower/passes.h"
#include "codegen/lower/stated_ends.h"
#include "ir/build.h"
#include "ir/mutator.h"
#include "ir/scopes.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// A memory of one axis that a kernel declares itself is a tile already, unless it has more elements than this.
constexpr int64_t kLargestLocalTile = 1024;
constexpr int64_t kLargestSharedTile = 8192;

bool is_small(const Memory& memory) {
  return as_int(element_count(memory)).value_or(INT64_MAX) <=
         (memory->scope == Scope::Local ? kLargestLocalTile : kLargestSharedTile);
}

/// A memory that may shrink.
struct Candidate {
  Memory memory;
  /// How many statements of the kernel stand around its Alloc. Nothing if that is outside the kernel.
  std::optional<size_t> declared_depth;
  /// How many of the loops around all its accesses the tile may still move with.
  size_t most_loops = SIZE_MAX;
  /// False once an access is not by the memory's own axes and type.
  bool is_regular = true;
  Tile tile;
};

/// Finds the accesses to each candidate and their offsets, given the loops that its tile moves with.
class Surveyor : public Mutator {
 public:
  Surveyor(const Kernel& launch, const Facts& host, std::vector<Candidate>& candidates) : candidates_(candidates) {
    static_cast<Facts&>(facts) = host;
    for (const auto& axis : launch.axes) {
      const Counter& thread = threads_.emplace_back(Counter{axis.var, constant(axis.var->type, 0), axis.extent});
      declare_counter(thread.var, thread.min, thread.extent);
      count(thread.var, thread.min, thread.extent);
    }
    visit(launch.body, [&](const Stmt& stmt) {
      if (const auto* let = stmt->as<Let>()) variables.inner.insert(let->var);
      if (const auto* counted = stmt->as<For>()) {
        variables.inner.insert(counted->var);
        declare_counter(counted->var, counted->min, counted->extent);
      }
    });
    Mutator::mutate(launch.body);
  }

  KernelVariables variables;

 private:
  void declare_counter(const Var& var, const Expr& min, const Expr& extent) {
    if (as_int(min) && as_int(extent) > 0)
      variables.counters[var] = {min->int_value, Wide{min->int_value} + extent->int_value - 1};
  }

  Expr mutate(const Expr& expr) override {
    if (!expr->reads_memory) return expr;
    Mutator::mutate(expr);
    if (expr->op == Op::Load) survey(expr->memory, expr->args, expr->type, {});
    if (Candidate* candidate = expr->op == Op::Atomic ? find(expr->memory) : nullptr) candidate->is_regular = false;
    return expr;
  }

  void mutate(const Stmt& stmt, Block& out) override {
    path_.push_back(stmt.get());
    if (const auto* reduction = stmt->as<Reduction>()) {
      survey(*reduction);
    } else if (stmt->as<AllReduce>() != nullptr) {
      for_each_access(stmt, [&](const Access& access) {
        survey(access.memory, access.indices, access.type, {.is_write = access.is_write});
      });
    } else {
      Mutator::mutate(stmt, out);
    }
    if (const auto* store = stmt->as<Store>()) {
      const bool is_update = contains(store->value, [&](const Expr& part) {
        return part->memory == store->memory && equal(part->args, store->indices);
      });
      survey(store->memory, store->indices, store->value->type, {.is_write = true, .is_update = is_update});
    }
    path_.pop_back();
  }

  void survey(const Reduction& reduction) {
    const auto outer = std::exchange(place_, {&reduction, true});
    // The condition is noted but not assumed, which would make the indices differ from those of the body.
    guards.push_back(facts.simplify(is_first_step(reduction)));
    Mutator::mutate(reduction.init);
    guards.pop_back();
    place_.second = false;
    Mutator::mutate(reduction.body);
    place_ = outer;
  }

  Candidate* find(const Memory& memory) {
    const auto found = std::ranges::find(candidates_, memory, &Candidate::memory);
    return found != candidates_.end() ? &*found : nullptr;
  }

  bool changes_within(const Tile& tile, const Expr& atom) const {
    return contains(atom, [&](const Expr& part) {
      const bool is_inner = variables.inner.contains(part->var) && !tile.renewing.contains(part->var) &&
                            std::ranges::count(tile.loops, part->var, &For::var) == 0;
      return part->memory || is_inner || tile.threads.contains(part->var);
    });
  }

  /// Whether a bound on an index may not hold. A small memory needs a proof that it does. A large one cannot stay
  /// whole, and ranges cannot bound the remainders by symbolic sizes in TVM's schedules, so there the bound is tried at
  /// many points.
  bool may_fail(const Memory& memory, const Expr& inside) {
    if (facts.decide(inside) == true) return false;
    if (is_small(memory)) return true;
    std::vector<Counter> counters = threads_;
    for (const StmtNode* stmt : path_) {
      if (const auto* counted = stmt->as<For>()) counters.push_back({counted->var, counted->min, counted->extent});
    }
    Exprs conditions = guards;
    for (const Expr& extent : memory->shape) conditions.push_back(facts.simplify(at_least(extent, 1)));
    return may_be_false(inside, conditions, counters, facts);
  }

  void survey(const Memory& memory, const Exprs& indices, Type type, TileAccess access) {
    Candidate* candidate = find(memory);
    if (candidate == nullptr) return;
    candidate->is_regular &=
        indices.size() == memory->shape.size() && type.element() == memory->type && dense_base(indices.back());
    if (!candidate->is_regular) return;
    Tile& tile = candidate->tile;
    const bool is_first = tile.accesses.empty();
    tile.axes.resize(indices.size());
    for (size_t i = 0; i < indices.size(); ++i) {
      const Linear& index = access.indices.emplace_back(facts.sum_of(dense_base(indices[i])));
      const Linear fixed = index.only([&](const auto& term) { return !changes_within(tile, term.atom); });
      const Interval offsets = facts.range(index - fixed) + Interval{0, indices[i]->type.lanes - 1};
      Tile::Axis& axis = tile.axes[i];
      axis.offsets = is_first ? offsets : join(axis.offsets, offsets);
      if (is_first) axis.origin = fixed;
      if (axis.origin && !(*axis.origin - fixed).is_constant()) axis.origin.reset();
      // An index that strays from its axis lands in another row, or outside, where a read gives zero.
      // Past the end of the first axis there is no other row, and `guard_stated_ends` sees to conditional reads.
      const bool end_matters = i > 0 || (guards.empty() && as_int(memory->shape[i]));
      const Expr last = lane_of(indices[i], indices[i]->type.lanes - 1);
      const bool strays = (facts.range(index).low < 0 && may_fail(memory, at_least(dense_base(indices[i]), 0))) ||
                          (end_matters && may_fail(memory, less(last, memory->shape[i])));
      if (strays) axis.origin.reset();
      candidate->is_regular &= i == 0 || !strays;
    }
    access.path = path_;
    access.guards = conjuncts(all_of(guards));
    access.lanes = type.lanes;
    std::tie(access.reduction, access.is_init) = place_;
    tile.accesses.push_back(std::move(access));
  }

  std::vector<Candidate>& candidates_;
  std::vector<Counter> threads_;
  std::vector<const StmtNode*> path_;
  /// The innermost enclosing Reduction, and whether this is its `init`.
  std::pair<const Reduction*, bool> place_;
};

/// The statements around all accesses to each memory, outermost first.
void find_common_paths(const Block& block, Block& path, std::unordered_map<Memory, Block>& common,
                       std::vector<Candidate>& candidates) {
  for (const Stmt& stmt : block) {
    if (const auto* alloc = stmt->as<Alloc>()) {
      const auto candidate = std::ranges::find(candidates, alloc->memory, &Candidate::memory);
      if (candidate != candidates.end()) candidate->declared_depth = path.size();
    }
    for_each_access(stmt, [&](const Access& access) {
      Block& around = common.try_emplace(access.memory, path).first->second;
      around.erase(std::ranges::mismatch(around, path).in1, around.end());
    });
    path.push_back(stmt);
    for_each_block(stmt, [&](const Block& body) { find_common_paths(body, path, common, candidates); });
    path.pop_back();
  }
}

/// Starts a candidate's tile anew, with the loops of `path` that it may move with.
void place_tile(Candidate& candidate, const Kernel& kernel, const Block& path) {
  Tile& tile = candidate.tile = {};
  const bool is_shared = candidate.memory->scope == Scope::Shared;
  for (const auto& axis : kernel.axes) {
    if (is_shared && axis.tag.is_item) tile.threads.insert(axis.var);
  }
  const auto differs_by_thread = [&](const Expr& part) {
    return part->memory || (part->var && std::ranges::count(tile.loops, part->var, &For::var) == 0);
  };
  for (size_t depth = 0; depth < path.size() && path[depth]->as<While>() == nullptr; ++depth) {
    const auto* counted = path[depth]->as<For>();
    if (counted == nullptr || is_constant(counted->extent, 1)) continue;
    // Local memory is made anew for each iteration, or virtual thread, of a loop around its Alloc.
    if (!is_shared && depth < candidate.declared_depth.value_or(0)) {
      tile.renewing.insert(counted->var);
    } else if (counted->kind == For::VirtualThread) {
      tile.threads.insert(counted->var);
    } else if (tile.loops.size() == candidate.most_loops || is_vector_loop(path[depth]) ||
               (is_shared && contains(counted->min, differs_by_thread))) {
      break;
    } else {
      tile.loops.push_back(counted);
    }
  }
}

void choose_axes(Candidate& candidate) {
  for (size_t i = 0; i < candidate.tile.axes.size(); ++i) {
    Tile::Axis& axis = candidate.tile.axes[i];
    const Wide extent = axis.offsets.high - axis.offsets.low + 1;
    axis.shrinks =
        candidate.is_regular && axis.origin && extent < as_int(candidate.memory->shape[i]).value_or(INT32_MAX);
  }
}

Memory shrunk(const Candidate& candidate) {
  MemoryNode node = *candidate.memory;
  for (size_t i = 0; i < candidate.tile.axes.size(); ++i) {
    const Tile::Axis& axis = candidate.tile.axes[i];
    if (axis.shrinks) node.shape[i] = int32(static_cast<int64_t>(axis.offsets.high - axis.offsets.low + 1));
  }
  return std::make_shared<MemoryNode>(std::move(node));
}

std::vector<Candidate> find_candidates(const Kernel& kernel) {
  std::unordered_set<Memory> declared;
  visit(kernel.body, [&](const Stmt& stmt) {
    if (const auto* alloc = stmt->as<Alloc>()) declared.insert(alloc->memory);
  });
  std::vector<Candidate> candidates;
  for (const Memory& memory : footprint(kernel.body).all) {
    const bool is_tile = declared.contains(memory) && memory->shape.size() == 1 && is_small(memory);
    if (is_on_chip(memory) && as_int(element_count(memory)).value_or(INT64_MAX) > 1 && !is_tile)
      candidates.push_back({memory});
  }
  return candidates;
}

Kernel compact(Kernel kernel, const Facts& host) {
  std::vector<Candidate> candidates = find_candidates(kernel);
  if (candidates.empty()) return kernel;
  kernel.body = inline_lets(kernel.body, is_small_arithmetic);
  Block path;
  std::unordered_map<Memory, Block> paths;
  find_common_paths(kernel.body, path, paths, candidates);
  std::erase_if(candidates, [&](const Candidate& candidate) { return !paths.contains(candidate.memory); });

  std::unordered_map<Memory, Memory> replacements;
  std::unordered_map<Memory, std::vector<Tile::Axis>> axes;
  std::unordered_set<Memory> compacted;
  Block allocations;
  while (!candidates.empty()) {
    for (Candidate& candidate : candidates) place_tile(candidate, kernel, paths[candidate.memory]);
    const Surveyor surveyor(kernel, host, candidates);
    std::vector<Candidate> unsettled;
    for (Candidate& candidate : candidates) {
      choose_axes(candidate);
      if (std::ranges::none_of(candidate.tile.axes, &Tile::Axis::shrinks)) continue;
      if (may_carry_values(candidate.tile, surveyor.variables)) {
        candidate.most_loops = candidate.tile.loops.size() - 1;
        unsettled.push_back(std::move(candidate));
        continue;
      }
      const Memory& memory = replacements[candidate.memory] = shrunk(candidate);
      compacted.insert(candidate.memory);
      axes[candidate.memory] = candidate.tile.axes;
      if (!candidate.declared_depth) allocations.push_back(make_stmt(Alloc{memory}, memory->location));
    }
    candidates = std::move(unsettled);
  }

  const Block moved =
      map_accesses(guard_stated_ends(kernel, host, compacted), [&](Memory& memory, Exprs& indices, Type) {
        const auto found = axes.find(memory);
        for (size_t i = 0; found != axes.end() && i < indices.size(); ++i) {
          const Tile::Axis& axis = found->second[i];
          if (!axis.shrinks) continue;
          const Expr first = to_expr(*axis.origin + axis.offsets.low, indices[i]->type.element());
          indices[i] = dense(dense_base(indices[i]) - first, indices[i]->type.lanes);
        }
      });
  kernel.body = std::move(allocations);
  append(kernel.body, replace_memories(moved, replacements));
  return kernel;
}

class Compactor : public StatementMutator {
 public:
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    const auto* launch = stmt->as<Kernel>();
    if (launch == nullptr) return Mutator::mutate(stmt, out);
    if (!touches(launch->body, Scope::Local) && !touches(launch->body, Scope::Shared)) return out.push_back(stmt);
    require_own_values(*launch);
    out.push_back(make_stmt(compact(*launch, facts), stmt->location));
  }

  /// Local and shared memory end with their kernel.
  void require_own_values(const Kernel& launch) {
    const std::unordered_set<Memory> written = written_memories(launch.body);
    if (!written_before_.empty()) {
      visit_accesses(launch.body, [&](const Access& access) {
        if (written.contains(access.memory) || !written_before_.contains(access.memory)) return;
        throw ProgramError(access.location,
                           fmt::format("an earlier kernel wrote `{}`, but {} memory does not outlive its kernel",
                                       access.memory->name, access.memory->scope == Scope::Local ? "local" : "shared"),
                           "give it the scope `global`, or put both loops inside one loop over `blockIdx`");
      });
    }
    std::ranges::copy_if(written, std::inserter(written_before_, written_before_.end()), is_on_chip);
  }

  std::unordered_set<Memory> written_before_;
};

}  // namespace

Function compact_memory(Function function) { return Compactor().mutate(std::move(function)); }

}  // namespace tir2cl::codegen
