#pragma once

#include <chrono>
#include <optional>

#include "verify/interpreter/launch.h"

namespace tir2cl::ir::interpreter {

/// Keeps the first finding of each kind on each memory, or on each line where there is no memory.
class Findings {
 public:
  /// Calls `describe` for the text only if it is kept.
  void add(Finding::Kind kind, const Memory& memory, Location location, int64_t item,
           const std::function<std::string()>& describe, bool is_waived = false);
  void add(const Findings& others);
  /// On `memory`, or on any if that is null.
  bool has(Finding::Kind kind, const Memory& memory = nullptr) const;
  /// In order of line, with the severity and the help that go with each kind.
  std::vector<Finding> sorted() const;

 private:
  struct Entry {
    Finding finding;
    int64_t item = 0;
  };
  std::vector<Entry> entries_;
};

/// Ends a launch at once. What caused it is among the findings.
struct Stop {};

/// Who last touched a cell during this launch.
struct Trace {
  /// One more than the work-item's number; 0 for nobody.
  uint32_t item;
  /// The barriers that its group had passed.
  uint32_t epoch : 28;
  /// Whether another work-item made such an access in that epoch, and whether another group ever read the cell.
  uint32_t is_plural : 1;
  uint32_t is_widespread : 1;
  /// For a store: whether it changed the cell's value, and whether it was an atomic one.
  uint32_t changed_value : 1;
  uint32_t is_atomic : 1;
};

/// The bits of a count of barriers that a trace keeps.
inline constexpr uint32_t kEpochMask = (1U << 28) - 1;

class SparseCells;

/// The cells of a region, and what the sanitiser knows of each. Pointers are null where nothing needs to be known.
struct Bank {
  std::byte* data = nullptr;
  uint8_t* written = nullptr;
  Trace* stores = nullptr;
  Trace* loads = nullptr;
  /// Set where several threads use the traces. One for each cell.
  uint8_t* locks = nullptr;
  /// Cell `i` of a copy lies `i * stride` after its first.
  int64_t stride = 1;
  /// Cells in all copies.
  size_t size = 0;
  /// For a sparse region: what says where each cell lies, in place of `stride`.
  SparseCells* sparse = nullptr;
};

/// How often the reads of a texture at one site fell outside it.
struct TexelCount {
  uint64_t reads = 0;
  uint64_t outside = 0;
};

/// One thread's state while it runs batches of a launch. Effects cast their Frame to this.
struct Machine : Frame {
  const Launch& launch;
  const Options& options;
  /// One for each region.
  std::vector<Bank> banks;
  /// Every byte of a value that was never written.
  uint8_t filler = 0;

  /// For each lane: its work-item, and its team's place in the batch.
  std::vector<uint32_t> items, teams;
  /// For each team, the barriers passed.
  std::vector<uint32_t> epochs;
  /// The statements begun that store to ordered memory.
  uint32_t statements = 0;
  /// Scratch space for a mask of the lanes that an access has still to check.
  std::vector<uint32_t> unchecked;

  /// The outermost `while` that is running.
  struct Watch {
    Location location;
    std::chrono::steady_clock::time_point start;
    int depth = 0;
  } watch;

  Findings findings;
  /// One for each site.
  std::vector<TexelCount> texel_counts;
  uint64_t sums = 0;
  uint64_t cells_stored = 0;

  const Site& site(const Instruction& instruction) const { return launch.sites[instruction.target]; }
  /// Adds a finding, with the lane's work-item named after the text.
  void report(Finding::Kind kind, const Memory& memory, Location location, size_t lane,
              const std::function<std::string()>& describe);
};

struct LaunchResult {
  Findings findings;
  double sum_length = 0;
  bool was_stopped = false;
};

/// Runs every batch, on up to `threads` threads.
LaunchResult execute(const Launch& launch, const Options& options, size_t threads, uint8_t filler);

}  // namespace tir2cl::ir::interpreter
