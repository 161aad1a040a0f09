#include <algorithm>
#include <map>

#include "codegen/lower/schedule.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using Loops = std::vector<const For*>;

/// Where one memory lives, and what is used of it there.
struct Region {
  Memory memory;
  /// The loops around all of its accesses, whose iterations pass nothing to each other through it.
  Loops loops;
  /// How many of those stand around its Alloc.
  size_t declared_depth = 0;
  bool is_used = false;
  /// Local memory is private to a work-item only if each one touches elements of its own.
  bool is_exchanged = false;

  struct Axis {
    /// The part of every index that is constant while the memory lives. Nothing if the accesses disagree on it.
    std::optional<Linear> origin;
    Interval offsets;
    /// The part of those that is written.
    std::optional<Interval> written;
  };
  std::vector<Axis> axes;
  Memory compacted;
};

class Regions {
 public:
  Region* find(const Memory& memory) {
    if (memory->scope != Scope::Local && memory->scope != Scope::Shared && !positions_.contains(memory)) return nullptr;
    return &declare(memory);
  }
  Region& declare(const Memory& memory) {
    const auto [position, is_new] = positions_.try_emplace(memory, all.size());
    if (is_new) all.push_back({memory});
    return all[position->second];
  }

  std::vector<Region> all;

 private:
  std::unordered_map<Memory, size_t> positions_;
};

/// Finds each region's loops. `carried` holds the expressions that say when an accumulation starts.
void place(const Block& block, Loops& loops, const Exprs& carried, Regions& regions) {
  for (const Stmt& stmt : block) {
    if (const auto* alloc = stmt->as<Alloc>(); alloc != nullptr && alloc->memory->scope != Scope::Constant) {
      regions.declare(alloc->memory).declared_depth = loops.size();
    }
    for_each_access(stmt, [&](const Access& access) {
      Region* region = regions.find(access.memory);
      if (region == nullptr) return;
      if (std::exchange(region->is_used, true)) {
        region->loops.erase(std::ranges::mismatch(region->loops, loops).in1, region->loops.end());
        return;
      }
      // Unless it starts by being written in every iteration of a loop, it may hold a value from the last one.
      const auto carries = [&](const For* counted) {
        const auto varies = [&](const Expr& expr) { return uses(expr, counted->var); };
        return counted->kind != For::Thread && counted->kind != For::VirtualThread &&
               (!access.is_write ||
                (std::ranges::any_of(carried, varies) && std::ranges::none_of(access.indices, varies)));
      };
      const auto declared = loops.begin() + static_cast<ptrdiff_t>(region->declared_depth);
      region->loops.assign(loops.begin(), std::find_if(declared, loops.end(), carries));
    });
    Exprs inner = carried;
    if (const auto* reduction = stmt->as<Reduction>())
      inner.insert(inner.end(), reduction->axes.begin(), reduction->axes.end());
    if (const auto* branch = stmt->as<If>()) inner.push_back(branch->condition);
    const auto* counted = stmt->as<For>();
    if (counted != nullptr) loops.push_back(counted);
    for_each_block(stmt, [&](const Block& body) { place(body, loops, inner, regions); });
    if (counted != nullptr) loops.pop_back();
  }
}

/// Finds each region's axes.
class Surveyor : public Mutator {
 public:
  Surveyor(const Block& nest, const std::vector<Kernel::Axis>& axes, const Facts& host, Regions& regions)
      : axes_(axes), regions_(regions) {
    static_cast<Facts&>(facts) = host;
    for (const auto& axis : axes) count(axis.var, constant(axis.var->type, 0), axis.extent);
    visit(nest, [&](const Stmt& stmt) {
      if (const auto* let = stmt->as<Let>()) inner_.insert(let->var);
      if (const auto* counted = stmt->as<For>()) inner_.insert(counted->var);
    });
    Mutator::mutate(nest);
  }

 private:
  Expr mutate(const Expr& expr) override {
    if (expr->memory)
      survey(expr->memory, expr->op == Op::Load ? expr->args : Exprs{expr->args[0]}, expr->type, is_result_);
    return expr->reads_memory ? Mutator::mutate(expr) : expr;
  }

  void mutate(const Stmt& stmt, Block& out) override {
    if (const auto* store = stmt->as<Store>()) survey(store->memory, store->indices, store->value->type, true);
    is_result_ = stmt->as<AllReduce>() != nullptr;
    const Facts::Scope scope(facts);
    if (const auto* counted = stmt->as<For>(); counted != nullptr && counted->kind == For::Thread) {
      facts.assume(less(ref(std::ranges::find(axes_, counted->tag, &Kernel::Axis::tag)->var), counted->extent));
    }
    Mutator::mutate(stmt, out);
  }

  bool is_item(const Expr& expr) const {
    return std::ranges::any_of(axes_, [&](const auto& axis) { return axis.tag.is_item && axis.var == expr->var; });
  }

  bool changes_in(const Region& region, const Expr& atom) const {
    const bool is_shared = region.memory->scope == Scope::Shared;
    return atom->reads_memory || contains(atom, [&](const Expr& part) {
             if (is_item(part)) return is_shared;
             const auto around = std::ranges::find(region.loops, part->var, &For::var);
             return around != region.loops.end() ? is_shared && (*around)->kind == For::VirtualThread
                                                 : inner_.contains(part->var);
           });
  }

