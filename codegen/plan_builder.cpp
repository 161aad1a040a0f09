#include "codegen/plan_builder.h"

#include <fmt/core.h>

#include "codegen/arena.h"
#include "codegen/host_expr.h"
#include "codegen/launch.h"
#include "codegen/opencl/expr_printer.h"
#include "codegen/opencl/kernel_printer.h"
#include "codegen/work.h"
#include "ir/build.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;
using runtime::SizeExpr;
using Steps = std::vector<runtime::Step>;

constexpr int64_t kMaxWrittenOutSteps = 512;

runtime::DType dtype_of(Type type) { return *runtime::parse_dtype(to_string(type.element())); }

/// Makes `extent` at least `other`. The tree of maxima stays balanced, since a stored plan may not nest deeply.
void raise_to(SizeExpr& extent, const SizeExpr& other) {
  if (extent == other) return;
  if (extent.op == SizeExpr::Number && other.op == SizeExpr::Number) {
    extent.number = std::max(extent.number, other.number);
  } else if (extent.op == SizeExpr::Max) {
    std::swap(extent.operands[0], extent.operands[1]);
    raise_to(extent.operands[0], other);
  } else {
    extent = SizeExpr(SizeExpr::Max, {extent, other});
  }
}

class PlanBuilder {
 public:
  PlanBuilder(const Function& function, const Options& options) : function_(function), options_(options) {
    declare_sizes(function, facts_);
    for (const Parameter& parameter : function.parameters) name(parameter);
    plan_.name = function.name;
    const Footprint used = footprint(function.body);
    const bool writes_results = is_model(function);
    for (const Parameter& parameter : function.parameters) {
      const auto* memory = std::get_if<Memory>(&parameter);
      if (memory == nullptr) {
        plan_.params.push_back({.name = name(parameter),
                                .dtype = dtype_of(std::get<Var>(parameter)->type),
                                .memory = runtime::MemoryKind::Scalar});
        continue;
      }
      using enum runtime::Access;
      const bool is_read = used.read.contains(*memory);
      plan_.params.push_back(describe(*memory));
      runtime::Variable& param = plan_.params.back();
      param.is_constant = (*memory)->is_constant;
      param.is_result = writes_results && used.written.contains(*memory);
      param.access =
          used.written.contains(*memory) ? (is_read && !param.is_result ? ReadWrite : Write) : (is_read ? Read : None);
    }
  }

  runtime::FunctionPlan signature() const { return plan_; }

  runtime::FunctionPlan build() {
    set_up_ = find_set_up(function_);
    if (is_model(function_)) {
      for (const Stmt& stmt : function_.body) {
        if (const auto* alloc = stmt->as<Alloc>()) reserved_.insert(alloc->memory->name);
      }
    }
    add(function_.body, plan_.steps, kMaxWrittenOutSteps);
    if (uses_arena(function_)) share_memory();
    return plan_;
  }

 private:
  void share_memory() {
    std::vector<Lifetime> lifetimes = find_lifetimes(function_, set_up_);
    // A branch that is never taken has no temporaries in the plan.
    std::erase_if(lifetimes, [&](const Lifetime& lifetime) { return !temporaries_.contains(lifetime.memory); });
    uint32_t number = 0;
    for (const ArenaBlock& block : assign_blocks(std::move(lifetimes), /*images_may_grow=*/false)) {
      for (const Memory& memory : block.members) plan_.temporaries[temporaries_.at(memory)].block = number;
      ++number;
    }
  }

  const std::string& name(const Parameter& named) {
    std::string& known = names_[named];
    const std::string& stem = std::visit([](const auto& node) -> const std::string& { return node->name; }, named);
    for (int& number = next_numbers_[stem]; known.empty(); ++number) {
      const std::string candidate = number == 0 && !stem.empty() ? stem : fmt::format("{}_{}", stem, number);
      if ((number == 0 || !reserved_.contains(candidate)) && taken_.insert(candidate).second) known = candidate;
    }
    return known;
  }

