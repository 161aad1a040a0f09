#include "ir/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "ir/intrinsic.h"

namespace tir2cl::ir {
namespace {

bool is_index(const Expr& expr) { return expr->type.is_integer() && !expr->type.is_vector(); }

bool all_have(std::span<const Expr> exprs, Type type) {
  return std::ranges::all_of(exprs, [&](const Expr& expr) { return expr->type == type; });
}

bool fits_intrinsic(const ExprNode& call) {
  const Intrinsic& intrinsic = *call.intrinsic;
  if (std::ssize(call.args) != intrinsic.arity) return false;
  const Type operand = call.args[0]->type;
  const bool is_allowed = operand.is_float() ? intrinsic.operands != Intrinsic::Integers
                                             : operand.is_integer() && intrinsic.operands != Intrinsic::Floats;
  return is_allowed && all_have(call.args, operand) && call.type == result_type(intrinsic, operand);
}

/// Whether the number and types of the operands suit the operator and its type. Accesses are checked elsewhere.
bool is_well_typed(const ExprNode& node) {
  const Exprs& args = node.args;
  const Type type = node.type;
  const auto takes = [&](size_t count, Type wanted) { return args.size() == count && all_have(args, wanted); };
  if (type.is_vector() && !is_vector_length(type.lanes)) return false;
  if (is_comparison(node.op))
    return !args.empty() && takes(2, args[0]->type) && type == kBool.with_lanes(args[0]->type.lanes);
  switch (node.op) {
    case Op::Const: return args.empty() && !type.is_vector();
    case Op::Var: return node.var && node.var->type == type;
    case Op::Load: return node.memory && !args.empty() && type.lanes == args.back()->type.lanes;
    case Op::Cast: return args.size() == 1 && args[0]->type.lanes == type.lanes;
    case Op::Reinterpret: return args.size() == 1 && args[0]->type.bytes() == type.bytes();
    case Op::ShiftLeft:
    case Op::ShiftRight:
    case Op::BitAnd:
    case Op::BitOr:
    case Op::BitXor: return takes(2, type) && !type.is_float();
    case Op::BitNot: return takes(1, type) && !type.is_float();
    case Op::And:
    case Op::Or: return takes(2, type) && type.is_bool();
    case Op::Not: return takes(1, type) && type.is_bool();
    case Op::Select:
    case Op::IfThenElse:
      return args.size() == 3 && all_have(std::span(args).subspan(1), type) &&
             (args[0]->type == kBool || (node.op == Op::Select && args[0]->type == kBool.with_lanes(type.lanes)));
    case Op::Ramp: return takes(2, type.element()) && type.is_integer() && type.is_vector();
    case Op::Broadcast: return takes(1, type.element()) && type.is_vector();
    case Op::Vector: return takes(type.lanes, type.element()) && type.is_vector();
    case Op::Lane:
      return args.size() == 2 && args[0]->type.is_vector() && args[0]->type.element() == type && is_index(args[1]);
    case Op::Call: return node.intrinsic != nullptr && fits_intrinsic(node);
    case Op::Atomic:
      return node.memory && !type.is_vector() &&
             args.size() == (static_cast<Atomic>(node.int_value) == Atomic::CompareExchange ? 3 : 2) &&
             is_index(args[0]) && all_have(std::span(args).subspan(1), type);
    default: return takes(2, type);
  }
}

class Verifier {
 public:
  void function(const Function& function) {
    location_ = function.location;
    for (const Var& size : function.sizes) bind(size);
    for (const Parameter& parameter : function.parameters) {
      if (const auto* var = std::get_if<Var>(&parameter)) bind(*var);
    }
    for (const Parameter& parameter : function.parameters) {
      if (const auto* memory = std::get_if<Memory>(&parameter)) declare(*memory);
    }
    block(function.body);
  }

 private:
  /// Where the current statement stands.
  struct Place {
    const Kernel* kernel = nullptr;
    bool in_loop = false;
  };

