// Rolls unrolled copies back into a loop, by anti-unification:
//
//   if_then_else(x >= 1, A[x - 1], 0) * W[0]
//   A[x] * W[1]                                 =>   for r in 3:
//   if_then_else(x < 7, A[x + 1], 0) * W[2]            if_then_else(x + r >= 1 and x + r < 9, A[x + r - 1], 0) * W[r]
//
// A first walk over the copies collects how their indices differ, which decides the radices of the new counters.
// A second walk builds the body, and checks that it gives every copy back.

#include "graph/symbolic/reroll.h"

#include <algorithm>

#include "graph/symbolic/axes.h"
#include "graph/symbolic/bounds.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Op;
using Node = FormulaNode;

/// The same place in each copy. An entry is null where the copy's value there does not matter.
using Column = Formulas;
/// By how much each copy's index exceeds that of the first copy that has one.
using Offsets = std::vector<std::optional<Index>>;

/// `a - b` if it is uniform, also where the two spell their quotients differently.
std::optional<Index> uniform_difference(const Index& a, const Index& b) {
  Index difference = a - b;
  if (difference.is_uniform()) return difference;
  Nest nest{.guard = truth(true), .body = {number(difference)}};
  bool has_quotient = false;
  visit_atoms(difference, [&](Atom atom) {
    has_quotient |= atom->kind == AtomNode::Quotient;
    if (atom->kind == AtomNode::Counter && std::ranges::count(nest.counters, atom) == 0) nest.counters.push_back(atom);
  });
  if (has_quotient) difference = normalize_axes(std::move(nest), {}).body[0]->index;
  return difference.is_uniform() ? std::optional(difference) : std::nullopt;
}

template <class F>
Column map_column(const Column& column, const F& function) {
  Column mapped;
  mapped.reserve(column.size());
  for (const Formula& entry : column) mapped.push_back(entry ? function(entry) : nullptr);
  return mapped;
}

template <class F>
const Formula* find_entry(const Column& column, const F& predicate) {
  const auto found = std::ranges::find_if(column, [&](const Formula& entry) { return entry && predicate(entry); });
  return found != column.end() ? &*found : nullptr;
}

class Roller {
 public:
  explicit Roller(const std::vector<Guarded>& copies) : copies_(copies) {}

  std::optional<Rolled> run() {
    if (!walk_parts() || !choose_digits()) return std::nullopt;
    auto parts = walk_parts();
    if (!parts) return std::nullopt;
    Column guards;
    for (const Guarded& copy : copies_) guards.push_back(copy.guard);
    const Formula guard = condition(guards, *parts);
    if (!guard) return std::nullopt;
    return Rolled{digits_, {guard, std::move(*parts)}};
  }

 private:
  bool is_building() const { return !digits_.empty(); }

  std::optional<Formulas> walk_parts() {
    Formulas parts;
    for (size_t i = 0; i < copies_[0].parts.size(); ++i) {
      Column column;
      for (const Guarded& copy : copies_) column.push_back(copy.parts[i]);
      if (!parts.emplace_back(walk(column))) return std::nullopt;
    }
    return parts;
  }

  /// What an index gains when the digit of weight `weight` and radix `radix` rises by one, if that is always the same.
  static std::optional<Index> step_of(const Offsets& offsets, size_t weight, size_t radix) {
    std::optional<Index> step;
    for (size_t i = 0; i + weight < offsets.size(); ++i) {
      const auto& here = offsets[i];
      const auto& next = offsets[i + weight];
      if (i / weight % radix == radix - 1 || !here || !next) continue;
      if (!step) step = *next - *here;
      if (*step != *next - *here) return std::nullopt;
    }
    return step.value_or(0);
  }

  /// Takes, from the least significant, the longest digit along which every index moves evenly.
  bool choose_digits() {
    for (size_t weight = 1; weight < copies_.size();) {
      const size_t left = copies_.size() / weight;
      size_t radix = left;
      const auto is_even = [&](const Offsets& offsets) { return step_of(offsets, weight, radix).has_value(); };
      while (radix > 1 && (left % radix != 0 || !std::ranges::all_of(varying_, is_even))) --radix;
      if (radix == 1) return false;
      digits_.insert(digits_.begin(), make_counter(static_cast<int64_t>(radix)));
      weight *= radix;
    }
    return true;
  }

