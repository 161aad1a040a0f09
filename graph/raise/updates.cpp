#include "graph/raise/updates.h"

#include <algorithm>

#include "graph/symbolic/index.h"
#include "graph/symbolic/siblings.h"
#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/walk.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Op;

/// Whether the result is one of the last two operands.
bool is_choice(Op op) { return op == Op::Select || op == Op::IfThenElse || op == Op::Min || op == Op::Max; }

/// `settle_size_overflow` casts a choice between a loaded integer and a symbolic counter to unsigned and back. A
/// reducer has only variables of their whole range, and so needs no such casts.
Expr without_round_trip(const Expr& value) {
  if (value->op != Op::Cast || value->args[0]->op != Op::Cast) return value;
  const Expr& inner = value->args[0]->args[0];
  const bool is_same = inner->type == value->type && inner->type.kind == ir::Type::Int &&
                       value->args[0]->type == ir::Type{ir::Type::UInt, inner->type.bits};
  return is_same ? inner : value;
}

/// `value` with a difference or a call written as the operator to reduce by, where it is one.
Expr as_operator(const Expr& value) {
  const Exprs& x = value->args;
  if (value->op == Op::Sub && !value->type.is_bool())
    return ir::make(Op::Add, {x[0], ir::make(Op::Mul, {x[1], ir::constant(value->type, -1)})});
  const std::string_view name = value->op == Op::Call ? value->intrinsic->name : "";
  if (name == "fma" || name == "mad") return ir::make(Op::Add, {x[2], ir::make(Op::Mul, {x[0], x[1]})});
  return name == "fmax" || name == "fmin" ? ir::make(name == "fmax" ? Op::Max : Op::Min, x) : value;
}

