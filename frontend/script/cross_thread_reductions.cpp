// Lowers a block that reduces over `threadIdx` loops, as TVM's LowerCrossThreadReduction does. Each work-item
// accumulates privately over the serial reduce loops, and then an all-reduce combines the partial results:
//
//   for step in range(4):                        partial = 0
//       with T.block():                          for step in range(4):
//           k = T.axis.reduce(64, step*16 + tx)      partial = partial + A[step * 16 + tx]
//           with T.init():                 =>    all-reduce partial over tx
//               B[0] = 7                         if tx == 0:
//           B[0] = B[0] + A[k]                       B[0] = 7
//                                                    B[0] = B[0] + partial

#include <fmt/core.h>

#include <algorithm>

#include "frontend/script/scheduled.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::frontend {
namespace {

using namespace ir;

bool any_uses(const Exprs& exprs, const Var& var) {
  return std::ranges::any_of(exprs, [&](const Expr& expr) { return uses(expr, var); });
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

/// A Reduction over work-items, whose statements have been replaced by the update of the partial results.
struct Site {
  Reduction reduction;
  AllReduce combiner;
  Exprs partials;
  /// The conditions that stood around it.
  Exprs conditions;
  /// The serial loops that the partial results run over.
  Bindings first_iteration;
  Location location;
};

class Lowering {
 public:
  Lowering(const Kernel& kernel, const Block& body) : kernel_(kernel) {
    visit(body, [&](const Stmt& stmt) {
      const auto* counted = stmt->as<For>();
      if (counted != nullptr && counted->kind == For::VirtualThread && !is_constant(counted->extent, 1))
        virtual_threads_.push_back(counted->var);
    });
  }

  bool has_site(const Block& block) const {
    bool found = false;
    if (holds<Reduction>(block)) visit(block, [&](const Stmt& stmt) { found |= is_site(stmt); });
    return found;
  }

  /// Gives `block` under `conditions`, with the whole group passing through each all-reduce.
  Block lower(const Block& block, const Exprs& conditions) {
    Block out;
    for (const Stmt& stmt : block) {
      std::optional<Site> site;
      const Block lowered = lower(stmt, conditions, site);
      append(out, site ? finish(*site, lowered) : lowered);
    }
    return out;
  }

 private:
  bool is_site(const Stmt& stmt) const {
    const auto* reduction = stmt->as<Reduction>();
    if (reduction == nullptr || !holds<Store>({stmt})) return false;
    const auto is_reduced = [&](const Var& var) { return any_uses(reduction->axes, var); };
    return std::ranges::any_of(virtual_threads_, is_reduced) ||
           std::ranges::any_of(kernel_.axes,
                               [&](const auto& axis) { return !is_constant(axis.extent, 1) && is_reduced(axis.var); });
  }

  /// Sets `open` if the result holds one Site whose all-reduce is still to come, after the result or further out.
  Block lower(const Stmt& stmt, const Exprs& conditions, std::optional<Site>& open) {
    const Expr condition = all_of(conditions);
    if (!has_site({stmt})) {
      const auto* let = stmt->as<Let>();
      if (let != nullptr && !is_safe_anywhere(let->value) && !conditions.empty())
        return bind_when(condition, *let, stmt->location);
      return let != nullptr || stmt->as<Alloc>() != nullptr ? Block{stmt} : when(condition, {stmt});
    }
    if (is_site(stmt)) {
      open = read_site(*stmt->as<Reduction>(), conditions, stmt->location);
      return when(condition, combine_into(open->combiner, open->partials, open->combiner.values, stmt->location));
    }
    if (const auto* branch = stmt->as<If>()) return lower(*branch, conditions, open, stmt->location);
    const auto* counted = stmt->as<For>();
    if (counted == nullptr) {
      throw ProgramError(stmt->location,
                         "a reduction across work-items cannot stand in a `while` or in another reduction");
    }
    For result = *counted;
    result.body = lower_body(counted->body, conditions, open);
    const bool is_reduce_loop =
        open && any_uses(open->reduction.axes, counted->var) && !any_uses(open->combiner.results, counted->var);
    if (open && (is_reduce_loop || is_constant(counted->extent, 1)) && !holds<Jump>(counted->body)) {
      for (auto& [var, first] : open->first_iteration) first = substitute(first, {{counted->var, counted->min}});
      open->first_iteration[counted->var] = counted->min;
    } else if (open) {
      result.body = finish(*std::exchange(open, std::nullopt), result.body);
    }
    return {make_stmt(std::move(result), stmt->location)};
  }

  Block lower(const If& branch, Exprs conditions, std::optional<Site>& open, Location location) {
    Block out;
    Expr taken = branch.condition;
    if (!is_safe_anywhere(taken)) taken = hold("taken", guarded(all_of(conditions), taken), location, out);
    Exprs otherwise = conditions;
    otherwise.push_back(negate(taken));
    for (const Expr& part : conjuncts(taken)) conditions.push_back(part);
    const bool may_stay_open = out.empty() && branch.else_body.empty();
    append(out, may_stay_open ? lower_body(branch.then_body, conditions, open) : lower(branch.then_body, conditions));
    append(out, lower(branch.else_body, otherwise));
    return out;
  }

  /// As `lower`, but leaves the all-reduce for later if nothing else in the block needs or affects the results.
  Block lower_body(const Block& block, const Exprs& conditions, std::optional<Site>& open) {
    if (std::ranges::count_if(block, [&](const Stmt& stmt) { return has_site({stmt}); }) != 1)
      return lower(block, conditions);
    Block before;
    Block own;
    Block after;
    for (const Stmt& stmt : block) {
      const bool is_own = has_site({stmt});
      append(is_own ? own : own.empty() ? before : after, lower(stmt, conditions, open));
    }
    if (open && (bears_on(before, *open) || bears_on(after, *open)))
      own = finish(*std::exchange(open, std::nullopt), own);
    append(before, own);
    append(before, after);
    return before;
  }

  static bool bears_on(const Block& block, const Site& site) {
    const std::vector<Memory> used = footprint(block).all;
    const Block whole{make_stmt(Reduction{site.reduction.axes, site.reduction.init})};
    const auto is_target = [&](const Memory& memory) {
      return std::ranges::count(site.combiner.results, memory, &ExprNode::memory) > 0;
    };
    const auto is_needed = [&](const Stmt& stmt) {
      if (const auto* alloc = stmt->as<Alloc>())
        return is_target(alloc->memory) || std::ranges::count(footprint(whole).all, alloc->memory) > 0;
      const auto* let = stmt->as<Let>();
      return let != nullptr && (uses(whole, let->var) || any_uses(site.combiner.results, let->var) ||
                                any_uses(site.conditions, let->var));
    };
    const auto is_read_by_init = [&](const Memory& memory) { return footprint(whole).read.contains(memory); };
    return std::ranges::any_of(used, is_target) || std::ranges::any_of(block, is_needed) ||
           std::ranges::any_of(written_memories(block), is_read_by_init);
  }

  Site read_site(const Reduction& reduction, const Exprs& conditions, Location location) const {
    const auto refuse = [&](const std::string& text, const char* help) { throw ProgramError(location, text, help); };
    if (std::ranges::any_of(virtual_threads_, [&](const Var& var) { return any_uses(reduction.axes, var); }))
      refuse("this block reduces over virtual threads", "make that loop serial, or bind it to `threadIdx`");
    std::optional<AllReduce> combiner = find_combiner(reduction);
    if (!combiner) {
      refuse("this block reduces across work-items, but its update is not of the form `B[i] = combine(B[i], value)`",
             "only a sum, a product, a minimum, a maximum or the like can be shared out; make the loop serial");
    }
    for (const auto& [tag, var, extent] : kernel_.axes) {
      if (is_constant(extent, 1) || !any_uses(reduction.axes, var)) continue;
      if (!tag.is_item) {
        refuse(fmt::format("this block reduces over `{}`, but work-groups cannot wait for each other", to_string(tag)),
               "have each group write a partial result, and combine those in another kernel");
      }
      if (any_uses(combiner->results, var)) {
        refuse(fmt::format("this block reduces over `{}`, which also picks the element to write", to_string(tag)),
               "bind the spatial loop and the reduce loop to different axes");
      }
      combiner->threads.push_back(var);
    }
    Site site{.reduction = reduction, .combiner = std::move(*combiner), .conditions = conditions, .location = location};
    for (const Expr& target : site.combiner.results)
      site.partials.push_back(
          read(make_memory(target->memory->name + "_partial", target->type, Scope::Local, 1), int32(0)));
    return site;
  }

  /// Surrounds the statements that update a site's partial results with their start and with the all-reduce.
  static Block finish(const Site& site, const Block& updates) {
    const Location location = site.location;
    Block out;
    for (size_t i = 0; i < site.partials.size(); ++i) {
      const Memory& partial = site.partials[i]->memory;
      append(out,
             {make_stmt(Alloc{partial}, location), store(partial, int32(0), site.combiner.identities[i], location)});
    }
    append(out, updates);
    AllReduce reduce = site.combiner;
    reduce.values = reduce.results = site.partials;
    out.push_back(make_stmt(std::move(reduce), location));

    // The reduce axes are left with the loops further out, and are zero where those start.
    Bindings first = site.first_iteration;
    Bindings first_item;
    for (const Var& thread : site.combiner.threads) first[thread] = first_item[thread] = constant(thread->type, 0);
    for (auto& [var, value] : first) value = substitute(value, first_item);
    Exprs conditions = site.conditions;
    std::erase_if(conditions, [&](const Expr& condition) {
      return std::ranges::any_of(first, [&](const auto& entry) {
        return any_uses(site.reduction.axes, entry.first) && uses(condition, entry.first);
      });
    });
    Block write = combine_into(site.combiner, site.combiner.results, site.partials, location);
    if (!site.reduction.init.empty())
      write.insert(write.begin(), make_stmt(Reduction{site.reduction.axes, site.reduction.init}, location));
    write = substitute(when(all_of(conditions), write), first);

    // Every work-item needs the result in its own local memory, but only one may write any other.
    Expr writes = boolean(true);
    const auto is_local = [](const Expr& target) { return target->memory->scope == Scope::Local; };
    if (!std::ranges::all_of(site.combiner.results, is_local)) {
      for (const Var& thread : site.combiner.threads) writes = both(writes, equals(ref(thread), 0));
    }
    append(out, when(writes, write));
    return out;
  }

  const Kernel& kernel_;
  std::vector<Var> virtual_threads_;
};

}  // namespace

Block reduce_across_threads(const Kernel& kernel) {
  if (!holds<Reduction>(kernel.body)) return kernel.body;
  const Block body = inline_lets(kernel.body, is_small_arithmetic);
  Lowering lowering(kernel, body);
  return lowering.has_site(body) ? lowering.lower(body, {}) : kernel.body;
}

}  // namespace tir2cl::frontend
