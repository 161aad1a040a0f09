// Finds one formula for many terms that differ only in their integer constants. Each constant is fitted exactly, as a
// sum of quotients of the position:
//
//   A[n], A[n + 1], A[n + 64], A[n + 65]    =>    A[n + i + i // 2 * 62]

#include "attention/raise/generalise.h"

#include <fmt/core.h>

#include "ir/build.h"

namespace tir2cl::attention {
namespace {

using namespace ir;

constexpr size_t kMaxQuotients = 8;
constexpr size_t kMaxNodes = 5000;

class Generaliser {
 public:
  Generaliser(const TermPool& pool, const Side& down, const Side& across, std::string_view what)
      : pool_(pool), down_(down), across_(across), what_(what) {}

  Expr unify(const Terms& table) {
    const TermPool::Node first = pool_[table[0]];
    require(++nodes_ <= kMaxNodes);
    require(std::ranges::all_of(table, [&](Term term) { return pool_[term].type == first.type; }));
    const auto is_sum = [&](Term term) { return pool_[term].kind == TermPool::Sum || pool_.as_int(term); };
    if (std::ranges::any_of(table, is_sum)) return unify_sums(table, first.type);
    for (const Term term : table) {
      const TermPool::Node node = pool_[term];
      if (node.kind != TermPool::Plain)
        throw Refusal{fmt::format("{} depend on memory that is unwritten, or that a loop carries", what_)};
      require(node.op == first.op && node.value == first.value && node.count == first.count);
    }
    if (const auto value = pool_.as_float(table[0])) return float_constant(first.type, *value);
    if (first.op == Op::Var) return pool_.origin(table[0]);
    Exprs args;
    for (size_t position = 0; position < first.count; ++position) {
      Terms column;
      for (const Term term : table) column.push_back(pool_.operand(term, position));
      args.push_back(unify(column));
    }
    switch (first.op) {
      case Op::Load: return load(pool_.origin(table[0])->memory, args, first.type, pool_.origin(table[0])->location);
      case Op::Call: return call(*pool_.origin(table[0])->intrinsic, first.type, args);
      case Op::Cast: return cast(first.type, args[0]);
      case Op::Reinterpret: return reinterpret(first.type, args[0]);
      default: return make(first.op, args);
    }
  }

 private:
  void require(bool holds) const {
    if (!holds) throw Refusal{fmt::format("{} do not follow one formula", what_)};
  }

  Expr unify_sums(const Terms& table, Type type) {
    const TermPool::Parts first = pool_.parts(table[0]);
    std::vector<int64_t> constants;
    std::vector<Terms> atoms(first.multiples.size());
    for (const Term term : table) {
      const TermPool::Parts parts = pool_.parts(term);
      require(parts.multiples.size() == atoms.size());
      constants.push_back(parts.constant);
      for (size_t i = 0; i < atoms.size(); ++i) {
        require(parts.multiples[i].second == first.multiples[i].second);
        atoms[i].push_back(parts.multiples[i].first);
      }
    }
    Expr sum = fit(constants, type);
    for (size_t i = 0; i < atoms.size(); ++i) sum = sum + unify(atoms[i]) * first.multiples[i].second;
    return sum;
  }

  Expr fit(const std::vector<int64_t>& values, Type type) const {
    if (std::ranges::count(values, values[0]) == std::ssize(values)) return constant(type, values[0]);
    require(std::ranges::all_of(values, [](int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }));
    const size_t width = across_.length;
    for (size_t i = 0; i < values.size(); ++i)
      require(values[i] == values[i - i % width] + values[i % width] - values[0]);
    const Type wide = type == kInt64 ? kInt64 : kInt32;
    const Expr sum = fit_side(values, down_, width, wide) + fit_side(values, across_, 1, wide) + values[0];
    return type.is_bool() ? less(constant(wide, 0), sum) : cast(type, sum);
  }

  /// The quotient by `p` steps up at each multiple of `p`, so the least position with a step that is left names a term.
  Expr fit_side(const std::vector<int64_t>& values, const Side& side, size_t stride, Type type) const {
    std::vector<int64_t> steps(side.length);
    for (size_t i = 1; i < side.length; ++i) steps[i] = values[i * stride] - values[(i - 1) * stride];
    Expr sum = constant(type, 0);
    for (size_t divisor = 1, count = 0; divisor < side.length; ++divisor) {
      const int64_t factor = steps[divisor];
      if (factor == 0) continue;
      require(++count <= kMaxQuotients);
      for (size_t i = divisor; i < side.length; i += divisor) steps[i] -= factor;
      sum = sum + cast(type, floor_div(side.position, static_cast<int64_t>(divisor))) * factor;
    }
    return sum;
  }

  const TermPool& pool_;
  const Side& down_;
  const Side& across_;
  std::string_view what_;
  size_t nodes_ = 0;
};

}  // namespace

Expr generalise(const TermPool& pool, const Terms& table, const Side& down, const Side& across, std::string_view what) {
  return Generaliser(pool, down, across, what).unify(table);
}

}  // namespace tir2cl::attention
