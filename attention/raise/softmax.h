#pragma once

#include "attention/raise/group.h"

namespace tir2cl::attention {

/// What each carried cell holds after the loop over the keys: a Peak, a Total, or else nothing known.
Terms close_loop(TermPool& pool, const std::vector<Group::Carried>& carried);

/// The sum of `exp2(score - peak) * value` over some pairs.
struct WeightedSum {
  Term peak = TermPool::kUnknown;
  /// The pairs that count once.
  Terms first_scores, first_values;
  /// The pairs of each trip of the loop over the keys.
  Terms scores, values;
};

std::optional<WeightedSum> as_weighted_sum(TermPool& pool, Term term);

/// Whether the sum's peak is the greatest of its scores, as it must be for no power to overflow.
bool is_stable(TermPool& pool, const WeightedSum& sum);

}  // namespace tir2cl::attention
