#include "graph/raise/write.h"

#include <algorithm>
#include <span>

#include "graph/symbolic/reroll.h"

namespace tir2cl::graph::symbolic {
namespace {

bool have_one_shape(const Write& a, const Write& b) {
  return (a.accumulates || b.accumulates ? commute(a, b) : a.value->type == b.value->type) &&
         a.loops.size() == b.loops.size() && std::ranges::equal(a.counters, b.counters, {}, extent_of, extent_of) &&
         std::ranges::equal(a.loops, b.loops, [&](Atom ours, Atom theirs) {
           return std::ranges::find(a.counters, ours) - a.counters.begin() ==
                  std::ranges::find(b.counters, theirs) - b.counters.begin();
         });
}

std::optional<Write> roll(std::span<const Write> run) {
  const Write& first = run[0];
  std::vector<Guarded> copies;
  for (const Write& write : run) {
    const Substitution renamed = renaming(write.counters, first.counters).value_or(Substitution());
    Guarded& copy = copies.emplace_back(Guarded{substitute(write.guard, renamed)});
    for (const Index& index : write.indices) copy.parts.push_back(number(renamed(index)));
    copy.parts.push_back(substitute(write.value, renamed));
  }
  const auto rolled = reroll(copies);
  if (!rolled) return std::nullopt;
  Write write{first.counters, rolled->digits, rolled->body.guard, {}, rolled->body.parts.back(), first.accumulates};
  write.counters.insert(write.counters.end(), rolled->digits.begin(), rolled->digits.end());
  write.loops.insert(write.loops.end(), first.loops.begin(), first.loops.end());
  for (size_t i = 0; i < first.indices.size(); ++i) write.indices.push_back(rolled->body.parts[i]->index);
  // Copies that replace each other's values are easier to follow one by one.
  const auto moves = [&](Atom digit) {
    return std::ranges::any_of(write.indices, [&](const Index& index) { return index.uses(digit); });
  };
  if (!write.accumulates && !std::ranges::all_of(rolled->digits, moves)) return std::nullopt;
  return write.inverse() != nullptr ? std::optional(std::move(write)) : std::nullopt;
}

/// Rolls a run, or all of it but the first or the last write, such as a bias that is added after the products.
void append_rolled(std::span<const Write> run, Writes& out) {
  for (const auto& [head, tail] : {std::pair<size_t, size_t>(0, 0), {0, 1}, {1, 0}}) {
    const size_t count = run.size() - head - tail;
    auto rolled = count >= 2 + head + tail ? roll(run.subspan(head, count)) : std::nullopt;
    if (!rolled) continue;
    if (head > 0) out.push_back(run.front());
    out.push_back(std::move(*rolled));
    if (tail > 0) out.push_back(run.back());
    return;
  }
  out.insert(out.end(), run.begin(), run.end());
}

}  // namespace

const Inverse* Write::inverse() const {
  if (!known_inverse) known_inverse = std::make_shared<std::optional<Inverse>>(Inverse::of(counters, guard, indices));
  const std::optional<Inverse>& known = *known_inverse;
  return known ? &*known : nullptr;
}

bool commute(const Write& a, const Write& b) { return a.accumulates && b.accumulates && is_alike(*a.value, *b.value); }

Writes roll_up(const Writes& writes) {
  // Rolling renames a write's loops, which would hide that the write shares one with its neighbour.
  const auto stands_alone = [&](size_t i) {
    return (i == 0 || !share_loop(writes[i - 1], writes[i])) &&
           (i + 1 == writes.size() || !share_loop(writes[i], writes[i + 1]));
  };
  Writes rolled;
  for (size_t first = 0, end = 1; first < writes.size(); first = end++) {
    while (end < writes.size() && stands_alone(first) && stands_alone(end) &&
           have_one_shape(writes[first], writes[end]))
      ++end;
    append_rolled(std::span(writes).subspan(first, end - first), rolled);
  }
  return rolled;
}

}  // namespace tir2cl::graph::symbolic
