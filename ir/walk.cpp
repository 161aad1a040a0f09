#include "ir/walk.h"

#include <algorithm>

namespace tir2cl::ir {
namespace {

/// The one list of what each form of statement holds. `Form` is const when it is only read.
template <class Form, class OnExpr, class OnBlock>
void parts(Form& form, const OnExpr& on_expr, const OnBlock& on_block) {
  const auto each = [&](auto& exprs) {
    for (auto& expr : exprs) on_expr(expr);
  };
  if constexpr (requires { form.indices; }) each(form.indices);
  if constexpr (requires { form.value; }) on_expr(form.value);
  if constexpr (requires { form.condition; }) on_expr(form.condition);
  using Plain = std::remove_const_t<Form>;
  if constexpr (std::is_same_v<Plain, For>) {
    on_expr(form.min);
    on_expr(form.extent);
  } else if constexpr (std::is_same_v<Plain, AllReduce>) {
    for (auto* exprs : {&form.combined, &form.identities, &form.values, &form.results}) each(*exprs);
  } else if constexpr (std::is_same_v<Plain, Reduction>) {
    each(form.axes);
    on_block(form.init);
  } else if constexpr (std::is_same_v<Plain, Kernel>) {
    for (auto& axis : form.axes) on_expr(axis.extent);
  } else if constexpr (std::is_same_v<Plain, If>) {
    on_block(form.then_body);
    on_block(form.else_body);
  }
  if constexpr (requires { form.body; }) on_block(form.body);
}

/// What a map makes of a statement's parts of one type. Most statements stay as they are, and need not be copied.
template <class Part>
struct Changes {
  const std::function<Part(const Part&)>& map;
  std::vector<std::pair<size_t, Part>> changed;
  size_t noted = 0;
  size_t applied = 0;

  void note(const Part& part) {
    if (!map) return;
    if (Part mapped = map(part); mapped != part) changed.emplace_back(noted, std::move(mapped));
    ++noted;
  }

  void apply(Part& part) {
    const auto found = std::ranges::find(changed, applied++, &std::pair<size_t, Part>::first);
    if (found != changed.end()) part = std::move(found->second);
  }
};

/// The IR of a long unrolled kernel outgrows the caches, and a walk then waits for each node in turn. So a walk that
/// has come to `stmt` asks for the top nodes of the statements that follow it in `block`, one level at a time.
[[gnu::always_inline]] inline void prefetch_after(const Stmt& stmt, const Block& block) {
  constexpr ptrdiff_t kLongBlock = 1000;
  constexpr ptrdiff_t kStep = 3;
  if (std::ssize(block) < kLongBlock || &block.back() - &stmt < 4 * kStep) return;
  const auto value_at = [&](ptrdiff_t steps) -> const ExprNode* {
    const StmtNode& later = *(&stmt)[steps * kStep];
    if (const auto* store = later.as<Store>()) return store->value.get();
    return later.as<Let>() != nullptr ? later.as<Let>()->value.get() : nullptr;
  };
  const StmtNode* farthest = (&stmt)[4 * kStep].get();
  __builtin_prefetch(farthest);
  __builtin_prefetch(farthest + 1);
  __builtin_prefetch(value_at(3));
  if (const ExprNode* value = value_at(2)) __builtin_prefetch(value->args.data());
  if (const ExprNode* value = value_at(1)) {
    for (const Expr& arg : value->args) __builtin_prefetch(arg.get());
  }
}

void report_reads(const Expr& expr, const std::function<void(const Access&)>& function) {
  if (!expr->reads_memory) return;
  for (const Expr& arg : expr->args) report_reads(arg, function);
  if (expr->op == Op::Load) function({expr->memory, expr->args, expr->type, false, expr->location});
  if (expr->op != Op::Atomic) return;
  const Exprs index{expr->args[0]};
  for (const bool is_write : {false, true}) function({expr->memory, index, expr->type, is_write, expr->location});
}

}  // namespace

Stmt make_stmt(StmtNode::Form form, Location location) {
  auto node = std::make_shared<StmtNode>(StmtNode{.location = location, .form = std::move(form)});
  node->forms.add(node->form.index());
  if (const auto* store = node->as<Store>()) node->contents.add_access(*store->memory, store->indices.size());
  const auto on_expr = [&](const Expr& expr) { node->contents.add(expr->contents); };
  const auto on_block = [&](const Block& block) {
    for (const Stmt& stmt : block) {
      node->forms.add(stmt->forms);
      node->contents.add(stmt->contents);
    }
  };
  std::visit([&](const auto& each) { parts(each, on_expr, on_block); }, node->form);
  return node;
}

bool may_fault(const Expr& expr) {
  if (expr->op < Op::Div || expr->op > Op::FloorMod || expr->type.is_float()) return expr->memory != nullptr;
  const Expr& divisor = expr->args[1];
  return as_int(divisor->op == Op::Broadcast ? divisor->args[0] : divisor).value_or(0) <= 0;
}

void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& function) {
  std::visit([&](const auto& form) { parts(form, function, [](const Block&) {}); }, stmt->form);
}

