// Turns a vectorised loop, or a loop over the channels of a texel, into vector statements. That keeps the loop's
// meaning only if no iteration touches what another writes. Otherwise, or if OpenCL has no vector of that length, the
// loop is marked for unrolling.
//
// Before:
//   for i in T.vectorized(4):
//       B[t * 4 + i] = A[t * 4 + i] * A[0]
//   for i in T.vectorized(3):
//       B[t * 4 + i + 1] = B[t * 4 + i] + T.float32(1.0)
// After:
//   B[t * 4:t * 4 + 4] = A[t * 4:t * 4 + 4] * T.Broadcast(A[0], 4)
//   for i in T.unroll(3):
//       B[t * 4 + i + 1] = B[t * 4 + i] + T.float32(1.0)

#include <algorithm>

#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/intrinsic.h"
#include "ir/mutator.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Rewrites the body of one loop so that it does all iterations at once.
class Widener {
 public:
  Widener(Simplifier& facts, const For& counted)
      : facts_(facts), var_(counted.var), first_(counted.min), lanes_(static_cast<int>(*as_int(counted.extent))) {}

  std::optional<Block> run(const Block& original) {
    const Block body = inline_lets(widen_locals(original), is_small_arithmetic);
    // What is known of the lets that stay may be in terms of those that went.
    visit(body, [&](const Stmt& stmt) {
      if (const auto* let = stmt->as<Let>()) facts_.unbind(let->var);
    });
    if (!iterations_are_independent(body)) return std::nullopt;
    Block result = widen(body);
    return failed_ ? std::nullopt : std::optional(std::move(result));
  }

 private:
  bool varies(const Expr& expr) const {
    return contains(expr,
                    [&](const Expr& part) { return part->var && (part->var == var_ || vectors_.contains(part->var)); });
  }

  /// Gives each iteration its own lane of the local arrays that the loop allocates.
  Block widen_locals(const Block& body) {
    std::unordered_map<Memory, Memory> wider;
    visit(body, [&](const Stmt& stmt) {
      const auto* alloc = stmt->as<Alloc>();
      if (alloc == nullptr || alloc->memory->scope != Scope::Local) return;
      const Memory& memory = alloc->memory;
      wider[memory] = make_memory(memory->name, memory->type, Scope::Local, memory->shape[0]->int_value * lanes_);
    });
    if (wider.empty()) return body;
    const auto interleave = [&](const Memory& memory, Exprs& indices, Type) {
      if (wider.contains(memory)) indices[0] = indices[0] * lanes_ + (ref(var_) - first_);
    };
    return replace_memories(map_accesses(body, interleave), wider);
  }

  /// An index as `rest + stride * var`, if it is that.
  std::optional<std::pair<Linear, Wide>> split(const Expr& index) {
    if (!is_index_arithmetic(index) || !is_small_arithmetic(index)) return std::nullopt;
    const Linear sum = facts_.sum_of(index);
    const Wide stride = sum.factor_of(ref(var_));
    Linear rest = sum - Linear(ref(var_)) * stride;
    if (std::ranges::any_of(rest.terms, [&](const auto& term) { return varies(term.atom); })) return std::nullopt;
    return std::pair(std::move(rest), stride);
  }

  /// Whether no element that one iteration writes is touched by another.
  bool iterations_are_independent(const Block& body) {
    std::unordered_set<Var> inner;
    visit(body, [&](const Stmt& stmt) {
      if (const auto* let = stmt->as<Let>()) vectors_[let->var] = nullptr;
      if (const auto* counted = stmt->as<For>()) inner.insert(counted->var);
    });
    const auto written = written_memories(body);
    std::unordered_map<Memory, std::pair<Linear, Wide>> first;
    bool independent = true;
    visit_accesses(body, [&](const Access& access) {
      if (!written.contains(access.memory) || !independent) return;
      const auto index = access.type.element() == access.memory->type ? split(access.indices.back()) : std::nullopt;
      if (!index || index->second == 0) {
        independent = false;
        return;
      }
      const auto& [rest, stride] = *index;
      const auto& [other, other_stride] = first.try_emplace(access.memory, *index).first->second;
      // Inner loops may be at different points for the two accesses, so their terms count on their own.
      const Linear moving = rest.only([&](const auto& term) {
        return contains(term.atom, [&](const Expr& part) { return inner.contains(part->var); });
      });
      const Wide step = gcd((rest - other).common_factor(), moving.common_factor());
      independent = stride == other_stride && step % (stride * lanes_) == 0;
    });
    vectors_.clear();
    return independent;
  }

  Expr lane_by_lane(const Expr& expr) {
    return per_lane(lanes_, [&](int lane) {
      Bindings values{{var_, first_ + lane}};
      for (const auto& [scalar, vector] : vectors_) values[scalar] = lane_of(vector, lane);
      return substitute(expr, values);
    });
  }

  /// `expr`, simplified if that frees it of the loop.
  Expr settled(const Expr& expr) { return varies(expr) && !expr->reads_memory ? facts_.simplify(expr) : expr; }

  Expr widen_to_vector(const Expr& expr) { return broadcast(widen(expr), lanes_); }

