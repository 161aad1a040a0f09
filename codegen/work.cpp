#include "codegen/work.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// Keeps a product with the symbolic extents from overflowing.
constexpr double kMostWork = 1e15;
constexpr double kMostPerItem = 1e9;
// A condition over more points than this is sampled.
constexpr int64_t kMaxPoints = 1024;

/// How often a statement runs in one work-item: the product of the extents of the loops around it.
struct Trips {
  double fixed = 1;
  /// The product of the extents that only the host knows. It is null if the host does not know one either.
  Expr symbolic = constant(kInt64, 1);

  bool is_fixed() const { return symbolic && as_int(symbolic); }
};

/// Adds up the work of one average work-item.
class Counter {
 public:
  explicit Counter(const Kernel& kernel) {
    for (const auto& axis : kernel.axes) {
      if (as_int(axis.extent) > 0) extents_[axis.var] = axis.extent->int_value;
    }
    for (const Parameter& argument : kernel.arguments) {
      if (const auto* var = std::get_if<Var>(&argument)) scalars_.insert(*var);
    }
    count(kernel.body, boolean(true), {});
  }

  /// A count for each distinct `Trips::symbolic`, by which that count is to be multiplied.
  std::vector<Trips> flops;
  /// Of each memory. Infinite if a loop of unknown length touches it.
  std::unordered_map<Memory, double> bytes;

 private:
  /// `reached` holds the enclosing conditions.
  void count(const Block& block, Expr reached, const Trips& trips) {
    for (const Stmt& stmt : block) {
      count_own(stmt, reached, trips);
      const auto* counted = stmt->as<For>();
      if (const auto* let = stmt->as<Let>()) {
        const Expr value = let->value->type.is_float() ? let->value : substitute(let->value, lets_);
        if (is_small_arithmetic(value)) lets_[let->var] = value;
      } else if (const auto* branch = stmt->as<If>()) {
        const Expr condition = substitute(branch->condition, lets_);
        const Expr otherwise = both(reached, known_part(negate(condition)));
        count(branch->then_body, both(reached, known_part(condition)), trips);
        count(branch->else_body, otherwise, trips);
        if (!branch->then_body.empty() && branch->then_body.back()->as<Jump>() != nullptr) reached = otherwise;
      } else if (counted != nullptr && as_int(counted->extent)) {
        const int64_t extent = std::max<int64_t>(counted->extent->int_value, 0);
        if (is_constant(counted->min, 0) && extent > 0) extents_[counted->var] = extent;
        count(counted->body, reached, {trips.fixed * static_cast<double>(extent), trips.symbolic});
      } else {
        const Expr extent = counted != nullptr && trips.symbolic ? on_the_host(counted->extent) : Expr();
        const Trips inside{trips.fixed, extent ? trips.symbolic * extent : extent};
        for_each_block(stmt, [&](const Block& body) { count(body, reached, inside); });
      }
    }
  }

  /// A loop's extent for the middle work-item and the middle trip of the loops around it. Null if data decides it.
  Expr on_the_host(const Expr& extent) const {
    const Expr middle = rewrite(substitute(extent, lets_), [&](const Expr& part) {
      const auto known = part->var ? extents_.find(part->var) : extents_.end();
      return known != extents_.end() ? constant(part->type, known->second / 2) : part;
    });
    const auto is_unknown = [&](const Expr& leaf) {
      return leaf->memory || (leaf->var && !scalars_.contains(leaf->var));
    };
    return contains(middle, is_unknown) ? Expr() : binary(Op::Max, cast(kInt64, middle), 0);
  }

  void add_flops(double amount, const Expr& symbolic) {
    const auto is_same = [&](const Trips& term) {
      return term.symbolic && symbolic ? equal(term.symbolic, symbolic) : !term.symbolic && !symbolic;
    };
    const auto term = std::ranges::find_if(flops, is_same);
    (term != flops.end() ? *term : flops.emplace_back(Trips{0, symbolic})).fixed += amount;
  }

  void count_own(const Stmt& stmt, const Expr& reached, const Trips& trips) {
    const auto times = [&] { return trips.fixed * share(reached); };
    int operations = 0;
    for_each_expr(stmt, [&](const Expr& expr) {
      visit(expr, [&](const Expr& part) {
        if (part->type.is_float() && ((part->op >= Op::Add && part->op <= Op::Max) || part->op == Op::Call))
          operations += part->type.lanes;
      });
    });
    if (operations > 0) add_flops(operations * times(), trips.symbolic);
    for_each_access(stmt, [&](const Access& access) {
      if (access.memory->scope != Scope::Global && access.memory->scope != Scope::Texture) return;
      bytes[access.memory] +=
          trips.is_fixed() ? access.type.bytes() * times() * static_cast<double>(trips.symbolic->int_value) : HUGE_VAL;
    });
  }