void for_each_block(const Stmt& stmt, const std::function<void(const Block&)>& function) {
  const auto skip = [](const Expr&) {};
  std::visit([&](const auto& form) { parts(form, skip, function); }, stmt->form);
}

void visit(const Block& block, const std::function<void(const Stmt&)>& function) {
  for (const Stmt& stmt : block) {
    prefetch_after(stmt, block);
    function(stmt);
    for_each_block(stmt, [&](const Block& inner) { visit(inner, function); });
  }
}

void visit_exprs(const Block& block, const std::function<void(const Expr&)>& function) {
  visit(block, [&](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& expr) { visit(expr, function); }); });
}

Stmt map_parts(const Stmt& stmt, const ExprMap& on_expr, const BlockMap& on_block) {
  Changes<Expr> exprs{on_expr};
  Changes<Block> blocks{on_block};
  std::visit(
      [&](const auto& form) {
        parts(
            form, [&](const Expr& expr) { exprs.note(expr); }, [&](const Block& block) { blocks.note(block); });
      },
      stmt->form);
  if (exprs.changed.empty() && blocks.changed.empty()) return stmt;
  StmtNode::Form copy = stmt->form;
  std::visit(
      [&](auto& form) {
        parts(
            form, [&](Expr& expr) { exprs.apply(expr); }, [&](Block& block) { blocks.apply(block); });
      },
      copy);
  return make_stmt(std::move(copy), stmt->location);
}

Stmt with_store(const Stmt& stmt, Store store) {
  const Store& old = *stmt->as<Store>();
  const bool is_same = store.memory == old.memory && store.indices == old.indices && store.value == old.value;
  return is_same ? stmt : make_stmt(std::move(store), stmt->location);
}

Block map_exprs(const Block& block, const ExprMap& function) {
  Block result;
  result.reserve(block.size());
  const BlockMap inner = [&](const Block& body) { return map_exprs(body, function); };
  for (const Stmt& stmt : block) {
    prefetch_after(stmt, block);
    result.push_back(map_parts(stmt, function, inner));
  }
  return result;
}

Block rewrite(const Block& block, const std::function<void(const Stmt&, Block&)>& function) {
  Block result;
  result.reserve(block.size());
  const BlockMap inner = [&](const Block& body) { return rewrite(body, function); };
  for (const Stmt& stmt : block) {
    const bool is_leaf = stmt->as<Store>() != nullptr || stmt->as<Let>() != nullptr;
    function(is_leaf ? stmt : map_parts(stmt, nullptr, inner), result);
  }
  return result;
}

Function map_kernels(Function function, const std::function<Kernel(Kernel, Location)>& map) {
  const BlockMap search = [&](const Block& block) {
    Block result;
    for (const Stmt& stmt : block) {
      const auto* kernel = stmt->as<Kernel>();
      result.push_back(kernel != nullptr ? make_stmt(map(*kernel, stmt->location), stmt->location)
                                         : map_parts(stmt, nullptr, search));
    }
    return result;
  };
  function.body = search(function.body);
  return function;
}

Expr substitute(const Expr& expr, const Bindings& bindings) {
  if (expr->op != Op::Var) return map_args(expr, [&](const Expr& arg) { return substitute(arg, bindings); });
  const auto found = bindings.find(expr->var);
  return found != bindings.end() ? found->second : expr;
}

Block substitute(const Block& block, const Bindings& bindings) {
  return map_exprs(block, [&](const Expr& expr) { return substitute(expr, bindings); });
}

