#include "schedule/space.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "ir/fold.h"

namespace tir2cl::schedule {
namespace {

/// The places at which an axis can have a factor, from the inside out.
enum Level : uint8_t { Lanes, Inner, Items, Outer, kLevels };
constexpr std::array<int64_t, kLevels> kLargestFactor{16, 16, 512, 32};

/// A schedule as a table of independent choices, which is easier to vary than a list.
class Choices {
 public:
  explicit Choices(const Workload& workload) : workload_(workload), axes_(workload.axes.size()), order_(axes_.size()) {
    std::iota(order_.rbegin(), order_.rend(), 0);
    std::stable_partition(order_.begin(), order_.end(), [&](size_t axis) { return workload.axes[axis].is_spatial; });
    if (workload.channel_axis)
      axes_[*workload.channel_axis].factors[Lanes] = workload.axes[*workload.channel_axis].extent;
  }

  void read(const Schedule& schedule) {
    bool is_past_items = false;
    auto next_item = order_.begin();
    for (const Action& action : schedule) {
      if (action.is_about_operand()) {
        (action.kind == Action::Cache ? cached_ : prefetched_) |= only(action.subject);
        if (action.kind == Action::Cache) copies_ = action.amount;
        continue;
      }
      Choice& choice = axes_[action.subject];
      switch (action.kind) {
        case Action::Vectorize: choice.factors[Lanes] = action.amount; break;
        case Action::Tile: choice.factors[is_past_items ? Outer : Inner] = action.amount; break;
        case Action::Unroll: choice.factors[Inner] = action.amount; break;
        case Action::Loop: choice.factors[Outer] = action.amount; break;
        case Action::Fuse: axes_[action.amount].is_fused = true; break;
        case Action::Reorder: choice.is_fastest = true; break;
        default: {
          choice.factors[Items] = action.amount;
          choice.is_shared = action.kind == Action::Split;
          is_past_items = true;
          const auto place = std::find(next_item, order_.end(), action.subject);
          if (place != order_.end()) std::rotate(next_item++, place, place + 1);
        }
      }
    }
  }

  /// Also cuts each factor down to what is left of its axis, and notes what was left for the next change.
  Schedule write() {
    Schedule schedule;
    schedule.reserve(3 * axes_.size());
    std::vector<int64_t> left(axes_.size());
    std::ranges::transform(workload_.axes, left.begin(), &Axis::extent);
    const auto take = [&](size_t axis, Level level) {
      int64_t& factor = axes_[axis].factors[level];
      if (level == Inner && is_read_channel(axis)) factor = left[axis];
      axes_[axis].available[level] = left[axis];
      factor = std::min(factor, static_cast<int64_t>(std::bit_ceil<uint64_t>(left[axis])));
      if (left[axis] < factor && workload_.axes[axis].is_constant && level != Items) factor = left[axis];
      if (factor > 1) schedule.push_back({kind_of(axis, level), axis, factor});
      left[axis] = ir::ceil_quotient(left[axis], factor);
    };
    for (const Level level : {Lanes, Inner}) {
      for (size_t axis = axes_.size(); axis-- > 0;) take(axis, level);
    }
    for (size_t axis = axes_.size(); axis-- > 0;) {
      const auto inner = axes_[axis].is_fused && left[axis] > 1 ? partner_of(axis, left) : std::nullopt;
      if (!inner) continue;
      schedule.push_back({Action::Fuse, *inner, static_cast<int64_t>(axis)});
      left[*inner] *= std::exchange(left[axis], 1);
    }
    for (const size_t axis : order_) take(axis, Items);
    for (size_t axis = axes_.size(); axis-- > 0;) {
      if (workload_.axes[axis].is_spatial ? axes_[axis].factors[Items] > 1 : cached_ != 0) take(axis, Outer);
    }
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      if (axes_[axis].is_fastest && has_faster_remainder(axis, left)) schedule.push_back({Action::Reorder, axis});
    }
    bool loops = std::ranges::count(schedule, Action::Loop, &Action::kind) > 0;
    for (size_t axis = 0; axis < axes_.size(); ++axis) loops |= workload_.axes[axis].phase == 0 && left[axis] > 1;
    for (size_t operand = 0; operand < kMaxAxes; ++operand) {
      if ((cached_ & only(operand)) != 0) schedule.push_back({Action::Cache, operand, copies_});
      if ((prefetched_ & ~cached_ & only(operand)) != 0 && loops) schedule.push_back({Action::Prefetch, operand});
    }
    return schedule;
  }

