#include "verify/interpreter/translate.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "verify/interpreter/expressions.h"
#include "verify/interpreter/operations.h"

namespace tir2cl::ir::interpreter {
namespace {

constexpr Type kUInt64 = unsigned_type(64);
constexpr int64_t kMaxReplicas = 1 << 16;
constexpr int64_t kMaxUnrolledStatements = 256;

/// The extent of a loop whose iterations get lanes of their own, and otherwise 0.
int64_t virtual_threads(const For& loop, const Bindings& host) {
  if (loop.kind != For::VirtualThread || !is_known(loop.extent, host)) return 0;
  return std::max<int64_t>(evaluate_integer(loop.extent, host), 0);
}

/// The statements that a block has once its loops are unrolled. More than the limit if some loop is not marked for
/// that.
int64_t unrolled_size(const Block& block);

int64_t unrolled_size(const For& loop) {
  const int64_t extent = as_int(loop.extent).value_or(0);
  if ((loop.kind != For::Unrolled && loop.kind != For::Vectorized) || extent < 1 || extent > kMaxUnrolledStatements)
    return kMaxUnrolledStatements + 1;
  return extent * unrolled_size(loop.body);
}

int64_t unrolled_size(const Block& block) {
  int64_t size = 0;
  for (const Stmt& stmt : block) {
    if (const auto* loop = stmt->as<For>()) {
      size += unrolled_size(*loop);
    } else {
      ++size;
      for_each_block(stmt, [&](const Block& inner) { size += unrolled_size(inner); });
    }
    if (size > kMaxUnrolledStatements) return kMaxUnrolledStatements + 1;
  }
  return std::max<int64_t>(size, 1);
}

/// The iterations over a register tile read the same operands many times. Once they are unrolled, they share loads.
bool is_worth_unrolling(const For& loop) { return unrolled_size(loop) <= kMaxUnrolledStatements; }

class Translator : ExprTranslator {
 public:
  using ExprTranslator::ExprTranslator;

  void translate_launch(const Block& body, const RegionMaker& make_region) && {
    declare_regions(body, make_region);
    const Value item = builder_.effect(effects::item_number(), {});
    for (const Grid::Axis& axis : launch_.grid.axes) {
      const Type type = axis.var->type;
      const Value position =
          axis.extent == 1 ? builder_.constant(0)
                           : math_.binary(Op::FloorMod, math_.binary(Op::FloorDiv, item, axis.stride), axis.extent);
      variables_[axis.var] = {
          math_.binary(Op::Add, type, math_.cast(kInt32, type, position), math_.integer(type, axis.first))};
    }
    if (holds<Jump>(body) || holds<While>(body)) declare_state();
    run(body);
    launch_.bytecode = std::move(builder_).finish();
  }

 private:
  /// What a lane is doing: running, or on its way to where a Jump leads.
  enum State : uint8_t { Running, Breaking, Continuing, Returning };

  void declare_regions(const Block& body, const RegionMaker& make_region) {
    std::unordered_set<Memory> allocated;
    visit(body, [&](const Stmt& stmt) {
      if (const auto* alloc = stmt->as<Alloc>()) allocated.insert(alloc->memory);
    });
    visit_accesses(body, [&](const Access& access) {
      if (!regions_.contains(access.memory)) add_region(make_region(access.memory, allocated.contains(access.memory)));
      Region& region = launch_.regions[regions_[access.memory]];
      (access.is_write ? region.is_written : region.is_read) = true;
    });
    for (uint32_t region = 0; region < launch_.regions.size(); ++region) {
      if (launch_.regions[region].sharing >= Region::Group)
        builder_.effect(effects::forget(), {}, add_site({.region = region}));
    }
  }

  void declare_state() {
    state_ = std::make_shared<const MemoryNode>(MemoryNode{.type = kInt32, .scope = Scope::Local});
    const Scoped one_per_lane(virtual_threads_, launch_.grid.replicas);
    add_region(
        {.layout = {.memory = state_, .cells = 1, .cell_bits = 32}, .sharing = Region::Item, .is_written = true});
    set_state(Running);
  }

  Value is_in_state(State state) { return math_.binary(Op::Equal, load(state_, {int32(0)}, kInt32, {})[0], state); }
  void set_state(State state) { store(state_, {int32(0)}, kInt32, {builder_.constant(state)}, {}); }

  void resume_after(State state) {
    const Scoped mask(mask_, math_.both(mask_, is_in_state(state)));
    set_state(Running);
  }

