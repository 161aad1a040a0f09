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

/// Adds up the work of one average work-item.
class Counter {
 public:
  explicit Counter(const Kernel& kernel) {
    for (const auto& axis : kernel.axes) {
      if (as_int(axis.extent) > 0) extents_[axis.var] = axis.extent->int_value;
    }
    count(kernel.body, boolean(true), 1);
  }

  double flops = 0;
  /// Of each memory. Infinite if a loop of unknown length touches it.
  std::unordered_map<Memory, double> bytes;

 private:
  /// `trips` is the product of the enclosing loops' extents, and `reached` holds the enclosing conditions.
  void count(const Block& block, Expr reached, double trips, bool is_unbounded = false) {
    for (const Stmt& stmt : block) {
      count_own(stmt, reached, trips, is_unbounded);
      const auto* counted = stmt->as<For>();
      if (const auto* let = stmt->as<Let>()) {
        const Expr value = let->value->type.is_float() ? let->value : substitute(let->value, lets_);
        if (is_small_arithmetic(value)) lets_[let->var] = value;
      } else if (const auto* branch = stmt->as<If>()) {
        const Expr condition = substitute(branch->condition, lets_);
        const Expr otherwise = both(reached, known_part(negate(condition)));
        count(branch->then_body, both(reached, known_part(condition)), trips, is_unbounded);
        count(branch->else_body, otherwise, trips, is_unbounded);
        if (!branch->then_body.empty() && branch->then_body.back()->as<Jump>() != nullptr) reached = otherwise;
      } else if (counted != nullptr && as_int(counted->extent)) {
        const int64_t extent = std::max<int64_t>(counted->extent->int_value, 0);
        if (is_constant(counted->min, 0) && extent > 0) extents_[counted->var] = extent;
        count(counted->body, reached, trips * static_cast<double>(extent), is_unbounded);
      } else {
        for_each_block(stmt, [&](const Block& body) { count(body, reached, trips, true); });
      }
    }
  }

  void count_own(const Stmt& stmt, const Expr& reached, double trips, bool is_unbounded) {
    const auto times = [&] { return trips * share(reached); };
    int operations = 0;
    for_each_expr(stmt, [&](const Expr& expr) {
      visit(expr, [&](const Expr& part) {
        if (part->type.is_float() && ((part->op >= Op::Add && part->op <= Op::Max) || part->op == Op::Call))
          operations += part->type.lanes;
      });
    });
    if (operations > 0) flops += operations * times();
    for_each_access(stmt, [&](const Access& access) {
      if (access.memory->scope != Scope::Global && access.memory->scope != Scope::Texture) return;
      bytes[access.memory] += is_unbounded ? HUGE_VAL : access.type.bytes() * times();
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
  Work work{for_all_items(counter.flops, kernel), constant(kInt64, 0)};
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
