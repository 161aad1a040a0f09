// Eliminates common subexpressions, and moves loop-invariant code out of its loops. Each value gets a name that says
// what it is for.
//
// Before:
//   for k in range(8):
//       B[row * 16 + t * 8 + k] = A[row * 16 + t * 8 + k] * A[row * 16 + t * 8 + k] + A[row]
// After:
//   B_index: T.int32 = row * 16 + t * 8
//   A_value: T.float32 = A[row]
//   for k in range(8):
//       B_index_at_k: T.int32 = B_index + k
//       A_value_1: T.float32 = A[B_index_at_k]
//       B[B_index_at_k] = A_value_1 * A_value_1 + A_value
//
// A read moves only if the kernel never writes its memory, and never out of a condition that may be protecting it. The
// pass also splits expressions that are too deep for a driver's parser, which is all that it does at level 0.

#include <fmt/core.h>

#include "codegen/finish/passes.h"
#include "codegen/opencl/sub_groups.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

// Clang, which most drivers build on, refuses 256 nested brackets, and a level may print as two.
constexpr uint32_t kMaxPrintedDepth = 48;
// TVM's names for fused loops are too long to repeat.
constexpr size_t kMaxCounterInName = 8;

/// As in `(int)length`, which nearly every index of a kernel with a symbolic size holds.
bool is_narrowed_variable(const Expr& expr) {
  return expr->op == Op::Cast && expr->type == kInt32 && expr->args[0]->var && expr->args[0]->type == kInt64;
}

/// Whether a name would say no less than the expression, or would only hold a register for one addition.
bool is_trivial(const Expr& expr) {
  const Exprs& args = expr->args;
  if (expr->op == Op::Load) return false;
  if (args.empty() || expr->op == Op::Ramp || expr->op == Op::Broadcast || expr->op == Op::Lane || expr->op == Op::Not)
    return true;
  if (expr->op == Op::Vector) return std::ranges::all_of(args, [](const Expr& arg) { return arg->args.empty(); });
  if (expr->op == Op::Cast) return !expr->type.is_float() && args[0]->args.empty() && !is_narrowed_variable(expr);
  // The printer also needs to see the product by which a vector's index is aligned.
  return args.size() == 2 && as_int(args[1]) &&
         (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul || is_comparison(expr->op));
}

/// What a value is for, from which it gets its name.
struct Purpose {
  const MemoryNode* memory = nullptr;
  size_t axis = 0;

  std::string name(const Expr& value) const {
    if (value->op == Op::Load)
      return stem(*value->memory) + (value->memory->scope == Scope::Texture ? "_texel" : "_value");
    if (is_narrowed_variable(value)) return value->args[0]->var->name + "_32";
    if (value->type.is_bool()) return "inside";
    if (memory == nullptr || value->type.is_float()) return value->type.is_float() ? "value" : "index";
    return stem(*memory) +
           (memory->scope == Scope::Texture ? std::array{"_x", "_y", "_layer", "_channel"}[axis] : "_index");
  }

  static std::string stem(const MemoryNode& memory) {
    return memory.name.substr(0, memory.name.find("_global_texture"));
  }
};

class Namer {
 public:
  Namer(const Kernel& kernel, const Context& context) : context_(context), written_(written_memories(kernel.body)) {
    if (context.options.level == 0) return;
    visit(kernel.body, [&](const Stmt& stmt) { for_each_expr(stmt, [&](const Expr& expr) { count(expr); }); });
  }

  /// `always_runs` says that the block is entered whenever its statement is reached.
  Block rewrite(const Block& block, const Var& counter = nullptr, bool is_loop = false, bool always_runs = false) {
    const size_t depth = levels_.size();
    levels_.push_back({.counter = counter,
                       .always_runs = always_runs,
                       .innermost_loop = is_loop      ? depth
                                         : depth == 0 ? 0
                                                      : levels_.back().innermost_loop});
    if (counter) homes_[counter] = depth;
    for (const Stmt& stmt : block) {
      Stmt result = rewrite(stmt);
      if (const auto* let = result->as<Let>()) {
        homes_[let->var] = depth;
        if (is_another_name(let->value)) {
          aliases_[let->var] = let->value;
          continue;
        }
      }
      levels_[depth].out.push_back(std::move(result));
    }
    for (const Expr& expr : levels_.back().named) names_.erase(expr);
    Block out = std::move(levels_.back().out);
    levels_.pop_back();
    return out;
  }

