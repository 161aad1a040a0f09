#include "schedule/sizes.h"

#include <cmath>

#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::schedule {

using namespace ir;

namespace {

constexpr int64_t kScatter = 97;
/// A typical size is lowered until no tensor that depends on it has more elements, and no launch more work-items.
constexpr double kLargestTensor = 1 << 25;
/// MLC-LLM leaves `vocab_size` symbolic, and no vocabulary is as short as a sequence.
constexpr int64_t kTypicalVocabulary = 32'000;

int64_t wrapping(Op op, int64_t a, int64_t b) { return *fold(op, kInt64, a, b); }

/// About the value of a float that places a read, as in a resize. A function counts as its operand, since it most
/// likely rounds.
double approximate(const Expr& expr, const Sizes& sizes) {
  if (!expr->type.is_float()) return static_cast<double>(sizes.evaluate(expr));
  const auto operand = [&](size_t i) { return approximate(expr->args[i], sizes); };
  switch (expr->op) {
    case Op::Add: return operand(0) + operand(1);
    case Op::Sub: return operand(0) - operand(1);
    case Op::Mul: return operand(0) * operand(1);
    case Op::Div: return operand(0) / operand(1);
    default: return expr->args.empty() ? expr->float_value : operand(0);
  }
}

void bind_host_values(const Block& block, Sizes& sizes) {
  for (const Stmt& stmt : block) {
    if (const auto* let = stmt->as<Let>()) sizes.set(let->var, sizes.evaluate(let->value));
    if (stmt->as<Kernel>() == nullptr) for_each_block(stmt, [&](const Block& body) { bind_host_values(body, sizes); });
  }
}

double largest_tensor_or_launch(const Function& function, const Sizes& sizes) {
  double largest = 0;
  const auto count = [&](const Exprs& extents) {
    double elements = 1;
    double at_size_one = 1;
    for (const Expr& extent : extents) {
      elements *= static_cast<double>(sizes.evaluate(extent));
      at_size_one *= static_cast<double>(Sizes({}, 1).evaluate(extent));
    }
    if (elements > at_size_one) largest = std::max(largest, elements);
  };
  for (const Parameter& parameter : function.parameters) {
    if (const auto* memory = std::get_if<Memory>(&parameter)) count((*memory)->shape);
  }
  visit(function.body, [&](const Stmt& stmt) {
    const auto* kernel = stmt->as<Kernel>();
    if (kernel == nullptr) return;
    Exprs extents;
    for (const Kernel::Axis& axis : kernel->axes) extents.push_back(axis.extent);
    count(extents);
  });
  return largest;
}

}  // namespace

Sizes Sizes::with(const std::map<std::string, int64_t>& values) const {
  Sizes other = *this;
  for (const auto& [name, value] : values) other.given_[name] = value;
  return other;
}

int64_t Sizes::evaluate(const Expr& expr) const {
  const Exprs& args = expr->args;
  switch (expr->op) {
    case Op::Const: return expr->int_value;
    case Op::Var: {
      if (const auto known = values_.find(expr->var); known != values_.end()) return known->second;
      const auto named = given_.find(expr->var->name);
      return named != given_.end() ? named->second : usual_;
    }
    case Op::Load: return wrapping(Op::Mul, position(expr->memory, args), kScatter);
    case Op::Cast: {
      if (!args[0]->type.is_float() || args[0]->reads_memory) return evaluate(args[0]);
      const double value = approximate(args[0], *this);
      return std::abs(value) <= INT32_MAX ? static_cast<int64_t>(value) : 0;
    }
    case Op::Not: return evaluate(args[0]) == 0 ? 1 : 0;
    case Op::Select:
    case Op::IfThenElse: return evaluate(args[evaluate(args[0]) != 0 ? 1 : 2]);
    default:
      if (args.size() != 2) return args.empty() ? 0 : evaluate(args[0]);
      return fold(expr->op, kInt64, evaluate(args[0]), evaluate(args[1])).value_or(0);
  }
}

int64_t Sizes::position(const Memory& memory, const Exprs& indices) const {
  const auto append = [&](int64_t outer, int64_t extent, const Expr& index) {
    return wrapping(Op::Add, wrapping(Op::Mul, outer, extent), evaluate(index));
  };
  if (memory->scope == Scope::Texture) {
    const Image& image = memory->image;
    const int64_t row = append(evaluate(indices[2]), evaluate(image.height), indices[1]);
    return append(append(row, evaluate(image.width), indices[0]), image.lanes, indices[3]);
  }
  int64_t position = 0;
  for (size_t i = 0; i < indices.size(); ++i)
    position = append(position, i == 0 ? 1 : evaluate(memory->shape[i]), indices[i]);
  return position;
}

std::vector<Sizes> typical_sizes(const Function& function, const std::map<std::string, int64_t>& given) {
  const auto is_open = [&](const Var& var) { return var->type.is_integer() && !given.contains(var->name); };
  const bool has_open_size =
      std::ranges::any_of(function.sizes, is_open) || std::ranges::any_of(function.parameters, [&](const auto& each) {
        return std::holds_alternative<Var>(each) && is_open(std::get<Var>(each));
      });
  std::map<std::string, int64_t> known = given;
  for (const Var& size : function.sizes) {
    if (size->name.starts_with("vocab")) known.try_emplace(size->name, kTypicalVocabulary);
  }
  std::vector<Sizes> all;
  for (int64_t usual : kTypicalSizes) {
    // Several sizes multiply.
    while (usual > 1 && largest_tensor_or_launch(function, {known, usual}) > kLargestTensor) usual /= 2;
    bind_host_values(function.body, all.emplace_back(known, usual));
    if (!has_open_size) break;
  }
  return all;
}

std::vector<Sizes> sizes_for(const graph::Stage& stage, const std::vector<Sizes>& of_function) {
  return stage.typical_sizes.empty() ? of_function : std::vector{of_function.back().with(stage.typical_sizes)};
}

}  // namespace tir2cl::schedule