  /// Gives whether a Jump stands anywhere in the block.
  bool run(const Block& block) {
    const Scoped mask(mask_, mask_);
    const size_t jumps_at_start = jumps_;
    for (const Stmt& stmt : block) {
      const size_t jumps_before = jumps_;
      std::visit([&](const auto& form) { run(form, stmt->location); }, stmt->form);
      if (jumps_ != jumps_before) mask_ = math_.both(mask_, is_in_state(Running));
    }
    return jumps_ != jumps_at_start;
  }

  /// Leaves the scope unless `condition` holds for an active lane, and keeps only those lanes.
  void require(Value condition) {
    if (!builder_.is_uniform(condition)) condition = mask_ = math_.both(mask_, condition);
    builder_.exit_unless(condition);
  }

  void run_if(Value condition, const Block& block) {
    if (block.empty() || builder_.constant_bits(condition) == 0) return;
    const Scoped mask(mask_, mask_);
    builder_.open();
    require(condition);
    run(block);
    builder_.close();
  }

  /// `enter` takes the iteration's number, and requires what lets a lane go on.
  void run_loop(const Block& body, bool may_jump, const std::function<void(Value)>& enter) {
    {
      const Scoped mask(mask_, mask_);
      const Value iteration = builder_.open_loop();
      if (may_jump) require(is_in_state(Running));
      enter(iteration);
      if (run(body)) resume_after(Continuing);
      builder_.close();
    }
    if (may_jump) resume_after(Breaking);
  }

  void run(const Let& let, Location /*location*/) { variables_[let.var] = translate(let.value); }

  void run(const Alloc& alloc, Location /*location*/) {
    const auto entry = regions_.find(alloc.memory);
    if (entry == regions_.end() || launch_.regions[entry->second].sharing != Region::Item) return;
    set_copies(entry->second);
    forget_loads(entry->second);
    builder_.effect(effects::forget(), {}, add_site({.region = entry->second}));
  }

  void run(const Store& form, Location location) {
    store(form.memory, form.indices, form.value->type, translate(form.value), location);
  }

  void run(const Evaluate& form, Location /*location*/) { translate(form.value); }

  void run(const If& form, Location /*location*/) {
    const Value condition = scalar(form.condition);
    run_if(condition, form.then_body);
    if (!form.else_body.empty()) run_if(math_.invert(kBool, condition), form.else_body);
  }

  void run(const For& loop, Location /*location*/) {
    const Type type = loop.var->type;
    const Value first = scalar(loop.min);
    const auto bind = [&](Value offset) { variables_[loop.var] = {math_.binary(Op::Add, type, first, offset)}; };
    const bool may_jump = state_ && holds<Jump>(loop.body);
    if (const int64_t count = virtual_threads(loop, host_); count > 1) {
      const Value replica = math_.binary(Op::FloorDiv, lane_number_, virtual_threads_);
      bind(math_.cast(kInt32, type, math_.binary(Op::FloorMod, replica, count)));
      const Scoped threads(virtual_threads_, virtual_threads_ * count);
      if (run(loop.body)) resume_after(Continuing);
      if (may_jump) resume_after(Breaking);
      return;
    }
    const Value extent = scalar(loop.extent);
    const std::optional<uint64_t> count = builder_.constant_bits(extent);
    if (!may_jump && (count == 1 || is_worth_unrolling(loop))) {
      for (int64_t offset = 0; offset < static_cast<int64_t>(count.value()); ++offset) {
        bind(math_.integer(type, offset));
        run(loop.body);
      }
      return;
    }
    run_loop(loop.body, may_jump, [&](Value iteration) {
      const Value offset = math_.cast(kUInt64, type, iteration);
      require(math_.binary(Op::Less, type, offset, extent));
      bind(offset);
    });
  }

  void run(const While& loop, Location location) {
    builder_.effect(effects::enter_while(), {}, add_site({location}));
    run_loop(loop.body, true, [&](Value /*iteration*/) {
      const Value condition = builder_.varying(scalar(loop.condition));
      {
        const Scoped finished(mask_, math_.both(mask_, math_.invert(kBool, condition)));
        set_state(Breaking);
      }
      require(condition);
    });
    builder_.effect(effects::leave_while(), {});
  }

  void run(const Jump& jump, Location /*location*/) {
    set_state(jump.kind == Jump::Break ? Breaking : jump.kind == Jump::Continue ? Continuing : Returning);
    ++jumps_;
  }

  void run(const Assert& form, Location location) {
    report_if(effects::failed_assertion(), math_.invert(kBool, scalar(form.condition)),
              {.location = location, .message = form.message});
  }

  void run(const Barrier& /*form*/, Location location) {
    for (uint32_t region = 0; region < launch_.regions.size(); ++region) forget_loads(region);
    builder_.effect(effects::barrier(), {builder_.varying(mask_)}, add_site({location}));
  }