  void fill_group(int64_t items) {
    for (size_t axis = workload_.stage.axes.size(); axis-- > 0;) {
      const int64_t left = workload_.axes[axis].extent / axes_[axis].factors[Lanes];
      items /= axes_[axis].factors[Items] = std::min(items, static_cast<int64_t>(std::bit_ceil<uint64_t>(left)));
    }
  }

  /// Four pairs fill the widest read.
  void pair_terms(size_t axis) { axes_[axis].factors = {2, 4, 1, 1}; }

  void vary(Random& random) {
    const size_t axis = random() % axes_.size();
    Choice& choice = axes_[axis];
    const auto level = static_cast<Level>(Inner + random() % 3);
    switch (random() % 16) {
      case 0: return vary_lanes(random);
      case 1: choice.is_fused = !choice.is_fused; return;
      case 2: std::swap(order_[random() % order_.size()], *std::ranges::find(order_, axis)); return;
      case 3:
      case 10: return vary_caches(random);
      case 4: choice.is_fastest = !choice.is_fastest; return;
      case 5:
      case 6:
        // Moving a factor keeps the size of a tile or of a group.
        step(axis, level, -1);
        return step(random() % axes_.size(), level, 1);
      case 7: step(axis, level, -1); return step(axis, static_cast<Level>(Inner + random() % 3), 1);
      case 8: return split_every_phase(random);
      case 9: return step(axis, level, static_cast<int>(random() % 13) - 4);
      default: return step(axis, level, static_cast<int>(1 + random() % 2) * (random() % 2 == 0 ? 1 : -1));
    }
  }

 private:
  struct Choice {
    std::array<int64_t, kLevels> factors{1, 1, 1, 1};
    /// What was left of the axis for each factor to be taken from.
    std::array<int64_t, kLevels> available{1, 1, 1, 1};
    bool is_fused = false;
    bool is_fastest = false;
    /// For a spatial axis: it is shared by the work-items of the reductions.
    bool is_shared = false;
  };

  Action::Kind kind_of(size_t axis, Level level) const {
    if (level == Lanes) return Action::Vectorize;
    const bool is_spatial = workload_.axes[axis].is_spatial;
    if (level == Items) return is_spatial && !axes_[axis].is_shared ? Action::Bind : Action::Split;
    return is_spatial ? Action::Tile : level == Inner ? Action::Unroll : Action::Loop;
  }

  /// A reduction over the channels of a texel is always written out, since one read gives them all.
  bool is_read_channel(size_t axis) const {
    const Axis& each = workload_.axes[axis];
    if (each.is_spatial || !each.is_constant) return false;
    return std::ranges::any_of(workload_.phases[each.phase].operands, [&](const Operand& operand) {
      const Access& read = operand.reads[0];
      return !read.row_strides.empty() && read.strides[axis] == 1 &&
             each.extent <= std::min(read.tensor->image.lanes, 4);
    });
  }

  /// Whether making the remainder of an axis the fastest would change anything.
  bool has_faster_remainder(size_t axis, const std::vector<int64_t>& left) const {
    for (size_t inner = axis + 1; inner < axes_.size() && workload_.axes[inner].phase == workload_.axes[axis].phase;
         ++inner) {
      if (left[axis] > 1 && left[inner] > 1) return true;
    }
    return false;
  }

  /// The nearest faster axis that plays the same part, so that fusing the two loses no reuse of an operand.
  std::optional<size_t> partner_of(size_t axis, const std::vector<int64_t>& left) const {
    const Axis& outer = workload_.axes[axis];
    for (size_t inner = axis + 1; inner < axes_.size() && workload_.axes[inner].phase == outer.phase; ++inner) {
      const auto is_alike = [&](const Operand& operand) {
        return ((operand.axes & only(axis)) == 0) == ((operand.axes & only(inner)) == 0);
      };
      if (left[inner] > 1 && (!outer.is_spatial || workload_.reductions() == 0 ||
                              std::ranges::all_of(workload_.phases[0].operands, is_alike)))
        return inner;
    }
    return std::nullopt;
  }

