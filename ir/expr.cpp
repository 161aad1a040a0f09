#include "ir/expr.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>

namespace tir2cl::ir {
namespace {

constexpr uint32_t kMaxSharedSize = 32;

size_t mix(size_t hash, size_t value) { return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15ULL; }

Type result_type(Op op, const Exprs& args) {
  if (is_comparison(op)) return kBool.with_lanes(args[0]->type.lanes);
  if (op == Op::Select || op == Op::IfThenElse) return args[1]->type;
  if (op == Op::Vector) return args[0]->type.with_lanes(static_cast<int>(args.size()));
  if (op == Op::Lane) return args[0]->type.element();
  return args[0]->type;
}

Contents own_contents(const ExprNode& node) {
  Contents contents;
  if (node.memory) contents.add_access(*node.memory, node.op == Op::Load ? node.args.size() : 1);
  if (node.op == Op::Call) contents.traits.add(Contents::Call);
  if (node.op == Op::And || node.op == Op::Or) contents.traits.add(Contents::AndOr);
  if (node.type.element() == kFloat64) contents.traits.add(Contents::Float64);
  return contents;
}

/// Whether two nodes are the same apart from their operands.
bool is_alike(const ExprNode& a, const ExprNode& b) {
  return a.hash == b.hash && a.op == b.op && a.type == b.type && a.int_value == b.int_value &&
         std::bit_cast<int64_t>(a.float_value) == std::bit_cast<int64_t>(b.float_value) && a.var == b.var &&
         a.memory == b.memory && a.intrinsic == b.intrinsic;
}

/// Unrolled text repeats the same few terms in every index. Sharing their nodes keeps a long function in the cache.
Expr shared(ExprNode&& node) {
  thread_local std::vector<Expr> recent(4096);
  Expr& slot = recent[node.hash % recent.size()];
  if (!slot || !is_alike(*slot, node) || slot->args != node.args)
    slot = std::make_shared<const ExprNode>(std::move(node));
  return slot;
}

}  // namespace

Var make_var(std::string name, Type type) {
  static std::atomic<uint64_t> next_id = 1;
  return std::make_shared<VarNode>(VarNode{std::move(name), type, next_id++});
}

Expr make(ExprNode node) {
  size_t hash = static_cast<size_t>(node.op) << 24 | node.type.kind << 16 | node.type.bits << 8 | node.type.lanes;
  hash = mix(hash, node.int_value ^ std::bit_cast<int64_t>(node.float_value));
  hash = mix(hash, std::bit_cast<size_t>(node.var.get()) ^ std::bit_cast<size_t>(node.memory.get()) ^
                       std::bit_cast<size_t>(node.intrinsic));
  node.reads_memory = node.memory != nullptr;
  node.contents = own_contents(node);
  node.size = node.depth = 1;
  for (const Expr& arg : node.args) {
    hash = mix(hash, arg->hash);
    node.reads_memory |= arg->reads_memory;
    node.contents.add(arg->contents);
    node.depth = std::max<int>(node.depth, arg->depth + 1);
    node.size += arg->size;
  }
  if (node.depth > kMaxExprDepth || node.size > kMaxExprSize) {
    throw ProgramError(node.location,
                       fmt::format("this expression is too large: the limits are {} levels and {} operations",
                                   kMaxExprDepth, kMaxExprSize),
                       "split it over several statements");
  }
  node.hash = hash >> 32;
  const bool is_term = node.location.line == 0 && !node.reads_memory && node.size <= kMaxSharedSize;
  return is_term ? shared(std::move(node)) : std::make_shared<const ExprNode>(std::move(node));
}

Expr make(Op op, Exprs args, Location location) {
  const Type type = result_type(op, args);
  return make({.op = op, .type = type, .location = location, .args = std::move(args)});
}

Expr with_args(const Expr& expr, Exprs args) {
  if (args == expr->args) return expr;
  return make({.op = expr->op,
               .type = expr->type,
               .location = expr->location,
               .args = std::move(args),
               .int_value = expr->int_value,
               .memory = expr->memory,
               .intrinsic = expr->intrinsic});
}

Expr constant(Type type, int64_t value) {
  if (type.is_float()) return float_constant(type, static_cast<double>(value));
  const auto make_scalar = [&] {
    return make({.op = Op::Const, .type = type.element(), .int_value = wrap(type, value)});
  };
  // Index arithmetic asks for the same few again and again.
  thread_local std::vector<Expr> small_int32s(1024);
  if (type != kInt32 || value < 0 || value >= std::ssize(small_int32s)) return broadcast(make_scalar(), type.lanes);
  Expr& known = small_int32s[value];
  if (!known) known = make_scalar();
  return known;
}

Expr float_constant(Type type, double value) {
  return broadcast(make({.op = Op::Const, .type = type.element(), .float_value = round_to(type, value)}), type.lanes);
}

Expr ref(const Var& var) { return make({.op = Op::Var, .type = var->type, .var = var}); }

Expr load(const Memory& memory, Exprs indices, Type element, Location location) {
  const Type type = element.with_lanes(indices.back()->type.lanes);
  return make({.op = Op::Load, .type = type, .location = location, .args = std::move(indices), .memory = memory});
}

Expr cast(Type type, const Expr& value) {
  if (value->type == type) return value;
  return make({.op = Op::Cast, .type = type, .location = value->location, .args = {value}});
}

Expr broadcast(const Expr& value, int lanes) {
  if (value->type.lanes == lanes) return value;
  return make({.op = Op::Broadcast, .type = value->type.with_lanes(lanes), .args = {value}});
}

Expr reinterpret(Type type, const Expr& value) {
  return make({.op = Op::Reinterpret, .type = type, .location = value->location, .args = {value}});
}

Expr ramp(const Expr& base, const Expr& stride, int lanes) {
  return make({.op = Op::Ramp, .type = base->type.with_lanes(lanes), .args = {base, stride}});
}

Expr call(const Intrinsic& intrinsic, Type type, Exprs args, Location location) {
  return make({.op = Op::Call, .type = type, .location = location, .args = std::move(args), .intrinsic = &intrinsic});
}

std::optional<int64_t> as_int(const Expr& expr) {
  if (expr->op != Op::Const || expr->type.is_float()) return std::nullopt;
  return expr->int_value;
}

bool is_constant(const Expr& expr, int64_t value) {
  if (expr->op == Op::Broadcast) return is_constant(expr->args[0], value);
  if (expr->op != Op::Const) return false;
  if (!expr->type.is_float()) return expr->int_value == value;
  return std::bit_cast<int64_t>(expr->float_value) == std::bit_cast<int64_t>(static_cast<double>(value));
}

bool equal(const Expr& a, const Expr& b) { return a == b || (is_alike(*a, *b) && equal(a->args, b->args)); }

bool equal(const Exprs& a, const Exprs& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end(), ExprEqual()); }

}  // namespace tir2cl::ir
