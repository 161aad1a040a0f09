#include "runtime/plan/plan.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::runtime {
namespace {

void collect_launches(const std::vector<Step>& steps, std::vector<const Launch*>& launches) {
  for (const Step& step : steps) {
    if (const auto* launch = std::get_if<Launch>(&step)) {
      launches.push_back(launch);
    } else if (const auto* loop = std::get_if<ForStep>(&step)) {
      collect_launches(loop->body, launches);
    } else if (const auto* branch = std::get_if<IfStep>(&step)) {
      collect_launches(branch->then_steps, launches);
      collect_launches(branch->else_steps, launches);
    }
  }
}

struct Names {
  std::set<std::string> used;
  /// By loops and lets.
  std::set<std::string> defined;

  void add(const std::vector<SizeExpr>& exprs) {
    for (const SizeExpr& expr : exprs) collect_names(expr, used);
  }
  void add(const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) {
      add(variable.shape);
      add(variable.image);
    }
  }
  void add(const std::vector<Step>& steps) {
    for (const Step& step : steps) std::visit(*this, static_cast<const Step::variant&>(step));
  }

  void operator()(const Launch& launch) {
    add(launch.global);
    add(launch.local);
    for (const KernelArg& arg : launch.args) {
      const auto* value = std::get_if<ValueArg>(&arg);
      if (const auto* expr = value != nullptr ? std::get_if<SizeExpr>(&value->value) : nullptr)
        collect_names(*expr, used);
    }
  }
  void operator()(const ForStep& loop) {
    defined.insert(loop.name);
    collect_names(loop.begin, used);
    collect_names(loop.end, used);
    add(loop.body);
  }
  void operator()(const IfStep& branch) {
    collect_names(branch.condition, used);
    add(branch.then_steps);
    add(branch.else_steps);
  }
  void operator()(const LetStep& let) {
    defined.insert(let.name);
    collect_names(let.value, used);
  }
  void operator()(const AssertStep& check) { collect_names(check.condition, used); }
  void operator()(const ReturnStep&) {}
};

Names names_of(const FunctionPlan& function) {
  Names names;
  names.add(function.params);
  names.add(function.temporaries);
  names.add(function.steps);
  for (const Launch& launch : function.set_up) names(launch);
  return names;
}

/// What is wrong with a variable, or nothing.
std::string_view fault_of(const Variable& variable, bool is_temporary) {
  if (variable.is_constant && !is_temporary && variable.access != Access::Read && variable.access != Access::None)
    return "is a constant, and so needs an `access` of `read` or `none`";
  if (variable.block && (variable.is_constant || !is_temporary)) return "outlives a call, and cannot be in a `block`";
  if (variable.memory == MemoryKind::Scalar) {
    if (variable.is_constant) return "is a scalar, and cannot be a constant";
    if (is_temporary) return "is a temporary, and cannot be a scalar";
    if (!variable.shape.empty()) return "is a scalar, and cannot have a shape";
  }
  if (!variable.is_image()) return variable.image.empty() ? "" : "is no image, and cannot have `image` extents";
  if (variable.memory == MemoryKind::Image2D && variable.image.size() != 2) return "needs a width and a height";
  if (variable.memory == MemoryKind::Image2DArray && variable.image.size() != 3)
    return "needs a width, a height and layers";
  const DType channel = variable.texel.value_or(variable.dtype);
  if (channel == DType::Bool || byte_size(channel) > 4) return "has a channel type that no image can hold";
  if (variable.lanes != 1 && variable.lanes != 4) return "needs 1 or 4 `lanes`";
  if (variable.lanes == 1 && byte_size(channel) != byte_size(variable.dtype))
    return "has channels of another size than its elements";
  return "";
}

bool can_share(const Variable& a, const Variable& b) {
  return a.memory == b.memory && a.image == b.image &&
         (!a.is_image() || a.texel.value_or(a.dtype) == b.texel.value_or(b.dtype));
}

}  // namespace

bool ForStep::operator==(const ForStep& other) const {
  return name == other.name && begin == other.begin && end == other.end && body == other.body;
}