  /// The conjuncts that depend on constant axes and loops alone. The others are taken to hold.
  Expr known_part(const Expr& condition) const {
    Exprs parts = conjuncts(condition);
    std::erase_if(parts, [&](const Expr& part) {
      return contains(part,
                      [&](const Expr& leaf) { return leaf->memory || (leaf->var && !extents_.contains(leaf->var)); });
    });
    return all_of(parts);
  }

  /// The fraction of the points at which the condition holds.
  double share(const Expr& condition) {
    if (const auto known = as_int(condition)) return static_cast<double>(*known);
    const auto [entry, is_new] = shares_.try_emplace(condition, 1);
    if (!is_new) return entry->second;
    Table table = points_for(condition);
    if (const Column* values = table.evaluate(condition))
      entry->second = static_cast<double>(std::ranges::count(*values, 1)) / static_cast<double>(values->size());
    return entry->second;
  }

  /// Every value of the condition's variables, or an even sample of them.
  Table points_for(const Expr& condition) const {
    std::vector<std::pair<Var, int64_t>> grid;
    double points = 1;
    visit(condition, [&](const Expr& part) {
      if (!part->var || std::ranges::count(grid, part->var, &std::pair<Var, int64_t>::first) > 0) return;
      points *= static_cast<double>(grid.emplace_back(part->var, extents_.at(part->var)).second);
    });
    if (points <= kMaxPoints) return Table::grid(grid, 0, static_cast<size_t>(points));
    // The multiples of an irrational number spread evenly over the unit interval, and roots of primes are independent.
    constexpr std::array kPrimes{2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
    Table table(kMaxPoints);
    for (size_t axis = 0; axis < grid.size(); ++axis) {
      const double step = std::sqrt(kPrimes[axis % kPrimes.size()]);
      Column values(kMaxPoints);
      for (size_t i = 0; i < values.size(); ++i) {
        const double position = static_cast<double>(i) * step;
        values[i] = static_cast<int64_t>((position - std::floor(position)) * static_cast<double>(grid[axis].second));
      }
      table.set(grid[axis].first, std::move(values));
    }
    return table;
  }

  /// The variables that count from 0 to a constant.
  std::unordered_map<Var, int64_t> extents_;
  /// The kernel's scalar arguments, whose values the host knows.
  std::unordered_set<Var> scalars_;
  Bindings lets_;
  std::unordered_map<Expr, double, ExprHash, ExprEqual> shares_;
};

/// The amount for a whole launch, given that for one work-item.
Expr for_all_items(double amount, const Kernel& kernel) {
  Expr symbolic = constant(kInt64, 1);
  amount = std::min(amount, kMostPerItem);
  for (const auto& axis : kernel.axes) {
    if (const auto extent = as_int(axis.extent)) {
      amount *= static_cast<double>(*extent);
    } else {
      symbolic = symbolic * axis.extent;
    }
  }
  return symbolic * std::llround(std::clamp(amount, 0.0, as_int(symbolic) ? kMostWork : kMostPerItem));
}

}  // namespace

Work estimate_work(const Kernel& kernel) {
  const Counter counter(kernel);
  Work work{constant(kInt64, 0), constant(kInt64, 0)};
  if (std::ranges::all_of(counter.flops, [](const Trips& term) { return term.symbolic != nullptr; })) {
    for (const Trips& term : counter.flops) work.flops = work.flops + for_all_items(term.fixed, kernel) * term.symbolic;
  }
  for (const Parameter& argument : kernel.arguments) {
    const auto* memory = std::get_if<Memory>(&argument);
    const auto touched = memory != nullptr ? counter.bytes.find(*memory) : counter.bytes.end();
    if (touched == counter.bytes.end()) continue;
    const Expr size = element_count(*memory) * (*memory)->type.bytes();
    const bool is_bounded = touched->second < kMostPerItem;
    work.bytes = work.bytes + (is_bounded ? binary(Op::Min, size, for_all_items(touched->second, kernel)) : size);
  }
  return work;
}

}  // namespace tir2cl::codegen
