#include "verify/widen.h"

#include "ir/build.h"
#include "ir/walk.h"
#include "verify/equivalence/encoding.h"
#include "verify/equivalence/reduce_apart.h"

namespace tir2cl::verify {
namespace {

using namespace ir;

Type widened(Type type) { return type.is_float() ? kFloat64.with_lanes(type.lanes) : type; }
Expr to_wide(const Expr& value) { return cast(widened(value->type), value); }

class Widener {
 public:
  Widener(const Function& function, const std::function<double(const ExprNode&)>& map_constant)
      : map_constant_(map_constant) {
    std::unordered_set<Memory> written = written_memories(function.body);
    for (const auto& [memory, bits] : narrowest_views(function)) written.erase(memory);
    visit_exprs(function.body, [&](const Expr& expr) {
      if (expr->op == Op::Atomic) written.erase(expr->memory);
    });
    for (const Memory& memory : written) {
      MemoryNode node = *memory;
      node.type = widened(node.type);
      if (node.type != memory->type) memories_[memory] = std::make_shared<const MemoryNode>(std::move(node));
    }
  }

  Memory replaced(const Memory& memory) const { return memories_.contains(memory) ? memories_.at(memory) : memory; }

  Block rewritten(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) append_rewritten(stmt, out);
    return out;
  }

 private:
  Var defined(const Var& var) {
    return var->type.is_float() ? vars_[var] = make_var(var->name, widened(var->type)) : var;
  }

  /// The type in which an access of `type` reads or writes.
  Type stored_type(const Memory& memory, Type type) const { return memories_.contains(memory) ? widened(type) : type; }

  Expr rewritten(const Expr& expr) {
    if (expr->var) return vars_.contains(expr->var) ? ref(vars_.at(expr->var)) : to_wide(expr);
    if (expr->op == Op::Const && expr->type.is_float())
      return float_constant(kFloat64, map_constant_ ? map_constant_(*expr) : expr->float_value);
    if (expr->op == Op::Const) return expr;
    if ((expr->op == Op::Equal || expr->op == Op::NotEqual) && expr->args[0]->type.is_float())
      return make(expr->op, {narrowed(expr->args[0]), narrowed(expr->args[1])});
    ExprNode node = *expr;
    const bool keeps_types = node.op == Op::Reinterpret || node.op == Op::Atomic;
    for (Expr& arg : node.args) arg = keeps_types ? cast(arg->type, rewritten(arg)) : rewritten(arg);
    if (node.op == Op::Load) {
      node.type = stored_type(node.memory, node.type);
      node.memory = replaced(node.memory);
    } else if (!keeps_types) {
      node.type = widened(node.type);
    }
    if (node.op == Op::Cast && node.args[0]->type == node.type) return node.args[0];
    return to_wide(make(std::move(node)));
  }

  /// A `float64` sum almost never equals a constant, and nor does any value equal a constant that was moved. So a test
  /// for equality keeps its own type and its own constants, or its branch would never be taken.
  Expr narrowed(const Expr& operand) {
    const Expr& scalar = operand->op == Op::Broadcast ? operand->args[0] : operand;
    return scalar->op == Op::Const ? operand : cast(operand->type, rewritten(operand));
  }

  Store store_to(const Memory& memory, Exprs indices, Type type, const Expr& value) {
    for (Expr& index : indices) index = rewritten(index);
    return {replaced(memory), std::move(indices), cast(stored_type(memory, type), value)};
  }

  void append_rewritten(const Stmt& stmt, Block& out) {
    const auto emit = [&](StmtNode::Form form) { out.push_back(make_stmt(std::move(form), stmt->location)); };
    if (const auto* let = stmt->as<Let>()) {
      const Expr value = rewritten(let->value);
      emit(Let{defined(let->var), value});
    } else if (const auto* alloc = stmt->as<Alloc>()) {
      emit(Alloc{replaced(alloc->memory)});
    } else if (const auto* store = stmt->as<Store>()) {
      emit(store_to(store->memory, store->indices, store->value->type, rewritten(store->value)));
    } else if (const auto* reduce = stmt->as<AllReduce>()) {
      append_all_reduce(*reduce, stmt->location, out);
    } else {
      out.push_back(map_parts(
          stmt, [&](const Expr& expr) { return rewritten(expr); },
          [&](const Block& inner) { return rewritten(inner); }));
    }
  }

  void append_all_reduce(AllReduce form, Location location, Block& out) {
    for (std::vector<Var>* vars : {&form.left, &form.right}) {
      for (Var& var : *vars) var = defined(var);
    }
    for (Exprs* exprs : {&form.combined, &form.identities, &form.values}) {
      for (Expr& expr : *exprs) expr = rewritten(expr);
    }
    form.condition = rewritten(form.condition);
    append(out, reduce_apart(std::move(form), location, [&](const Expr& place, const Expr& result, Block& stores) {
             stores.push_back(make_stmt(store_to(place->memory, place->args, place->type, result), location));
           }));
  }

  const std::function<double(const ExprNode&)>& map_constant_;
  std::unordered_map<Memory, Memory> memories_;
  std::unordered_map<Var, Var> vars_;
};

}  // namespace

Function to_float64(const Function& function, const std::function<double(const ExprNode&)>& map_constant) {
  Widener widener(function, map_constant);
  Function result = function;
  for (Parameter& parameter : result.parameters) {
    if (const auto* memory = std::get_if<Memory>(&parameter)) parameter = widener.replaced(*memory);
  }
  result.body = widener.rewritten(function.body);
  return result;
}

}  // namespace tir2cl::verify