  /// Moves a factor so many places along the divisors of its axis and the powers of two.
  void step(size_t axis, Level level, int places) {
    int64_t& factor = axes_[axis].factors[level];
    const int64_t extent =
        level == Outer ? std::max(axes_[axis].available[Outer], int64_t{2}) : axes_[axis].available[level];
    const auto is_wanted = [&](int64_t value) {
      // Groups of 96 or 384 let a grid fill the chip exactly, where no power of two does.
      const int64_t odd = value >> std::countr_zero(static_cast<uint64_t>(value));
      return odd == 1 || (odd == 3 && level == Items) || (workload_.axes[axis].is_constant && extent % value == 0);
    };
    const int direction = places > 0 ? 1 : -1;
    for (int64_t value = factor + direction; places != 0 && value >= 1 && value <= kLargestFactor[level];
         value += direction) {
      if (!is_wanted(value)) continue;
      factor = value;
      places -= direction;
    }
  }

  void vary_lanes(Random& random) {
    if (workload_.channel_axis || workload_.stage.axes.empty()) return;
    for (Choice& choice : axes_) choice.factors[Lanes] = 1;
    if (const auto paired = paired_axis(workload_); paired && random() % 2 == 0) return pair_terms(*paired);
    const size_t spatial = workload_.stage.axes.size();
    axes_[random() % 4 != 0 ? spatial - 1 : random() % spatial].factors[Lanes] = 1 << random() % 4;
  }

  void vary_caches(Random& random) {
    const size_t operands = std::min(workload_.phases[0].operands.size(), kMaxAxes);
    if (operands == 0) return;
    const AxisSet some = random() % 2 == 0 ? only(random() % operands) : random() % (uint64_t{1} << operands);
    switch (workload_.reductions() > 0 ? random() % 3 : 0) {
      case 0: cached_ ^= some; break;
      case 1: prefetched_ ^= some; break;
      default: copies_ = 3 - copies_;
    }
  }

  /// All splits must have one size, so they change together: each phase's longest axis is split, or none.
  void split_every_phase(Random& random) {
    const int64_t parts = int64_t{1} << random() % 10;
    const bool comes_first = random() % 2 == 0;
    for (size_t phase = 0; phase < workload_.phases.size(); ++phase) {
      std::optional<size_t> longest;
      for (size_t axis = 0; axis < axes_.size(); ++axis) {
        const Axis& each = workload_.axes[axis];
        if (each.phase != phase || (each.is_spatial && !each.is_broadcast)) continue;
        axes_[axis].factors[Items] = 1;
        axes_[axis].is_shared = false;
        if (!longest || axes_[axis].available[Items] > axes_[*longest].available[Items]) longest = axis;
      }
      if (!longest) continue;
      axes_[*longest].factors[Items] = parts;
      axes_[*longest].is_shared = true;
      const auto place = std::ranges::find(order_, *longest);
      if (comes_first) std::rotate(order_.begin(), place, place + 1);
    }
    // The group keeps its size where it can.
    int64_t excess = parts;
    for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
      if (!workload_.axes[*axis].is_spatial || axes_[*axis].is_shared) continue;
      const int64_t cut = std::gcd(excess, axes_[*axis].factors[Items]);
      axes_[*axis].factors[Items] /= cut;
      excess /= cut;
    }
  }

  const Workload& workload_;
  std::vector<Choice> axes_;
  /// The axes in the order of their work-items, from the nearest neighbours on.
  std::vector<size_t> order_;
  /// A bit for each operand of the first phase.
  AxisSet cached_ = 0;
  AxisSet prefetched_ = 0;
  int64_t copies_ = 1;
};

}  // namespace

std::optional<size_t> paired_axis(const Workload& workload) {
  const Phase& phase = workload.phases[0];
  if (!phase.is_plain_reduction || !phase.type.is_half() || workload.channel_axis) return std::nullopt;
  for (size_t axis = workload.axes.size(); axis-- > workload.stage.axes.size();) {
    if (workload.axes[axis].phase == 0 && workload.axes[axis].divisor % 2 == 0) return axis;
  }
  return std::nullopt;
}

Schedule plain_schedule(const Workload& workload, int64_t items, bool pairs_terms) {
  Choices choices(workload);
  if (pairs_terms) choices.pair_terms(*paired_axis(workload));
  choices.fill_group(items);
  return choices.write();
}

Schedule neighbour(const Workload& workload, const Schedule& schedule, Random& random) {
  if (workload.axes.empty()) return schedule;
  Choices choices(workload);
  choices.read(schedule);
  choices.write();
  do {
    choices.vary(random);
  } while (random() % 2 == 0);
  return choices.write();
}

}  // namespace tir2cl::schedule
