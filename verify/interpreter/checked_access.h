// The sanitiser's view of one load or store: bounds, values that were never written, and races.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <thread>
#include <utility>

#include "verify/interpreter/effects.h"
#include "verify/interpreter/machine.h"
#include "verify/interpreter/sparse.h"

namespace tir2cl::ir::interpreter::effects {

/// The type of the register that holds a cell.
template <class Cell>
using Register = std::conditional_t<sizeof(Cell) == 8, uint64_t, uint32_t>;

/// Keeps other threads away from one cell and its traces.
class CellLock {
 public:
  CellLock(const Bank& bank, size_t cell) : flag_(bank.locks == nullptr ? nullptr : bank.locks + cell) {
    while (flag_ != nullptr && std::atomic_ref(*flag_).exchange(1, std::memory_order_acquire) != 0) {
      std::this_thread::yield();
    }
  }
  CellLock(const CellLock&) = delete;
  CellLock& operator=(const CellLock&) = delete;
  ~CellLock() {
    if (flag_ != nullptr) std::atomic_ref(*flag_).store(0, std::memory_order_release);
  }

 private:
  uint8_t* flag_;
};

/// One instruction's accesses, lane by lane, with every check.
class Access {
 public:
  Access(const Instruction& instruction, Frame& frame, Addressing addressing)
      : machine_(static_cast<Machine&>(frame)),
        site_(machine_.site(instruction)),
        region_(machine_.launch.regions[site_.region]),
        bank_(with_room(machine_.banks[site_.region], frame.lanes)),
        mask_(frame.column<uint32_t>(instruction.operands[0])),
        indices_(frame.column<int32_t>(instruction.operands[1])),
        copies_(frame.column<uint32_t>(instruction.operands[2])),
        index_step_(addressing == Addressing::General ? 1 : 0) {}

  /// Replaces the instruction's mask.
  void limit_to(const uint32_t* mask) { mask_ = mask; }

  /// Calls `function` with the lane and the cell's place, for each lane that is active and inside.
  template <class F>
  void for_each_cell(Finding::Kind if_outside, F function) {
    bool has_reported = false;
    for (size_t lane = 0; lane < machine_.lanes; ++lane) {
      if (mask_[lane] == 0) continue;
      if (static_cast<uint32_t>(index(lane)) < region_.layout.cells) {
        const size_t cell = bank_.sparse != nullptr ? bank_.sparse->find(copies_[lane], index(lane))
                                                    : index(lane) * bank_.stride + copies_[lane];
        const CellLock lock(bank_, cell);
        function(lane, cell);
      } else if (!std::exchange(has_reported, true)) {
        report_outside(lane, if_outside);
      }
    }
  }

  template <class Cell>
  Cell load(size_t lane, size_t cell) {
    if (bank_.loads != nullptr) trace_load(lane, cell);
    return peek<Cell>(lane, cell);
  }

  /// A load that no other work-item can race with.
  template <class Cell>
  Cell peek(size_t lane, size_t cell) {
    if (bank_.written == nullptr || bank_.written[cell] != 0 || !report_unwritten(lane)) return cells<Cell>()[cell];
    return static_cast<Cell>(machine_.filler * 0x0101010101010101ULL);
  }

  template <class Cell>
  void store(size_t lane, size_t cell, Cell value, bool is_atomic) {
    const bool is_new = bank_.written != nullptr && std::exchange(bank_.written[cell], 1) == 0;
    const bool changes = std::exchange(cells<Cell>()[cell], value) != value || is_new;
    if (bank_.stores != nullptr) trace_store(lane, cell, changes, is_atomic);
  }

  /// Reports a store that another virtual thread of the same work-item has just overwritten.
  template <class Cell>
  void confirm(size_t lane, size_t cell, Cell value) {
    if (cells<Cell>()[cell] == value) return;
    if (bank_.stores != nullptr && bank_.stores[cell].item != machine_.items[lane] + 1) return;
    machine_.report(Finding::Race, region_.layout.memory, site_.location, lane, [&] {
      return fmt::format("race: two virtual threads store different values to {}", element(lane));
    });
  }

 private:
  static const Bank& with_room(Bank& bank, size_t cells) {
    if (bank.sparse != nullptr) bank.sparse->reserve(cells, bank);
    return bank;
  }

  template <class Cell>
  Cell* cells() const {
    return reinterpret_cast<Cell*>(bank_.data);
  }
  int32_t index(size_t lane) const { return indices_[lane * index_step_]; }
  const std::string& name() const { return region_.layout.memory->name; }

  Trace own_trace(size_t lane) const {
    const uint32_t epoch = region_.is_ordered ? machine_.statements : epochs_[teams_[lane]];
    return {.item = items_[lane] + 1, .epoch = epoch & kEpochMask};
  }

  /// A batch starts at the first work-item of a team, so this needs no division.
  bool is_in_team_of(size_t lane, Trace other) const {
    return other.item - first_item_ - teams_[lane] * team_size_ < team_size_;
  }

