#include "verify/interpreter/memories.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <limits>

#include "support/half.h"
#include "verify/interpreter/translate.h"

namespace tir2cl::ir::interpreter {
namespace {

/// Indices are 32 bits wide, and the largest stands for all that are larger.
constexpr int64_t kMaxCells = std::numeric_limits<int32_t>::max() - 16;

uint64_t bits_of(const ExprNode& constant) {
  if (!constant.type.is_float()) return constant.int_value;
  if (constant.type.is_half()) return to_half_bits(constant.float_value);
  if (constant.type.bits == 32) return std::bit_cast<uint32_t>(static_cast<float>(constant.float_value));
  return std::bit_cast<uint64_t>(constant.float_value);
}

}  // namespace

Memories::Memories(const Function& function, const Bindings& host) : host_(host) {
  visit_accesses(function.body, [&](const Access& access) {
    Use& use = uses_[access.memory];
    use.narrowest_bits = std::min<int>(use.narrowest_bits, access.type.bits);
    use.has_one_type &= access.type.element() == access.memory->type;
  });
  visit_exprs(function.body, [&](const Expr& expr) {
    if (expr->op == Op::Atomic) uses_[expr->memory].has_one_type = false;
  });
}

Layout Memories::layout(const Memory& memory) const {
  const auto entry = uses_.find(memory);
  const Use use = entry == uses_.end() ? Use() : entry->second;
  Layout layout{.memory = memory,
                .cell_bits = std::min<int>(use.narrowest_bits, memory->type.bits),
                .has_one_type = use.has_one_type};
  for (const Expr& extent : memory->shape) layout.shape.push_back(evaluate_integer(extent, host_));
  std::vector<int64_t> factors = layout.shape;
  if (memory->scope == Scope::Texture) {
    const Image& image = memory->image;
    layout.image = {evaluate_integer(image.width, host_), evaluate_integer(image.height, host_),
                    evaluate_integer(image.layers, host_)};
    factors = {layout.image[0], layout.image[1], layout.image[2], image.lanes};
  }
  layout.cells = memory->type.bits / layout.cell_bits;
  for (const int64_t factor : factors) {
    if (factor < 0 || __builtin_mul_overflow(layout.cells, factor, &layout.cells) || layout.cells > kMaxCells) {
      throw ProgramError(memory->location, fmt::format("`{}` has {}", memory->name,
                                                       factor < 0 ? "a negative extent" : "2^31 elements or more"));
    }
  }
  return layout;
}

void Memories::bind(const Memory& parameter, const Argument& argument) {
  Allocation& allocation = allocations_[parameter] = {.layout = layout(parameter), .data = argument.bytes.data()};
  if (argument.bytes.size() < allocation.bytes()) {
    throw InputError(
        fmt::format("`{}` needs {} bytes, but has {}", parameter->name, allocation.bytes(), argument.bytes.size()));
  }
  if (argument.is_blank) allocation.written = Zeroed<uint8_t>(allocation.layout.cells);
}

Allocation& Memories::allocation(const Memory& memory) {
  if (const auto entry = allocations_.find(memory); entry != allocations_.end()) return entry->second;
  Allocation& allocation = allocations_[memory] = {.layout = layout(memory)};
  allocation.owned = Zeroed<std::byte>(allocation.bytes());
  allocation.data = allocation.owned.get();
  if (memory->scope != Scope::Constant) allocation.written = Zeroed<uint8_t>(allocation.layout.cells);
  const size_t element_bytes = memory->type.bytes();
  for (size_t i = 0; i < std::min(memory->values.size(), allocation.bytes() / element_bytes); ++i) {
    const uint64_t bits = bits_of(*memory->values[i]);
    std::memcpy(allocation.data + i * element_bytes, &bits, element_bytes);
  }
  return allocation;
}

void Memories::discard(const Memory& memory) { allocations_.erase(memory); }

}  // namespace tir2cl::ir::interpreter
