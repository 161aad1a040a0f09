#include "graph/symbolic/definition.h"

#include <algorithm>
#include <array>

#include "graph/symbolic/axes.h"
#include "graph/symbolic/reductions.h"

namespace tir2cl::graph::symbolic {
namespace {

// Each of simplifying, and normalising the reductions and the axes, can make room for the others.
constexpr int kMaxRounds = 4;

/// Points that differ only in a counter that nothing uses store the same value to the same element.
void drop_unused_counters(Nest& nest) {
  std::erase_if(nest.counters, [&](Atom counter) {
    const auto uses_counter = [&](const Formula& formula) { return uses(formula, counter); };
    if (uses_counter(nest.guard) || std::ranges::any_of(nest.body, uses_counter)) return false;
    nest.guard = all_of({is_nonnegative(extent_of(counter) - 1), nest.guard});
    return true;
  });
}

}  // namespace

double layout_rank(Atom counter, const Indices& indices) {
  // A texture's indices are x, y, layer and channel.
  constexpr std::array kTextureWeights{1e9, 1e18, 1e27, 1.0};
  double rank = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    if (!indices[i].uses(counter)) continue;
    const double stride = std::max(typical_magnitude(stride_of(indices[i], counter)), 1.0);
    rank += stride * (indices.size() == kTextureWeights.size() ? kTextureWeights[i] : 1);
  }
  return rank;
}

Definition normalize(Definition definition) {
  Nest nest{definition.counters, definition.guard};
  for (const Index& index : definition.indices) nest.body.push_back(number(index));
  nest.body.push_back(definition.value);
  for (int round = 0; round < kMaxRounds; ++round) {
    const Nest before = nest;
    const Context inside = Context().inside(nest.counters);
    nest.guard = inside.simplify(nest.guard);
    const Context guarded = inside.assuming(nest.guard);
    for (Formula& formula : nest.body) formula = guarded.simplify(formula);
    nest.body.back() = normalize_reductions(nest.body.back(), guarded);
    nest = normalize_axes(std::move(nest), {});
    drop_unused_counters(nest);
    if (nest.counters == before.counters && equal(nest.guard, before.guard) &&
        equal(nest.body.back(), before.body.back()))
      break;
  }
  for (size_t i = 0; i < definition.indices.size(); ++i) definition.indices[i] = nest.body[i]->index;
  definition.value = nest.body.back();
  definition.guard = nest.guard;
  definition.counters = nest.counters;
  std::ranges::stable_sort(definition.counters, std::greater(),
                           [&](Atom counter) { return layout_rank(counter, definition.indices); });
  return definition;
}

std::optional<Definition> over(const Atoms& counters, Definition definition) {
  const auto renamed = renaming(definition.counters, counters);
  if (!renamed) return std::nullopt;
  definition.counters = counters;
  definition.guard = substitute(definition.guard, *renamed);
  for (Index& index : definition.indices) index = (*renamed)(index);
  definition.value = substitute(definition.value, *renamed);
  return definition;
}

}  // namespace tir2cl::graph::symbolic