  /// The index that each entry of a column of numbers or tests is a copy of.
  std::optional<Index> fit(const Column& column, const Formula& first) {
    Offsets offsets(column.size());
    for (size_t i = 0; i < column.size(); ++i) {
      if (!column[i] || (offsets[i] = uniform_difference(column[i]->index, first->index))) continue;
      return is_building() ? fit_shifted(column) : varying_.empty() ? std::nullopt : std::optional(first->index);
    }
    if (!is_building()) {
      if (std::ranges::count(varying_, offsets) == 0) varying_.push_back(std::move(offsets));
      return first->index;
    }
    Indices steps(digits_.size());
    Index moving;
    for (size_t k = digits_.size(), weight = 1; k-- > 0; weight *= extent_of(digits_[k]).constant) {
      steps[k] = step_of(offsets, weight, extent_of(digits_[k]).constant).value_or(0);
      moving.add(steps[k] * Index::of(digits_[k]));
    }
    std::optional<Index> start;
    for (size_t i = 0; i < offsets.size(); ++i) {
      const auto& offset = offsets[i];
      if (!offset) continue;
      Index rest = *offset;
      const std::vector<int64_t> values = digit_values(digits_, i);
      for (size_t k = 0; k < steps.size(); ++k) rest.add(steps[k], -values[k]);
      if (!start) start = rest;
      if (*start != rest) return std::nullopt;
    }
    if (!guide_) guide_ = {first->index, steps};
    return first->index + start.value_or(0) + moving;
  }

  /// For copies that differ inside quotients, such as `t // 96` and `(t + 12) // 96 + 1`. It tries each copy, with one
  /// counter moved along as it would have to be to explain the first index that varies, which is where a store goes.
  std::optional<Index> fit_shifted(const Column& column) const {
    constexpr size_t kMaxCopies = 32;
    if (!guide_ || column.size() > kMaxCopies) return std::nullopt;
    const auto gives_all_copies = [&](const Index& candidate, bool is_test) {
      for (size_t i = 0; i < column.size(); ++i) {
        const Index copy = digit_substitution(digits_, i)(candidate);
        if (column[i] && uniform_difference(is_test ? same_sign(copy) : copy, column[i]->index) != Index())
          return false;
      }
      return true;
    };
    for (const auto& [counter, stride] : guide_->first.terms) {
      Index moved;
      for (size_t k = 0; k < digits_.size(); ++k)
        moved.add(exact_quotient(guide_->second[k], stride).value_or(0) * Index::of(digits_[k]));
      for (size_t model = 0; counter->kind == AtomNode::Counter && model < column.size(); ++model) {
        if (!column[model] || !column[model]->index.uses(counter)) continue;
        Substitution shift;
        shift.set(counter, Index::of(counter) + moved - digit_substitution(digits_, model)(moved));
        Index candidate = shift(column[model]->index);
        if (gives_all_copies(candidate, column[model]->kind == Node::Test)) return candidate;
      }
    }
    return std::nullopt;
  }

  /// The condition that each entry is a copy of. The indices in `body` suggest what it may compare.
  Formula condition(const Column& column, const Formulas& body) {
    if (!is_building()) return truth(true);
    const Formula* live = find_entry(column, [](const Formula& entry) { return !is_false(entry); });
    if (live == nullptr) return truth(false);
    const auto holds = [](const Formulas& parts, const Formula& wanted) {
      return std::ranges::any_of(parts, [&](const Formula& part) { return equal(part, wanted); });
    };
    // Only tests are reordered, since any other operand of an And may rely on those before it.
    if (find_entry(column, [](const Formula& entry) { return !entry->is_arithmetic_condition; }) != nullptr)
      return walk(column);
    Formulas common = conjuncts(*live);
    for (const Formula& entry : column) {
      if (entry && !is_false(entry))
        std::erase_if(common, [&](const Formula& part) { return !holds(conjuncts(entry), part); });
    }
    const Column rest = map_column(column, [&](const Formula& entry) {
      Formulas parts = conjuncts(entry);
      std::erase_if(parts, [&](const Formula& part) { return holds(common, part); });
      return all_of(parts);
    });
    Formula varying = find_entry(rest, std::not_fn(is_true)) == nullptr
                          ? truth(true)
                          : fit_bounds(rest, digits_, body, Context().assuming(all_of(common)));
    if (!varying) varying = walk(rest);
    return varying ? all_of({all_of(common), varying}) : nullptr;
  }

