#include "codegen/finish/row_major.h"

#include "ir/build.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

bool is_zero(const Linear& sum) { return sum.is_constant() && sum.constant == 0; }

/// `term / extent`, if the term is plainly a multiple of it.
std::optional<Linear> exact_quotient(const Linear::Term& term, const Linear& extent, const Facts& facts) {
  if (extent.is_constant()) {
    if (extent.constant <= 0 || term.factor % extent.constant != 0) return std::nullopt;
    return Linear(term.atom) * (term.factor / extent.constant);
  }
  if (is_zero(Linear(term.atom) - extent)) return term.factor;
  if (term.atom->op != Op::Mul) return std::nullopt;
  for (size_t side = 0; side < 2; ++side) {
    if (is_zero(facts.linear(term.atom->args[side]) - extent))
      return facts.linear(term.atom->args[1 - side]) * term.factor;
  }
  return std::nullopt;
}

}  // namespace

Expr flat_index(const Memory& memory, const Exprs& indices) {
  Expr flat = indices[0];
  for (size_t axis = 1; axis < indices.size(); ++axis) {
    const Expr& last = indices[axis];
    const Expr row = flat * memory->shape[axis];
    const Expr base = last->op == Op::Ramp ? row + last->args[0] : nullptr;
    flat = base ? ramp(base, cast(base->type, last->args[1]), last->type.lanes) : row + last;
  }
  return flat;
}

bool is_inside_each_axis(const Memory& memory, const Expr& first, int lanes, Simplifier& facts) {
  if (!is_index_arithmetic(first) || memory->shape.empty() || !std::ranges::all_of(memory->shape, is_index_arithmetic))
    return false;
  Linear index = facts.sum_of(first);
  if (!facts.range(index).fits(first->type)) return false;
  Wide reach = lanes - 1;
  for (size_t axis = memory->shape.size(); axis-- > 0; reach = 0) {
    const Linear extent = facts.sum_of(memory->shape[axis]);
    if (!facts.range(extent).fits(memory->shape[axis]->type)) return false;
    // The index is `outer * extent + own`.
    Linear outer;
    Linear own = index.constant;
    for (const auto& term : index.terms) {
      const auto quotient = axis > 0 ? exact_quotient(term, extent, facts) : std::nullopt;
      if (quotient) outer.add(*quotient);
      if (!quotient) own.add(Linear(term.atom), term.factor);
    }
    if (axis > 0 && extent.is_constant() && extent.constant > 0) {
      const Wide rows = floor_div(facts.range(own), extent.constant).low;
      if (rows == -Interval::kUnbounded) return false;
      outer.constant += rows;
      own.constant -= rows * extent.constant;
    }
    // In `(i + 1) * n - 1`, the last element of row `i`, one `n` belongs to this axis.
    if (axis > 0 && facts.range(own).high < 0) {
      outer.constant -= 1;
      own.add(extent);
    }
    if (facts.range(own).low < 0 || facts.range(own + reach - extent).high >= 0) return false;
    index = std::move(outer);
  }
  return true;
}

}  // namespace tir2cl::codegen
