#include "codegen/finish/written_elements.h"

#include <algorithm>

#include "ir/analysis/tabulate.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// More than the elements of any shared memory.
constexpr int64_t kMaxPoints = 1 << 16;
/// No axis of a group is longer.
constexpr int64_t kMaxItems = 1 << 20;

}  // namespace

std::shared_ptr<WrittenElements> WrittenElements::of(const Expr& index, const Ranges& items, const Exprs& guards,
                                                     const Facts& facts) {
  const Expr first = dense_base(index);
  if (!first || first->reads_memory) return nullptr;
  Ranges variables = items;
  visit(first, [&](const Expr& part) {
    if (part->var && std::ranges::count(variables, part->var, &Ranges::value_type::first) == 0)
      variables.emplace_back(part->var, facts.range(part));
  });
  Wide points = 1;
  for (const auto& [var, values] : variables) {
    if (!var->type.is_integer() || !values.within({0, kMaxItems - 1}) || values.low > values.high) return nullptr;
    points *= values.high + 1;
    if (points > kMaxPoints) return nullptr;
  }
  auto result = std::make_shared<WrittenElements>();
  result->first_ = first;
  result->lanes_ = index->type.lanes;
  result->guards_ = guards;
  result->variables_ = std::move(variables);
  result->axes_ = items.size();
  return result;
}

void WrittenElements::enumerate() {
  if (std::exchange(is_enumerated_, true)) return;
  std::vector<std::pair<Var, int64_t>> extents;
  size_t points = 1;
  Exprs conditions;
  for (const Expr& guard : guards_) std::ranges::copy(conjuncts(guard), std::back_inserter(conditions));
  Expr writer = constant(kInt64, 0);
  for (const auto& [var, values] : variables_) {
    if (extents.size() < axes_) writer = writer * kMaxItems + cast(kInt64, ref(var));
    if (values.low > 0) conditions.push_back(at_least(ref(var), static_cast<int64_t>(values.low)));
    extents.emplace_back(var, static_cast<int64_t>(values.high) + 1);
    points *= extents.back().second;
  }
  Table table = Table::grid(extents, 0, points);
  std::vector<bool> is_off(points);
  // A condition that cannot be evaluated may be true.
  for (const Expr& condition : conditions) {
    const Column* truth = table.evaluate(condition);
    for (size_t point = 0; truth != nullptr && point < points; ++point) {
      if ((*truth)[point] == 0) is_off[point] = true;
    }
  }
  const Column* firsts = table.evaluate(first_);
  const Column* writers = table.evaluate(writer);
  if (firsts == nullptr || writers == nullptr) return;

  std::vector<Write> all;
  for (size_t point = 0; point < points; ++point) {
    for (int lane = 0; !is_off[point] && lane < lanes_; ++lane)
      all.push_back({(*firsts)[point] + lane, (*writers)[point]});
  }
  std::ranges::sort(all, {}, &Write::element);
  std::vector<Write>& merged = writes_.emplace();
  for (const Write& write : all) {
    if (merged.empty() || merged.back().element != write.element) merged.push_back(write);
    if (merged.back().writer != write.writer) merged.back().writer = kSeveral;
  }
}

bool WrittenElements::may_clash_with(WrittenElements& other) {
  enumerate();
  other.enumerate();
  if (!writes_ || !other.writes_) return true;
  auto theirs = other.writes_->begin();
  for (const Write& own : *writes_) {
    while (theirs != other.writes_->end() && theirs->element < own.element) ++theirs;
    if (theirs == other.writes_->end()) return false;
    if (theirs->element == own.element && (theirs->writer != own.writer || own.writer == kSeveral)) return true;
  }
  return false;
}

}  // namespace tir2cl::codegen