  std::optional<SizeExpr> try_convert(const Expr& expr) {
    return to_size_expr(facts_.simplify(expr), [&](const Var& var) { return name(var); });
  }

  SizeExpr convert(const Expr& expr, Location location) {
    if (auto result = try_convert(expr)) return std::move(*result);
    throw ProgramError(location,
                       "sizes, loops and conditions outside a kernel can use only integer arithmetic on parameters");
  }

  /// A temporary is allocated once, so a size that a loop changes is replaced by its largest value.
  SizeExpr convert_size(const Expr& expr, const Memory& memory) {
    const Expr size = facts_.simplify(expr);
    if (!contains(size, [&](const Expr& part) { return inner_.contains(part->var); }))
      return convert(size, memory->location);
    const Interval values = facts_.range(size);
    if (values.high > INT32_MAX) {
      throw ProgramError(memory->location,
                         fmt::format("the size of `{}` changes inside a loop, and has no fixed bound", memory->name),
                         "allocate it before the loop");
    }
    return static_cast<int64_t>(values.high);
  }

  runtime::Variable describe(const Memory& memory) {
    runtime::Variable result{.name = name(memory), .dtype = dtype_of(memory->type)};
    for (const Expr& extent : memory->shape) result.shape.push_back(convert_size(extent, memory));
    if (memory->scope != Scope::Texture) return result;
    const Image& image = memory->image;
    result.memory = image.is_array ? runtime::MemoryKind::Image2DArray : runtime::MemoryKind::Image2D;
    result.image = {convert_size(image.width, memory), convert_size(image.height, memory)};
    if (image.is_array) result.image.push_back(convert_size(image.layers, memory));
    if (const Type channel = texel_channel(*memory, options_); channel != memory->type)
      result.texel = dtype_of(channel);
    if (image.lanes == 1) result.lanes = 1;
    return result;
  }

  /// A temporary in a loop that is written out must hold its largest size.
  void add_temporary(const Memory& memory) {
    runtime::Variable variable = describe(memory);
    variable.is_constant = set_up_.results.contains(memory);
    const auto [known, is_new] = temporaries_.try_emplace(memory, plan_.temporaries.size());
    if (is_new) return plan_.temporaries.push_back(variable);
    for (const auto field : {&runtime::Variable::shape, &runtime::Variable::image}) {
      for (size_t i = 0; i < (variable.*field).size(); ++i)
        raise_to((plan_.temporaries[known->second].*field)[i], (variable.*field)[i]);
    }
  }

  runtime::Launch launch(const Kernel& kernel, Location location) {
    runtime::Launch result{
        .kernel = kernel.name, .line = location.line, .regroup = can_regroup(kernel), .layer = kernel.layer};
    for (const Parameter& argument : kernel.arguments) {
      const auto* var = std::get_if<Var>(&argument);
      if (var == nullptr) {
        result.args.emplace_back(name(argument));
      } else {
        const SizeExpr value = (*var)->type.is_float() ? SizeExpr(name(*var)) : convert(ref(*var), location);
        result.args.emplace_back(runtime::ValueArg{dtype_of(passed_as((*var)->type)), value});
      }
    }
    uint8_t dimensions = 1;
    for (const auto& axis : kernel.axes) dimensions = std::max<uint8_t>(dimensions, axis.tag.dimension + 1);
    for (uint8_t axis = 0; axis < dimensions; ++axis) {
      const Expr items = extent_of(kernel, {true, axis});
      result.local.push_back(convert(items, location));
      result.global.push_back(convert(cast(kInt64, extent_of(kernel, {false, axis})) * items, location));
    }
    const Work work = estimate_work(kernel);
    result.flops = try_convert(work.flops).value_or(0);
    result.bytes = try_convert(work.bytes).value_or(0);
    return result;
  }