  void require(bool holds, std::string_view text, Location location = {}) const {
    if (!holds) throw ProgramError(location.line != 0 ? location : location_, std::string(text));
  }

  void enter(const void* thing, const std::string& name) {
    if (!visible_.insert(thing).second) require(false, fmt::format("`{}` is defined again inside its own scope", name));
    log_.push_back(thing);
  }

  void leave(size_t mark) {
    for (; log_.size() > mark; log_.pop_back()) visible_.erase(log_.back());
  }

  void bind(const Var& var) { enter(var.get(), var->name); }

  template <class T>
  void use(const std::shared_ptr<const T>& thing, Location location = {}) const {
    if (!visible_.contains(thing.get()))
      require(false, fmt::format("`{}` is used outside the scope that defines it", thing->name), location);
  }

  void declare(const Memory& memory) {
    require(!memory->type.is_vector(), "a memory's type must be a scalar");
    for (const Expr& extent : memory->shape) index(extent);
    if (memory->scope == Scope::Texture) {
      require(place_.kernel == nullptr, "a texture cannot be allocated inside a kernel");
      for (const Expr& extent : {memory->image.width, memory->image.height, memory->image.layers}) index(extent);
    }
    require(memory->values.empty() || (memory->scope == Scope::Constant && all_have(memory->values, memory->type)),
            "only a constant array has values, and they have its type");
    enter(memory.get(), memory->name);
  }

  void access(const Memory& memory, std::span<const Expr> indices, Type type, Location location = {}) const {
    use(memory, location);
    require(place_.kernel != nullptr, "memory is accessed outside any thread binding", location);
    const bool is_texture = memory->scope == Scope::Texture;
    const bool is_flat = indices.size() == 1 && !is_texture;
    require(is_flat || (!indices.empty() && indices.size() == (is_texture ? 4 : memory->shape.size()) &&
                        type.element() == memory->type),
            "an access needs a flat index, or the memory's own axes and type", location);
    require(std::ranges::all_of(indices.first(indices.size() - 1), is_index) && indices.back()->type.is_integer() &&
                indices.back()->type.lanes == type.lanes,
            "an access needs integer indices, of which the last has its lanes", location);
  }

  void expr(const Expr& value, bool may_be_atomic = false) const {
    require(value != nullptr, "an expression is missing");
    for (const Expr& arg : value->args) expr(arg);
    if (!is_well_typed(*value)) {
      std::string types;
      for (const Expr& arg : value->args)
        types += fmt::format("{}`{}`", types.empty() ? "" : ", ", to_string(arg->type));
      require(false,
              fmt::format("operator {} cannot make a `{}` from ({})", static_cast<int>(value->op),
                          to_string(value->type), types),
              value->location);
    }
    if (value->op == Op::Var) use(value->var);
    if (value->op == Op::Load) access(value->memory, value->args, value->type, value->location);
    if (value->op == Op::Atomic) {
      require(may_be_atomic, "an atomic must be the whole value of a statement", value->location);
      access(value->memory, std::span(value->args).first(1), value->type, value->location);
    }
  }

  void typed(const Expr& value, Type type, bool may_be_atomic = false) const {
    expr(value, may_be_atomic);
    if (value->type != type)
      require(false, fmt::format("expected a `{}`, but found a `{}`", to_string(type), to_string(value->type)));
  }

  void index(const Expr& value) const {
    expr(value);
    require(is_index(value), "expected a scalar integer");
  }

  /// Checks `body` in a scope of its own, which also holds what was bound since `mark`.
  void block(const Block& body, Place place, size_t mark) {
    const Place outer = std::exchange(place_, place);
    for (const Stmt& stmt : body) {
      if (stmt->location.line != 0) location_ = stmt->location;
      std::visit([&](const auto& form) { check(form); }, stmt->form);
    }
    place_ = outer;
    leave(mark);
  }

  void block(const Block& body) { block(body, place_, log_.size()); }

  void check(const Let& let) {
    typed(let.value, let.var->type, true);
    bind(let.var);
  }

  void check(const Alloc& alloc) { declare(alloc.memory); }

