#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <thread>
#include <utility>

#include "support/half.h"
#include "verify/interpreter/effects.h"
#include "verify/interpreter/machine.h"
#include "verify/interpreter/sparse.h"

namespace tir2cl::ir::interpreter::effects {
namespace {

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
    constexpr uint32_t kEpochMask = (1U << 28) - 1;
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
    const bool is_parameter = region_.storage != nullptr && region_.storage->is_parameter();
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

template <class Cell>
[[gnu::noinline]] void checked_load(const Instruction& instruction, Frame& frame, Addressing addressing) {
  auto* result = frame.column<Register<Cell>>(instruction.result);
  std::fill_n(result, frame.lanes, 0);
  Access access(instruction, frame, addressing);
  access.for_each_cell(Finding::ReadOutside,
                       [&](size_t lane, size_t cell) { result[lane] = access.load<Cell>(lane, cell); });
}

template <class Cell>
[[gnu::noinline]] void checked_store(const Instruction& instruction, Frame& frame, Addressing addressing) {
  const auto* values = frame.column<Register<Cell>>(instruction.operands[3]);
  Access access(instruction, frame, addressing);
  access.for_each_cell(Finding::StoreOutside, [&](size_t lane, size_t cell) {
    access.store(lane, cell, static_cast<Cell>(values[lane]), false);
  });
  if (static_cast<Machine&>(frame).launch.grid.replicas == 1) return;
  access.for_each_cell(Finding::StoreOutside,
                       [&](size_t lane, size_t cell) { access.confirm(lane, cell, static_cast<Cell>(values[lane])); });
}

/// The usual loads have nothing to report, and need no trace. This does them, and says whether that was so.
template <class Cell>
bool try_plain_load(const Instruction& instruction, Machine& machine, Register<Cell>* __restrict result) {
  const uint32_t region = machine.site(instruction).region;
  const Bank bank = machine.banks[region];
  const auto size = static_cast<uint32_t>(machine.launch.regions[region].layout.cells);
  if (bank.loads != nullptr || bank.sparse != nullptr || size == 0) return false;
  const uint32_t* mask = machine.column<uint32_t>(instruction.operands[0]);
  const uint32_t* indices = machine.column<uint32_t>(instruction.operands[1]);
  const uint32_t* copies = machine.column<uint32_t>(instruction.operands[2]);
  const auto* cells = reinterpret_cast<const Cell*>(bank.data);
  const size_t lanes = machine.lanes;
  uint32_t is_odd = 0;
  uint32_t is_whole = 1;
  for (size_t lane = 0; lane < lanes; ++lane) {
    is_odd |= mask[lane] & static_cast<uint32_t>(indices[lane] >= size);
    is_whole &= mask[lane];
  }
  if (is_odd != 0) return false;
  if (bank.written != nullptr) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      const size_t cell = (indices[lane] & -mask[lane]) * bank.stride + copies[lane];
      result[lane] = cells[cell] * mask[lane];
      is_odd |= mask[lane] & ~uint32_t{bank.written[cell]};
    }
  } else if (is_whole != 0) {
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes; ++lane) result[lane] = cells[indices[lane]];
  } else {
    for (size_t lane = 0; lane < lanes; ++lane) result[lane] = cells[indices[lane] & -mask[lane]] * mask[lane];
  }
  return is_odd == 0;
}

