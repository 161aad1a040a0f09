#include "verify/equivalence/fingerprint.h"

#include <cfloat>
#include <cmath>

#include "ir/analysis/linear.h"
#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/walk.h"
#include "verify/equivalence/field.h"
#include "verify/equivalence/reduce_apart.h"

namespace tir2cl::verify {
namespace {

using namespace ir;
using field::key_of;

/// A rewritten expression: a fingerprint, or an ordinary value that depends on no data.
struct Value {
  Expr expr;
  bool is_symbolic = false;

  Expr fingerprint() const { return is_symbolic ? expr : field::lift(expr); }
};

Expr negated(const Expr& truth) { return field::subtract(constant(kUInt32, 1), truth); }

Expr are_equal(Type type, const Expr& a, const Expr& b) {
  const field::Key key = key_of("equal", type);
  return field::hash(key, {field::add(field::hash(key, {a}), field::hash(key, {b}))});
}

/// TVM starts a maximum from the lowest finite value, which changes no finite result.
Expr extremum(Op op, Type type, const Expr& a, const Expr& b) {
  const field::Key key = key_of("extremum", type, static_cast<int>(op));
  if (!type.is_float()) {
    const Interval range = Interval::of(type);
    const Expr end = constant(type, static_cast<int64_t>(op == Op::Max ? range.low : range.high));
    return field::combine(key, a, b, end, end);
  }
  const double sign = op == Op::Max ? -1 : 1;
  const double largest = type.bits == 16 ? 65504 : type.bits == 32 ? FLT_MAX : DBL_MAX;
  return field::combine(key, a, b, float_constant(type, sign * largest), float_constant(type, sign * HUGE_VAL));
}

/// An operator on operands whose element type was `type`.
Expr binary_fingerprint(Op op, Type type, const Expr& a, const Value& right) {
  const Expr b = right.fingerprint();
  const auto hashed = [&](Op as, const Expr& x, const Expr& y) {
    return field::hash(key_of("operator", type, static_cast<int>(as)), {x, y});
  };
  if (op == Op::And || (op == Op::BitAnd && type.is_bool())) return field::multiply(a, b);
  if (op == Op::Or || (op == Op::BitOr && type.is_bool())) return field::choose(a, constant(kUInt32, 1), b);
  // Arithmetic on truth values does not wrap as that on integers does, so it obeys none of the field's laws.
  if (type.is_bool() && op <= Op::Mul) return hashed(op, a, b);
  switch (op) {
    case Op::Add: return field::add(a, b);
    case Op::Sub: return field::subtract(a, b);
    case Op::Mul: return field::multiply(a, b);
    case Op::Div:
      if (!type.is_float()) return hashed(op, a, b);
      // Data may be zero, so `x / x` must not come out as 1.
      return field::multiply(a, right.is_symbolic ? field::hash(key_of("reciprocal", type), {b}) : field::invert(b));
    case Op::Min:
    case Op::Max: return extremum(op, type, a, b);
    case Op::Equal: return are_equal(type, a, b);
    case Op::NotEqual: return negated(are_equal(type, a, b));
    case Op::Greater: return hashed(Op::Less, b, a);
    // With a NaN, `a <= b` is not the opposite of `b < a`.
    case Op::LessEqual: return type.is_float() ? hashed(op, a, b) : negated(hashed(Op::Less, b, a));
    case Op::GreaterEqual: return type.is_float() ? hashed(Op::LessEqual, b, a) : negated(hashed(Op::Less, a, b));
    default: return hashed(op, a, b);
  }
}

Expr reinterpreted(Type from, Type to, const Expr& value) {
  const int cell_bits = std::min(from.bits, to.bits);
  Exprs cells;
  for (int lane = 0; lane < from.lanes; ++lane) {
    for (int cell = 0; cell < from.bits / cell_bits; ++cell)
      cells.push_back(field::split(from, lane_of(value, lane), cell));
  }
  const int count = to.bits / cell_bits;
  return per_lane(to.lanes, [&](int lane) {
    return field::join(to, {cells.begin() + lane * count, cells.begin() + (lane + 1) * count});
  });
}

/// Spells a call with operators where that is exactly what it means, so that both spellings get one fingerprint.
Expr expanded(const ExprNode& call) {
  const std::string_view name = call.intrinsic->name;
  const Exprs& x = call.args;
  if (name == "fma" || name == "mad") return make(Op::Add, {x[2], make(Op::Mul, {x[0], x[1]})});
  if (name == "fmax" || name == "fmin") return make(name == "fmax" ? Op::Max : Op::Min, x);
  return call.intrinsic->expand != nullptr ? call.intrinsic->expand(x) : nullptr;
}

class Rewriter {
 public:
  Rewriter(const Function& function, const Encoding& encoding)
      : function_(function),
        encoding_(encoding),
        flow_(function, Dataflow::Influence),
        cell_bits_(narrowest_views(function)) {}