  void check(const Store& store) const {
    expr(store.value);
    for (const Expr& index : store.indices) expr(index);
    access(store.memory, store.indices, store.value->type);
    require(store.memory->scope != Scope::Constant, "a constant array is written");
  }

  void check(const Evaluate& evaluate) const {
    expr(evaluate.value, true);
    require(evaluate.value->op == Op::Atomic, "only an atomic is evaluated for its effect");
  }

  void check(const If& branch) {
    typed(branch.condition, kBool);
    block(branch.then_body);
    block(branch.else_body);
  }

  void check(const For& loop) {
    index(loop.min);
    require(loop.min->type == loop.var->type, "a loop's variable must have the type of its bounds");
    typed(loop.extent, loop.var->type);
    const size_t mark = log_.size();
    bind(loop.var);
    block(loop.body, {place_.kernel, loop.kind != For::VirtualThread}, mark);
  }

  void check(const While& loop) {
    require(place_.kernel != nullptr, "a `while` is outside any thread binding");
    typed(loop.condition, kBool);
    block(loop.body, {place_.kernel, true}, log_.size());
  }

  void check(const Jump& jump) const {
    require(jump.kind == Jump::Return || place_.in_loop,
            "`break` and `continue` need a loop that is not bound to a thread");
  }

  void check(const Assert& assertion) const { typed(assertion.condition, kBool); }

  void check(const Barrier& /*barrier*/) const { require(place_.kernel != nullptr, "a barrier is outside any kernel"); }

  void check(const AllReduce& reduce) {
    require(place_.kernel != nullptr, "an all-reduce is outside any kernel");
    const size_t count = reduce.values.size();
    for (const size_t size : {reduce.left.size(), reduce.right.size(), reduce.combined.size(), reduce.identities.size(),
                              reduce.results.size()}) {
      require(size == count, "the parts of an all-reduce differ in number");
    }
    typed(reduce.condition, kBool);
    for (const Var& thread : reduce.threads) {
      require(std::ranges::any_of(place_.kernel->axes,
                                  [&](const Kernel::Axis& axis) { return axis.var == thread && axis.tag.is_item; }),
              "an all-reduce can only run over `threadIdx` variables");
    }
    const size_t mark = log_.size();
    for (size_t i = 0; i < count; ++i) {
      const Type type = reduce.left[i]->type;
      for (const Exprs* part : {&reduce.values, &reduce.identities, &reduce.results}) typed((*part)[i], type);
      require(reduce.results[i]->op == Op::Load && reduce.right[i]->type == type,
              "an all-reduce's results must be elements of its type");
      bind(reduce.left[i]);
      bind(reduce.right[i]);
    }
    for (size_t i = 0; i < count; ++i) typed(reduce.combined[i], reduce.left[i]->type);
    leave(mark);
  }

  void check(const Reduction& reduction) {
    require(place_.kernel != nullptr, "a reduction is outside any thread binding");
    for (const Expr& axis : reduction.axes) index(axis);
    block(reduction.init);
    block(reduction.body);
  }

  void check(const Kernel& kernel) {
    require(place_.kernel == nullptr, "a kernel stands inside another");
    for (const auto& argument : kernel.arguments) std::visit([&](const auto& thing) { use(thing); }, argument);
    for (const Kernel::Axis& axis : kernel.axes) {
      index(axis.extent);
      require(axis.extent->type == axis.var->type, "a thread's variable must have the type of its extent");
      require(std::ranges::count(kernel.axes, axis.tag, &Kernel::Axis::tag) == 1, "a kernel has two axes of one tag");
    }
    const size_t mark = log_.size();
    for (const Kernel::Axis& axis : kernel.axes) bind(axis.var);
    block(kernel.body, {&kernel, false}, mark);
  }

  std::unordered_set<const void*> visible_;
  std::vector<const void*> log_;
  Place place_;
  Location location_;
};

}  // namespace

void verify(const Function& function) { Verifier().function(function); }

}  // namespace tir2cl::ir
