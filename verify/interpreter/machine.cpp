#include "verify/interpreter/machine.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "support/parallel.h"
#include "verify/interpreter/sparse.h"

namespace tir2cl::ir::interpreter {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kMaxScratchBytes = size_t{256} << 20;
/// Counted in instructions times lanes, where an instruction's dispatch counts as `kLanesPerDispatch`.
constexpr size_t kWorkPerPoll = 1 << 20;
constexpr size_t kLanesPerDispatch = 64;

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
  if (region.traces_stores()) bank.stores = arena.zeros<Trace>(bank.size);
  if (region.traces_loads()) bank.loads = arena.zeros<Trace>(bank.size);
}

Bank common_bank(const Region& region, size_t threads, Arena& arena) {
  Bank bank{.data = region.allocation->data, .written = region.allocation->written.get()};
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
  if (bank.size * region.cell_bytes() > kMaxScratchBytes) {
    const MemoryNode& memory = *region.layout.memory;
    throw ProgramError(memory.location,
                       fmt::format("the work-items' copies of `{}` take more than 256 MiB", memory.name));
  }
  bank.data = arena.zeros<std::byte>(bank.size * region.cell_bytes());
  bank.written = arena.zeros<uint8_t>(bank.size);
  add_traces(bank, region, arena);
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
      const Region& region = launch.regions[i];
      if (region.is_sparse) {
        machine_.banks[i].sparse = &sparse_.emplace_back(region);
      } else if (region.sharing != Region::Everyone) {
        machine_.banks[i] = own_bank(region, grid, arena_);
      }
    }
    machine_.texel_counts.resize(launch.sites.size());
    machine_.registers = arena_.zeros<std::byte>(launch.bytecode.register_bytes);
    for (const auto& [offset, bits] : launch.bytecode.constants) *machine_.column<uint64_t>(offset) = bits;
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

    const std::vector<Instruction>& code = machine_.launch.bytecode.instructions;
    for (const Instruction *next = code.data(), *end = next + code.size(); next != end;) {
      const Instruction& instruction = *next++;
      if (instruction.control == Instruction::Run) {
        instruction.operation.handler(instruction, machine_);
        machine_.sums += instruction.is_sum ? machine_.lanes : 0;
      } else if (instruction.control == Instruction::Repeat) {
        ++*machine_.column<uint64_t>(instruction.operands[0]);
        work_ += (next - code.data() - instruction.target) * (machine_.lanes + kLanesPerDispatch);
        next = code.data() + instruction.target;
        if (work_ >= kWorkPerPoll) poll();
      } else if (!any_lane(instruction, machine_)) {
        next = code.data() + instruction.target;
      }
    }
  }

  const Machine& machine() const { return machine_; }

 private:
  void poll() {
    const Options& options = machine_.options;
    work_ = 0;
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
  std::deque<SparseCells> sparse_;
  /// Since the last poll.
  size_t work_ = 0;
};

void report_mostly_outside(const Launch& launch, const std::vector<TexelCount>& counts, Findings& findings) {
  // The sites of one line count together, since an unrolled filter has taps that lie wholly in the padding.
  std::map<std::pair<uint32_t, uint32_t>, std::pair<TexelCount, Location>> lines;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i].reads == 0) continue;
    const Site& site = launch.sites[i];
    auto& [total, location] = lines[{site.region, site.location.line}];
    total = {total.reads + counts[i].reads, total.outside + counts[i].outside};
    location = site.location;
  }
  for (const auto& [key, line] : lines) {
    const TexelCount total = line.first;
    if (total.outside * 4 <= total.reads * 3) continue;
    const Layout& layout = launch.regions[key.first].layout;
    findings.add(Finding::MostlyOutside, layout.memory, line.second, 0, [&] {
      return fmt::format("{}% of these reads fall outside `{}`, which is {} texels wide and {} high",
                         total.outside * 100 / total.reads, layout.memory->name, layout.image[0], layout.image[1]);
    });
  }
}

}  // namespace

LaunchResult execute(const Launch& launch, const Options& options, size_t threads, uint8_t filler) {
  const int64_t batches = (launch.grid.items + launch.grid.items_per_batch - 1) / launch.grid.items_per_batch;
  threads = std::min<size_t>(threads, batches);
  Arena arena;
  std::vector<Bank> banks;
  banks.reserve(launch.regions.size());
  for (const Region& region : launch.regions) {
    banks.push_back(region.sharing == Region::Everyone ? common_bank(region, threads, arena) : Bank());
  }

  LaunchResult result;
  uint64_t sums = 0;
  uint64_t cells_stored = 0;
  std::vector<TexelCount> texel_counts(launch.sites.size());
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
    for (size_t site = 0; site < texel_counts.size(); ++site) {
      texel_counts[site].reads += worker.machine().texel_counts[site].reads;
      texel_counts[site].outside += worker.machine().texel_counts[site].outside;
    }
  };
  if (threads == 1) {
    work(0);
  } else {
    parallel_for(threads, work, threads);
  }
  report_mostly_outside(launch, texel_counts, result.findings);
  result.was_stopped = is_over;
  result.sum_length = static_cast<double>(sums) / static_cast<double>(std::max<uint64_t>(cells_stored, 1));
  return result;
}

}  // namespace tir2cl::ir::interpreter
