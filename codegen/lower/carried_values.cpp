// A memory can shrink to a tile that moves with a loop only if no iteration needs what an earlier one left behind.
// Either of two facts shows that:
//  - The tiles of different iterations are disjoint, as those along the reduce axis of a matrix product are.
//  - Each iteration writes every element before it reads it, as with the overlapping tiles of a convolution.
// Neither holds for `H[t + 1] = H[t] + A[t]`, so `H` does not shrink along `t`.

#include "codegen/lower/carried_values.h"

#include <algorithm>
#include <set>

#include "ir/analysis/facts.h"
#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// The most points that one proof may go through.
constexpr int64_t kMaxPoints = 1 << 21;

bool sum_uses(const Linear& sum, const Var& var) {
  return std::ranges::any_of(sum.terms, [&](const Linear::Term& term) { return uses(term.atom, var); });
}

/// Whether two iterations that differ in `var` have tiles that do not overlap along `axis`.
bool separates(const Tile& tile, const Tile::Axis& axis, const Var& var, const KernelVariables& variables) {
  if (!axis.origin) return false;
  const auto moves = [&](const Linear::Term& term) {
    return std::ranges::any_of(tile.loops, [&](const For* counted) { return uses(term.atom, counted->var); });
  };
  std::vector<Linear::Term> steps = axis.origin->only(moves).terms;
  const auto length = [](const Linear::Term& term) { return std::max(term.factor, -term.factor); };
  std::ranges::sort(steps, {}, length);
  Wide reach = axis.offsets.high - axis.offsets.low + 1;
  for (const Linear::Term& step : steps) {
    if (!step.atom->var || length(step) < reach) return false;
    const auto counter = variables.counters.find(step.atom->var);
    const Interval values = counter != variables.counters.end() ? counter->second : Interval{0, INT64_MAX};
    reach = std::min(reach + length(step) * (values.high - values.low), Interval::kUnbounded);
  }
  return axis.origin->factor_of(ref(var)) != 0;
}

bool tiles_are_disjoint(const Tile& tile, const KernelVariables& variables) {
  const auto moves_tile = [&](const For* counted) {
    return std::ranges::any_of(
        tile.axes, [&](const Tile::Axis& axis) { return axis.shrinks && sum_uses(*axis.origin, counted->var); });
  };
  // The tile stays where it is, and keeps its contents, during the loops inside the last that moves it.
  const auto end = std::find_if(tile.loops.rbegin(), tile.loops.rend(), moves_tile).base();
  return std::all_of(tile.loops.begin(), end, [&](const For* counted) {
    return std::ranges::any_of(tile.axes,
                               [&](const Tile::Axis& axis) { return separates(tile, axis, counted->var, variables); });
  });
}

bool encloses(const StmtNode* stmt, const TileAccess& access) { return std::ranges::count(access.path, stmt) > 0; }

bool same_elements(const TileAccess& a, const TileAccess& b) {
  return a.lanes == b.lanes && std::ranges::equal(a.indices, b.indices, [](const Linear& x, const Linear& y) {
           const Linear difference = x - y;
           return difference.is_constant() && difference.constant == 0;
         });
}

bool has_guard(const TileAccess& access, const Expr& guard) {
  return std::ranges::any_of(access.guards, [&](const Expr& own) { return equal(own, guard); });
}

/// Shows that reads take only what the same iteration has written.
class Coverage {
 public:
  Coverage(const Tile& tile, const KernelVariables& variables) : tile_(tile), variables_(variables) {}

  bool covers(const TileAccess& read) {
    std::vector<const TileAccess*> stores;
    for (const TileAccess* access = tile_.accesses.data(); access != &read; ++access) {
      if (!access->is_write) continue;
      if (same_elements(*access, read) && (always_precedes(*access, read) || initialises(*access, read))) return true;
      if (!access->is_update) stores.push_back(access);
    }
    return covers_point_by_point(stores, read);
  }

 private:
  using Vars = std::vector<Var>;
  /// The values of some variables, and then an offset along each axis.
  using Points = std::set<std::vector<int64_t>>;

