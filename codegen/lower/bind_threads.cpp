#include <algorithm>

#include "codegen/lower/passes.h"
#include "codegen/lower/schedule.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Axes = std::vector<Kernel::Axis>;

const For* as_thread_loop(const Stmt& stmt) {
  const auto* counted = stmt->as<For>();
  return counted != nullptr && counted->kind == For::Thread ? counted : nullptr;
}

bool has_thread_loop(const Block& block) {
  bool found = false;
  visit(block, [&](const Stmt& stmt) { found |= as_thread_loop(stmt) != nullptr; });
  return found;
}

bool starts_kernel(const Stmt& stmt) {
  const auto* counted = stmt->as<For>();
  return counted != nullptr &&
         (counted->kind == For::Thread || (counted->kind == For::VirtualThread && has_thread_loop(counted->body)));
}

Stmt made_serial(const Stmt& stmt) {
  For serial = *stmt->as<For>();
  serial.kind = For::Serial;
  return make_stmt(std::move(serial), stmt->location);
}

/// Makes serial each thread loop that the kernel's axis cannot stand for: one whose extent varies inside the kernel,
/// or one inside another of its tag, unless it is a fetch that the whole group makes together.
Block serialize_nested(const Block& block, std::vector<const For*>& outer, bool is_divergent) {
  const auto uses_outer = [&](const Expr& expr, auto&& counts) {
    return std::ranges::any_of(outer, [&](const For* around) { return counts(*around) && uses(expr, around->var); });
  };
  Block out;
  for (Stmt stmt : block) {
    if (const For* inner = as_thread_loop(stmt)) {
      bool serial = inner->extent->reads_memory || uses_outer(inner->extent, [](const For&) { return true; });
      for (const For* around : outer) {
        if (around->kind != For::Thread || around->tag != inner->tag) continue;
        const auto written = written_memories(inner->body);
        serial |= is_divergent || !inner->tag.is_item || uses(inner->body, around->var) ||
                  std::ranges::any_of(written, [](const Memory& memory) { return memory->scope == Scope::Local; });
      }
      if (serial) stmt = made_serial(stmt);
    }
    bool diverges = is_divergent;
    for_each_expr(stmt, [&](const Expr& expr) {
      diverges |= uses_outer(expr, [](const For& around) { return around.kind == For::Thread && around.tag.is_item; });
    });
    const auto* counted = stmt->as<For>();
    if (counted != nullptr) outer.push_back(counted);
    out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return serialize_nested(body, outer, diverges); }));
    if (counted != nullptr) outer.pop_back();
  }
  return out;
}

/// Whether several iterations of the loop add to one element, so that they cannot run side by side.
bool accumulates(const For& counted) {
  std::unordered_set<Memory> own;
  bool found = false;
  visit(counted.body, [&](const Stmt& stmt) {
    const auto is_carried = [&](const Expr& expr) { return uses(expr, counted.var); };
    if (const auto* alloc = stmt->as<Alloc>()) own.insert(alloc->memory);
    if (const auto* reduction = stmt->as<Reduction>()) found |= std::ranges::any_of(reduction->axes, is_carried);
    const auto* store = stmt->as<Store>();
    if (store == nullptr || store->memory->scope == Scope::Local || own.contains(store->memory)) return;
    const bool is_scattered = std::ranges::any_of(store->indices, &ExprNode::reads_memory);
    found |= (is_scattered || std::ranges::none_of(store->indices, is_carried)) &&
             contains(store->value, [&](const Expr& part) { return part->memory == store->memory; });
  });
  return found && !is_constant(counted.extent, 1);
}

Axes collect_axes(const Block& nest) {
  Axes axes;
  visit(nest, [&](const Stmt& stmt) {
    const For* counted = as_thread_loop(stmt);
    if (counted == nullptr) return;
    const auto axis = std::ranges::find(axes, counted->tag, &Kernel::Axis::tag);
    if (axis == axes.end())
      return axes.push_back({counted->tag, make_var(counted->var->name, counted->var->type), counted->extent});
    if (!equal(axis->extent, counted->extent)) {
      const Expr larger = binary(Op::Max, axis->extent, counted->extent);
      axis->extent = as_int(larger) ? constant(axis->var->type, larger->int_value) : cast(axis->var->type, larger);
    }
  });
  return axes;
}

/// Replaces the Thread loops by their bodies. Every work-item then runs everything, so each store gets the condition
/// under which the loops would have made it.
class ThreadLoopRemover {
 public:
  explicit ThreadLoopRemover(const Axes& axes) : axes_(axes), extents_(axes.size()) {}

