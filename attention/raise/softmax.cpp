// Recognises an online softmax by induction. Say that one trip of a loop does this, for scores `s` and values `v` that
// depend on nothing that the loop carries:
//
//   m' = max(m, s0, s1)
//   t' = t * exp2(m - m') + exp2(s0 - m') * v0 + exp2(s1 - m') * v1
//
// Then `t * exp2(m)` grows by `exp2(s0) * v0 + exp2(s1) * v1` in each trip, so the loop has a closed form. The same
// identity merges the partial results of several work-items afterwards.

#include "attention/raise/softmax.h"

#include <algorithm>
#include <cmath>

namespace tir2cl::attention {

using ir::Op;

namespace {

constexpr Term kUnknown = TermPool::kUnknown;
constexpr int kMaxNesting = 300;

/// The `x` of `exp2(x - peak)`, if the term is that.
std::optional<Term> score_of(const TermPool& pool, Term term, Term peak) {
  if (!pool.calls(term, "exp2") || pool[term].type != ir::kFloat32) return std::nullopt;
  const Term difference = pool.operand(term, 0);
  if (!pool.is(difference, Op::Sub) || pool.operand(difference, 1) != peak) return std::nullopt;
  return pool.operand(difference, 0);
}

/// What the term's powers would be taken against if it were a weighted sum, by the last of them.
Term peak_of(const TermPool& pool, Term term) {
  while (pool.is(term, Op::Add)) term = pool.operand(term, 1);
  if (pool[term].kind == TermPool::Total) return pool.operand(term, 0);
  for (const Term factor : pool.is(term, Op::Mul) ? Terms{pool.operand(term, 1), pool.operand(term, 0)} : Terms{term}) {
    if (pool.calls(factor, "exp2") && pool.is(pool.operand(factor, 0), Op::Sub))
      return pool.operand(pool.operand(factor, 0), 1);
  }
  return kUnknown;
}

/// Appends the pairs of a term whose powers are taken against `peak`. False if it is no such sum.
bool collect(TermPool& pool, Term term, Term peak, WeightedSum& sum, int nesting) {
  Terms addends;
  pool.flatten(term, Op::Add, addends);
  const auto add_pair = [&](Term score, Term value) {
    sum.first_scores.push_back(score);
    sum.first_values.push_back(value);
    return true;
  };
  const auto add = [&](Term addend) {
    if (pool[addend].kind == TermPool::Total && pool.operand(addend, 0) == peak) {
      for (size_t i = 3; i < pool[addend].count; i += 2) {
        sum.scores.push_back(pool.operand(addend, i));
        sum.values.push_back(pool.operand(addend, i + 1));
      }
      return add_pair(pool.operand(addend, 1), pool.operand(addend, 2));
    }
    if (const auto score = score_of(pool, addend, peak)) return add_pair(*score, pool.number(ir::kFloat32, 1));
    for (size_t side = 0; side < 2 && pool.is(addend, Op::Mul); ++side) {
      const auto score = score_of(pool, pool.operand(addend, side), peak);
      const Term other = pool.operand(addend, 1 - side);
      if (!score) continue;
      // A sum against an earlier peak is rescaled to this one.
      return peak_of(pool, other) == *score ? collect(pool, other, *score, sum, nesting + 1) : add_pair(*score, other);
    }
    return false;
  };
  return nesting < kMaxNesting && std::ranges::all_of(addends, add);
}

bool is_free_of_state(const TermPool& pool, const Terms& terms) {
  return std::ranges::none_of(terms, [&](Term term) { return pool.has(term, TermPool::HasState); });
}

}  // namespace

std::optional<WeightedSum> as_weighted_sum(TermPool& pool, Term term) {
  WeightedSum sum{peak_of(pool, term)};
  if (sum.peak == kUnknown || !collect(pool, term, sum.peak, sum, 0)) return std::nullopt;
  return sum;
}

Terms close_loop(TermPool& pool, const std::vector<Group::Carried>& carried) {
  Terms results(carried.size(), kUnknown);
  std::unordered_map<Term, size_t> peaks;
  for (size_t i = 0; i < carried.size(); ++i) {
    const auto& [cell, initial, state, next] = carried[i];
    Terms operands{initial};
    pool.flatten(next, Op::Max, operands);
    if (cell.type != ir::kFloat32 || std::erase(operands, state) == 0 || !is_free_of_state(pool, operands)) continue;
    results[i] = operands.size() == 1 ? initial : pool.loop_result(TermPool::Peak, operands);
    peaks[next] = i;
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    const std::optional<WeightedSum> sum = as_weighted_sum(pool, carried[i].next);
    if (!sum || !peaks.contains(sum->peak) || !sum->scores.empty()) continue;
    const size_t peak = peaks.at(sum->peak);
    Terms operands{results[peak], carried[peak].initial, carried[i].initial};
    size_t rescalings = 0;
    for (size_t pair = 0; pair < sum->first_scores.size(); ++pair) {
      if (sum->first_scores[pair] == carried[peak].state && sum->first_values[pair] == carried[i].state) {
        ++rescalings;
      } else {
        operands.insert(operands.end(), {sum->first_scores[pair], sum->first_values[pair]});
      }
    }
    if (rescalings == 1 && is_free_of_state(pool, operands)) results[i] = pool.loop_result(TermPool::Total, operands);
  }
  return results;
}

bool is_stable(TermPool& pool, const WeightedSum& sum) {
  Terms parts;
  pool.flatten(sum.peak, Op::Max, parts);
  Terms in_trips;
  for (const Term part : parts) {
    const Terms own = pool[part].kind == TermPool::Peak ? pool.operands(part) : Terms{part};
    if (own[0] != sum.first_scores[0]) return false;
    in_trips.insert(in_trips.end(), own.begin() + 1, own.end());
  }
  // A hidden score need not take part, where the first one is at least as great.
  const auto stands_for = [&](Term part, Term score) {
    if (part == score || !pool.is(score, Op::IfThenElse)) return part == score;
    const auto hidden = pool.as_float(pool.operand(score, 2));
    return hidden && hidden <= pool.as_float(sum.first_scores[0]) &&
           part == pool.choose(pool.operand(score, 0), pool.operand(score, 1), pool.number(ir::kFloat32, -HUGE_VAL));
  };
  return std::ranges::equal(in_trips, sum.scores, stands_for);
}

}  // namespace tir2cl::attention
