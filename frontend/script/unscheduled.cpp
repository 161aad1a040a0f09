// Gives unscheduled TensorIR kernels to run in. A loop is bound to work-items only if its iterations use disjoint
// elements of all that the nest writes. The other loops run in order, in each work-item:
//
//   for i, k in T.grid(100, 8):            if blockIdx.x * 64 + threadIdx.x < 100:
//       B[i] = B[i] + A[i, k]        =>        i = blockIdx.x * 64 + threadIdx.x
//                                              for k in range(8):
//                                                  B[i] = B[i] + A[i, k]

#include "frontend/script/unscheduled.h"

#include <algorithm>

#include "ir/build.h"
#include "ir/indexing.h"
#include "ir/mutator.h"
#include "ir/scopes.h"
#include "ir/unscheduled.h"

namespace tir2cl::frontend {
namespace {

using namespace ir;

constexpr int64_t kGroupSize = 64;

/// Finds the loops of a nest whose iterations are independent.
class Independence {
 public:
  Independence(const Function& function, const Stmt& nest) : body_(inline_lets({nest}, is_small_arithmetic)) {
    declare_sizes(function, facts_);
    visit(body_, [&](const Stmt& stmt) {
      if (const auto* counted = stmt->as<For>()) facts_.declare_counter(counted->var, counted->min, counted->extent);
      if (const auto* alloc = stmt->as<Alloc>()) own_.insert(alloc->memory);
    });
    written_ = written_memories(body_);
    visit_accesses(body_, [&](const Access& access) {
      if (written_.contains(access.memory) && !own_.contains(access.memory))
        accesses_[access.memory].push_back(is_plain(access) ? access.indices : Exprs());
    });
  }

  /// Whether each memory that is written has an axis on which every access has one index, which tells `var`'s value.
  bool holds_for(const Var& var, const std::unordered_set<Var>& counters) const {
    return std::ranges::all_of(accesses_, [&](const auto& entry) {
      const std::vector<Exprs>& all = entry.second;
      // The channels of a texel are written together, so they stay in one work-item.
      const size_t axes = entry.first->scope == Scope::Texture ? std::min<size_t>(all[0].size(), 3) : all[0].size();
      for (size_t axis = 0; axis < axes; ++axis) {
        const auto agrees = [&](const Exprs& other) {
          return other.size() == all[0].size() && equal(other[axis], all[0][axis]);
        };
        if (std::ranges::all_of(all, agrees) && determines(all[0][axis], var, counters)) return true;
      }
      return false;
    });
  }

 private:
  /// Whether the access is to a scalar of the memory's type, and no index reaches into the next row.
  bool is_plain(const Access& access) {
    const Exprs& indices = access.indices;
    if (access.type != access.memory->type) return false;
    for (size_t axis = 1; axis < indices.size() && access.memory->scope != Scope::Texture; ++axis) {
      if (facts_.decide(both(at_least(indices[axis], 0), less(indices[axis], access.memory->shape[axis]))) != true)
        return false;
    }
    return true;
  }

  /// Whether `index` is a mixed-radix number, whose digits are among `counters` and include `var`.
  bool determines(const Expr& index, const Var& var, const std::unordered_set<Var>& counters) const {
    Linear sum = facts_.linear(index);
    if (sum.factor_of(ref(var)) == 0 || !facts_.range(sum).fits(index->type)) return false;
    std::ranges::sort(sum.terms, {}, &Linear::Term::factor);
    Interval span{0, 0};
    for (const auto& term : sum.terms) {
      if (!counters.contains(term.atom->var) || term.factor <= span.high - span.low) return false;
      span = span + facts_.range(term.atom) * term.factor;
    }
    return true;
  }

