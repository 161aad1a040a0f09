// Guards each access that may fall outside its memory, so that a read there gives zero and a store is dropped. Here `A`
// has 64 elements.
//
// Before:
//   with T.launch_thread("threadIdx.x", 64) as t:
//       B[t] = A[t] + A[t + 1]
// After:
//   with T.launch_thread("threadIdx.x", 64) as t:
//       B[t] = A[t] + T.if_then_else(t < 63, A[t + 1], T.float32(0.0))
//
// Range analysis proves most accesses safe. Where it cannot, the index is evaluated at every point if there are few,
// and at a sample otherwise. A point outside gives a warning.

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "codegen/finish/passes.h"
#include "codegen/finish/row_major.h"
#include "codegen/launch.h"
#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// Where ranges cannot decide, an access is tried at up to this many points. If that is all of them, it is a proof.
constexpr int64_t kMaxPoints = 1 << 14;
constexpr size_t kSampledPoints = 256;

/// One index that must lie from 0 to `limit - 1`.
struct Bound {
  Expr index;
  Expr limit;
  /// What the index counts, for messages.
  const char* unit;
};

/// How many elements of `unit`'s width the memory holds.
Expr size_of(const Memory& memory, Type unit) {
  const Expr count = element_count(memory);
  return unit.bits == memory->type.bits ? count : floor_div(count * memory->type.bits, unit.bits);
}

struct Trial {
  bool is_exhaustive = false;
  /// The largest value outside that the index was seen to take.
  std::optional<int64_t> outside;
};

class Guard : public Mutator {
 public:
  Guard(const Function& function, const Context& context, std::optional<Scope> only)
      : context_(context), only_(only), host_(function.parameters.begin(), function.parameters.end()) {
    host_.insert(function.sizes.begin(), function.sizes.end());
  }
  using Mutator::mutate;

 private:
  Expr mutate(const Expr& original) override {
    if (!original->reads_memory) return original;
    Expr expr = Mutator::mutate(original);
    if (expr->op != Op::Load) return expr;
    const Exprs lanes = conditions({expr->memory, expr->args, expr->type, false, expr->location});
    if (lanes.size() == 1) return guarded(lanes[0], expr);
    return per_lane(expr->type.lanes, [&](int lane) {
      return guarded(lanes[lane],
                     load(expr->memory, {lane_of(expr->args[0], lane)}, expr->type.element(), expr->location));
    });
  }

  void mutate(const Stmt& original, Block& out) override {
    note_variables(original);
    if (const auto* reduce = original->as<AllReduce>()) return guard_all_reduce(*reduce, original->location, out);
    Mutator::mutate(original, out);
    const Stmt stmt = out.back();
    const auto* let = stmt->as<Let>();
    const Expr effect = let != nullptr                    ? let->value
                        : stmt->as<Evaluate>() != nullptr ? stmt->as<Evaluate>()->value
                                                          : nullptr;
    if (stmt->as<Store>() != nullptr) {
      out.pop_back();
      guard_store(stmt, out);
    } else if (effect && effect->op == Op::Atomic) {
      const Expr inside = conditions({effect->memory, {effect->args[0]}, effect->type, true, stmt->location})[0];
      if (is_constant(inside, 1)) return;
      out.pop_back();
      append(out, let != nullptr ? bind_when(inside, *let, stmt->location) : when(inside, {stmt}));
    }
  }

  void note_variables(const Stmt& stmt) {
    const auto* counted = stmt->as<For>();
    if (counted != nullptr && as_int(counted->min) && as_int(counted->extent)) counters_.insert(counted->var);
    if (kernel != nullptr) return;
    if (counted != nullptr) host_.insert(counted->var);
    if (const auto* let = stmt->as<Let>()) host_.insert(let->var);
    if (const auto* launch = stmt->as<Kernel>()) {
      warned_.clear();
      for (const auto& axis : launch->axes) {
        if (as_int(axis.extent)) counters_.insert(axis.var);
      }
    }
  }

  void guard_all_reduce(AllReduce reduce, Location location, Block& out) {
    for (Expr& value : reduce.values) value = assuming(reduce.condition, true, [&] { return mutate(value); });
    reduce.condition = mutate(reduce.condition);
    Block after;
    for (Expr& result : reduce.results) {
      if (mutate(result) == result) continue;
      const Memory held = make_memory("reduced", result->type, Scope::Local, result->type.lanes);
      const Expr whole = read(held, dense(int32(0), result->type.lanes));
      out.push_back(make_stmt(Alloc{held}, location));
      after.push_back(make_stmt(Store{result->memory, result->args, whole}, location));
      result = whole;
    }
    out.push_back(make_stmt(std::move(reduce), location));
    append(out, mutate(after));
  }

