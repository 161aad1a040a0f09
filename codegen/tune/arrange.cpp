#include <algorithm>
#include <numeric>

#include "codegen/tune/schedule.h"

namespace tir2cl::codegen {
namespace {

using Operand = Contraction::Operand;

constexpr int64_t kVector = 4;

/// Applies `change` to every list that has an entry per digit, saying whether it is the extents.
template <class F>
void change_digits(Contraction& work, F&& change) {
  change(work.extents, true);
  const auto in_operand = [&](Operand& operand) {
    for (auto& index : operand.indices) change(index.factors, false);
    for (auto& bound : operand.bounds) change(bound.first.factors, false);
  };
  in_operand(work.output);
  std::ranges::for_each(work.term_operands, in_operand);
  std::ranges::for_each(work.epilogue_operands, in_operand);
}

void insert_unit_digit(Contraction& work, size_t position) {
  change_digits(work,
                [&](auto& values, bool are_extents) { values.insert(values.begin() + position, are_extents ? 1 : 0); });
}

/// Makes a digit into one of `inner` values, and one after it for the rest.
void split_digit(Contraction& work, size_t digit, int64_t inner) {
  if (work.extents[digit] == inner) return;
  change_digits(work, [&](auto& values, bool are_extents) {
    values.insert(values.begin() + digit + 1, are_extents ? values[digit] / inner : values[digit] * inner);
    if (are_extents) values[digit] = inner;
  });
  if (digit < work.output_digits) ++work.output_digits;
}

/// The digit of the sum that steps through neighbouring elements of an operand, cut to a vector's length.
size_t isolate_packed_digit(Contraction& work) {
  for (const bool textures : {true, false}) {
    for (size_t digit = work.output_digits; digit < work.extents.size(); ++digit) {
      const auto is_packed = [&](const Operand& operand) {
        return operand.memory && (operand.memory->scope == ir::Scope::Texture) == textures &&
               operand.indices.back().factors[digit] == 1;
      };
      if (std::ranges::none_of(work.term_operands, is_packed) || (!textures && work.extents[digit] % kVector != 0))
        continue;
      if (work.extents[digit] % kVector == 0) split_digit(work, digit, kVector);
      return digit;
    }
  }
  insert_unit_digit(work, work.extents.size());
  return work.extents.size() - 1;
}

}  // namespace

std::optional<Arrangement> arrange(Contraction contraction, int64_t lanes) {
  Arrangement work{std::move(contraction)};
  const ir::MemoryNode& output = *work.output.memory;
  if (output.scope == ir::Scope::Texture && lanes != output.image.lanes) return std::nullopt;
  if (lanes == 1) {
    insert_unit_digit(work, 0);
    ++work.output_digits;
  } else if (work.output_digits > 0 && work.extents[0] % lanes == 0) {
    split_digit(work, 0, lanes);
  } else {
    return std::nullopt;
  }

  const size_t packed = isolate_packed_digit(work);
  if (work.extents.size() == work.output_digits + 1) insert_unit_digit(work, work.extents.size());
  std::vector<size_t> order(work.extents.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order.begin() + static_cast<ptrdiff_t>(work.output_digits), order.end(), {},
                           [&](size_t digit) { return digit == packed ? 0 : work.extents[digit]; });
  change_digits(work, [&](auto& values, bool) {
    const auto old = values;
    std::ranges::transform(order, values.begin(), [&](size_t digit) { return old[digit]; });
  });

  for (size_t digit = 0; digit < work.output_digits; ++digit) {
    work.is_column.push_back(digit > 0 && std::ranges::all_of(work.term_operands, [&](const Operand& operand) {
                               return operand.depends_on(digit) == operand.depends_on(1);
                             }));
  }
  return work;
}

}  // namespace tir2cl::codegen