  Block remove(const Block& block) {
    Block out;
    Footprint before;
    const bool has_threads = has_thread_loop(block);
    for (const Stmt& stmt : block) {
      if (has_threads && exchanges_global_memory(stmt, before)) out.push_back(make_stmt(Barrier{}, stmt->location));
      if (const For* counted = as_thread_loop(stmt)) {
        Expr& extent = extents_[std::ranges::find(axes_, counted->tag, &Kernel::Axis::tag) - axes_.begin()];
        const Expr outer = std::exchange(extent, counted->extent);
        append(out, remove(counted->body));
        extent = outer;
      } else if (const auto* store = stmt->as<Store>()) {
        append(out, when(condition(store->memory->scope), {stmt}));
      } else if (const auto* evaluate = stmt->as<Evaluate>()) {
        append(out, when(condition(evaluate->value->memory->scope), {stmt}));
      } else {
        out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return remove(body); }));
      }
    }
    return out;
  }

 private:
  Expr condition(Scope scope) const {
    Expr result = boolean(true);
    for (size_t i = 0; i < axes_.size(); ++i) {
      const auto& [tag, var, extent] = axes_[i];
      const bool is_own_copy = scope == Scope::Local || (scope == Scope::Shared && !tag.is_item);
      if (!extents_[i] && !is_own_copy && !is_constant(extent, 1)) result = both(result, equals(ref(var), 0));
      if (extents_[i] && !equal(extents_[i], extent)) result = both(result, less(ref(var), extents_[i]));
    }
    return result;
  }

  /// Whether `stmt` may depend on what other work-items did to global memory in the statements before it.
  static bool exchanges_global_memory(const Stmt& stmt, Footprint& before) {
    const Footprint now = footprint({stmt});
    const bool found = std::ranges::any_of(now.all, [&](const Memory& memory) {
      return memory->scope == Scope::Global &&
             (before.written.contains(memory) || (before.read.contains(memory) && now.written.contains(memory)));
    });
    before.read.insert(now.read.begin(), now.read.end());
    before.written.insert(now.written.begin(), now.written.end());
    return found;
  }

  const Axes& axes_;
  /// The extent of the innermost enclosing loop of each axis, or null.
  Exprs extents_;
};

Kernel form_kernel(const Stmt& root, const Facts& host) {
  std::vector<const For*> outer;
  Block nest = inline_lets({root}, [](const Expr& value) { return value->type.is_integer() && !value->reads_memory; });
  nest = serialize_nested(nest, outer, false);
  Axes axes = collect_axes(nest);
  nest = rewrite(reduce_across_threads(nest, axes), [&](const Stmt& stmt, Block& out) {
    const auto* counted = stmt->as<For>();
    if (counted == nullptr || (counted->kind != For::Thread && counted->kind != For::VirtualThread))
      return out.push_back(stmt);
    out.push_back(accumulates(*counted) && !holds<AllReduce>(counted->body) ? made_serial(stmt) : stmt);
  });
  Bindings positions;
  visit(nest, [&](const Stmt& stmt) {
    if (const For* counted = as_thread_loop(stmt)) {
      const Var& var = std::ranges::find(axes, counted->tag, &Kernel::Axis::tag)->var;
      positions[counted->var] = counted->min + cast(counted->var->type, ref(var));
    }
  });
  nest = compact_memory(substitute(nest, positions), axes, host, true);
  return {axes, ThreadLoopRemover(axes).remove(nest)};
}

/// Text from partway through TVM's lowering has kernels already, whose local and shared buffers still have the shapes
/// of the tensors that they hold parts of.
bool has_whole_tensor(const Kernel& kernel) {
  constexpr int64_t kLargestTile = 1024;
  return holds(kernel.body, Contents::ManyIndices) &&
         std::ranges::any_of(footprint(kernel.body).all, [](const Memory& memory) {
           const bool is_on_chip = memory->scope == Scope::Local || memory->scope == Scope::Shared;
           return is_on_chip && memory->shape.size() > 1 &&
                  as_int(element_count(memory)).value_or(INT64_MAX) > kLargestTile;
         });
}

class Binder : public StatementMutator {
 public:
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    if (const auto* launch = stmt->as<Kernel>()) {
      Kernel result = *launch;
      if (has_whole_tensor(result)) result.body = compact_memory(result.body, result.axes, facts, false);
      return out.push_back(make_stmt(std::move(result), stmt->location));
    }
    if (!starts_kernel(stmt)) return Mutator::mutate(stmt, out);
    out.push_back(make_stmt(form_kernel(stmt, facts), stmt->location));
  }
};

/// Local or shared memory that one loop nest leaves for another must outlive a kernel, so it becomes global.
Block keep_between_kernels(const Block& body) {
  std::unordered_map<Memory, int> users;
  const std::function<void(const Block&)> count = [&](const Block& block) {
    for (const Stmt& stmt : block) {
      if (starts_kernel(stmt)) {
        for (const Memory& memory : footprint({stmt}).all) ++users[memory];
      } else {
        for_each_block(stmt, count);
      }
    }
  };
  count(body);
  std::unordered_map<Memory, Memory> promoted;
  for (const auto& [memory, kernels] : users) {
    if (kernels == 1 || (memory->scope != Scope::Local && memory->scope != Scope::Shared)) continue;
    promoted[memory] = with_scope(memory, Scope::Global);
  }
  return replace_memories(body, promoted);
}

void lower_reduction(const Stmt& stmt, Block& out) {
  const auto* reduction = stmt->as<Reduction>();
  if (reduction == nullptr) return out.push_back(stmt);
  Expr is_first = boolean(true);
  for (const Expr& axis : reduction->axes) is_first = both(is_first, equals(axis, 0));
  append(out, when(is_first, reduction->init));
  append(out, reduction->body);
}

}  // namespace

Function bind_threads(Function function) {
  function.body = keep_between_kernels(function.body);
  function = Binder().mutate(std::move(function));
  if (holds<Reduction>(function.body)) function.body = rewrite(function.body, lower_reduction);
  return function;
}

}  // namespace tir2cl::codegen