  Function run() && {
    Function result = function_;
    for (size_t i = 0; i < result.parameters.size(); ++i) {
      if (const auto* memory = std::get_if<Memory>(&function_.parameters[i])) {
        positions_[*memory] = i;
        if (encoding_.cell_bits[i] != 0) cell_bits_[*memory] = encoding_.cell_bits[i];
      }
      std::visit([&](const auto& node) { result.parameters[i] = replaced(node); }, function_.parameters[i]);
    }
    result.body = rewritten(function_.body);
    return result;
  }

 private:
  bool is_symbolic(const auto& node) const { return !flow_.sources(node).without(encoding_.concrete).empty(); }

  Var replaced(const Var& var) {
    if (!is_symbolic(var)) return var;
    Var& known = vars_[var];
    return known ? known : known = make_var(var->name, field::type_for(var->type));
  }

  Memory replaced(const Memory& memory) {
    if (!is_symbolic(memory)) return memory;
    Memory& known = memories_[memory];
    if (known) return known;
    MemoryNode node = *memory;
    node.type = kUInt32;
    if (const auto cells = cell_bits_.find(memory); cells != cell_bits_.end()) {
      if (memory->scope == Scope::Texture) throw ProgramError(memory->location, "a texture is read in two types");
      node.shape = {element_count(memory) * (memory->type.bits / cells->second)};
    }
    return known = std::make_shared<const MemoryNode>(std::move(node));
  }

  /// The indices of each cell that an access of `type` covers, in a memory that is viewed in several types.
  Exprs cell_indices(const Memory& memory, const Exprs& indices, Type type) const {
    Expr flat = indices[0];
    for (size_t axis = 1; axis < indices.size(); ++axis) flat = flat * memory->shape[axis] + indices[axis];
    const int count = type.bits / cell_bits_.at(memory);
    Exprs cells;
    for (int cell = 0; cell < count; ++cell) cells.push_back(flat * count + cell);
    return cells;
  }

  Expr read(const Memory& memory, const Exprs& indices, Type type, Location location) {
    if (!cell_bits_.contains(memory)) return load(replaced(memory), indices, kUInt32, location);
    Exprs cells = cell_indices(memory, indices, type);
    for (Expr& cell : cells) cell = load(replaced(memory), {cell}, kUInt32, location);
    return field::join(type, cells);
  }

  Value rewritten(const Expr& expr) {
    const ExprNode& node = *expr;
    if (node.var) return {is_symbolic(node.var) ? ir::ref(replaced(node.var)) : expr, is_symbolic(node.var)};
    if (const Expr spelled = node.op == Op::Call && is_symbolic(expr) ? expanded(node) : nullptr)
      return rewritten(spelled);
    std::vector<Value> args;
    args.reserve(node.args.size());
    for (const Expr& arg : node.args) args.push_back(rewritten(arg));
    if (std::ranges::any_of(args, &Value::is_symbolic)) return {operation(node, args), true};
    if (node.memory && is_symbolic(node.memory)) return {read(node.memory, node.args, node.type, node.location), true};
    return {expr};
  }

  /// At least one operand is symbolic.
  Expr operation(const ExprNode& node, const std::vector<Value>& args) {
    const Type operand = node.args[0]->type;
    Expr first = args[0].fingerprint();
    const auto all = [&] {
      Exprs fingerprints;
      for (const Value& arg : args) fingerprints.push_back(arg.fingerprint());
      return fingerprints;
    };
    switch (node.op) {
      case Op::Load: {
        field::Key key = key_of("input", node.type, static_cast<int64_t>(positions_.at(node.memory)));
        // The same sum of data wraps at another value in another type, and the same indices mean another element in
        // another shape. The type of a known number does not matter.
        const auto lift_wide = [](const Expr& known) {
          return field::lift(cast(kInt64.with_lanes(known->type.lanes), known));
        };
        Exprs operands;
        for (size_t axis = 0; axis < args.size(); ++axis) {
          if (args[axis].is_symbolic) key = key_of("index", node.args[axis]->type, key);
          operands.push_back(args[axis].is_symbolic ? args[axis].expr : lift_wide(args[axis].expr));
        }
        for (size_t axis = 1; axis < node.args.size() && node.memory->scope != Scope::Texture; ++axis)
          operands.push_back(lift_wide(node.memory->shape[axis]));
        return field::hash(key, operands);
      }
      case Op::Cast:
        if (node.type.is_bool()) return negated(are_equal(operand, first, constant(kUInt32, 0)));
        // A change of sign alone keeps the bits, and so sums and products. Every other operation hashes its type too.
        if (node.type.is_integer() && operand.is_integer() && node.type.bits == operand.bits) return first;
        return field::convert(key_of("cast", operand, key_of("to", node.type)), first);
      case Op::Reinterpret: return reinterpreted(operand, node.type, first);
      case Op::Not: return negated(first);
      case Op::BitNot: return field::hash(key_of("complement", operand), {first});
      case Op::Select:
      case Op::IfThenElse:
        if (args[0].is_symbolic) return field::choose(first, args[1].fingerprint(), args[2].fingerprint());
        return make(node.op, {args[0].expr, args[1].fingerprint(), args[2].fingerprint()});
      case Op::Ramp:
        return per_lane(node.type.lanes, [&](int lane) {
          return field::add(first, field::multiply(args[1].fingerprint(), constant(kUInt32, lane)));
        });
      case Op::Broadcast: return broadcast(first, node.type.lanes);
      case Op::Vector: return make(Op::Vector, all());
      case Op::Lane: return make(Op::Lane, {first, args[1].expr});
      case Op::Call: return field::hash(key_of(node.intrinsic->name, operand), all());
      default: return binary_fingerprint(node.op, operand.element(), first, args[1]);
    }
  }

