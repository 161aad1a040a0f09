#include "graph/symbolic/translate.h"

#include "ir/build.h"
#include "ir/fold.h"
#include "ir/intrinsic.h"
#include "ir/mutator.h"

namespace tir2cl::graph::symbolic {

using ir::Expr;
using ir::Op;

Host::Host(const ir::Function& signature) { ir::declare_sizes(signature, ranges); }

void Host::learn(const ir::Stmt& stmt) {
  const auto* let = stmt->as<ir::Let>();
  if (let == nullptr || !ir::is_index_arithmetic(let->value)) return;
  ranges.declare(let->var, ranges.range(let->value));
  lets[let->var] = let->value;
}

bool Translator::is_known_to_host(const Expr& expr) const {
  return !ir::contains(expr, [&](const Expr& part) {
    return ir::may_fault(part) || part->type.is_float() || part->type.is_vector() ||
           (part->var && bound_.contains(part->var) && !host_.lets.contains(part->var));
  });
}

Formula Translator::variable(const Expr& expr, const Index& lane) {
  if (const auto found = bound_.find(expr->var); found != bound_.end()) {
    const auto& [value, own_lane] = found->second;
    if (own_lane == nullptr) return value;
    Substitution wanted;
    wanted.set(own_lane, lane);
    return substitute(value, wanted);
  }
  if (expr->type.is_vector()) throw Refusal{"it takes a vector from the host"};
  if (!ir::is_index_arithmetic(expr)) return leaf(expr);
  const auto let = host_.lets.find(expr->var);
  const auto value = let != host_.lets.end() ? to_index(let->second, {}) : std::nullopt;
  Formula result = number(value ? *value : make_symbol(expr, host_.ranges.range(expr)), expr->type);
  if (let != host_.lets.end()) bind(expr->var, result);
  return result;
}

Formula Translator::pick(const Index& position, const Formulas& options) {
  Formula result = options.back();
  for (size_t i = options.size() - 1; i-- > 0;)
    result = choose(is_nonnegative(static_cast<int64_t>(i) - position), options[i], result);
  return result;
}

Formula Translator::compound(const Expr& expr, const Index& lane, const Context& context) {
  const ir::Exprs& args = expr->args;
  const ir::Type type = expr->type.element();
  const Prover& prover = context.prover();
  const auto operand = [&](size_t i) { return translate(args[i], lane, context); };
  switch (expr->op) {
    case Op::Atomic: throw Refusal{"it uses an atomic"};
    case Op::Broadcast: return operand(0);
    case Op::Load:
      return read(operation(Op::Load, type, translate_indices(expr->memory, args, lane, context), expr), context);
    case Op::Ramp: {
      const Formula position = type == ir::kInt32 ? number(lane) : operation(Op::Cast, type, {number(lane)});
      return operation(Op::Add, type, {operand(0), operation(Op::Mul, type, {position, operand(1)}, {}, prover)}, {},
                       prover);
    }
    case Op::Vector: {
      if (lane.is_constant()) return operand(lane.constant);
      Formulas options;
      for (size_t i = 0; i < args.size(); ++i) options.push_back(operand(i));
      return pick(lane, options);
    }
    case Op::Lane: {
      const auto position = to_index(args[1], context);
      if (!position || !context.proves(is_within(*position, args[0]->type.lanes)))
        throw Refusal{"it picks a lane that depends on data"};
      return translate(args[0], *position, context);
    }
    case Op::Reinterpret:
      if (args[0]->type.lanes != expr->type.lanes) throw Refusal{"it reinterprets a vector as one of another length"};
      break;
    case Op::Call:
      if (expr->intrinsic->result == ir::Intrinsic::LaneSum && args[0]->type.is_vector()) {
        if (expr->intrinsic->name != "dot") throw Refusal{"it calls a function across the lanes of a vector"};
        const Atom own = make_counter(args[0]->type.lanes);
        const Formula term = translate(ir::make(Op::Mul, args), Index::of(own), context);
        return make(
            {.kind = FormulaNode::Reduce, .op = Op::Add, .type = type, .args = {truth(true), term}, .counters = {own}});
      }
      break;
    case Op::IfThenElse: {
      const Formula condition = context.simplify(operand(0));
      if (is_true(condition) || is_false(condition)) return operand(is_true(condition) ? 1 : 2);
      const Formula value = translate(args[1], lane, context.assuming(condition));
      return choose(condition, value, translate(args[2], lane, context.assuming(negate(condition))));
    }
    default: break;
  }
  Formulas operands;
  for (size_t i = 0; i < args.size(); ++i) operands.push_back(operand(i));
  return operation(expr->op, type, std::move(operands), expr, prover);
}

Formula Translator::translate(const Expr& expr, const Index& lane, const Context& context) {
  if (expr->op == Op::Const) return leaf(expr);
  Formula result = expr->op == Op::Var ? variable(expr, lane) : compound(expr, lane, context);
  // Whatever else the host could compute, such as a product that wraps, is one more symbol.
  if (result->kind == FormulaNode::Operation && result->counter_mask == 0 && !expr->args.empty() &&
      ir::is_index_arithmetic(expr) && is_known_to_host(expr)) {
    result = number(make_symbol(expr, host_.ranges.range(expr)), expr->type);
  }
  if (!saw_wide_sizes_ && result->kind == FormulaNode::Number && result->type == ir::kInt64)
    saw_wide_sizes_ = rough_range(result->index).magnitude() >= ir::Interval::kUnbounded;
  return result;
}

std::optional<Index> Translator::to_index(const Expr& expr, const Context& context) {
  const Formula value = translate(expr, 0, context);
  if (value->is(Op::Const) && !value->type.is_float() && value->type.bits < 64) return value->origin->int_value;
  return value->kind == FormulaNode::Number ? std::optional(value->index) : std::nullopt;
}

Formulas Translator::translate_indices(const ir::Memory& memory, const ir::Exprs& indices, const Index& lane,
                                       const Context& context) {
  Formulas translated;
  for (const Expr& index : indices) translated.push_back(translate(index, lane, context));
  const auto numbers = as_indices(translated);
  if (!numbers) return translated;
  // The type of an index does not matter, and one type for all lets equal indices be seen as such.
  for (size_t i = 0; i < translated.size(); ++i) {
    if (translated[i]->type != ir::kInt32) translated[i] = number((*numbers)[i]);
  }
  if (memory->scope == ir::Scope::Texture || indices.size() == 1 || keeps_axes(memory)) return translated;
  Index flat = (*numbers)[0];
  for (size_t axis = 1; axis < indices.size(); ++axis) {
    const auto extent = to_index(memory->shape[axis], {});
    if (!extent) return translated;
    flat = flat * *extent + (*numbers)[axis];
  }
  return {number(flat)};
}

std::optional<Indices> Translator::as_element(const ir::Memory& memory, const Formulas& indices) const {
  const size_t count = memory->scope == ir::Scope::Texture ? 4 : keeps_axes(memory) ? memory->shape.size() : 1;
  return indices.size() == count ? as_indices(indices) : std::nullopt;
}

Formula Translator::is_inside(const ir::Memory& memory, ir::Type type, const Indices& element) {
  const ir::Image& image = memory->image;
  const bool is_texture = memory->scope == ir::Scope::Texture;
  Indices extents;
  for (const Expr& extent :
       is_texture ? ir::Exprs{image.width, image.height, image.layers, ir::int32(image.lanes)} : memory->shape) {
    const auto index = to_index(extent, {});
    if (!index) throw Refusal{"the size of a memory that it reads back is not index arithmetic"};
    extents.push_back(*index);
  }
  if (element.size() == 1) {
    Index bits = memory->type.bits;
    for (const Index& extent : extents) bits = bits * extent;
    extents = {floor_div(bits, type.bits)};
  }
  Formulas tests;
  for (size_t axis = 0; axis < element.size(); ++axis) tests.push_back(is_within(element[axis], extents[axis]));
  return all_of(tests);
}

std::optional<Indices> as_indices(const Formulas& formulas) {
  Indices indices;
  for (const Formula& formula : formulas) {
    if (formula->kind != FormulaNode::Number) return std::nullopt;
    indices.push_back(formula->index);
  }
  return indices;
}

}  // namespace tir2cl::graph::symbolic