  /// A choice, of which some copies may have kept only one side.
  Formula walk_choice(const Column& column, const Formula& model) {
    const auto is_choice = [](const Formula& entry) { return entry->is(Op::IfThenElse); };
    const auto is_chosen = [&](const Formula& entry) { return !equal(entry, model->args[2]); };
    const Formula value = walk(map_column(column, [&](const Formula& entry) {
      return is_choice(entry) ? entry->args[1] : is_chosen(entry) ? entry : nullptr;
    }));
    const Formula otherwise = walk(map_column(column, [&](const Formula& entry) {
      return is_choice(entry) ? entry->args[2] : is_chosen(entry) ? nullptr : entry;
    }));
    if (!value || !otherwise) return nullptr;
    const auto test_of = [&](const Formula& entry) {
      return is_choice(entry) ? entry->args[0] : truth(is_chosen(entry));
    };
    const Formula test = condition(map_column(column, test_of), {value});
    return test ? choose(test, value, otherwise) : nullptr;
  }

  /// Puts back what simplifying took from single copies: a shift by zero, and the cast of a counter.
  static std::optional<Column> unfolded(const Column& column, const Formula& first) {
    const auto is_shift = [](const Formula& entry) {
      return entry->is(Op::ShiftRight) && entry->args[1]->is(Op::Const);
    };
    if (find_entry(column, is_shift) != nullptr && find_entry(column, std::not_fn(is_shift)) != nullptr) {
      return map_column(column, [&](const Formula& entry) {
        if (is_shift(entry)) return entry;
        return make({.op = Op::ShiftRight, .type = entry->type, .args = {entry, leaf(ir::constant(entry->type, 0))}});
      });
    }
    const auto is_small_integer = [](const Formula& entry) {
      return entry->is(Op::Const) && entry->type.is_integer() && entry->origin->int_value >= 0 &&
             entry->origin->int_value <= INT16_MAX;
    };
    if (find_entry(column, std::not_fn(is_small_integer)) != nullptr) return std::nullopt;
    return map_column(column, [&](const Formula& entry) {
      return make({.op = Op::Cast, .type = first->type, .args = {number(entry->origin->int_value)}});
    });
  }

  /// The formula that each entry is a copy of, or null. Before the digits are chosen, only whether it is null counts.
  Formula walk(const Column& column) {
    const Formula& first = *find_entry(column, [](const Formula&) { return true; });
    if (find_entry(column, [&](const Formula& entry) { return !equal(entry, first); }) == nullptr) return first;
    if (find_entry(column, [&](const Formula& entry) { return entry->type != first->type; }) != nullptr) return nullptr;
    if (const Formula* model = find_entry(column, [](const Formula& entry) { return entry->is(Op::IfThenElse); }))
      return walk_choice(column, *model);
    if (const auto restored = unfolded(column, first)) return walk(*restored);
    if (find_entry(column, [&](const Formula& entry) { return !is_alike(*entry, *first); }) != nullptr) return nullptr;
    if (first->kind == Node::Number || first->kind == Node::Test) {
      const auto index = fit(column, first);
      return !index ? nullptr : first->kind == Node::Test ? is_nonnegative(*index) : number(*index, first->type);
    }
    std::vector<Column> operands(first->args.size(), Column(column.size()));
    for (size_t i = 0; i < column.size(); ++i) {
      if (!column[i]) continue;
      const auto renamed = renaming(column[i]->counters, first->counters);
      if (!renamed) return nullptr;
      for (size_t k = 0; k < operands.size(); ++k) operands[k][i] = substitute(column[i]->args[k], *renamed);
    }
    Formulas args(operands.size());
    for (size_t k = args.size(); k-- > 0;) {
      const bool is_condition = k == 0 && first->kind == Node::Reduce;
      args[k] = is_condition ? condition(operands[0], {args.begin() + 1, args.end()}) : walk(operands[k]);
      if (!args[k]) return nullptr;
    }
    return is_building() ? with_args(first, std::move(args)) : first;
  }

  const std::vector<Guarded>& copies_;
  std::vector<Offsets> varying_;
  Atoms digits_;
  /// The first index that varies, in the first copy, and its step for each digit.
  std::optional<std::pair<Index, Indices>> guide_;
};

}  // namespace

std::optional<Rolled> reroll(const std::vector<Guarded>& copies) { return Roller(copies).run(); }

}  // namespace tir2cl::graph::symbolic