  void survey(const Memory& memory, const Exprs& indices, Type type, bool is_write) {
    Region* region = regions_.find(memory);
    if (region == nullptr) return;
    const bool is_first = region->axes.empty();
    region->axes.resize(std::max<size_t>(memory->shape.size(), 1));
    const bool by_axis =
        indices.size() == memory->shape.size() && type.element() == memory->type && dense_base(indices.back());
    for (size_t i = 0; i < region->axes.size(); ++i) {
      auto& [origin, offsets, written] = region->axes[i];
      if (!by_axis) {
        origin.reset();
        continue;
      }
      const Linear index = facts.sum_of(dense_base(indices[i]));
      const Linear fixed = index.only([&](const auto& term) { return !changes_in(*region, term.atom); });
      const Interval values = facts.range(index - fixed) + Interval{0, indices[i]->type.lanes - 1};
      offsets = is_first ? values : join(offsets, values);
      if (is_write) written = join(written.value_or(values), values);
      if (is_first) origin = fixed;
      if (!origin || (*origin - fixed).is_constant()) continue;
      for (const auto& term : (*origin - fixed).terms) {
        region->is_exchanged |= contains(term.atom, [&](const Expr& part) { return is_item(part); });
      }
      origin.reset();
    }
  }

  const std::vector<Kernel::Axis>& axes_;
  Regions& regions_;
  std::unordered_set<Var> inner_;
  /// The loads of an all-reduce name what it writes.
  bool is_result_ = false;
};

void shrink(Region& region) {
  MemoryNode node = *region.memory;
  // A buffer of a block inside thread loops has no scope of its own. It is as private as the place where it stands.
  if (node.scope == Scope::Global) {
    const auto declared = region.loops.begin() + static_cast<ptrdiff_t>(region.declared_depth);
    const bool in_item = std::any_of(region.loops.begin(), declared, [](const For* around) {
      return around->kind == For::Thread && around->tag.is_item;
    });
    node.scope = in_item ? Scope::Local : Scope::Shared;
    region.axes.clear();
  }
  for (size_t i = 0; i < std::min(node.shape.size(), region.axes.size()); ++i) {
    std::optional<Linear>& origin = region.axes[i].origin;
    const Interval offsets = region.axes[i].offsets;
    const std::optional<Interval>& written = region.axes[i].written;
    // A window that slides with a loop may be read where an earlier iteration wrote it.
    const auto slides = [&](const For* around) {
      return around->kind != For::Thread && around->kind != For::VirtualThread &&
             uses(to_expr(*origin, kInt64), around->var);
    };
    if (origin && written && !offsets.within(*written) && std::ranges::any_of(region.loops, slides)) origin.reset();
    const Wide extent = offsets.high - offsets.low + 1;
    if (origin && extent < as_int(node.shape[i]).value_or(INT32_MAX)) {
      node.shape[i] = int32(static_cast<int64_t>(extent));
    } else {
      origin.reset();
    }
  }
  region.compacted = std::make_shared<MemoryNode>(std::move(node));
}

Block allocate(const Block& block, const For* innermost, const std::vector<Region>& regions) {
  Block out;
  for (const Region& region : regions) {
    const Var home = region.loops.empty() ? nullptr : region.loops.back()->var;
    if (region.is_used && home == (innermost != nullptr ? innermost->var : nullptr)) {
      out.push_back(make_stmt(Alloc{region.compacted}, region.memory->location));
    }
  }
  const BlockMap search = [&](const Block& body) {
    Block rest;
    for (const Stmt& stmt : body) {
      const auto* counted = stmt->as<For>();
      if (const auto* alloc = stmt->as<Alloc>(); alloc != nullptr && alloc->memory->scope != Scope::Constant) continue;
      const BlockMap inside = [&](const Block& inner) { return allocate(inner, counted, regions); };
      rest.push_back(map_parts(stmt, nullptr, counted != nullptr ? inside : search));
    }
    return rest;
  };
  append(out, search(block));
  return out;
}

}  // namespace

Block compact_memory(const Block& nest, const std::vector<Kernel::Axis>& axes, const Facts& host, bool may_share) {
  Regions regions;
  Loops loops;
  place(nest, loops, {}, regions);
  const Surveyor surveyor(nest, axes, host, regions);

  std::unordered_map<Memory, Memory> promoted;
  for (Region& region : regions.all) {
    if (region.is_used) shrink(region);
    if (!may_share || !region.is_exchanged || region.memory->scope != Scope::Local) continue;
    promoted[region.memory] = with_scope(region.memory, Scope::Shared);
  }
  if (!promoted.empty()) return compact_memory(replace_memories(nest, promoted), axes, host, may_share);

  const Block moved = map_accesses(nest, [&](Memory& memory, Exprs& indices, Type) {
    const Region* region = regions.find(memory);
    if (region == nullptr) return;
    memory = region->compacted;
    for (size_t i = 0; i < std::min(indices.size(), region->axes.size()); ++i) {
      const auto& [origin, offsets, written] = region->axes[i];
      if (origin) indices[i] = indices[i] - to_expr(*origin + offsets.low, indices[i]->type.element());
    }
  });
  return allocate(moved, nullptr, regions.all);
}

}  // namespace tir2cl::codegen
