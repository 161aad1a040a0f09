#include "verify/dataflow.h"

#include "ir/walk.h"

namespace tir2cl::verify {

using namespace ir;

Dataflow::Dataflow(const Function& function, Kind kind) : kind_(kind) {
  size_t position = 0;
  for (const Parameter& parameter : function.parameters)
    std::visit([&](const auto& node) { add(node.get(), ParamSet::of(position++)); }, parameter);
  for (const Var& size : function.sizes) add(size.get(), ParamSet::of(position++));
  while (std::exchange(has_grown_, false)) spread(function.body);
}

ParamSet Dataflow::sources(const Expr& expr) const {
  if (expr->var) return sources(expr->var);
  ParamSet result = expr->memory ? sources(expr->memory) : ParamSet();
  if (expr->memory && kind_ == Values) return result;
  const bool skips_condition = kind_ == Values && (expr->op == Op::Select || expr->op == Op::IfThenElse);
  for (size_t i = skips_condition ? 1 : 0; i < expr->args.size(); ++i) result |= sources(expr->args[i]);
  return result;
}

ParamSet Dataflow::sources(const Exprs& exprs) const {
  ParamSet result;
  for (const Expr& expr : exprs) result |= sources(expr);
  return result;
}

ParamSet Dataflow::find(const void* node) const {
  const auto found = sources_.find(node);
  return found != sources_.end() ? found->second : ParamSet();
}

void Dataflow::add(const void* node, ParamSet more) {
  if (more.without(find(node)).empty()) return;
  sources_[node] |= more;
  has_grown_ = true;
}

void Dataflow::write(const Memory& memory, ParamSet value, ParamSet indices) {
  if (kind_ == Influence) {
    value |= indices;
    for (size_t depth = depths_[memory]; depth < conditions_.size(); ++depth) value |= conditions_[depth];
  }
  add(memory.get(), value);
}

void Dataflow::spread(const Block& block) {
  for (const Stmt& stmt : block) spread(stmt);
}

void Dataflow::spread(const Stmt& stmt) {
  for_each_expr(stmt, [&](const Expr& expr) {
    if (expr->op == Op::Atomic) write(expr->memory, sources(expr->args), {});
  });
  if (const auto* let = stmt->as<Let>()) {
    add(let->var.get(), sources(let->value));
  } else if (const auto* store = stmt->as<Store>()) {
    write(store->memory, sources(store->value), sources(store->indices));
  } else if (const auto* alloc = stmt->as<Alloc>(); alloc != nullptr && is_private(*alloc)) {
    depths_[alloc->memory] = conditions_.size();
  } else if (const auto* loop = stmt->as<For>()) {
    add(loop->var.get(), sources({loop->min, loop->extent}));
  } else if (const auto* kernel = stmt->as<Kernel>()) {
    for (const Kernel::Axis& axis : kernel->axes) add(axis.var.get(), sources(axis.extent));
  } else if (const auto* reduce = stmt->as<AllReduce>()) {
    const ParamSet all = sources(reduce->values) | sources(reduce->identities) | sources(reduce->combined) |
                         (kind_ == Influence ? sources(reduce->condition) : ParamSet());
    for (size_t i = 0; i < reduce->results.size(); ++i) {
      add(reduce->left[i].get(), all);
      add(reduce->right[i].get(), all);
      write(reduce->results[i]->memory, all, sources(reduce->results[i]->args));
    }
  }
  const auto* branch = stmt->as<If>();
  if (branch != nullptr) conditions_.push_back(sources(branch->condition));
  for_each_block(stmt, [&](const Block& block) { spread(block); });
  if (branch != nullptr) conditions_.pop_back();
}

Exprs extents_of(const Memory& memory) {
  Exprs extents = memory->shape;
  const Image& image = memory->image;
  if (memory->scope == Scope::Texture) extents.insert(extents.end(), {image.width, image.height, image.layers});
  return extents;
}

}  // namespace tir2cl::verify