void for_each_access(const Stmt& stmt, const std::function<void(const Access&)>& function) {
  if (const auto* reduce = stmt->as<AllReduce>()) {
    for (const Expr& value : reduce->values) report_reads(value, function);
    report_reads(reduce->condition, function);
    for (const Expr& result : reduce->results) {
      for (const Expr& index : result->args) report_reads(index, function);
      function({result->memory, result->args, result->type, true, stmt->location});
    }
    return;
  }
  for_each_expr(stmt, [&](const Expr& expr) { report_reads(expr, function); });
  if (const auto* store = stmt->as<Store>()) {
    function({store->memory, store->indices, store->value->type, true, stmt->location});
  }
}

void visit_accesses(const Block& block, const std::function<void(const Access&)>& function) {
  visit(block, [&](const Stmt& stmt) { for_each_access(stmt, function); });
}

Block map_accesses(const Block& block, const std::function<void(Memory&, Exprs&, Type)>& function) {
  const ExprMap on_expr = [&](const Expr& expr) {
    if (!expr->reads_memory) return expr;
    Expr inner = map_args(expr, on_expr);
    if (!inner->memory) return inner;
    ExprNode node = *inner;
    Exprs indices = node.op == Op::Atomic ? Exprs{node.args[0]} : node.args;
    function(node.memory, indices, node.type);
    if (node.op == Op::Atomic) indices.insert(indices.end(), node.args.begin() + 1, node.args.end());
    if (node.memory == inner->memory && indices == inner->args) return inner;
    node.args = std::move(indices);
    return make(std::move(node));
  };
  return rewrite(map_exprs(block, on_expr), [&](const Stmt& stmt, Block& out) {
    if (stmt->as<Store>() == nullptr) return out.push_back(stmt);
    Store store = *stmt->as<Store>();
    function(store.memory, store.indices, store.value->type);
    out.push_back(with_store(stmt, std::move(store)));
  });
}

Block replace_memories(const Block& block, const std::unordered_map<Memory, Memory>& replacements) {
  if (replacements.empty()) return block;
  const auto replaced = [&](const Memory& memory) {
    const auto found = replacements.find(memory);
    return found != replacements.end() ? found->second : memory;
  };
  const Block accessed = map_accesses(block, [&](Memory& memory, Exprs&, Type) { memory = replaced(memory); });
  return rewrite(accessed, [&](const Stmt& stmt, Block& out) {
    const auto* alloc = stmt->as<Alloc>();
    out.push_back(alloc != nullptr ? make_stmt(Alloc{replaced(alloc->memory)}, stmt->location) : stmt);
  });
}

bool uses(const Block& block, const Var& var) {
  bool found = false;
  visit(block,
        [&](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& expr) { found = found || uses(expr, var); }); });
  return found;
}

bool holds(const Block& block, Contents::Trait trait) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) { return stmt->contents.traits.contains(trait); });
}

bool touches(const Block& block, Scope scope) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) { return stmt->contents.scopes.contains(scope); });
}

std::unordered_set<Memory> written_memories(const Block& block) {
  std::unordered_set<Memory> written;
  visit(block, [&](const Stmt& stmt) {
    if (const auto* store = stmt->as<Store>()) {
      written.insert(store->memory);
      return;
    }
    for_each_access(stmt, [&](const Access& access) {
      if (access.is_write) written.insert(access.memory);
    });
  });
  return written;
}

Footprint footprint(const Block& block) {
  Footprint result;
  visit_accesses(block, [&](const Access& access) {
    const bool is_new_use = (access.is_write ? result.written : result.read).insert(access.memory).second;
    if (is_new_use && !(access.is_write ? result.read : result.written).contains(access.memory)) {
      result.all.push_back(access.memory);
    }
  });
  return result;
}

Block inline_lets(const Block& block, const std::function<bool(const Expr&)>& wanted) {
  Bindings values;
  const ExprMap on_expr = [&](const Expr& expr) { return values.empty() ? expr : substitute(expr, values); };
  const BlockMap on_block = [&](const Block& body) {
    Block out;
    for (const Stmt& original : body) {
      Stmt stmt = map_parts(original, on_expr, on_block);
      const auto* let = stmt->as<Let>();
      if (let != nullptr && wanted(let->value)) {
        values[let->var] = let->value;
      } else {
        out.push_back(std::move(stmt));
      }
    }
    return out;
  };
  return on_block(block);
}

}  // namespace tir2cl::ir