  void guard_store(const Stmt& stmt, Block& out) {
    const Store& whole = *stmt->as<Store>();
    const Location location = stmt->location;
    const Exprs lanes = conditions({whole.memory, whole.indices, whole.value->type, true, location});
    if (lanes.size() == 1) return append(out, when(lanes[0], {stmt}));
    // Both are computed first, since a lane's store may change what they read.
    const Expr value = hold(whole.memory->name + "_value", whole.value, location, out);
    Block stores;
    for (int lane = 0; lane < value->type.lanes; ++lane) {
      Expr index = lane_of(whole.indices[0], lane);
      Expr inside = lanes[lane];
      if (index->reads_memory) index = hold("index", index, location, out);
      if (inside->reads_memory) inside = hold("inside", inside, location, out);
      append(stores, when(inside, {store(whole.memory, index, lane_of(value, lane), location)}));
    }
    append(out, stores);
  }

  /// When the access is inside its memory: one condition for all of it, or one per lane.
  Exprs conditions(const Access& access) {
    const Memory& memory = access.memory;
    if (only_ && memory->scope != *only_) return {boolean(true)};
    if (memory->scope == Scope::Texture) {
      const Image& image = memory->image;
      Expr inside = check(access, {access.indices[2], image.layers, "layer"});
      // The sampler gives zero outside the image, but TVM's images may be larger than their textures.
      if (!access.is_write && !context_.options.uses_tvm_memory()) return {inside};
      inside = both(inside, check(access, {access.indices[0], image.width, "column"}));
      return {both(inside, check(access, {access.indices[1], image.height, "row"}))};
    }
    const Expr& index = access.indices[0];
    const Expr size = size_of(memory, access.type);
    const auto fixed_size = as_int(size);
    if (fixed_size && facts.range(index).within({0, Wide{*fixed_size} - 1})) return {boolean(true)};
    const int lanes = access.type.lanes;
    const Expr base = dense_base(index);
    const auto is_proved = [&](const Expr& first, int count) {
      return !fixed_size && access.type.bits == memory->type.bits && is_inside_each_axis(memory, first, count, facts);
    };
    if (base && is_proved(base, lanes)) return {boolean(true)};
    if (base && (lanes == 1 || (facts.sum_of(base).common_factor() % lanes == 0 &&
                                facts.sum_of(size).common_factor() % lanes == 0))) {
      return {check(access, {base, size, "index"}, lanes - 1)};
    }
    Exprs each(lanes);
    for (int lane = lanes - 1; lane >= 0; --lane) {
      const Expr element = lane_of(index, lane);
      each[lane] = is_proved(element, 1) ? boolean(true) : check(access, {element, size, "index"});
    }
    return std::ranges::all_of(each, [](const Expr& inside) { return is_constant(inside, 1); }) ? Exprs{each[0]} : each;
  }

  /// The condition for one bound, with a warning if it is seen to fail. `reach` is the vector's last lane.
  Expr check(const Access& access, const Bound& bound, int reach = 0) {
    const Expr limit = facts.simplify_index(bound.limit);
    if (as_int(limit) && facts.range(bound.index).within({0, Wide{limit->int_value} - 1})) return boolean(true);
    const Expr index =
        bound.index->type.kind == Type::Int && bound.index->type.bits >= 32 ? bound.index : cast(kInt64, bound.index);
    Expr inside = facts.simplify(both(decided(at_least(index, 0)), decided(less(index, limit))));
    if (is_constant(inside, 1)) return inside;
    const Trial trial = search(facts.simplify(index), inside);
    if (trial.is_exhaustive && !trial.outside) return boolean(true);
    const bool is_texel_read = access.memory->scope == Scope::Texture && !access.is_write;
    if (trial.outside && as_int(limit) && !is_texel_read) {
      const std::string text =
          fmt::format("`{}` is {} at {} {}, but has only {}", access.memory->name, access.is_write ? "written" : "read",
                      bound.unit, Wide{*trial.outside} + (*trial.outside < 0 ? 0 : reach), limit->int_value);
      if (warned_.insert(access.memory).second || access.is_write)
        context_.warn(access.location, text,
                      access.is_write ? "stores outside a buffer are dropped" : "reads outside a buffer give zero");
    }
    return can_be_computed(inside) ? inside : boolean(true);
  }

  /// Comparisons of values from memory are not simplified, so their ranges are tried here.
  Expr decided(const Expr& comparison) const {
    if (!comparison->reads_memory) return comparison;
    const Interval difference = facts.range(comparison->args[0]) - facts.range(comparison->args[1]);
    return (comparison->op == Op::Less ? difference.high < 0 : difference.low >= 0) ? boolean(true) : comparison;
  }