  bool barrier_between(Trace earlier, Trace own, size_t lane) const {
    return earlier.epoch != own.epoch && is_in_team_of(lane, earlier);
  }

  void trace_load(size_t lane, size_t cell) {
    Trace own = own_trace(lane);
    // Where several stored the same value, this work-item is taken to be one of them.
    const Trace store = bank_.stores[cell];
    if (store.changed_value && store.item != own.item && !store.is_plural && !barrier_between(store, own, lane)) {
      report_race(lane, "read", "written", store);
    }
    Trace& load = bank_.loads[cell];
    if (load.item == 0 || barrier_between(load, own, lane)) {
      own.is_widespread = load.is_widespread;
      load = own;
    } else if (load.item != own.item) {
      // Neighbours often read one cell. Storing only a change keeps each from waiting for the last one's store.
      const bool is_widespread = load.is_widespread || !is_in_team_of(lane, load);
      if (load.is_plural && load.is_widespread == is_widespread) return;
      load.is_plural = 1;
      load.is_widespread = is_widespread;
    }
  }

  void trace_store(size_t lane, size_t cell, bool changes, bool is_atomic) {
    Trace own = own_trace(lane);
    own.is_atomic = is_atomic ? 1 : 0;
    own.changed_value = changes ? 1 : 0;
    const auto is_unordered = [&](Trace other) {
      return other.is_widespread ||
             (other.item != 0 && (other.item != own.item || other.is_plural) && !barrier_between(other, own, lane));
    };
    if (changes && bank_.loads != nullptr && is_unordered(bank_.loads[cell])) {
      report_race(lane, "written", "read", bank_.loads[cell]);
    }
    Trace& store = bank_.stores[cell];
    if (store.item == 0 && region_.sharing == Region::Everyone) ++machine_.cells_stored;
    if (!is_unordered(store)) {
      own.changed_value |= static_cast<uint32_t>(store.changed_value && store.epoch == own.epoch);
      store = own;
    } else if (is_atomic && store.is_atomic) {
      store.changed_value |= own.changed_value;
    } else if (changes) {
      report_race(lane, "written", "given another value", store);
      store = own;
    } else {
      store.is_plural = 1;
    }
  }

  std::string element(size_t lane) const {
    const Layout& layout = region_.layout;
    const int64_t position = int64_t{index(lane)} * layout.cell_bits / layout.memory->type.bits;
    if (layout.memory->scope != Scope::Texture) return fmt::format("`{}[{}]`", name(), position);
    const int64_t texel = position / layout.memory->image.lanes;
    return fmt::format("channel {} of texel ({}, {}) of `{}`", position % layout.memory->image.lanes,
                       texel % layout.image[0], texel / layout.image[0], name());
  }

  [[gnu::noinline]] void report_outside(size_t lane, Finding::Kind kind) {
    if (region_.layout.memory->scope == Scope::Texture) return;  // `texel` has said so, with the coordinates.
    machine_.report(kind, region_.layout.memory, site_.location, lane, [&] {
      return fmt::format("{} index {} of `{}`, which has {} elements",
                         kind == Finding::ReadOutside ? "read at" : "store to", index(lane) / site_.cells, name(),
                         region_.layout.cells / site_.cells);
    });
  }

  /// Whether the value is undefined, and not the caller's.
  [[gnu::noinline]] bool report_unwritten(size_t lane) {
    const bool is_parameter = region_.allocation != nullptr && region_.allocation->is_parameter();
    if (std::exchange(has_reported_unwritten_, true)) return !is_parameter;
    machine_.report(is_parameter ? Finding::ReadBlank : Finding::ReadUnwritten, region_.layout.memory, site_.location,
                    lane, [&] { return fmt::format("{} is read before it is written", element(lane)); });
    return !is_parameter;
  }

  [[gnu::noinline]] void report_race(size_t lane, const char* own_deed, const char* other_deed, Trace other) {
    machine_.report(Finding::Race, region_.layout.memory, site_.location, lane, [&] {
      const bool is_known = other.item - 1 != machine_.items[lane];
      return fmt::format(
          "race: {} is {} by {}, and {} here", element(lane), other_deed,
          is_known ? "the work-item at " + machine_.launch.grid.describe(other.item - 1) : "another work-item",
          own_deed);
    });
  }

  Machine& machine_;
  const Site& site_;
  const Region& region_;
  const Bank bank_;
  const uint32_t* mask_;
  const int32_t* indices_;
  const uint32_t* copies_;
  size_t index_step_;
  // These copy the machine's, which the compiler would read again after every store to a trace.
  const uint32_t* items_ = machine_.items.data();
  const uint32_t* teams_ = machine_.teams.data();
  const uint32_t* epochs_ = machine_.epochs.data();
  const uint32_t first_item_ = items_[0] + 1;
  const uint32_t team_size_ = static_cast<uint32_t>(machine_.launch.grid.team);
  bool has_reported_unwritten_ = false;
};

}  // namespace tir2cl::ir::interpreter::effects
