#pragma once

#include <unordered_set>

#include "graph/raise/write.h"

namespace tir2cl::graph::symbolic {

/// The writes that a kernel has made so far, from which a load's value is forwarded.
class History {
 public:
  /// `work_item` has the counters of the kernel's axes, and `written` all that the kernel writes.
  History(Atoms work_item, std::unordered_set<ir::Memory> written);

  bool is_written(const ir::Memory& memory) const { return frames_[0]->written.contains(memory); }

  /// The memory's contents are undefined from here, and it ends with the current loop's iteration.
  void allocate(const ir::Memory& memory);
  /// Whether the memory outlives the kernel.
  bool is_tensor(const ir::Memory& memory) const;

  /// `written` has all that the loop's body writes.
  void enter_loop(Atom counter, std::unordered_set<ir::Memory> written);
  void leave_loop();

  void add(const ir::Memory& memory, Write write);

  /// Changes whenever the value of an element of `memory` may have.
  uint64_t version(const ir::Memory& memory) { return loops_seen_ + stores_seen_[memory]; }

  /// The value that `load` gives at this place, if `element`, its indices, are inside its memory.
  Formula read(const Formula& load, const Indices& element, const Context& context);

  /// The writes to `memory` that the current loop's iteration, or else the kernel, has made.
  const Writes& writes(const ir::Memory& memory) { return settled(*frames_.back(), memory); }

 private:
  struct Log {
    Writes writes;
    /// The later writes, which are rolled up when they are first needed.
    Writes pending;
  };

  /// The kernel's body, or a loop's. When a loop has ended, its counter is one of its writes' own.
  struct Frame {
    /// The loop's counter, or for the kernel those of the work-item.
    Atoms counters;
    std::unordered_set<ir::Memory> written;
    std::unordered_map<ir::Memory, Log> logs;
    /// The keys of `logs`, in an order that is the same in every run.
    std::vector<ir::Memory> order;
  };

  static const Writes& settled(Frame& frame, const ir::Memory& memory);
  Formula provided(const Formula& value, size_t depth, const Formula& load, const Indices& element,
                   const Context& context) const;

  /// Provisos look at frames that have ended.
  std::deque<Frame> all_frames_;
  /// Those that have not, the outermost first.
  std::vector<Frame*> frames_;
  /// The frame in which each of the kernel's own memories was allocated.
  std::unordered_map<ir::Memory, size_t> depths_;
  std::unordered_map<ir::Memory, uint64_t> stores_seen_;
  uint64_t loops_seen_ = 0;
};

/// Decides the provisos in a formula. Its kernel must have ended, and its History must still exist.
Formula resolve_provisos(const Formula& formula);

}  // namespace tir2cl::graph::symbolic
