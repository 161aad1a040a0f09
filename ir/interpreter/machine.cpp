#include "ir/interpreter/machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "support/parallel.h"

namespace tir2cl::ir::interpreter {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kMaxScratchBytes = size_t{256} << 20;
constexpr uint32_t kRepeatsPerPoll = 64;

/// Owns what banks point to.
class Arena {
 public:
  template <class T>
  T* zeros(size_t count) {
    size_t space = count * sizeof(T) + kCacheLine;
    void* start = blocks_.emplace_back(space).get();
    return static_cast<T*>(std::align(kCacheLine, count * sizeof(T), start, space));
  }

 private:
  std::vector<Zeroed<std::byte>> blocks_;
};

void add_traces(Bank& bank, const Region& region, Arena& arena) {
  if (!region.is_written) return;
  bank.stores = arena.zeros<Trace>(bank.size);
  if (region.is_read && !region.is_ordered) bank.loads = arena.zeros<Trace>(bank.size);
}

Bank common_bank(const Region& region, size_t threads, Arena& arena) {
  Bank bank{.data = region.storage->data, .written = region.storage->written.get()};
  bank.size = region.layout.cells;
  add_traces(bank, region, arena);
  if (region.is_written && threads > 1) bank.locks = arena.zeros<uint8_t>(bank.size);
  return bank;
}

Bank own_bank(const Region& region, const Grid& grid, Arena& arena) {
  Bank bank;
  bank.size = region.layout.cells;
  if (region.sharing == Region::Group) bank.size *= grid.items_per_batch / grid.team;
  if (region.sharing == Region::Item) bank.size *= bank.stride = grid.lanes();
  if (region.sharing != Region::Worker && bank.size * region.cell_bytes() > kMaxScratchBytes) {
    const MemoryNode& memory = *region.layout.memory;
    throw ProgramError(memory.location,
                       fmt::format("the work-items' copies of `{}` take more than 256 MiB", memory.name));
  }
  bank.data = arena.zeros<std::byte>(bank.size * region.cell_bytes());
  bank.written = arena.zeros<uint8_t>(bank.size);
  if (region.sharing != Region::Item) add_traces(bank, region, arena);
  return bank;
}

bool any_lane(const Instruction& instruction, const Frame& frame) {
  const uint32_t* mask = frame.column<uint32_t>(instruction.operands[0]);
  return std::any_of(mask, mask + instruction.count(frame), [](uint32_t lane) { return lane != 0; });
}

class Worker {
 public:
  Worker(const Launch& launch, const Options& options, const std::vector<Bank>& banks, uint8_t filler,
         const std::atomic<bool>& is_over)
      : machine_{.launch = launch, .options = options, .banks = banks, .filler = filler}, is_over_(is_over) {
    const Grid& grid = launch.grid;
    for (size_t i = 0; i < banks.size(); ++i) {
      if (launch.regions[i].sharing != Region::Everyone) machine_.banks[i] = own_bank(launch.regions[i], grid, arena_);
    }
    machine_.registers = arena_.zeros<std::byte>(launch.program.register_bytes);
    for (const auto& [offset, bits] : launch.program.constants) *machine_.column<uint64_t>(offset) = bits;
    for (int64_t lane = 0; lane < grid.lanes(); ++lane) {
      machine_.items.push_back(lane / grid.replicas);
      machine_.teams.push_back(lane / grid.replicas / grid.team);
    }
  }

  void run_batch(int64_t batch) {
    const Grid& grid = machine_.launch.grid;
    const int64_t first = batch * grid.items_per_batch;
    machine_.lanes = std::min(grid.items_per_batch, grid.items - first) * grid.replicas;
    const uint32_t advance = first - machine_.items[0];
    for (uint32_t& item : machine_.items) item += advance;
    machine_.epochs.assign(grid.items_per_batch / grid.team, 0);
    poll();

    const std::vector<Instruction>& code = machine_.launch.program.instructions;
    for (const Instruction *next = code.data(), *end = next + code.size(); next != end;) {
      const Instruction& instruction = *next++;
      if (instruction.control == Instruction::Run) {
        instruction.operation.handler(instruction, machine_);
        machine_.sums += instruction.is_sum ? machine_.lanes : 0;
      } else if (instruction.control == Instruction::Repeat) {
        ++*machine_.column<uint64_t>(instruction.operands[0]);
        next = code.data() + instruction.target;
        if (++repeats_ % kRepeatsPerPoll == 0) poll();
      } else if (!any_lane(instruction, machine_)) {
        next = code.data() + instruction.target;
      }
    }
  }

  const Machine& machine() const { return machine_; }

 private:
  void poll() {
    const Options& options = machine_.options;
    if (is_over_) throw Stop();
    if (options.cancelled && options.cancelled()) throw Cancelled();
    if (machine_.watch.depth == 0) return;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - machine_.watch.start;
    if (elapsed.count() < options.while_seconds) return;
    machine_.findings.add(Finding::EndlessLoop, nullptr, machine_.watch.location, 0,
                          [&] { return fmt::format("this `while` has not ended after {} s", options.while_seconds); });
    throw Stop();
  }

  Arena arena_;
  Machine machine_;
  const std::atomic<bool>& is_over_;
  uint32_t repeats_ = 0;
};

}  // namespace

LaunchResult execute(const Launch& launch, const Options& options, size_t threads, uint8_t filler) {
  const int64_t batches = (launch.grid.items + launch.grid.items_per_batch - 1) / launch.grid.items_per_batch;
  threads = std::min<size_t>(threads, batches);
  Arena arena;
  std::vector<Bank> banks;
  for (const Region& region : launch.regions) {
    banks.push_back(region.sharing == Region::Everyone ? common_bank(region, threads, arena) : Bank());
  }

  LaunchResult result;
  uint64_t sums = 0;
  uint64_t cells_stored = 0;
  std::mutex mutex;
  // Neighbouring batches store to the same cache lines, so a thread takes a run of them.
  const int64_t run = std::max<int64_t>(1, batches / static_cast<int64_t>(threads * 16));
  std::atomic<int64_t> next = 0;
  std::atomic<bool> is_over = false;
  const auto work = [&](size_t) {
    Worker worker(launch, options, banks, filler, is_over);
    try {
      for (int64_t first = next.fetch_add(run); first < batches; first = next.fetch_add(run)) {
        for (int64_t batch = first; batch < std::min(first + run, batches); ++batch) worker.run_batch(batch);
      }
    } catch (const Stop&) {
      is_over = true;
    }
    const std::lock_guard lock(mutex);
    result.findings.add(worker.machine().findings);
    sums += worker.machine().sums;
    cells_stored += worker.machine().cells_stored;
  };
  if (threads == 1) {
    work(0);
  } else {
    parallel_for(threads, work, threads);
  }
  result.was_stopped = is_over;
  result.sum_length = static_cast<double>(sums) / static_cast<double>(std::max<uint64_t>(cells_stored, 1));
  return result;
}

}  // namespace tir2cl::ir::interpreter