 private:
  /// One enclosing block, as rebuilt so far.
  struct Level {
    Block out;
    Exprs named;
    /// Null unless this is the body of a For.
    Var counter;
    bool always_runs = false;
    size_t innermost_loop = 0;
  };

  struct Value {
    Expr expr;
    /// The outermost level at which its variables are bound.
    size_t home = 0;
    /// It reads nothing that the kernel writes, and nothing of other work-items.
    bool is_stable = true;
    /// It may be evaluated where the program would not have.
    bool is_safe = true;
  };

  /// Whether a let of this value would only rename a variable, or one lane of it.
  bool is_another_name(const Expr& value) const {
    return context_.options.level > 0 && (value->op == Op::Lane ? value->args[0] : value)->op == Op::Var;
  }

  void count(const Expr& expr) {
    if (expr->args.empty() || (!is_trivial(expr) && !is_written(expr) && ++uses_[expr] > 1)) return;
    for (const Expr& arg : expr->args) count(arg);
  }

  bool is_written(const Expr& expr) const {
    return expr->reads_memory && (expr->size > 256 || contains(expr, [&](const Expr& part) {
                                    return part->memory && written_.contains(part->memory);
                                  }));
  }

  Stmt rewrite(const Stmt& stmt) {
    // Its expressions use variables that only it binds.
    if (stmt->as<AllReduce>() != nullptr) return stmt;
    location_ = stmt->location;
    if (const auto* store = stmt->as<Store>()) {
      Store result = *store;
      for (size_t axis = 0; axis < result.indices.size(); ++axis)
        result.indices[axis] = whole(result.indices[axis], {store->memory.get(), axis});
      result.value = whole(result.value, {});
      return with_store(stmt, std::move(result));
    }
    const auto* counted = stmt->as<For>();
    const bool is_while = stmt->as<While>() != nullptr;
    const bool always_runs =
        counted != nullptr && as_int(counted->extent).value_or(0) > 0 && !holds<Jump>(counted->body);
    return map_parts(
        stmt, [&](const Expr& expr) { return is_while ? repeated_condition(expr) : whole(expr, {}); },
        [&](const Block& body) {
          return rewrite(body, counted != nullptr ? counted->var : nullptr, is_while || counted != nullptr,
                         always_runs);
        });
  }

  /// Only what no iteration changes may be taken out of a `while`'s condition.
  Expr repeated_condition(const Expr& condition) {
    is_in_while_ = true;
    Expr result = rewrite(condition, Purpose{}).expr;
    is_in_while_ = false;
    return result;
  }

  Expr whole(const Expr& expr, Purpose purpose) {
    Value value = rewrite(expr, purpose);
    hoist(expr, value, levels_.size(), purpose, false);
    return value.expr;
  }

  /// Where a value can be computed: its home if it is safe there, and otherwise only outside loops that always run.
  size_t place_for(const Value& value) const {
    size_t level = levels_.size() - 1;
    while (level > value.home && (value.is_safe || levels_[level].always_runs)) --level;
    return level;
  }

  void bind(const Expr& original, Value& value, Purpose purpose) {
    const size_t level = value.is_stable ? place_for(value) : levels_.size() - 1;
    // The parts of one index are told apart by the loop that each moves with.
    const Var& counter = levels_[level].counter;
    const bool moves = counter && counter->name.size() <= kMaxCounterInName && value.expr->type.is_integer() &&
                       value.expr->op != Op::Load && uses(value.expr, counter);
    const Var var = make_var(purpose.name(value.expr) + (moves ? "_at_" + counter->name : ""), value.expr->type);
    if (value.expr->op == Op::Load && context_.options.explain && value.is_stable) {
      context_.explain(location_, fmt::format(fmt::runtime(level < levels_.back().innermost_loop
                                                               ? "a read of `{}` moves out of its loop"
                                                               : "`{}` is read once for several uses"),
                                              value.expr->memory->name));
    }
    levels_[level].out.push_back(make_stmt(Let{var, value.expr}, location_));
    homes_[var] = level;
    value = {ref(var), level, value.is_stable};
    if (!value.is_stable) return;
    names_[original] = value;
    levels_[level].named.push_back(original);
  }

  bool can_bind(const Value& value, bool is_conditional) const {
    return context_.options.level > 0 && value.is_stable && (value.is_safe || !is_conditional) &&
           !is_trivial(value.expr);
  }