bool IfStep::operator==(const IfStep& other) const {
  return condition == other.condition && then_steps == other.then_steps && else_steps == other.else_steps;
}

void validate(const FunctionPlan& function) {
  const auto fail = [&](const std::string& text) { throw InputError(fmt::format("in `{}`, {}", function.name, text)); };
  const Names names = names_of(function);
  std::map<std::string_view, const Variable*> variables;
  std::map<uint32_t, const Variable*> blocks;
  for (const auto* list : {&function.params, &function.temporaries}) {
    for (const Variable& variable : *list) {
      std::string_view fault = fault_of(variable, list == &function.temporaries);
      if (variable.block && !can_share(*blocks.try_emplace(*variable.block, &variable).first->second, variable))
        fault = "needs another kind of memory than the other temporaries of its `block`";
      if (!variables.emplace(variable.name, &variable).second || names.defined.contains(variable.name))
        fault = "is defined twice";
      if (variable.memory != MemoryKind::Scalar && names.used.contains(variable.name))
        fault = "is a tensor, and is used as a number";
      if (!fault.empty()) fail(fmt::format("`{}` {}", variable.name, fault));
    }
  }
  for (const Launch* launch : launches_in(function)) {
    const size_t axes = launch->global.size();
    if (axes < 1 || axes > 3 || (!launch->local.empty() && launch->local.size() != axes)) {
      fail(describe(*launch) + " needs one to three `global` extents, and as many `local` ones");
    }
    for (const KernelArg& arg : launch->args) {
      const auto* name = std::get_if<std::string>(&arg);
      if (name != nullptr && !variables.contains(*name)) {
        fail(fmt::format("{} takes `{}`, which is neither a parameter nor a temporary", describe(*launch), *name));
      }
    }
  }
  for (const Launch& launch : function.set_up) {
    for (const KernelArg& arg : launch.args) {
      const auto* name = std::get_if<std::string>(&arg);
      if (name != nullptr && !variables.at(*name)->is_constant)
        fail(fmt::format("{} is in the set-up, but takes `{}`, which is no constant", describe(launch), *name));
    }
  }
}

const FunctionPlan& find_function(const Plan& plan, std::string_view name) {
  if (plan.functions.empty()) throw InputError("there is no function to run");
  if (name.empty() && plan.functions.size() == 1) return plan.functions[0];
  for (const FunctionPlan& function : plan.functions) {
    if (function.name == name) return function;
  }
  const std::string problem = name.empty() ? fmt::format("there are {} functions", plan.functions.size())
                                           : fmt::format("there is no function `{}`", name);
  throw InputError(fmt::format("{}\nhelp: pass `--function` with one of {}", problem, join_names(plan.functions)));
}

size_t find_param(const FunctionPlan& function, std::string_view name_or_position) {
  for (size_t index = 0; index < function.params.size(); ++index) {
    if (function.params[index].name == name_or_position) return index;
  }
  const std::optional<Scalar> position = Scalar::parse(DType::UInt32, std::string(name_or_position));
  if (position && position->bits < function.params.size()) return position->bits;
  throw InputError(fmt::format("`{}` has no parameter `{}`\nnote: its parameters, counted from 0, are {}",
                               function.name, name_or_position, join_names(function.params)));
}

std::vector<const Launch*> launches_in(const std::vector<Step>& steps) {
  std::vector<const Launch*> launches;
  collect_launches(steps, launches);
  return launches;
}

std::vector<const Launch*> launches_in(const FunctionPlan& function) {
  std::vector<const Launch*> launches = launches_in(function.steps);
  for (const Launch& launch : function.set_up) launches.push_back(&launch);
  return launches;
}

std::string describe(const Launch& launch) {
  return fmt::format("kernel `{}`{}", launch.kernel, launch.line != 0 ? fmt::format(" (line {})", launch.line) : "");
}

std::vector<std::string> symbolic_sizes(const FunctionPlan& function) {
  Names names = names_of(function);
  for (const std::string& name : names.defined) names.used.erase(name);
  for (const Variable& param : function.params) names.used.erase(param.name);
  return {names.used.begin(), names.used.end()};
}

}  // namespace tir2cl::runtime
