#include "frontend/relax/instance.h"

#include "frontend/relax/shapes.h"
#include "frontend/script/typing.h"
#include "ir/build.h"

namespace tir2cl::frontend::relax {

using namespace ir;

void Instance::bind(const Var& var, const Expr& value) {
  const auto known = var->type.is_float() ? std::nullopt : constant_value(value);
  values_[var] = known ? constant(var->type, *known) : cast(var->type, value);
}

MemoryNode Instance::specialise(const Memory& memory) {
  MemoryNode node = *memory;
  for (Expr& extent : node.shape) extent = copy(extent);
  if (node.scope != Scope::Texture) return node;
  for (Expr* extent : {&node.image.width, &node.image.height, &node.image.layers}) *extent = copy(*extent);
  return node;
}

void Instance::bind(const Memory& formal, const Memory& actual) {
  memories_[formal] = actual;
  Exprs shape = specialise(formal).shape;
  if (formal->scope != Scope::Texture && !is_same_shape(shape, actual->shape)) views_[formal] = std::move(shape);
}

void Instance::rename(Var& var) {
  Var fresh = make_var(var->name, var->type);
  values_[var] = ref(fresh);
  var = std::move(fresh);
}

void Instance::redirect(Memory& memory, Exprs& indices) const {
  if (const auto view = views_.find(memory); view != views_.end() && indices.size() > 1) {
    Expr row = indices[0];
    for (size_t axis = 1; axis + 1 < indices.size(); ++axis) row = row * view->second[axis] + indices[axis];
    row = row * view->second.back();
    const Expr last = indices.back();
    const Expr base = dense_base(last);
    indices = {base ? dense(row + base, last->type.lanes) : row + last};
  }
  memory = memories_.at(memory);
}

Expr Instance::copy(const Expr& expr) {
  if (expr->op == Op::Var) {
    const auto found = values_.find(expr->var);
    return found != values_.end() ? found->second : expr;
  }
  if (const auto found = literals_.find(expr->memory); found != literals_.end())
    return broadcast(found->second, expr->type.lanes);
  Expr result = map_args(expr, [&](const Expr& arg) { return copy(arg); });
  if (result->memory) {
    ExprNode node = *result;
    Exprs flat;
    redirect(node.memory, node.op == Op::Load ? node.args : flat);
    return make(std::move(node));
  }
  // A size that has become a constant makes constants of the extents that use it.
  const bool may_fold = result != expr && result->type.is_integer() && !result->type.is_vector() &&
                        std::ranges::all_of(result->args, [](const Expr& arg) { return as_int(arg).has_value(); });
  const auto known = may_fold ? constant_value(result) : std::nullopt;
  return known ? constant(result->type, *known) : result;
}

Block Instance::copy(const Block& body, const std::string& layer) {
  const ExprMap on_expr = [&](const Expr& expr) { return copy(expr); };
  const BlockMap on_block = [&](const Block& inner) { return copy(inner, layer); };
  Block out;
  for (const Stmt& stmt : body) {
    // First the names that the statement binds, and then, with those known, its parts.
    StmtNode::Form form = stmt->form;
    if (auto* let = std::get_if<Let>(&form)) rename(let->var);
    if (auto* counted = std::get_if<For>(&form)) rename(counted->var);
    if (auto* alloc = std::get_if<Alloc>(&form)) {
      MemoryNode node = specialise(alloc->memory);
      if (taken_.contains(node.name)) node.name += "_inner";
      const Memory fresh = std::make_shared<const MemoryNode>(std::move(node));
      alloc->memory = memories_[alloc->memory] = fresh;
    }
    if (auto* reduce = std::get_if<AllReduce>(&form)) {
      for (Var& var : reduce->left) rename(var);
      for (Var& var : reduce->right) rename(var);
      for (Var& thread : reduce->threads) thread = values_.at(thread)->var;
    }
    if (auto* kernel = std::get_if<Kernel>(&form)) {
      for (Kernel::Axis& axis : kernel->axes) rename(axis.var);
      kernel->name.clear();
      kernel->arguments.clear();
      kernel->layer = layer;
    }
    Stmt copied = map_parts(make_stmt(std::move(form), stmt->location), on_expr, on_block);
    if (const auto* original = copied->as<Store>()) {
      Store store = *original;
      redirect(store.memory, store.indices);
      copied = with_store(copied, std::move(store));
    }
    out.push_back(std::move(copied));
  }
  return out;
}

}  // namespace tir2cl::frontend::relax