  static bool always_precedes(const TileAccess& store, const TileAccess& read) {
    const auto reads_memory = [](const Linear& index) {
      return std::ranges::any_of(index.terms, [](const Linear::Term& term) { return term.atom->reads_memory; });
    };
    return std::all_of(store.path.begin(), store.path.end() - 1,
                       [&](const StmtNode* stmt) { return encloses(stmt, read); }) &&
           std::ranges::all_of(store.guards, [&](const Expr& guard) { return has_guard(read, guard); }) &&
           std::ranges::none_of(store.indices, reads_memory);
  }

  /// Whether `store` starts the reduction that `read` continues, and all of that lies within one iteration.
  bool initialises(const TileAccess& store, const TileAccess& read) const {
    if (!store.is_init || store.reduction != read.reduction || store.path.end()[-2]->as<Reduction>() == nullptr)
      return false;
    return std::ranges::none_of(
        tile_.loops, [&](const For* counted) { return uses(is_first_step(*store.reduction), counted->var); });
  }

  /// Whether the guard depends only on which element is stored, so that what it skips is never written at all.
  bool depends_only_on_element(const Expr& guard, const TileAccess& store) const {
    const auto is_other_source = [&](const TileAccess& access) {
      return access.is_write && !access.is_update && &access != &store;
    };
    if (!is_comparison(guard->op) || !guard->args[0]->type.is_integer() || store.lanes > 1 ||
        std::ranges::any_of(tile_.accesses, is_other_source))
      return false;
    const auto changes = [&](const Linear::Term& term) {
      return contains(term.atom, [&](const Expr& part) {
        return part->memory || variables_.inner.contains(part->var) || tile_.threads.contains(part->var);
      });
    };
    const Linear tested = (Facts().linear(guard->args[0]) - Facts().linear(guard->args[1])).only(changes);
    return tested.is_constant() || std::ranges::any_of(store.indices, [&](const Linear& index) {
             return (tested - index.only(changes)).is_constant() || (tested + index.only(changes)).is_constant();
           });
  }

  /// Whether the variable has one value from the stores to the read.
  bool is_fixed(const Var& var, const std::vector<const TileAccess*>& stores, const TileAccess& read) const {
    if (tile_.threads.contains(var)) return false;
    if (!variables_.inner.contains(var)) return true;
    const auto binds = [&](const StmtNode* stmt) { return stmt->as<For>() != nullptr && stmt->as<For>()->var == var; };
    const auto loop = std::ranges::find_if(read.path, binds);
    return loop != read.path.end() &&
           std::ranges::any_of(stores, [&](const TileAccess* store) { return encloses(*loop, *store); });
  }

  Exprs offsets_of(const TileAccess& access) const {
    Exprs offsets;
    for (size_t axis = 0; axis < tile_.axes.size(); ++axis)
      offsets.push_back(to_expr(access.indices[axis] - tile_.axes[axis].origin.value_or(Linear()), kInt64));
    return offsets;
  }

  bool can_tabulate(const Expr& expr) const {
    return !contains(expr, [&](const Expr& part) {
      return part->memory || part->type.is_float() || (part->var && !variables_.counters.contains(part->var));
    });
  }

  static void add_variables(const Expr& expr, Vars& vars) {
    visit(expr, [&](const Expr& part) {
      if (part->var && std::ranges::count(vars, part->var) == 0) vars.push_back(part->var);
    });
  }

  /// Adds the points at which an access happens, for every value of `fixed`. False if they cannot be listed.
  bool tabulate(const TileAccess& access, const Expr& condition, const Vars& fixed, Points& points) {
    Exprs columns;
    for (const Var& var : fixed) columns.push_back(ref(var));
    for (const Expr& offset : offsets_of(access)) columns.push_back(offset);
    columns.push_back(condition);
    if (!std::ranges::all_of(columns, [&](const Expr& column) { return can_tabulate(column); })) return false;
    Vars vars;
    for (const Expr& column : columns) add_variables(column, vars);
    std::vector<std::pair<Var, int64_t>> extents;
    Bindings from_zero;
    Wide count = 1;
    for (const Var& var : vars) {
      const Interval values = variables_.counters.at(var);
      extents.emplace_back(var, values.high - values.low + 1);
      from_zero[var] = ref(var) + static_cast<int64_t>(values.low);
      count = std::min<Wide>(count * extents.back().second, kMaxPoints + 1);
    }
    if (count * access.lanes > budget_) return false;
    budget_ -= count * access.lanes;
    Table table = Table::grid(extents, 0, static_cast<size_t>(count));
    std::vector<const Column*> values;
    for (const Expr& column : columns) values.push_back(table.evaluate(substitute(column, from_zero)));
    if (std::ranges::count(values, nullptr) > 0) return false;
    std::vector<int64_t> point(values.size() - 1);
    for (size_t row = 0; row < static_cast<size_t>(count); ++row) {
      if ((*values.back())[row] == 0) continue;
      for (size_t i = 0; i < point.size(); ++i) point[i] = (*values[i])[row];
      if (point.back() > INT64_MAX - access.lanes) return false;
      for (int lane = 0; lane < access.lanes; ++lane, ++point.back()) points.insert(point);
    }
    return true;
  }