/// Unscheduled TIR accumulates in global memory. Once a work-item alone has read and changed a cell, its further
/// accesses leave the traces as they are, so they need no lock: whoever else comes to the cell reports the race.
/// This calls `access` with each active lane and its cell as long as that holds, and says whether it held for all.
template <class Cell, class F>
bool try_accumulators(const Instruction& instruction, const Machine& machine, F access) {
  const uint32_t position = machine.site(instruction).region;
  const Bank bank = machine.banks[position];
  const Grid& grid = machine.launch.grid;
  // Then each lane is a work-item of its own, which no barrier orders with another.
  if (grid.team * grid.replicas > 1) return false;
  if (bank.loads == nullptr || machine.launch.regions[position].sharing != Region::Everyone) return false;
  const uint32_t* mask = machine.column<uint32_t>(instruction.operands[0]);
  const uint32_t* indices = machine.column<uint32_t>(instruction.operands[1]);
  const auto bits = [](Trace trace) { return std::bit_cast<uint64_t>(trace); };
  const uint64_t changed = bits({.changed_value = 1});
  const uint32_t first = machine.items[0] + 1;
  for (uint32_t lane = 0, lanes = machine.lanes; lane < lanes; ++lane) {
    if (mask[lane] == 0) continue;
    const size_t cell = indices[lane];
    const uint64_t own = bits({.item = first + lane});
    if (cell >= bank.size || bits(bank.loads[cell]) != own || bits(bank.stores[cell]) != (own | changed)) return false;
    access(lane, reinterpret_cast<Cell*>(bank.data)[cell]);
  }
  return true;
}

/// Scheduled TensorIR accumulates in sparse local memory, which needs no traces. This calls `access` with each active
/// lane and its cell as long as that lies inside and has a value, and says whether that held for all.
template <class Cell, class F>
bool try_sparse_locals(const Instruction& instruction, Machine& machine, F access) {
  const uint32_t position = machine.site(instruction).region;
  const Region& region = machine.launch.regions[position];
  if (!region.is_sparse || region.sharing != Region::Item || machine.launch.grid.replicas > 1) return false;
  machine.banks[position].sparse->reserve(machine.lanes, machine.banks[position]);
  const Bank bank = machine.banks[position];
  const int64_t size = region.layout.cells;
  const uint32_t* mask = machine.column<uint32_t>(instruction.operands[0]);
  const uint32_t* indices = machine.column<uint32_t>(instruction.operands[1]);
  const uint32_t* copies = machine.column<uint32_t>(instruction.operands[2]);
  for (size_t lane = 0, lanes = machine.lanes; lane < lanes; ++lane) {
    if (mask[lane] == 0) continue;
    if (indices[lane] >= size) return false;
    const size_t cell = bank.sparse->find(copies[lane], indices[lane]);
    if (bank.written[cell] == 0) return false;
    access(lane, reinterpret_cast<Cell*>(bank.data)[cell]);
  }
  return true;
}

/// Where this fails, the checked access repeats the lanes that were done, to the same effect.
template <class Cell, class F>
bool try_unchecked(const Instruction& instruction, Machine& machine, F access) {
  return try_accumulators<Cell>(instruction, machine, access) || try_sparse_locals<Cell>(instruction, machine, access);
}

template <class Cell>
void general_load(const Instruction& instruction, Frame& frame) {
  auto& machine = static_cast<Machine&>(frame);
  auto* result = frame.column<Register<Cell>>(instruction.result);
  if (try_plain_load<Cell>(instruction, machine, result)) return;
  std::fill_n(result, frame.lanes, 0);
  if (!try_unchecked<Cell>(instruction, machine, [result](size_t lane, Cell cell) { result[lane] = cell; }))
    checked_load<Cell>(instruction, frame, Addressing::General);
}

template <class Cell>
void general_store(const Instruction& instruction, Frame& frame) {
  const auto* values = frame.column<Register<Cell>>(instruction.operands[3]);
  const auto store = [values](size_t lane, Cell& cell) { cell = static_cast<Cell>(values[lane]); };
  if (!try_unchecked<Cell>(instruction, static_cast<Machine&>(frame), store))
    checked_store<Cell>(instruction, frame, Addressing::General);
}

/// The same cell of every lane's own copy, which lie side by side. Null if it is outside.
template <class Cell>
std::pair<Cell*, uint8_t*> own_cells(const Instruction& instruction, Frame& frame) {
  const auto& machine = static_cast<Machine&>(frame);
  const Bank& bank = machine.banks[machine.site(instruction).region];
  const size_t first = *frame.column<uint32_t>(instruction.operands[1]) * bank.stride;
  if (first >= bank.size) return {};
  return {reinterpret_cast<Cell*>(bank.data) + first, bank.written + first};
}

