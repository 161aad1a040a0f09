#include <algorithm>

#include "codegen/indexing.h"
#include "codegen/lower/schedule.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Loops and conditions, each the only statement of the one before, that lead to a Reduction.
struct Nest {
  std::vector<Stmt> path;
  const Reduction* reduction = nullptr;

  bool reduces_over(const For& counted) const {
    return std::ranges::any_of(reduction->axes, [&](const Expr& axis) { return uses(axis, counted.var); });
  }
  bool varies(const Expr& expr) const {
    return std::ranges::any_of(path, [&](const Stmt& stmt) {
      const auto* counted = stmt->as<For>();
      return counted != nullptr && reduces_over(*counted) && uses(expr, counted->var);
    });
  }
};

std::optional<Nest> find_nest(Stmt stmt) {
  Nest nest;
  while ((nest.reduction = stmt->as<Reduction>()) == nullptr) {
    const auto* counted = stmt->as<For>();
    const auto* branch = stmt->as<If>();
    const Block* body = counted != nullptr                               ? &counted->body
                        : branch != nullptr && branch->else_body.empty() ? &branch->then_body
                                                                         : nullptr;
    if (body == nullptr || body->size() != 1) return std::nullopt;
    nest.path.push_back(std::exchange(stmt, body->front()));
  }
  return nest;
}

Expr target_of(const Store& store) { return load(store.memory, store.indices, store.value->type.element()); }

/// Reads the stores of a Reduction as `target = combine(target, value)`. Leaves `results` naming the targets.
std::optional<AllReduce> find_combiner(const Reduction& reduction) {
  AllReduce combiner{.condition = boolean(true)};
  std::unordered_map<Expr, Expr, ExprHash, ExprEqual> operands;
  // The lets of a reduction over several values all come before its stores.
  for (const Stmt& stmt : inline_lets(reduction.body, [](const Expr& value) { return value->op != Op::Atomic; })) {
    const auto* store = stmt->as<Store>();
    if (store == nullptr || store->value->args.size() < 2 || store->value->type.is_vector()) return std::nullopt;
    const Expr target = target_of(*store);
    const Exprs& args = store->value->args;
    const Expr& last = args.back();
    const Expr& other = args[args.size() - 2];
    if (equal(last, target) == equal(other, target)) return std::nullopt;
    combiner.values.push_back(equal(last, target) ? other : last);
    combiner.results.push_back(target);
    combiner.combined.push_back(store->value);
    operands[target] = ref(combiner.left.emplace_back(make_var("left", target->type)));
    operands[combiner.values.back()] = ref(combiner.right.emplace_back(make_var("right", target->type)));
  }
  bool is_closed = true;
  const ExprMap abstract = [&](const Expr& expr) {
    if (const auto found = operands.find(expr); found != operands.end()) return found->second;
    is_closed &= !expr->var && !expr->memory;
    return map_args(expr, abstract);
  };
  for (size_t i = 0; i < combiner.combined.size(); ++i) {
    combiner.combined[i] = abstract(combiner.combined[i]);
    Expr identity = identity_of(combiner.combined[i]->op, combiner.combined[i]->type);
    for (const Stmt& stmt : reduction.init) {
      const auto* store = stmt->as<Store>();
      if (store == nullptr) return std::nullopt;
      const bool selects = combiner.combined[i]->op == Op::Select;
      if (selects && equal(target_of(*store), combiner.results[i]) && store->value->op == Op::Const)
        identity = store->value;
    }
    const auto is_target = [&](const Expr& part) { return part->memory == combiner.results[i]->memory; };
    if (!identity || !is_closed || contains(combiner.values[i], is_target)) return std::nullopt;
    combiner.identities.push_back(identity);
  }
  return combiner;
}