  /// Combines each lane's `values` with those of the lane `distance` further on, where `has_partner`.
  void combine(const AllReduce& form, std::vector<Values>& values, int64_t distance, Value has_partner) {
    const Scoped mask(mask_, math_.both(mask_, has_partner));
    for (size_t i = 0; i < values.size(); ++i) {
      variables_[form.left[i]] = values[i];
      variables_[form.right[i]] = fetch(form.values[i]->type, values[i], math_.binary(Op::Add, lane_number_, distance));
    }
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = select(form.values[i]->type, has_partner, translate(form.combined[i]), values[i]);
  }

  Values fetch(Type type, Values values, Value lane) {
    for (Value& value : values) value = builder_.pure(operations::shuffle(type.bits == 64), {value, lane});
    return values;
  }

  Values select(Type type, Value condition, Values values, const Values& others) {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = math_.select(type.element(), condition, values[i], others[i]);
    return values;
  }

  void run(const AllReduce& form, Location location) {
    const Value takes_part = math_.both(mask_, scalar(form.condition));
    std::vector<Values> values;
    for (size_t i = 0; i < form.values.size(); ++i) {
      const Values identity = translate(form.identities[i]);
      const Scoped mask(mask_, takes_part);
      values.push_back(select(form.values[i]->type, takes_part, translate(form.values[i]), identity));
    }
    for (const Grid::Axis& axis : launch_.grid.axes) {
      if (std::ranges::find(form.threads, axis.var) == form.threads.end()) continue;
      // A tree, whose root is the first work-item on the axis.
      const int64_t stride = axis.stride * launch_.grid.replicas;
      const Value rank = math_.cast(axis.var->type, kInt32, variables_[axis.var][0]);
      for (int64_t step = 1; step < axis.extent; step *= 2)
        combine(form, values, step * stride, math_.binary(Op::Less, rank, axis.extent - step));
      const Value root = math_.binary(Op::Sub, kInt32, lane_number_, math_.binary(Op::Mul, rank, stride));
      for (size_t i = 0; i < values.size(); ++i) values[i] = fetch(form.values[i]->type, values[i], root);
    }
    for (size_t i = 0; i < values.size(); ++i)
      store(form.results[i]->memory, form.results[i]->args, form.results[i]->type, values[i], location);
  }

  void run(const Reduction& form, Location /*location*/) {
    Value is_first = builder_.constant(1);
    for (const Expr& axis : form.axes) {
      is_first = math_.both(is_first, math_.binary(Op::Equal, axis->type, scalar(axis), math_.integer(axis->type, 0)));
    }
    run_if(is_first, form.init);
    run(form.body);
  }

  static void run(const Kernel& /*form*/, Location location) {
    throw ProgramError(location, "a kernel cannot launch another");
  }

  /// Holds each lane's State, if the body needs that.
  Memory state_;
  size_t jumps_ = 0;
};

}  // namespace

void translate(Launch& launch, const Block& body, const Bindings& host, const RegionMaker& make_region,
               uint64_t rounding_seed) {
  Translator(launch, host, rounding_seed).translate_launch(body, make_region);
}

int64_t count_replicas(const Block& body, const Bindings& host) {
  int64_t replicas = 1;
  for (const Stmt& stmt : body) {
    const auto* loop = stmt->as<For>();
    const int64_t own = std::clamp<int64_t>(loop != nullptr ? virtual_threads(*loop, host) : 1, 1, kMaxReplicas + 1);
    for_each_block(stmt, [&](const Block& inner) {
      replicas = std::lcm(replicas, own * count_replicas(inner, host));
      if (replicas > kMaxReplicas)
        throw ProgramError(stmt->location, "a work-item has more than 65536 virtual threads");
    });
  }
  return replicas;
}

Expr evaluate(const Expr& expr, const Bindings& bindings) {
  if (expr->op == Op::Const) return expr;
  if (expr->reads_memory) throw ProgramError(expr->location, "this value is needed before any memory can be read");
  Launch launch;
  ExprTranslator translator(launch, bindings, 0);
  const Values values = translator.translate(expr);
  if (!launch.sites.empty()) throw ProgramError(launch.sites[0].location, "division by zero");
  return translator.as_constant(expr->type, values);
}

bool is_known(const Expr& expr, const Bindings& bindings) {
  return !contains(expr,
                   [&](const Expr& part) { return part->memory || (part->var && !bindings.contains(part->var)); });
}

int64_t evaluate_integer(const Expr& expr, const Bindings& bindings) { return evaluate(expr, bindings)->int_value; }

}  // namespace tir2cl::ir::interpreter
