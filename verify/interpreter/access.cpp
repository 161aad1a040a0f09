// Loads, stores and atomics. Each first tries the short cuts that apply where the sanitiser has nothing to report, and
// otherwise makes a checked access.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "support/half.h"
#include "verify/interpreter/checked_access.h"

namespace tir2cl::ir::interpreter::effects {
namespace {

/// Given `lanes`, a mask, this leaves the results of the other lanes as they are.
template <class Cell>
[[gnu::noinline]] void checked_load(const Instruction& instruction, Frame& frame, Addressing addressing,
                                    const uint32_t* lanes = nullptr) {
  auto* result = frame.column<Register<Cell>>(instruction.result);
  Access access(instruction, frame, addressing);
  if (lanes != nullptr) {
    access.limit_to(lanes);
  } else {
    std::fill_n(result, frame.lanes, 0);
  }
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

/// A work-group reads each cell of a shared tile many times between two barriers. If the cell was stored before the
/// first barrier, such a read is no race, and once two work-items have read the cell its trace stays as it is. This
/// does those reads at once, and checks only the other lanes.
template <class Cell>
bool try_shared_load(const Instruction& instruction, Machine& machine, Register<Cell>* __restrict result) {
  const uint32_t position = machine.site(instruction).region;
  const Region& region = machine.launch.regions[position];
  const Bank bank = machine.banks[position];
  const auto size = static_cast<uint32_t>(region.layout.cells);
  if (region.sharing != Region::Group || bank.loads == nullptr || bank.sparse != nullptr || size == 0) return false;
  const uint32_t* mask = machine.column<uint32_t>(instruction.operands[0]);
  const uint32_t* indices = machine.column<uint32_t>(instruction.operands[1]);
  const uint32_t* copies = machine.column<uint32_t>(instruction.operands[2]);
  const uint32_t *items = machine.items.data(), *teams = machine.teams.data(), *epochs = machine.epochs.data();
  const auto* cells = reinterpret_cast<const Cell*>(bank.data);
  const size_t lanes = machine.lanes;
  machine.unchecked.resize(lanes);
  uint32_t* __restrict unchecked = machine.unchecked.data();
  uint32_t is_any_unchecked = 0;
  for (size_t lane = 0; lane < lanes; ++lane) {
    const bool is_inside = indices[lane] < size;
    const size_t cell = (is_inside ? indices[lane] : 0) * bank.stride + copies[lane];
    const Trace store = bank.stores[cell];
    const Trace load = bank.loads[cell];
    const uint32_t epoch = epochs[teams[lane]] & kEpochMask;
    const bool is_settled = is_inside && store.item != 0 && store.epoch != epoch && load.epoch == epoch &&
                            (load.is_plural || load.item == items[lane] + 1);
    result[lane] = is_settled ? cells[cell] * mask[lane] : 0;
    unchecked[lane] = is_settled ? 0 : mask[lane];
    is_any_unchecked |= unchecked[lane];
  }
  if (is_any_unchecked != 0) checked_load<Cell>(instruction, machine, Addressing::General, unchecked);
  return true;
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
  if (try_plain_load<Cell>(instruction, machine, result) || try_shared_load<Cell>(instruction, machine, result)) return;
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
