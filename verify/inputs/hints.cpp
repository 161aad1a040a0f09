#include "verify/inputs/hints.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "ir/intrinsic.h"
#include "ir/walk.h"
#include "verify/inputs/opencl_text.h"
#include "verify/roles.h"

namespace tir2cl::verify {
namespace {

using Numbers = std::vector<double>;

template <class T>
void add_once(std::vector<T>& values, T value) {
  constexpr size_t kMostValues = 256;
  if (values.size() < kMostValues && std::isfinite(value) && std::ranges::count(values, value) == 0)
    values.push_back(value);
}

/// The constants that only one side has come first.
Numbers likeliest_first(const std::array<Numbers, 2>& sides) {
  Numbers values;
  for (const bool wants_own : {true, false}) {
    for (const size_t side : {1, 0}) {
      for (const double value : sides[side]) {
        if ((std::ranges::count(sides[1 - side], value) == 0) == wants_own) add_once(values, value);
      }
    }
  }
  return values;
}

/// Leaves out the strides and offsets in indices, but not what they are compared with or bounded by.
void collect_constants(const ir::Expr& expr, bool is_in_index, Numbers& values) {
  if (expr->op == ir::Op::Const && !is_in_index)
    add_once(values, expr->type.is_float() ? expr->float_value : static_cast<double>(expr->int_value));
  // A conversion to an integer changes its ways at the end of that type's range.
  if (expr->op == ir::Op::Cast && expr->args[0]->type.is_float() && !expr->type.is_float() && !expr->type.is_bool())
    add_once(values, std::ldexp(1.0, expr->type.bits));
  const bool bounds = is_comparison(expr->op) || expr->op == ir::Op::Min || expr->op == ir::Op::Max;
  for (const ir::Expr& arg : expr->args) {
    const bool is_bound = (bounds || expr->op == ir::Op::FloorMod) && arg->size <= 2;
    collect_constants(arg, !is_bound && (is_in_index || expr->op == ir::Op::Load), values);
  }
}

void collect_constants(const ir::Stmt& stmt, Numbers& values) {
  const auto* store = stmt->as<ir::Store>();
  for_each_expr(
      stmt, [&](const ir::Expr& expr) { collect_constants(expr, store != nullptr && expr != store->value, values); });
}

/// Calls `function` on every node of the changed statements, and of the conditions around them.
void visit_changes(const std::vector<Change>& changes, const std::function<void(const ir::Expr&)>& function) {
  for (const Change& change : changes) {
    for_each_expr(change.stmt, [&](const ir::Expr& expr) { visit(expr, function); });
    for (const ir::Expr& condition : change.conditions) visit(condition, function);
  }
}

size_t count_non_finite_tests(const std::vector<Change>& changes) {
  size_t count = 0;
  visit_changes(changes, [&](const ir::Expr& expr) {
    const std::string_view name = expr->op == ir::Op::Call ? expr->intrinsic->name : "";
    const bool compares_with_itself =
        is_comparison(expr->op) && expr->args[0]->type.is_float() && equal(expr->args[0], expr->args[1]);
    if (name == "isnan" || name == "isinf" || name == "isfinite" || compares_with_itself) ++count;
  });
  return count;
}

void add_size_bounds(const ir::Function& function, const std::vector<Change>& changes, Hints& hints) {
  visit_changes(changes, [&](const ir::Expr& expr) {
    for (size_t side = 0; side < 2 && is_comparison(expr->op); ++side) {
      const std::optional<int64_t> bound = as_int(expr->args[side]);
      for (const ir::Var& size : function.sizes) {
        if (bound && uses(expr->args[1 - side], size)) hints.size_bounds[size->name].insert(*bound);
      }
    }
  });
}

void add_function(const ir::Function& function, Hints& hints) {
  const Roles roles(function);
  hints.controls |= roles.indices | roles.counts | roles.offsets;
  visit(function.body, [&](const ir::Stmt& stmt) { collect_constants(stmt, hints.constants); });
  visit_exprs(function.body, [&](const ir::Expr& expr) {
    if (!is_comparison(expr->op) && (expr->op < ir::Op::Div || expr->op > ir::Op::Max)) return;
    for (const ir::Expr& arg : expr->args) {
      if (const auto value = as_int(arg)) add_once(hints.edges, *value);
    }
  });
}

}  // namespace

Hints hints_from_tir(const std::array<const ir::Function*, 2>& functions,
                     const std::array<std::vector<Change>, 2>& changes) {
  Hints hints;
  std::array<Numbers, 2> near_edit;
  for (const size_t side : {1, 0}) {
    add_function(*functions[side], hints);
    add_size_bounds(*functions[side], changes[side], hints);
    for (const Change& change : changes[side]) {
      collect_constants(change.stmt, near_edit[side]);
      for (const ir::Expr& condition : change.conditions) collect_constants(condition, false, near_edit[side]);
    }
  }
  hints.near_edit = likeliest_first(near_edit);
  hints.tests_for_non_finite = count_non_finite_tests(changes[0]) != count_non_finite_tests(changes[1]);
  return hints;
}

Hints hints_from_opencl(const std::array<runtime::Program, 2>& programs, const ir::Function* tir) {
  Hints hints;
  const std::array statements{opencl_statements(programs[0].kernels), opencl_statements(programs[1].kernels)};
  std::array<Numbers, 2> near_edit;
  for (const size_t side : {1, 0}) {
    const std::set<Tokens> others(statements[1 - side].begin(), statements[1 - side].end());
    for (const Tokens& statement : statements[side]) {
      for (const double number : numbers_in(statement)) {
        add_once(hints.constants, number);
        if (!others.contains(statement)) add_once(near_edit[side], number);
        if (number == std::floor(number) && std::fabs(number) < 0x1p31)
          add_once(hints.edges, static_cast<int64_t>(number));
      }
    }
  }
  hints.near_edit = likeliest_first(near_edit);
  if (tir != nullptr) {
    add_function(*tir, hints);
    return hints;
  }
  for (size_t side = 0; side < programs.size(); ++side) {
    const std::vector<runtime::Variable>& params = programs[side].plan.functions[0].params;
    for (size_t i = 0; i < params.size(); ++i) {
      const bool is_wide_integer = params[i].dtype == runtime::DType::Int32 || params[i].dtype == runtime::DType::Int64;
      const bool is_scalar = params[i].memory == runtime::MemoryKind::Scalar;
      if (is_wide_integer && (is_scalar || may_reach_an_index(statements[side], params[i].name)))
        hints.controls |= ParamSet::of(i);
    }
  }
  return hints;
}

}  // namespace tir2cl::verify