/// The lexicographic order by which a reducer of two values keeps one of the two pairs, which makes it associative:
/// bit 0 says which value decides first, and bits 1 and 2 whether the greater of each value wins. Nothing if it has
/// none.
std::optional<unsigned> selection_order(const Reducer& reducer) {
  if (reducer.combined.size() != 2) return std::nullopt;
  const std::vector<std::pair<ir::Var, int64_t>> grid{{ir::make_var("first"), 3}, {ir::make_var("second"), 3}};
  ir::Bindings ranks;
  for (size_t i = 0; i < 2; ++i) {
    ranks[reducer.left[i]] = ir::ref(grid[i].first);
    ranks[reducer.right[i]] = ir::int32(1);
  }
  // Small integers stand for the values, which is right as long as those are only compared with their partners.
  bool only_compares = true;
  const auto as_ranks = [&](const Expr& part) {
    if (part->var && ranks.contains(part->var)) return ranks[part->var];
    only_compares &= is_choice(part->op) || ir::is_comparison(part->op) || (part->op >= Op::And && part->op <= Op::Not);
    return only_compares ? ir::make(part->op, part->args) : part;
  };
  const auto is_paired = [&](const Expr& a, const Expr& b, size_t i) {
    return std::minmax(a->var, b->var) == std::minmax(reducer.left[i], reducer.right[i]);
  };
  ir::Table table = ir::Table::grid(grid, 0, 9);
  std::array<ir::Column, 2> results;
  for (size_t i = 0; i < 2; ++i) {
    const Exprs& sides = reducer.combined[i]->args;
    if (sides.size() < 2 || !is_paired(sides[sides.size() - 2], sides.back(), i)) return std::nullopt;
    ir::visit(reducer.combined[i], [&](const Expr& part) {
      if (ir::is_comparison(part->op))
        only_compares &= is_paired(part->args[0], part->args[1], 0) || is_paired(part->args[0], part->args[1], 1);
    });
    const Expr ranked = ir::rewrite(reducer.combined[i], as_ranks);
    const ir::Column* column = only_compares ? table.evaluate(ranked) : nullptr;
    if (column == nullptr) return std::nullopt;
    results[i] = *column;
  }
  for (unsigned order = 0; order < 8; ++order) {
    const unsigned major = order & 1;
    bool matches = true;
    for (int64_t point = 0; point < 9; ++point) {
      const std::array<int64_t, 2> left{point % 3, point / 3};
      const unsigned decider = left[major] != 1 ? major : 1 - major;
      const bool keeps_left = (left[decider] > 1) == ((order >> (decider + 1) & 1) != 0);
      for (size_t i = 0; i < 2; ++i) matches &= results[i][point] == (keeps_left ? left[i] : 1);
    }
    if (matches) return order;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Update> find_update(const Expr& value, const std::function<bool(const Expr&)>& is_element) {
  const Expr step = as_operator(value);
  if (!step->reads_memory || !ir::identity_of(step->op, step->type.element())) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    const Expr& operand = step->args[side];
    const Expr& other = step->args[1 - side];
    if (operand->op == Op::Load && is_element(operand)) return Update{operand, step->op, other};
    const auto inner = as_operator(operand)->op == step->op ? find_update(operand, is_element) : std::nullopt;
    if (inner) return Update{inner->element, step->op, ir::make(step->op, {inner->term, other})};
  }
  return std::nullopt;
}

/// The constants in two stores that stand side by side and set `elements`, if no third statement writes either memory.
std::optional<Exprs> Selections::initial_values(const Exprs& elements) const {
  size_t writes = 0;
  ir::visit_accesses(body_, [&](const ir::Access& access) {
    if (access.is_write) writes += std::ranges::count(elements, access.memory, &ir::ExprNode::memory);
  });
  std::optional<Exprs> found;
  const auto search = [&](const ir::Block& block) {
    for (size_t i = 0; i + 1 < block.size(); ++i) {
      const std::array stores{block[i]->as<ir::Store>(), block[i + 1]->as<ir::Store>()};
      const auto starts = [&](const ir::Store* store, const Expr& element) {
        return store != nullptr && store->memory == element->memory && store->value->op == Op::Const;
      };
      if (std::ranges::equal(stores, elements, starts) && ir::equal(stores[0]->indices, stores[1]->indices))
        found = {stores[0]->value, stores[1]->value};
    }
  };
  search(body_);
  ir::visit(body_, [&](const ir::Stmt& stmt) { ir::for_each_block(stmt, search); });
  return writes == 4 ? found : std::nullopt;
}

std::optional<Selection> Selections::find(std::span<const ir::Stmt> statements) {
  // Either `a = ...; b = ...`, or the same through two lets, which lets the second value see the old `a`.
  const size_t lets = statements[0]->as<ir::Let>() != nullptr ? 2 : 0;
  if (statements.size() < lets + 2) return std::nullopt;
  Selection selection{.length = lets + 2};
  Reducer reducer;
  for (size_t i = 0; i < 2; ++i) {
    const auto* store = statements[lets + i]->as<ir::Store>();
    const auto* let = statements[i]->as<ir::Let>();
    if (store == nullptr || (lets > 0 && (let == nullptr || store->value->var != let->var))) return std::nullopt;
    const Expr value = without_round_trip(lets > 0 ? let->value : store->value);
    if (value->type.is_vector() || !is_choice(value->op)) return std::nullopt;
    const Expr element = ir::load(store->memory, store->indices, value->type);
    const auto sides = std::span(value->args).last(2);
    if (!ir::equal(sides[0], element) && !ir::equal(sides[1], element)) return std::nullopt;
    selection.elements.push_back(element);
    selection.terms.push_back(sides[ir::equal(sides[0], element) ? 1 : 0]);
    reducer.left.push_back(ir::make_var("a", value->type));
    reducer.right.push_back(ir::make_var("b", value->type));
    reducer.combined.push_back(value);
  }
  const Exprs& elements = selection.elements;
  const auto reads_first = [&](const Expr& part) { return part->memory == elements[0]->memory; };
  if ((lets == 0 && ir::contains(reducer.combined[1], reads_first)) || elements[0]->memory == elements[1]->memory ||
      !ir::equal(elements[0]->args, elements[1]->args) ||
      !ir::equal(elements[0]->memory->shape, elements[1]->memory->shape) ||
      elements[0]->memory->scope != elements[1]->memory->scope) {
    return std::nullopt;
  }
  for (size_t i = 0; i < lets; ++i) {
    if (ir::uses(ir::Block(statements.begin() + 4, statements.end()), statements[i]->as<ir::Let>()->var))
      return std::nullopt;
  }
  const std::function<Expr(const Expr&)> to_operands = [&](const Expr& part) {
    for (size_t i = 0; i < 2; ++i) {
      if (ir::equal(part, elements[i])) return ir::ref(reducer.left[i]);
      if (ir::equal(part, selection.terms[i])) return ir::ref(reducer.right[i]);
    }
    return ir::map_args(part, to_operands);
  };
  for (Expr& step : reducer.combined) step = to_operands(step);
  const auto starts = selection_order(reducer) ? initial_values(elements) : std::nullopt;
  if (!starts) return std::nullopt;
  reducer.identities = *starts;
  selection.reducer = share(reducer);
  return selection;
}

std::shared_ptr<const Reducer> Selections::share(const Reducer& reducer) {
  if (!separate_operators(reducer).empty()) return std::make_shared<const Reducer>(reducer);
  const auto is_foreign = [&](const Expr& part) {
    const bool is_operand =
        std::ranges::count(reducer.left, part->var) + std::ranges::count(reducer.right, part->var) > 0;
    return part->memory || part->type.is_vector() || (part->var && !is_operand);
  };
  for (size_t i = 0; i < reducer.combined.size(); ++i) {
    if (ir::contains(reducer.combined[i], is_foreign) || reducer.identities[i]->op != Op::Const)
      throw Refusal{"a reducer of its own uses vectors, or more than its operands"};
  }
  const auto order = selection_order(reducer);
  for (const auto& [known_order, known] : shared_) {
    if (order == known_order && ir::equal(known->identities, reducer.identities)) return known;
  }
  auto own = std::make_shared<const Reducer>(reducer);
  if (order) shared_.emplace_back(*order, own);
  return own;
}

}  // namespace tir2cl::graph::symbolic