  /// Names a value that a loop does not change, if what uses it stays inside that loop.
  void hoist(const Expr& original, Value& value, size_t user_home, Purpose purpose, bool is_conditional) {
    if (!can_bind(value, is_conditional)) return;
    const size_t loop = levels_[std::min(user_home, levels_.size() - 1)].innermost_loop;
    if (place_for(value) < loop) bind(original, value, purpose);
  }

  /// Whether `expr` chooses a texel that may be read either way. C's `?:` would branch around the read.
  static bool chooses_texel(const Expr& expr) {
    const Expr& chosen = expr->op == Op::Select ? expr->args[1] : expr;
    return chosen != expr && chosen->op == Op::Load && chosen->memory->scope == Scope::Texture;
  }

  Value rewrite(const Expr& expr, Purpose purpose) {
    if (expr->args.empty()) {
      if (const auto alias = aliases_.find(expr->var); alias != aliases_.end())
        return {alias->second, homes_[expr->var]};
      const auto found = expr->var ? homes_.find(expr->var) : homes_.end();
      return {expr, found != homes_.end() ? found->second : 0};
    }
    if (const auto found = names_.find(expr); found != names_.end()) return found->second;

    const auto purpose_of = [&](size_t i) { return expr->op == Op::Load ? Purpose{expr->memory.get(), i} : purpose; };
    Value result{.is_stable = expr->memory ? !written_.contains(expr->memory) : !as_sub_group_op(expr),
                 .is_safe = !may_fault(expr)};
    std::vector<Value> parts;
    parts.reserve(expr->args.size());
    for (size_t i = 0; i < expr->args.size(); ++i) {
      const bool is_guarded = is_lazy(expr->op) && i > 0;
      if (is_guarded) guards_.push_back(i == 1 && expr->op != Op::Or ? parts[0].expr : negate(parts[0].expr));
      const Value& part = parts.emplace_back(rewrite(expr->args[i], purpose_of(i)));
      if (is_guarded) guards_.pop_back();
      result.home = std::max(result.home, part.home);
      result.is_stable &= part.is_stable;
      result.is_safe &= part.is_safe;
    }
    const bool is_conditional = is_in_while_ || !guards_.empty();
    if (chooses_texel(expr) && parts[1].expr->op == Op::Load && can_bind(parts[1], is_conditional))
      bind(expr->args[1], parts[1], purpose);
    const bool stays = !result.is_stable || (!result.is_safe && is_conditional) || is_trivial(expr);
    size_t i = 0;
    result.expr = map_args(expr, [&](const Expr& arg) {
      hoist(arg, parts[i], stays ? levels_.size() : place_for(result), purpose_of(i),
            is_conditional || (is_lazy(expr->op) && i > 0));
      return parts[i++].expr;
    });
    const bool is_repeated = can_bind(result, is_conditional) && uses_[expr] > 1;
    // The printer needs to see a vector's ramp, and the product that aligns it.
    const uint32_t most_depth = kMaxPrintedDepth + (expr->op == Op::Mul && as_int(expr->args[1]) ? 1 : 0);
    const bool is_too_deep = result.expr->depth > most_depth && !is_in_while_ && expr->op != Op::Ramp;
    if (is_too_deep && is_conditional && !is_repeated) {
      result.expr = guarded(all_of(guards_), result.expr);
      result.is_stable = false;
    }
    if (is_repeated || is_too_deep) bind(expr, result, purpose);
    return result;
  }

  const Context& context_;
  std::unordered_set<Memory> written_;
  std::unordered_map<Expr, int, ExprHash, ExprEqual> uses_;
  std::unordered_map<Expr, Value, ExprHash, ExprEqual> names_;
  std::unordered_map<Var, size_t> homes_;
  /// The lets that were dropped, since they gave a value a second name.
  Bindings aliases_;
  std::vector<Level> levels_;
  /// The conditions under which the operand being visited is evaluated.
  Exprs guards_;
  bool is_in_while_ = false;
  Location location_;
};

}  // namespace

Function eliminate_common_subexpressions(Function function, const Context& context) {
  return map_kernels(std::move(function), [&](Kernel kernel, Location) {
    kernel.body = Namer(kernel, context).rewrite(kernel.body);
    return kernel;
  });
}

}  // namespace tir2cl::codegen