template <class Cell>
void own_load(const Instruction& instruction, Frame& frame) {
  const auto [cells, written] = own_cells<Cell>(instruction, frame);
  if (cells == nullptr) return checked_load<Cell>(instruction, frame, Addressing::OwnCopy);
  std::copy_n(cells, frame.lanes, frame.column<Register<Cell>>(instruction.result));
  if (std::memchr(written, 0, frame.lanes) != nullptr) checked_load<Cell>(instruction, frame, Addressing::OwnCopy);
}

template <class Cell>
void own_store(const Instruction& instruction, Frame& frame) {
  const auto [cells, written] = own_cells<Cell>(instruction, frame);
  if (cells == nullptr) return checked_store<Cell>(instruction, frame, Addressing::OwnCopy);
  const uint32_t* mask = frame.column<uint32_t>(instruction.operands[0]);
  const auto* values = frame.column<Register<Cell>>(instruction.operands[3]);
  const size_t lanes = frame.lanes;
  for (size_t lane = 0; lane < lanes; ++lane) {
    const Cell kept = cells[lane];
    const auto value = static_cast<Cell>(values[lane]);
    cells[lane] = mask[lane] != 0 ? value : kept;
  }
  if (std::memchr(written, 0, lanes) == nullptr) return;
  for (size_t lane = 0; lane < lanes; ++lane) written[lane] |= mask[lane];
}

template <class T>
T combine(Atomic kind, T old, T value) {
  if (kind == Atomic::Min) return value < old || old != old ? value : old;  // NOLINT(misc-redundant-expression)
  if (kind == Atomic::Max) return value > old || old != old ? value : old;  // NOLINT(misc-redundant-expression)
  return kind == Atomic::Add ? old + value : old - value;
}

template <class Cell>
Cell apply(Atomic kind, Type type, Cell old, Cell value, Cell expected) {
  if (kind == Atomic::Exchange) return value;
  if (kind == Atomic::CompareExchange) return old == expected ? value : old;
  if (kind == Atomic::And) return old & value;
  if (kind == Atomic::Or) return old | value;
  if (kind == Atomic::Xor) return old ^ value;
  if (type.is_half()) return to_half_bits(combine<double>(kind, from_half_bits(old), from_half_bits(value)));
  if (type.is_float()) {
    using Float = std::conditional_t<sizeof(Cell) == 8, double, float>;
    const auto real = [](Register<Cell> bits) { return std::bit_cast<Float>(bits); };
    return std::bit_cast<Register<Cell>>(combine(kind, real(old), real(value)));
  }
  const bool orders_by_sign = type.kind == Type::Int && (kind == Atomic::Min || kind == Atomic::Max);
  return orders_by_sign ? combine<std::make_signed_t<Cell>>(kind, old, value) : combine(kind, old, value);
}

template <class Cell>
void update(const Instruction& instruction, Frame& frame) {
  auto& machine = static_cast<Machine&>(frame);
  auto* result = frame.column<Register<Cell>>(instruction.result);
  const auto* values = frame.column<Register<Cell>>(instruction.operands[3]);
  const auto* expected = frame.column<Register<Cell>>(instruction.operands[4]);
  const Type type = instruction.operation.type;
  std::fill_n(result, frame.lanes, 0);
  Access access(instruction, frame, Addressing::General);
  access.for_each_cell(Finding::StoreOutside, [&](size_t lane, size_t cell) {
    const Cell old = result[lane] = access.peek<Cell>(lane, cell);
    access.store(lane, cell, apply<Cell>(machine.site(instruction).atomic, type, old, values[lane], expected[lane]),
                 true);
    machine.sums += type.is_float() ? 1 : 0;
  });
}