  Block rewritten(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) append_rewritten(stmt, out);
    return out;
  }

  void append_rewritten(const Stmt& stmt, Block& out) {
    const auto emit = [&](StmtNode::Form form) { out.push_back(make_stmt(std::move(form), stmt->location)); };
    if (const auto* let = stmt->as<Let>(); let != nullptr && is_symbolic(let->var))
      return emit(Let{replaced(let->var), rewritten(let->value).fingerprint()});
    if (const auto* alloc = stmt->as<Alloc>()) {
      if (is_private(*alloc)) depths_[alloc->memory] = conditions_.size();
      return emit(Alloc{replaced(alloc->memory)});
    }
    if (const auto* store = stmt->as<Store>(); store != nullptr && is_symbolic(store->memory))
      return append_store(*store, stmt->location, out);
    if (const auto* branch = stmt->as<If>(); branch != nullptr && is_symbolic(branch->condition))
      return append_both_sides(*branch, stmt->location, out);
    if (const auto* reduce = stmt->as<AllReduce>()) return append_all_reduce(*reduce, stmt->location, out);
    out.push_back(map_parts(stmt, nullptr, [&](const Block& inner) { return rewritten(inner); }));
  }

  void append_store(const Store& form, Location location, Block& out) {
    append_write(form.memory, form.indices, form.value->type, rewritten(form.value).fingerprint(), location, out);
  }

  void append_write(const Memory& memory, const Exprs& indices, Type type, Expr value, Location location, Block& out) {
    if (const size_t depth = depths_[memory]; depth < conditions_.size()) {
      Expr condition = conditions_[depth];
      for (size_t i = depth + 1; i < conditions_.size(); ++i) condition = field::multiply(condition, conditions_[i]);
      value = field::choose(condition, value, read(memory, indices, type, location));
    }
    if (!cell_bits_.contains(memory))
      return out.push_back(make_stmt(Store{replaced(memory), indices, value}, location));
    value = hold("value", value, location, out);
    for (int cell = 0; const Expr& index : cell_indices(memory, indices, type))
      out.push_back(store(replaced(memory), index, field::split(type, value, cell++), location));
  }

  void append_both_sides(const If& branch, Location location, Block& out) {
    const auto only_store = [](const Block& block) { return block.size() == 1 ? block[0]->as<Store>() : nullptr; };
    const Store* first = only_store(branch.then_body);
    const Store* second = only_store(branch.else_body);
    if (first != nullptr && second != nullptr && first->memory == second->memory &&
        equal(first->indices, second->indices) && first->value->type == second->value->type) {
      const Expr value = make(Op::Select, {branch.condition, first->value, second->value});
      return append_store({first->memory, first->indices, value}, location, out);
    }
    const Expr condition = hold("condition", rewritten(branch.condition).expr, location, out);
    conditions_.push_back(condition);
    append(out, rewritten(branch.then_body));
    conditions_.back() = negated(condition);
    append(out, rewritten(branch.else_body));
    conditions_.pop_back();
  }

  void append_all_reduce(AllReduce form, Location location, Block& out) {
    const bool has_fingerprints = is_symbolic(form.left[0]);
    const Value condition = rewritten(form.condition);
    for (size_t i = 0; has_fingerprints && i < form.values.size(); ++i) {
      form.left[i] = replaced(form.left[i]);
      form.right[i] = replaced(form.right[i]);
      for (Exprs* exprs : {&form.combined, &form.identities, &form.values})
        (*exprs)[i] = rewritten((*exprs)[i]).fingerprint();
      if (condition.is_symbolic) form.values[i] = field::choose(condition.expr, form.values[i], form.identities[i]);
    }
    if (condition.is_symbolic) form.condition = boolean(true);
    append(out, reduce_apart(std::move(form), location, [&](const Expr& place, const Expr& result, Block& stores) {
             if (!is_symbolic(place->memory))
               return stores.push_back(make_stmt(Store{place->memory, place->args, result}, location));
             append_write(place->memory, place->args, place->type, Value{result, has_fingerprints}.fingerprint(),
                          location, stores);
           }));
  }

  const Function& function_;
  const Encoding& encoding_;
  const Dataflow flow_;
  std::unordered_map<Memory, int> cell_bits_;
  std::unordered_map<Memory, size_t> positions_;
  std::unordered_map<Var, Var> vars_;
  std::unordered_map<Memory, Memory> memories_;
  /// The fingerprints of the enclosing conditions on data, and how many of them stood around each allocation.
  Exprs conditions_;
  std::unordered_map<Memory, size_t> depths_;
};

}  // namespace

Function to_fingerprints(const Function& function, const Encoding& encoding) {
  return Rewriter(function, encoding).run();
}

}  // namespace tir2cl::verify