  void add(const Let& let, Location location, Steps& steps) {
    const Expr value = facts_.simplify(let.value);
    constexpr uint32_t kMaxInlinedSize = 200;
    if (value->size <= kMaxInlinedSize) return facts_.bind(let.var, value);
    if (&steps != &plan_.steps) inner_.insert(let.var);
    steps.emplace_back(runtime::LetStep{name(let.var), convert(value, location)});
  }

  void add(const For& counted, Location location, Steps& steps, int64_t budget) {
    const auto trips = as_int(facts_.simplify(counted.extent));
    if (trips && *trips <= budget) {
      for (int64_t trip = 0; trip < *trips; ++trip) {
        facts_.bind(counted.var, facts_.simplify(counted.min + trip));
        add(counted.body, steps, budget / *trips);
      }
      return;
    }
    const Facts::Scope scope(facts_);
    facts_.declare_counter(counted.var, facts_.simplify(counted.min), facts_.simplify(counted.extent));
    inner_.insert(counted.var);
    runtime::ForStep step{name(counted.var), convert(counted.min, location),
                          convert(counted.min + counted.extent, location)};
    add(counted.body, step.body, budget);
    steps.emplace_back(std::move(step));
  }

  void add(const If& branch, Location location, Steps& steps, int64_t budget) {
    if (const auto known = facts_.decide(branch.condition))
      return add(*known ? branch.then_body : branch.else_body, steps, budget);
    runtime::IfStep step{convert(branch.condition, location)};
    add(branch.then_body, step.then_steps, budget);
    add(branch.else_body, step.else_steps, budget);
    steps.emplace_back(std::move(step));
  }

  /// `budget` is how many times a loop's body may still be written out.
  void add(const Block& block, Steps& steps, int64_t budget) {
    for (const Stmt& stmt : block) {
      const Location at = stmt->location;
      if (const auto* kernel = stmt->as<Kernel>()) {
        if (set_up_.launches.contains(stmt)) {
          plan_.set_up.push_back(launch(*kernel, at));
        } else {
          steps.emplace_back(launch(*kernel, at));
        }
      } else if (const auto* alloc = stmt->as<Alloc>()) {
        add_temporary(alloc->memory);
      } else if (const auto* let = stmt->as<Let>()) {
        add(*let, at, steps);
      } else if (const auto* counted = stmt->as<For>()) {
        add(*counted, at, steps, budget);
      } else if (const auto* branch = stmt->as<If>()) {
        add(*branch, at, steps, budget);
      } else if (const auto* check = stmt->as<Assert>()) {
        if (facts_.decide(check->condition) != true)
          steps.emplace_back(runtime::AssertStep{convert(check->condition, at), check->message, at.line});
      } else if (const auto* jump = stmt->as<Jump>(); jump != nullptr && jump->kind == Jump::Return) {
        steps.emplace_back(runtime::ReturnStep{});
      } else {
        throw ProgramError(at, "a launch plan cannot hold this statement",
                           "outside kernels, use only `for`, `if`, `assert`, `return` and bindings");
      }
    }
  }

  const Function& function_;
  const Options& options_;
  Simplifier facts_;
  runtime::FunctionPlan plan_;
  std::unordered_map<Parameter, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> next_numbers_;
  /// In a model, `lv_1` must stay the result of that call, and not become a second `lv`.
  std::unordered_set<std::string> reserved_;
  SetUp set_up_;
  /// Where each stands in the plan.
  std::unordered_map<Memory, size_t> temporaries_;
  /// Host variables that have no value when temporaries are allocated.
  std::unordered_set<Var> inner_;
};

}  // namespace

runtime::FunctionPlan build_plan(const Function& function, const Options& options) {
  return PlanBuilder(function, options).build();
}

runtime::FunctionPlan build_signature(const Function& function, const Options& options) {
  return PlanBuilder(function, options).signature();
}

}  // namespace tir2cl::codegen