  /// When a store counts for `read`. Null if that cannot be said.
  Expr condition_of(const TileAccess& store, const std::vector<const TileAccess*>& stores,
                    const TileAccess& read) const {
    for (const StmtNode* stmt : store.path) {
      const auto* counted = stmt->as<For>();
      const bool may_not_run =
          stmt->as<While>() != nullptr || (counted != nullptr && !variables_.counters.contains(counted->var));
      if (may_not_run && !encloses(stmt, read)) return nullptr;
    }
    const auto changes = [&](const Expr& part) {
      return part->memory || (part->var && !is_fixed(part->var, stores, read));
    };
    Exprs guards = store.guards;
    std::erase_if(guards, [&](const Expr& guard) {
      return (has_guard(read, guard) && !contains(guard, changes)) || depends_only_on_element(guard, store);
    });
    Expr condition = all_of(guards);
    return can_tabulate(condition) ? condition : nullptr;
  }

  bool covers_point_by_point(const std::vector<const TileAccess*>& stores, const TileAccess& read) {
    Exprs conditions;
    Vars fixed;
    for (const Expr& offset : offsets_of(read)) add_variables(offset, fixed);
    for (const TileAccess* store : stores) {
      conditions.push_back(condition_of(*store, stores, read));
      if (!conditions.back()) continue;
      add_variables(conditions.back(), fixed);
      for (const Expr& offset : offsets_of(*store)) add_variables(offset, fixed);
    }
    std::erase_if(fixed, [&](const Var& var) { return !is_fixed(var, stores, read); });

    // Unrolled text has many reads of what the same stores wrote.
    if (stores != last_stores_ || conditions != last_conditions_ || fixed != last_fixed_) {
      written_.clear();
      for (size_t i = 0; i < stores.size(); ++i) {
        if (conditions[i]) tabulate(*stores[i], conditions[i], fixed, written_);
      }
      std::tie(last_stores_, last_conditions_, last_fixed_) = std::tie(stores, conditions, fixed);
    }

    // Leaving out a guard of the read only asks for more. Those that bring in no new variable are worth having.
    Vars known = fixed;
    for (const Expr& offset : offsets_of(read)) add_variables(offset, known);
    Exprs guards = read.guards;
    std::erase_if(guards, [&](const Expr& guard) {
      return !can_tabulate(guard) ||
             contains(guard, [&](const Expr& part) { return part->var && std::ranges::count(known, part->var) == 0; });
    });
    Points needed;
    return tabulate(read, all_of(guards), fixed, needed) && std::ranges::includes(written_, needed);
  }

  const Tile& tile_;
  const KernelVariables& variables_;
  Wide budget_ = kMaxPoints;
  /// What the stores before the last read wrote.
  Points written_;
  std::vector<const TileAccess*> last_stores_;
  Exprs last_conditions_;
  Vars last_fixed_;
};

}  // namespace

bool may_carry_values(const Tile& tile, const KernelVariables& variables) {
  if (tiles_are_disjoint(tile, variables)) return false;
  if (holds<Jump>(tile.loops.back()->body)) return true;
  Coverage coverage(tile, variables);
  return std::ranges::any_of(tile.accesses,
                             [&](const TileAccess& access) { return !access.is_write && !coverage.covers(access); });
}

}  // namespace tir2cl::codegen