[[gnu::noinline]] void report_texel(const Instruction& instruction, Machine& machine, Finding::Kind kind) {
  const auto operand = [&](size_t i, size_t lane) { return machine.column<int32_t>(instruction.operands[i])[lane]; };
  size_t lane = 0;
  while (operand(0, lane) == 0 || machine.column<int32_t>(instruction.result)[lane] >= 0) ++lane;
  const Site& site = machine.site(instruction);
  const Layout& layout = machine.launch.regions[site.region].layout;
  machine.report(kind, layout.memory, site.location, lane, [&] {
    const Image& image = layout.memory->image;
    const bool is_channel = operand(4, lane) < 0 || operand(4, lane) >= image.lanes;
    return fmt::format(
        "{} {}texel ({}, {}{}) of `{}`, which is {} x {}{}", kind == Finding::ReadOutside ? "read of" : "store to",
        is_channel ? fmt::format("channel {} of ", operand(4, lane)) : "", operand(1, lane), operand(2, lane),
        image.is_array ? fmt::format(", {}", operand(3, lane)) : "", layout.memory->name, layout.image[0],
        layout.image[1], image.is_array ? fmt::format(" x {}", layout.image[2]) : "");
  });
}

template <Finding::Kind kIfOutside>
void locate_texel(const Instruction& instruction, Frame& frame) {
  constexpr uint32_t kOutside = 0x80000000;
  auto& machine = static_cast<Machine&>(frame);
  const Layout& layout = machine.launch.regions[machine.site(instruction).region].layout;
  const uint32_t width = layout.image[0], height = layout.image[1], layers = layout.image[2];
  const uint32_t channels = layout.memory->image.lanes;
  const auto operand = [&](size_t i) { return frame.column<const uint32_t>(instruction.operands[i]); };
  const uint32_t *mask = operand(0), *x = operand(1), *y = operand(2), *layer = operand(3), *channel = operand(4);
  uint32_t* __restrict result = frame.column<uint32_t>(instruction.result);
  const size_t lanes = frame.lanes;
  uint32_t active = 0;
  uint32_t outside = 0;
  for (size_t lane = 0; lane < lanes; ++lane) {
    const bool is_inside = (x[lane] < width) & (y[lane] < height) & (layer[lane] < layers) & (channel[lane] < channels);
    const uint32_t index = ((layer[lane] * height + y[lane]) * width + x[lane]) * channels + channel[lane];
    result[lane] = is_inside ? index : kOutside;
    active += mask[lane];
    outside += mask[lane] & static_cast<uint32_t>(!is_inside);
  }
  if (kIfOutside == Finding::ReadOutside) {
    machine.texel_counts[instruction.target].reads += active;
    machine.texel_counts[instruction.target].outside += outside;
  }
  if (outside != 0) report_texel(instruction, machine, kIfOutside);
}

/// Calls `function` with a zero of the region's cell type, for a handler.
template <class F>
Operation with_cell_type(const Region& region, F function) {
  switch (region.cell_bytes()) {
    case 1: return {function(uint8_t{0})};
    case 2: return {function(uint16_t{0})};
    case 4: return {function(uint32_t{0})};
    default: return {function(uint64_t{0}), true};
  }
}

}  // namespace

Operation load(const Region& region, Addressing addressing) {
  return with_cell_type(region, [&]<class Cell>(Cell) {
    return addressing == Addressing::General ? vectorized<general_load<Cell>>() : own_load<Cell>;
  });
}

Operation store(const Region& region, Addressing addressing) {
  return with_cell_type(region, [&]<class Cell>(Cell) {
    return addressing == Addressing::General ? general_store<Cell> : vectorized<own_store<Cell>>();
  });
}

Operation atomic(const Region& region, Type type) {
  Operation operation = with_cell_type(region, []<class Cell>(Cell) -> Handler { return update<Cell>; });
  operation.type = type;
  return operation;
}

Operation texel(bool is_store) {
  return {is_store ? vectorized<locate_texel<Finding::StoreOutside>>()
                   : vectorized<locate_texel<Finding::ReadOutside>>()};
}

Operation forget() {
  return {[](const Instruction& instruction, Frame& frame) {
    auto& machine = static_cast<Machine&>(frame);
    const Bank& bank = machine.banks[machine.site(instruction).region];
    if (bank.sparse != nullptr) return bank.sparse->clear();
    std::fill_n(bank.written, bank.size, 0);
    for (Trace* traces : {bank.stores, bank.loads}) {
      if (traces != nullptr) std::fill_n(traces, bank.size, Trace());
    }
  }};
}

}  // namespace tir2cl::ir::interpreter::effects