/// Stores `combine(left, right)` in `targets`.
Block combine_into(const AllReduce& combiner, const Exprs& targets, const Exprs& right, Location location) {
  Block lets;
  Block stores;
  Bindings operands;
  for (size_t i = 0; i < targets.size(); ++i) {
    operands[combiner.left[i]] = targets[i];
    operands[combiner.right[i]] = right[i];
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    Expr value = substitute(combiner.combined[i], operands);
    if (targets.size() > 1) value = hold("next", value, location, lets);
    stores.push_back(make_stmt(Store{targets[i]->memory, targets[i]->args, value}, location));
  }
  append(lets, stores);
  return lets;
}

/// `body` inside the nest's loops and conditions; without those that belong to the reduction, if `spatial_only`.
Block wrap(const Nest& nest, Block body, bool spatial_only) {
  for (auto stmt = nest.path.rbegin(); stmt != nest.path.rend(); ++stmt) {
    if (const auto* branch = (*stmt)->as<If>()) {
      Exprs conditions = conjuncts(branch->condition);
      std::erase_if(conditions, [&](const Expr& condition) { return spatial_only && nest.varies(condition); });
      body = when(all_of(conditions), std::move(body));
    } else if (!spatial_only || !nest.reduces_over(*(*stmt)->as<For>())) {
      body = {map_parts(*stmt, nullptr, [&](const Block&) { return body; })};
    }
  }
  return body;
}

std::optional<Block> lower(const Stmt& root, const std::vector<Kernel::Axis>& axes) {
  const auto nest = root->as<For>() != nullptr ? find_nest(root) : std::nullopt;
  if (!nest || !nest->reduces_over(*root->as<For>())) return std::nullopt;
  auto combiner = find_combiner(*nest->reduction);
  if (!combiner) return std::nullopt;
  for (const Stmt& stmt : nest->path) {
    const auto* counted = stmt->as<For>();
    if (counted == nullptr) continue;
    const bool is_thread = counted->kind == For::Thread;
    if (!nest->reduces_over(*counted)) {
      if (!is_thread && !is_constant(counted->extent, 1)) return std::nullopt;
    } else if (counted->kind == For::VirtualThread || (is_thread && !counted->tag.is_item)) {
      return std::nullopt;
    } else if (is_thread) {
      combiner->threads.push_back(std::ranges::find(axes, counted->tag, &Kernel::Axis::tag)->var);
    }
  }
  if (combiner->threads.empty()) return std::nullopt;

  const Location location = root->location;
  Block out;
  Exprs partials;
  for (size_t i = 0; i < combiner->results.size(); ++i) {
    const Memory partial =
        make_memory(combiner->results[i]->memory->name + "_partial", combiner->results[i]->type, Scope::Local, 1);
    append(out, {make_stmt(Alloc{partial}, location), store(partial, int32(0), combiner->identities[i], location)});
    partials.push_back(read(partial, int32(0)));
  }
  append(out, wrap(*nest, combine_into(*combiner, partials, combiner->values, location), false));
  Block finish = combine_into(*combiner, combiner->results, partials, location);
  if (!nest->reduction->init.empty())
    finish.insert(finish.begin(), make_stmt(Reduction{nest->reduction->axes, nest->reduction->init}, location));
  // The reduce axes are left with the loops outside this nest, and are zero where those start.
  Bindings first;
  for (const Stmt& stmt : nest->path) {
    const auto* counted = stmt->as<For>();
    if (counted != nullptr && nest->reduces_over(*counted)) first[counted->var] = counted->min;
  }
  combiner->values = combiner->results = partials;
  out.push_back(make_stmt(std::move(*combiner), location));
  append(out, wrap(*nest, substitute(finish, first), true));
  return out;
}

}  // namespace

Block reduce_across_threads(const Block& nest, const std::vector<Kernel::Axis>& axes) {
  Block out;
  for (const Stmt& stmt : nest) {
    if (const auto lowered = lower(stmt, axes)) {
      append(out, *lowered);
    } else {
      out.push_back(map_parts(stmt, nullptr, [&](const Block& body) { return reduce_across_threads(body, axes); }));
    }
  }
  return out;
}

}  // namespace tir2cl::codegen
