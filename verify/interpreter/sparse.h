#pragma once

#include <vector>

#include "verify/interpreter/machine.h"

namespace tir2cl::ir::interpreter {

/// The cells of a large local or shared memory, which come into being as they are touched.
/// Scheduled TensorIR declares such a memory with the shape of a whole tensor, of which each work-item uses one tile.
class SparseCells {
 public:
  explicit SparseCells(const Region& region);

  /// Makes room for `count` new cells, and points `bank` at the arrays. Throws ProgramError if they grow too large.
  void reserve(size_t count, Bank& bank);

  /// The place in the bank's arrays of one cell of one copy. Room must have been reserved.
  size_t find(uint32_t copy, uint32_t index) {
    Slot& slot = slot_for(copy, index);
    if (slot.cell == 0) slot = {copy, index, ++used_};
    return slot.cell - 1;
  }

  /// Drops every cell.
  void clear();

 private:
  /// An entry of a hash table with open addressing.
  struct Slot {
    uint32_t copy = 0;
    uint32_t index = 0;
    /// One more than the cell's place; 0 for a free slot.
    uint32_t cell = 0;
  };

  Slot& slot_for(uint32_t copy, uint32_t index) {
    const uint64_t hash = (uint64_t{copy} << 32 | index) * 0x9E3779B97F4A7C15ULL;
    for (size_t position = (hash ^ hash >> 29) * 0x9E3779B97F4A7C15ULL >> 32;; ++position) {
      Slot& slot = slots_[position & (slots_.size() - 1)];
      if (slot.cell == 0 || (slot.copy == copy && slot.index == index)) return slot;
    }
  }

  const Region& region_;
  /// Twice as many as there are cells, and a power of two.
  std::vector<Slot> slots_;
  uint32_t used_ = 0;
  std::vector<std::byte> data_;
  std::vector<uint8_t> written_;
  std::vector<Trace> stores_, loads_;
};

}  // namespace tir2cl::ir::interpreter