  /// Gives a scalar for what is the same in every iteration.
  Expr widen(const Expr& expr) {
    if (!varies(expr)) return expr;
    if (expr->type.is_vector() || expr->op == Op::Atomic) {
      failed_ = true;
      return expr;
    }
    if (const auto index = split(expr)) {
      const auto& [rest, stride] = *index;
      const Expr base = facts_.express(rest + facts_.sum_of(first_) * stride, expr->type);
      return stride == 0 ? base : ramp(base, constant(expr->type, static_cast<int64_t>(stride)), lanes_);
    }
    if (expr->op == Op::Var) return expr->var == var_ ? dense(first_, lanes_) : vectors_.at(expr->var);

    Exprs args = expr->args;
    size_t scalars = expr->op == Op::Load ? args.size() - 1 : expr->op == Op::IfThenElse ? 1 : 0;
    if (expr->op == Op::Select && !varies(args[0])) scalars = 1;
    for (size_t i = 0; i < scalars; ++i) {
      if (varies(args[i] = settled(args[i]))) return lane_by_lane(expr);
    }
    const bool is_lazy = (expr->op == Op::And || expr->op == Op::Or) && args[1]->reads_memory;
    const bool takes_vector = std::ranges::any_of(args, [](const Expr& arg) { return arg->type.is_vector(); });
    if (is_lazy || takes_vector || (expr->op == Op::Call && expr->intrinsic->result == Intrinsic::LaneSum))
      return lane_by_lane(expr);
    for (size_t i = scalars; i < args.size(); ++i) args[i] = widen(args[i]);
    if (std::ranges::none_of(args, [](const Expr& arg) { return arg->type.is_vector(); })) return with_args(expr, args);
    for (size_t i = scalars; i < args.size() && !failed_; ++i) args[i] = broadcast(args[i], lanes_);
    ExprNode node = *expr;
    node.type = expr->type.with_lanes(lanes_);
    node.args = std::move(args);
    return make(std::move(node));
  }

  Expr keep_scalar(const Expr& expr) {
    Expr result = settled(expr);
    failed_ |= varies(result);
    return result;
  }

  Block widen(const Block& block) {
    Block out;
    for (const Stmt& stmt : block) {
      if (const auto* store = stmt->as<Store>()) {
        Exprs indices = store->indices;
        for (Expr& index : indices) index = &index == &indices.back() ? widen_to_vector(index) : keep_scalar(index);
        out.push_back(make_stmt(Store{store->memory, indices, widen_to_vector(store->value)}, stmt->location));
      } else if (const auto* let = stmt->as<Let>()) {
        const Expr value = widen(let->value);
        failed_ |= value->op == Op::Atomic;
        const Var var = value->type == let->var->type ? let->var : make_var(let->var->name, value->type);
        if (var != let->var) vectors_[let->var] = ref(var);
        out.push_back(make_stmt(Let{var, value}, stmt->location));
      } else if (stmt->as<If>() != nullptr || stmt->as<For>() != nullptr) {
        if (const auto* counted = stmt->as<For>()) facts_.declare_counter(counted->var, counted->min, counted->extent);
        out.push_back(map_parts(
            stmt, [&](const Expr& expr) { return keep_scalar(expr); }, [&](const Block& body) { return widen(body); }));
      } else {
        failed_ |= stmt->as<Alloc>() == nullptr;
        out.push_back(stmt);
      }
    }
    return out;
  }

  Simplifier& facts_;
  Var var_;
  Expr first_;
  int lanes_;
  /// The lets that now hold vectors.
  Bindings vectors_;
  bool failed_ = false;
};

bool fills_texels(const For& counted) {
  bool found = false;
  visit(counted.body, [&](const Stmt& stmt) {
    const auto* store = stmt->as<Store>();
    found |= store != nullptr && store->memory->scope == Scope::Texture && !store->value->type.is_vector() &&
             is_constant(counted.extent, store->memory->image.lanes);
  });
  return found;
}

class Vectorizer : public StatementMutator {
 public:
  explicit Vectorizer(const Context& context) : context_(context) {}
  using StatementMutator::mutate;

 private:
  void mutate(const Stmt& stmt, Block& out) override {
    Mutator::mutate(stmt, out);
    if (kernel == nullptr || !is_vector_loop(out.back())) return;
    For counted = *out.back()->as<For>();
    const bool has_vector_length = is_vector_length(as_int(counted.extent).value_or(0));
    if (const auto vectors = has_vector_length ? Widener(facts, counted).run(counted.body) : std::nullopt) {
      out.pop_back();
      append(out, *vectors);
    } else if (counted.kind == For::Vectorized) {
      if (!is_constant(counted.extent, 1))
        context_.explain(stmt->location, "this loop cannot become vector code, and is unrolled");
      counted.kind = For::Unrolled;
      out.back() = make_stmt(std::move(counted), stmt->location);
    }
  }

  const Context& context_;
};

}  // namespace

bool is_vector_loop(const Stmt& stmt) {
  const auto* counted = stmt->as<For>();
  return counted != nullptr &&
         (counted->kind == For::Vectorized || (counted->kind != For::VirtualThread && fills_texels(*counted)));
}

Function vectorize(Function function, const Context& context) {
  bool has_work = false;
  visit(function.body, [&](const Stmt& stmt) { has_work = has_work || is_vector_loop(stmt); });
  return has_work ? Vectorizer(context).mutate(std::move(function)) : function;
}

}  // namespace tir2cl::codegen
