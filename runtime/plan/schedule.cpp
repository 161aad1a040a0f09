#include "runtime/plan/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

class Scheduler {
 public:
  Scheduler(const FunctionPlan& function, Bindings bindings) : function_(function), bindings_(std::move(bindings)) {
    schedule_.param_count = function.params.size();
    for (const auto* list : {&function.params, &function.temporaries}) {
      for (const Variable& variable : *list) {
        positions_[variable.name] = schedule_.variables.size();
        schedule_.variables.push_back({&variable});
      }
    }
  }

  Schedule run() && {
    for (const Launch& launch : function_.set_up) (*this)(launch);
    schedule_.set_up.swap(schedule_.launches);
    // The outermost lets stay bound, for the sizes of temporaries.
    for (const Step& step : function_.steps) {
      if (!returned_) std::visit(*this, static_cast<const Step::variant&>(step));
    }
    for (size_t position = 0; position < schedule_.variables.size(); ++position) {
      ScheduledVariable& sized = schedule_.variables[position];
      if (position < function_.params.size() || used_.contains(position)) {
        sized.shape = evaluate(sized.variable->shape, bindings_);
        sized.image = evaluate(sized.variable->image, bindings_);
      } else {
        // A return may have come before its size was worked out.
        sized.shape.resize(sized.variable->shape.size());
        sized.image.resize(sized.variable->image.size());
      }
    }
    return std::move(schedule_);
  }

  void operator()(const Launch& step) {
    const Shape global = evaluate(step.global, bindings_);
    if (std::any_of(global.begin(), global.end(), [](int64_t extent) { return extent <= 0; })) return;
    const Shape local = evaluate(step.local, bindings_);
    for (size_t axis = 0; axis < local.size(); ++axis) {
      if (local[axis] > 0 && global[axis] % local[axis] == 0) continue;
      throw InputError(fmt::format("{} launches {} work-items, which groups of {} do not divide", describe(step),
                                   join_numbers(global, " x "), join_numbers(local, " x ")));
    }
    ScheduledLaunch launch{&step,
                           {},
                           {global.begin(), global.end()},
                           {local.begin(), local.end()},
                           estimate(step.flops),
                           estimate(step.bytes)};
    for (const KernelArg& arg : step.args) launch.args.push_back(resolve(arg));
    count(step.args.size() / 8);
    schedule_.launches.push_back(std::move(launch));
  }

  void operator()(const ForStep& loop) {
    const int64_t end = evaluate(loop.end, bindings_);
    const size_t scope = shadowed_.size();
    for (int64_t value = evaluate(loop.begin, bindings_); value < end && !returned_; ++value) {
      define(loop.name, value);
      run_block(loop.body);
      leave(scope);
    }
  }

  void operator()(const IfStep& branch) {
    run_block(evaluate(branch.condition, bindings_) != 0 ? branch.then_steps : branch.else_steps);
  }

  void operator()(const LetStep& let) { define(let.name, evaluate(let.value, bindings_)); }

  void operator()(const AssertStep& check) {
    if (evaluate(check.condition, bindings_) != 0) return;
    throw InputError(fmt::format("the assertion `{}`{} of `{}` fails: {}", to_string(check.condition),
                                 check.line != 0 ? fmt::format(" at line {}", check.line) : "", function_.name,
                                 check.message));
  }

  void operator()(const ReturnStep&) { returned_ = true; }

 private:
  void count(size_t steps) {
    taken_ += steps;
    if (taken_ > kMaxHostSteps) {
      throw InputError(fmt::format("`{}` takes more than the limit of {} host steps", function_.name, kMaxHostSteps));
    }
  }

  void run_block(const std::vector<Step>& steps) {
    count(std::max<size_t>(steps.size(), 1));
    const size_t scope = shadowed_.size();
    for (const Step& step : steps) {
      if (!returned_) std::visit(*this, static_cast<const Step::variant&>(step));
    }
    leave(scope);
  }

  void define(const std::string& name, int64_t value) {
    const auto old = bindings_.find(name);
    shadowed_.emplace_back(&name, old == bindings_.end() ? std::nullopt : std::optional(old->second));
    bindings_[name] = Scalar::from_integer(DType::Int64, value);
  }

  /// Undoes definitions until `scope` are left.
  void leave(size_t scope) {
    for (; shadowed_.size() > scope; shadowed_.pop_back()) {
      const auto& [name, old] = shadowed_.back();
      if (old) {
        bindings_[*name] = *old;
      } else {
        bindings_.erase(*name);
      }
    }
  }

  /// A figure for reports is no reason to refuse a call.
  int64_t estimate(const SizeExpr& expr) const {
    try {
      return evaluate(expr, bindings_);
    } catch (const InputError&) {
      return 0;
    }
  }

  Scalar scalar(const std::string& name, DType dtype) const {
    const auto found = bindings_.find(name);
    if (found == bindings_.end()) throw InputError(fmt::format("the scalar `{}` has no value", name));
    return found->second.cast(dtype);
  }

  std::variant<size_t, Scalar> resolve(const KernelArg& arg) {
    if (const auto* name = std::get_if<std::string>(&arg)) {
      const size_t position = positions_.at(*name);
      const Variable& variable = *schedule_.variables[position].variable;
      if (variable.memory == MemoryKind::Scalar) return scalar(*name, variable.dtype);
      used_.insert(position);
      return position;
    }
    const auto& [dtype, value] = std::get<ValueArg>(arg);
    if (const auto* number = std::get_if<double>(&value)) return Scalar::from_double(dtype, *number);
    const auto& expr = std::get<SizeExpr>(value);
    if (expr.op == SizeExpr::Name && bindings_.contains(expr.name)) return scalar(expr.name, dtype);
    return Scalar::from_integer(dtype, evaluate(expr, bindings_));
  }

  const FunctionPlan& function_;
  Bindings bindings_;
  std::vector<std::pair<const std::string*, std::optional<Scalar>>> shadowed_;
  std::map<std::string_view, size_t> positions_;
  std::set<size_t> used_;
  Schedule schedule_;
  size_t taken_ = 0;
  bool returned_ = false;
};

}  // namespace

Schedule make_schedule(const FunctionPlan& function, const Bindings& bindings) {
  validate(function);
  return Scheduler(function, bindings).run();
}

size_t ScheduledVariable::bytes() const {
  return variable->is_image() ? kTexelChannels * byte_size(variable->texel.value_or(variable->dtype), image)
                              : byte_size(variable->dtype, shape);
}

size_t ScheduledVariable::texel_bytes() const {
  return kTexelChannels * byte_size(variable->texel.value_or(variable->dtype));
}

std::optional<Shape> ScheduledVariable::corner() const {
  if (!variable->block || !variable->is_image() || variable->lanes == 1 || shape.size() != image.size() + 1)
    return std::nullopt;
  // The shape is the corner's extents in reverse, and then a texel.
  Shape extents(shape.rbegin() + 1, shape.rend());
  if (shape.back() * byte_size(variable->dtype) != texel_bytes() ||
      !std::ranges::equal(extents, image, std::less_equal()))
    return std::nullopt;
  return extents;
}

}  // namespace tir2cl::runtime