  Block body_;
  Simplifier facts_;
  std::unordered_set<Memory> own_, written_;
  /// The indices of each access to a memory that is written, or none where they cannot be compared.
  std::unordered_map<Memory, std::vector<Exprs>> accesses_;
};

/// The kernel that has one work-item for each iteration of `loops`, which runs `statements`.
Stmt launch(const std::vector<const For*>& loops, const Block& statements, Location location) {
  Kernel kernel;
  Exprs extents;
  Expr count = constant(kInt64, 1);
  for (const For* counted : loops) {
    extents.push_back(counted->extent->var ? counted->extent : binary(Op::Max, counted->extent, 0));
    count = count * extents.back();
  }
  const auto known = as_int(count);
  // Arithmetic on symbolic sizes is done in their own type, and the host refuses sizes at which it would overflow.
  const auto has_wide_size = [](const Expr& extent) { return extent->type.bits > 32 && !as_int(extent); };
  const bool is_narrow = known ? *known < INT32_MAX - kGroupSize : std::ranges::none_of(extents, has_wide_size);
  const Type type = is_narrow ? kInt32 : kInt64;
  count = constant(type, 1);
  for (Expr& extent : extents) {
    extent = cast_integer(type, extent);
    count = count * extent;
  }
  const int64_t items = std::clamp<int64_t>(known.value_or(kGroupSize), 1, kGroupSize);
  kernel.axes = {{{false, 0}, make_var(std::string(kUnscheduledAxis), type), floor_div(count + (items - 1), items)},
                 {{true, 0}, make_var("item", type), constant(type, items)}};
  const Expr position = ref(kernel.axes[0].var) * items + ref(kernel.axes[1].var);
  Block body;
  const Exprs indices = unravel(position, extents);
  for (size_t i = 0; i < loops.size(); ++i)
    body.push_back(make_stmt(Let{loops[i]->var, loops[i]->min + cast(loops[i]->var->type, indices[i])}, location));
  append(body, statements);
  kernel.body = when(known == items ? boolean(true) : less(position, count), std::move(body));
  return make_stmt(std::move(kernel), location);
}

Stmt launch_nest(const Function& function, const Stmt& nest) {
  // The outermost loops, as far as each holds only the next and the host knows their bounds.
  std::vector<Stmt> loops;
  std::unordered_set<Var> counters;
  Block body{nest};
  const auto varies = [&](const Expr& part) { return may_fault(part) || counters.contains(part->var); };
  while (body.size() == 1 && body[0]->as<For>() != nullptr && !holds<Jump>(body)) {
    const For& counted = *body[0]->as<For>();
    if (contains(counted.min, varies) || contains(counted.extent, varies)) break;
    loops.push_back(body[0]);
    counters.insert(counted.var);
    body = counted.body;
  }
  const Independence independence(function, nest);
  std::vector<const For*> bound;
  for (size_t i = loops.size(); i-- > 0;) {
    For counted = *loops[i]->as<For>();
    if (is_constant(counted.extent, 1) || independence.holds_for(counted.var, counters)) {
      bound.insert(bound.begin(), loops[i]->as<For>());
      continue;
    }
    counted.body = std::move(body);
    body = {make_stmt(std::move(counted), loops[i]->location)};
  }
  return launch(bound, body, nest->location);
}

bool reads_memory(const Stmt& stmt) {
  bool found = false;
  for_each_expr(stmt, [&](const Expr& expr) { found |= expr->reads_memory; });
  return found;
}

/// `rehomed` gets the memories that move to the host, and so become global.
Block launch_each(const Function& function, const Block& block, std::unordered_map<Memory, Memory>& rehomed) {
  Block out;
  for (auto position = block.begin(); position != block.end(); ++position) {
    const Stmt& stmt = *position;
    const auto* alloc = stmt->as<Alloc>();
    if (alloc != nullptr && is_on_chip(alloc->memory))
      rehomed[alloc->memory] = with_scope(alloc->memory, Scope::Global);
    const bool is_definition = alloc != nullptr || stmt->as<Let>() != nullptr;
    if ((is_definition || stmt->as<Assert>() != nullptr || stmt->as<If>() != nullptr) && !reads_memory(stmt)) {
      out.push_back(
          map_parts(stmt, nullptr, [&](const Block& inner) { return launch_each(function, inner, rehomed); }));
    } else if (is_definition) {
      // A value from memory cannot pass from one kernel to the next.
      out.push_back(launch({}, {position, block.end()}, stmt->location));
      break;
    } else {
      out.push_back(launch_nest(function, stmt));
    }
  }
  return out;
}

bool returns(const Block& body) {
  bool found = false;
  visit(body,
        [&](const Stmt& stmt) { found |= stmt->as<Jump>() != nullptr && stmt->as<Jump>()->kind == Jump::Return; });
  return found;
}

}  // namespace

Block launch_unscheduled(const Function& function, const Block& body) {
  // A `return` ends the function, which it can do only from a kernel that holds all of the function.
  if (returns(body)) return {launch({}, body, function.location)};
  std::unordered_map<Memory, Memory> rehomed;
  const Block launches = launch_each(function, body, rehomed);
  // With no threads in the text, shared memory inside a loop belongs to one iteration.
  visit(launches, [&](const Stmt& stmt) {
    const auto* alloc = stmt->as<Alloc>();
    if (alloc != nullptr && alloc->memory->scope == Scope::Shared)
      rehomed.try_emplace(alloc->memory, with_scope(alloc->memory, Scope::Local));
  });
  return replace_memories(launches, rehomed);
}

}  // namespace tir2cl::frontend