  /// A kernel with TVM's arguments may lack the sizes that a guard needs. It then trusts its caller, as TVM's does.
  bool can_be_computed(const Expr& condition) const {
    if (kernel == nullptr || !has_fixed_interface(*kernel)) return true;
    return !contains(condition, [&](const Expr& part) {
      return part->var && host_.contains(part->var) && std::ranges::count(kernel->arguments, Parameter(part->var)) == 0;
    });
  }

  /// Looks for values of the variables that satisfy the enclosing conditions and not `inside`.
  Trial search(const Expr& index, const Expr& inside) {
    const Expr reached = all_of(guards);
    if (index->reads_memory || reached->reads_memory) return {};
    std::vector<std::pair<Var, int64_t>> extents;
    Bindings shifts;
    Wide points = 1;
    bool is_known = true;
    visit(make(Op::Select, {both(reached, inside), index, index}), [&](const Expr& part) {
      if (!part->var || shifts.contains(part->var)) return;
      is_known &= counters_.contains(part->var);
      if (!is_known) return;
      const Interval values = facts.range(part);
      extents.emplace_back(part->var, values.high - values.low + 1);
      shifts[part->var] = part + static_cast<int64_t>(values.low);
      points = std::min<Wide>(points * extents.back().second, kMaxPoints + 1);
    });
    if (!is_known) return {};
    Trial trial{points <= kMaxPoints};
    Table table = trial.is_exhaustive ? Table::grid(extents, 0, static_cast<size_t>(points)) : sample(extents);
    const Column* fails = table.evaluate(substitute(both(reached, negate(inside)), shifts));
    const Column* values = table.evaluate(substitute(index, shifts));
    if (fails == nullptr || values == nullptr) return {};
    for (size_t i = 0; i < fails->size(); ++i) {
      if ((*fails)[i] != 0) trial.outside = std::max((*values)[i], trial.outside.value_or(INT64_MIN));
    }
    return trial;
  }

  /// The first and the last point, then points that favour the ends of each range.
  static Table sample(const std::vector<std::pair<Var, int64_t>>& extents) {
    std::minstd_rand random;
    Table table(kSampledPoints);
    for (const auto& [var, extent] : extents) {
      Column values{0, extent - 1};
      while (values.size() < kSampledPoints)
        values.push_back(random() % 3 == 0 ? random() % extent : values[random() % 2]);
      table.set(var, std::move(values));
    }
    return table;
  }

  const Context& context_;
  std::optional<Scope> only_;
  std::unordered_set<Parameter> host_;
  /// The variables that take every value of a constant range.
  std::unordered_set<Var> counters_;
  /// Unrolled text repeats one read on many lines, so each kernel gets one warning for each memory that it reads.
  std::unordered_set<Memory> warned_;
};

class StoreChecker : public StatementMutator {
 public:
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    const auto* counted = stmt->as<For>();
    if (stmt->as<If>() != nullptr || stmt->as<While>() != nullptr ||
        (counted != nullptr && facts.range(counted->extent).low <= 0))
      return;
    const auto* store = stmt->as<Store>();
    if (store == nullptr) return Mutator::mutate(stmt, out);
    const Memory& memory = store->memory;
    const Image& image = memory->image;
    const Exprs limits = memory->scope == Scope::Texture ? Exprs{image.width, image.height, image.layers}
                                                         : Exprs{size_of(memory, store->value->type)};
    for (size_t i = 0; i < limits.size(); ++i) {
      const int64_t limit = as_int(limits[i]).value_or(INT64_MAX);
      if (facts.range(store->indices[i]).within({0, limit - 1})) continue;
      const Interval values = facts.range(facts.simplify(store->indices[i]));
      if (values.overlaps({0, limit - 1}) || limit == 0) continue;
      throw ProgramError(
          stmt->location,
          fmt::format("this store is always outside `{}`: its {} is {}, and the extent is {}", memory->name,
                      limits.size() == 1 ? "index" : std::array{"column", "row", "layer"}[i], describe(values),
                      as_int(limits[i]) ? std::to_string(limit) : "symbolic"));
    }
  }

  static std::string describe(Interval values) {
    const auto text = [](Wide end) { return static_cast<int64_t>(std::clamp<Wide>(end, INT64_MIN, INT64_MAX)); };
    return values.is_point() ? std::to_string(text(values.low))
                             : fmt::format("{} to {}", text(values.low), text(values.high));
  }
};

}  // namespace

Function guard_bounds(Function function, const Context& context, std::optional<Scope> only) {
  Guard guard(function, context, only);
  return guard.mutate(std::move(function));
}

void refuse_stores_outside(const Function& function) { StoreChecker().mutate(function); }

}  // namespace tir2cl::codegen
