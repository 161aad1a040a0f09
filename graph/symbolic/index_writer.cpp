#include "graph/symbolic/index_writer.h"

#include <algorithm>

#include "ir/build.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Expr;
using ir::Op;

/// `times * (dividend % modulus)`.
struct Remainder {
  Index times, dividend, modulus;
};

/// Takes one remainder out of `index`, if that leaves it with fewer terms.
std::optional<Remainder> take_remainder(Index& index) {
  Atoms quotients;
  visit_atoms(index, [&](Atom atom) {
    if (atom->kind == AtomNode::Quotient) quotients.push_back(atom);
  });
  for (const Atom quotient : quotients) {
    // `x // 56` is the quotient of `x` by 56, and also of `x // 8` by 7.
    std::vector<std::pair<Index, Index>> readings{{quotient->left, quotient->right}};
    for (const Atom other : quotients) {
      const auto ratio = other != quotient && other->left == quotient->left
                             ? exact_quotient(quotient->right, other->right)
                             : std::nullopt;
      if (ratio) readings.emplace_back(Index::of(other), *ratio);
    }
    for (const auto& [dividend, modulus] : readings) {
      const auto times = exact_quotient(-stride_of(index, quotient), modulus);
      if (!times || *times == 0 || !times->is_uniform()) continue;
      Index rest = index - *times * (dividend - Index::of(quotient) * modulus);
      if (rest.terms.size() >= index.terms.size()) continue;
      index = std::move(rest);
      return Remainder{*times, dividend, modulus};
    }
  }
  return std::nullopt;
}

}  // namespace

ir::Type IndexWriter::type_for(const Index& index) const {
  ir::Wide bounded = std::abs(index.constant);
  for (const auto& [atom, factor] : index.terms) {
    const ir::Wide reach = (atom->range * factor).magnitude();
    if (reach >= ir::Interval::kUnbounded && has_wide_sizes_) return ir::kInt64;
    bounded += reach >= ir::Interval::kUnbounded ? std::abs(factor) : reach;
  }
  // A lone int32 can be as large as its type, whose least value has the greater magnitude.
  const bool is_lone = index.terms.size() == 1 && index == Index::of(index.terms[0].atom);
  return bounded <= INT32_MAX || (is_lone && rough_range(index).fits(ir::kInt32)) ? ir::kInt32 : ir::kInt64;
}

Expr IndexWriter::write_divisor(const Index& divisor, const Prover& prover) const {
  // The quotient is needed only where the divisor is positive, but it may have moved out from under that condition.
  const Expr value = write(divisor, prover);
  return prover.proves_nonnegative(divisor - 1) ? value : ir::binary(Op::Max, value, 1);
}

Expr IndexWriter::write_atom(Atom atom, const Prover& prover) const {
  switch (atom->kind) {
    case AtomNode::Symbol: return atom->expr;
    case AtomNode::Quotient: return ir::floor_div(write(atom->left, prover), write_divisor(atom->right, prover));
    case AtomNode::Min: return ir::binary(Op::Min, write(atom->left, prover), write(atom->right, prover));
    case AtomNode::Product: {
      Expr product = ir::constant(type_for(Index::of(atom)), 1);
      for (size_t i = atom->factors.size(); i-- > 0;) product = product * write_atom(atom->factors[i], prover);
      return product;
    }
    default: break;
  }
  const auto found = variables.find(atom);
  if (found == variables.end()) throw Refusal{"one of its reductions is computed anew for each term of another"};
  return ir::ref(found->second);
}

Expr IndexWriter::write(const Index& index, const Prover& prover) const {
  struct Part {
    Expr value;
    int64_t factor = 1;
    std::pair<bool, double> rank;
  };
  const ir::Type type = type_for(index);
  const auto widened = [&](const Expr& value) { return value->type.bits < type.bits ? ir::cast(type, value) : value; };
  std::vector<Part> parts;
  Index rest = index;
  while (const auto remainder = take_remainder(rest)) {
    const auto& [times, dividend, modulus] = *remainder;
    const Expr value = widened(ir::floor_mod(write(dividend, prover), write_divisor(modulus, prover)));
    parts.push_back({times.is_constant() ? value : value * write(times, prover),
                     times.is_constant() ? times.constant : 1,
                     {!dividend.is_uniform(), typical_magnitude(times)}});
  }
  for (const auto& [atom, factor] : rest.terms) {
    const Index term = Index::of(atom, factor);
    parts.push_back({widened(write_atom(atom, prover)), factor, {!term.is_uniform(), typical_magnitude(term)}});
  }
  // The longest strides come first, as in a row-major index; ties go by the age of the variables.
  const auto age = [](const Part& part) { return part.value->var ? part.value->var->id : UINT64_MAX; };
  std::ranges::stable_sort(parts, [&](const Part& a, const Part& b) {
    return std::tuple(a.factor > 0, a.rank, age(b)) > std::tuple(b.factor > 0, b.rank, age(a));
  });
  const bool leads_with_constant = parts.empty() || parts[0].factor < 0;
  Expr sum = ir::constant(type, leads_with_constant ? rest.constant : 0);
  for (const Part& part : parts)
    sum = part.factor > 0 ? sum + part.value * part.factor : sum - part.value * -part.factor;
  if (leads_with_constant) return sum;
  return rest.constant >= 0 ? sum + rest.constant : sum - -rest.constant;
}

Expr IndexWriter::write_test(const Index& index, bool is_equality, const Prover& prover) const {
  Index left = index;
  left.constant = 0;
  if (!index.is_uniform())
    std::erase_if(left.terms, [](const Index::Term& term) { return term.atom->counter_mask == 0; });
  const Index right = left - index;
  const auto leading =
      std::ranges::find(left.terms, AtomNode::Counter, [](const Index::Term& term) { return term.atom->kind; });
  const bool is_rising = (leading != left.terms.end() ? *leading : left.terms[0]).factor > 0;
  if (is_rising)
    return ir::binary(is_equality ? Op::Equal : Op::GreaterEqual, write(left, prover), write(right, prover));
  return ir::binary(is_equality ? Op::Equal : Op::Less, write(-left, prover),
                    write((is_equality ? 0 : 1) - right, prover));
}

}  // namespace tir2cl::graph::symbolic
