#include "verify/interpreter/sparse.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace tir2cl::ir::interpreter {
namespace {

constexpr size_t kMaxCells = size_t{1} << 25;

}  // namespace

SparseCells::SparseCells(const Region& region) : region_(region) {}

void SparseCells::reserve(size_t count, Bank& bank) {
  if (used_ + count <= written_.size()) return;
  const size_t cells = std::bit_ceil(used_ + count);
  if (cells > kMaxCells) {
    const MemoryNode& memory = *region_.layout.memory;
    throw ProgramError(memory.location, fmt::format("a work-group uses more than 2^25 elements of `{}`", memory.name));
  }
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * cells))) {
    if (slot.cell != 0) slot_for(slot.copy, slot.index) = slot;
  }
  const auto grow = [](auto& array, size_t size) {
    array.resize(size);
    return array.data();
  };
  bank.data = grow(data_, cells * region_.cell_bytes());
  bank.written = grow(written_, cells);
  if (region_.traces_stores()) bank.stores = grow(stores_, cells);
  if (region_.traces_loads()) bank.loads = grow(loads_, cells);
}

void SparseCells::clear() {
  if (used_ == 0) return;
  std::ranges::fill(slots_, Slot());
  std::ranges::fill(written_, 0);
  std::ranges::fill(stores_, Trace());
  std::ranges::fill(loads_, Trace());
  used_ = 0;
}

}  // namespace tir2cl::ir::interpreter
