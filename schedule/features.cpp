// Counts what the kernel of a schedule would do. Every count of memory traffic is a footprint: the part of a tensor
// that an access touches while some set of counters runs. The written-out counters give a work-item's instructions, the
// work-items of a wave give the sectors of each instruction, and all counters but the grid's give a group's bytes.

#include "schedule/features.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "schedule/footprint.h"

namespace tir2cl::schedule {
namespace {

/// Memory moves in sectors, and caches find it by lines. In a texture, both are rectangles.
constexpr double kSectorBytes = 32;
constexpr double kSectorRows = 2;
constexpr double kLineBytes = 128;
constexpr double kLineRows = 4;
/// A texture unit serves this many work-items at a time.
constexpr double kQuad = 4;
constexpr double kBankBytes = 128;
constexpr int64_t kVectorsInBanks = 8;
constexpr double kRegisterBytes = 4;
/// Drivers write out a few trips of a loop whose body is this short, and start their reads together.
constexpr double kShortLoop = 160;
constexpr double kTripsWrittenOut = 4;
/// The values that one level of an all-reduce combines.
constexpr double kAllReduceRadix = 8;

double real(int64_t value) { return static_cast<double>(value); }
bool is_texture(const Access& access) { return access.tensor->scope == ir::Scope::Texture; }
double element_bytes(const Access& access) { return access.tensor->type.bytes(); }

class Extractor {
 public:
  Extractor(const Workload& workload, const Nest& nest, const Machine& machine)
      : workload_(workload), nest_(nest), machine_(machine) {}

  Features run() {
    for (const Counter& rest : nest_.remainders) features_.groups *= rest.phase ? 1 : real(rest.extent);
    features_.waves_per_group = std::ceil(real(nest_.items()) / machine_.wave);
    for (const Counter& factor : nest_.factors) {
      if (!factor.is_work_item()) continue;
      if (nearest_item_ == nullptr) nearest_item_ = &factor;
      if (!std::has_single_bit(static_cast<uint64_t>(factor.extent))) features_.is_ragged = 1;
    }
    features_.shared_bytes = real(nest_.shared_bytes);
    for (phase_ = 0; phase_ < workload_.phases.size(); ++phase_) add_phase(workload_.phases[phase_]);
    return features_;
  }

 private:
  /// The product of the extents of this phase's factors for which `is_counted` holds.
  template <class F>
  double product(F&& is_counted) const {
    double count = 1;
    for (const Counter& factor : nest_.factors)
      count *= factor.is_in(phase_) && is_counted(factor) ? real(factor.extent) : 1;
    return count;
  }

  template <class F>
  Footprint footprint(const Access& access, F&& is_running) const {
    Footprint result(access);
    for (const Counter& factor : nest_.factors) {
      if (factor.is_in(phase_) && is_running(factor)) result.add(factor);
    }
    return result;
  }

  double registers_for(double values, double bytes) const {
    return std::ceil(values * std::max(bytes, machine_.least_value_bytes) / kRegisterBytes);
  }

  /// Instructions for each lane of an operation on values of this size.
  double rate_for(double bytes) const { return std::ceil(lanes_ * bytes / machine_.simd_bytes) / lanes_; }

  /// Instructions for one value of an operand, which may be decoded from wider words.
  double instructions_for(const Operand& operand) const {
    return operand.operations * std::max(vector_rate_, rate_for(element_bytes(operand.reads[0])));
  }

  bool is_last() const { return phase_ == workload_.reductions(); }

  void add_phase(const Phase& phase) {
    outer_trips_ = 1;
    for (const Counter& rest : nest_.remainders) outer_trips_ *= rest.phase == phase_ ? real(rest.extent) : 1;
    bodies_ = outer_trips_ * product([](const Counter& factor) { return factor.kind == Action::Loop; });
    // After an exchange, each work-item writes its share of the tile.
    share_ = is_last() && nest_.combining == Combining::Exchange ? real(rounds_of_exchange()) / real(nest_.tile) : 1;
    body_ = {};
    lanes_ = product([](const Counter& factor) { return factor.kind == Action::Vectorize; });
    const double points = product(std::mem_fn(&Counter::is_unrolled));
    vector_rate_ = rate_for(std::max<double>(phase.type.bytes(), phase.has_slow_operation ? kRegisterBytes : 0));
    // A scale is applied once for all of its steps.
    const double saved = phase_ == 0 && nest_.scale ? 1 - 1 / real(nest_.scale->steps) : 0;
    body_.arithmetic = points * (phase.operations - saved) * vector_rate_;
    if (phase.sums_products && vector_rate_ < 1 && nest_.sum_lanes == 1)
      body_.arithmetic *= 1 + machine_.broadcast_cost;
    for (size_t i = 0; i < phase.operands.size(); ++i) {
      const Cache* cache = nest_.cache_of(phase_, i);
      if (cache != nullptr) {
        add_cached(phase.operands[i], *cache);
      } else {
        add_direct(phase.operands[i], nest_.prefetches(phase_, i));
      }
      for (const Access& read : phase.operands[i].reads) add_group_traffic(read);
    }
    if (is_last()) {
      for (const Access& write : workload_.writes) add_write(write);
    } else {
      add_accumulators(phase);
    }
    if (phase_ == 0 && !nest_.caches.empty()) add_staging();
    if (phase_ == 0 && nest_.prefetched != 0) {
      features_.hidden_waits = bodies_ * body_.slowness;
      features_.read_waits += 1;
    }
    finish_body();
  }

  /// What one trip of a phase's innermost loop does.
  struct Body {
    double arithmetic = 0;
    double global_reads = 0;
    /// How many times the usual latency those reads have.
    double slowness = 1;
    double shared_reads = 0;
    double guards = 0;
    double registers = 0;
  };

  /// The trips of the innermost loops, where those are so short that the driver writes all of them out.
  double trips_written_out_whole(double body_size) const {
    double trips = 1;
    for (const auto* counters : {&nest_.factors, &nest_.remainders}) {
      for (const Counter& counter : *counters) {
        if (counter.phase != phase_ || counter.kind != Action::Loop) continue;
        if (trips * real(counter.extent) * body_size > machine_.whole_loop_size) return trips;
        trips *= real(counter.extent);
      }
    }
    return trips;
  }

  void finish_body() {
    const double tails = real(std::ranges::count_if(
        nest_.factors, [&](const Counter& factor) { return factor.has_tail && factor.phase == phase_; }));
    body_.guards += tails * std::max(body_.global_reads, 1.0);
    const double size = body_.arithmetic + body_.global_reads + body_.shared_reads + body_.guards;
    const double written_out = std::max(size < kShortLoop && tails == 0 ? std::min(kTripsWrittenOut, bodies_) : 1,
                                        trips_written_out_whole(size));
    const double trips = bodies_ / written_out;
    const auto waits = [&](double reads) {
      return reads == 0 ? 0 : trips * std::max(reads * share_ * written_out / machine_.reads_in_flight, 1.0);
    };
    features_.arithmetic += bodies_ * share_ * body_.arithmetic;
    features_.guards += bodies_ * share_ * body_.guards;
    features_.loop_trips += bodies_ > 1 ? trips : 0;
    features_.read_waits += waits(body_.global_reads) * body_.slowness;
    features_.shared_waits += waits(body_.shared_reads);
    features_.code_size += size * share_ * written_out;
    if (!is_last() || phase_ == 0)
      features_.operand_registers = std::max(features_.operand_registers, body_.registers * written_out);
  }

  /// The elements that one instruction moves: a texel, or as many as a written-out counter steps through.
  double width_of(const Access& access, AxisSet guarded_by) const {
    if (is_texture(access)) return access.tensor->image.lanes;
    for (const Counter& factor : nest_.factors) {
      if (!factor.is_in(phase_) || !factor.is_unrolled() || (is_last() && factor.kind != Action::Vectorize) ||
          factor.runs.size() != 1 || (factor.axes & guarded_by) != 0 ||
          access.strides[factor.runs[0].axis] * factor.runs[0].step != 1)
        continue;
      const auto steps =
          factor.kind == Action::Vectorize ? nest_.steps_after_sum_lanes(access.tensor->type.bytes()) : std::nullopt;
      const int64_t run = factor.extent * (steps ? nest_.factors[*steps].extent : 1);
      const auto width = std::gcd(run, std::max(kVectorBytes / access.tensor->type.bytes(), int64_t{1}));
      // A vector is moved by one instruction only if all other steps keep it aligned.
      const auto is_aligned = [&](double stride) { return stride <= 1 || std::fmod(stride, real(width)) == 0; };
      const bool is_clamped = factor.has_tail || workload_.axes[factor.axis].divisor % width != 0;
      if (!is_clamped && std::ranges::count(access.strides, 1.0) == 1 &&
          std::ranges::all_of(access.strides, is_aligned))
        return real(width);
    }
    return 1;
  }

  /// What one instruction of a wave touches, and what it touches for each four neighbouring work-items.
  struct Touched {
    Footprint wave;
    Footprint quad;
  };

  /// What the first `items` work-items touch with one instruction.
  Footprint footprint_of_items(const Access& access, double items) const {
    Footprint result(access);
    for (const Counter& factor : nest_.factors) {
      if (factor.is_work_item() && factor.is_in(phase_))
        result.add(factor, std::exchange(items, std::max(items / real(factor.extent), 1.0)));
    }
    return result;
  }

  Touched touched_by(const Access& access) const {
    return {footprint_of_items(access, machine_.wave), footprint_of_items(access, kQuad)};
  }

  /// `issued` counts the instructions of a work-item, of which the share `busy` has any effect.
  void add_accesses(const Access& access, bool is_write, double issued, double busy, const Touched& touched) {
    const double sectors = issued * busy * touched.wave.tiles(kSectorBytes, kSectorRows);
    const double lines = issued * busy * touched.wave.tiles(kLineBytes, kLineRows);
    (is_texture(access) ? features_.texture_accesses : features_.buffer_accesses) += issued;
    if (is_write) {
      features_.written_sectors += sectors;
      features_.written_lines += lines;
    } else if (is_texture(access)) {
      const double texel_bytes = element_bytes(access) * access.tensor->image.lanes;
      features_.texel_reads += issued * busy * std::max(texel_bytes / kVectorBytes, 0.5);
      features_.texture_sectors += sectors;
      features_.quad_lines += issued * busy * touched.quad.tiles(kLineBytes, kLineRows);
    } else {
      features_.buffer_sectors += sectors;
      features_.buffer_lines += lines;
    }
  }

  /// An entry whose place is written out becomes a literal. Any other is fetched once for each place in a wave.
  void add_table(const Operand& operand, double values) {
    const auto moves = [&](const Counter& counter) {
      return !counter.is_unrolled() && counter.extent > 1 && (counter.axes & operand.axes) != 0;
    };
    if (std::ranges::any_of(nest_.factors, moves) || std::ranges::any_of(nest_.remainders, moves))
      body_.arithmetic += values * (1 + touched_by(operand.reads[0]).wave.blocks(1));
  }

  void add_direct(const Operand& operand, bool is_prefetched) {
    const double values =
        product([&](const Counter& factor) { return factor.is_unrolled() && (factor.axes & operand.axes) != 0; });
    body_.arithmetic += values * instructions_for(operand);
    if (operand.is_table) return add_table(operand, values);
    if (operand.is_packed()) body_.registers += values * machine_.decoded_share;
    for (const Access& read : operand.reads) {
      const double width = width_of(read, operand.guarded_by);
      const double instructions = footprint(read, std::mem_fn(&Counter::is_unrolled)).blocks(width);
      add_accesses(read, false, bodies_ * share_ * instructions, 1, touched_by(read));
      features_.buffer_words +=
          is_texture(read) ? 0 : bodies_ * share_ * instructions * registers_for(width, element_bytes(read));
      body_.guards += operand.guarded_by != 0 ? instructions : 0;
      if (!is_texture(read) && read.tensor->type == ir::kFloat32 && operand.is_factor &&
          std::ranges::count(workload_.phases[phase_].operands, false, &Operand::is_table) > 1)
        body_.slowness = machine_.factor_slowness;
      const double registers = instructions * registers_for(width, element_bytes(read));
      body_.registers += registers;
      if (is_prefetched) {
        // The values must be moved to the registers that the next trip takes them from.
        features_.held_registers += registers;
        body_.arithmetic += registers;
      } else {
        body_.global_reads += instructions;
      }
    }
  }

  void add_cached(const Operand& operand, const Cache& cache) {
    const double bytes = operand.type().bytes();
    const double arrays = real(std::ssize(operand.values));
    const double steps = std::ceil(real(cache.elements / cache.fetch_width) / real(nest_.items()));
    const double busy = real(cache.elements / cache.fetch_width) / (steps * real(nest_.items()));
    const double fetches = outer_trips_ * steps;
    for (const Access& read : operand.reads) {
      const auto fetched_by = [&](double items) {
        Footprint result(read);
        double left = items * real(cache.fetch_width);
        for (const Dimension& dimension : cache.dimensions)
          result.add(dimension.counter, std::exchange(left, std::max(left / real(dimension.counter.extent), 1.0)));
        return result;
      };
      const Counter* first = cache.dimensions.empty() ? nullptr : &cache.dimensions[0].counter;
      const bool is_whole = first != nullptr && (first->axes & operand.guarded_by) == 0 &&
                            workload_.axes[first->axis].divisor % cache.fetch_width == 0;
      const double instructions = fetched_by(1).blocks(is_texture(read) ? read.tensor->image.lanes
                                                       : is_whole       ? real(cache.fetch_width)
                                                                        : 1);
      add_accesses(read, false, fetches * instructions, busy, {fetched_by(machine_.wave), fetched_by(kQuad)});
      features_.guards += operand.guarded_by != 0 ? fetches * instructions : 0;
      features_.code_size += steps * instructions * real(nest_.copies);
    }
    features_.arithmetic += fetches * real(cache.fetch_width) * instructions_for(operand);
    for (const Dimension& dimension : cache.dimensions) {
      const Counter& factor = dimension.counter;
      features_.fetch_divisions += fetches * (std::has_single_bit(static_cast<uint64_t>(factor.extent)) ? 0 : 1);
      features_.fetch_divisions += factor.phase && !std::has_single_bit(factor.axes) ? fetches : 0;
    }
    const bool scatters = cache.fetch_width > 1 && cache.dimensions[0].stride != 1;
    features_.shared_accesses += arrays * fetches * (scatters ? real(cache.fetch_width) : 1);
    features_.shared_passes +=
        arrays * fetches * busy * (scatters ? 2 : 1) * passes(machine_.wave, real(cache.fetch_width) * bytes);
    // The registers hold what was read, which for packed fields is less than what is stored.
    const double held = std::min(real(cache.fetch_width), operand.is_packed() ? 2.0 : HUGE_VAL);
    if (nest_.copies > 1)
      features_.held_registers += steps * (arrays * registers_for(held, bytes) + machine_.fetch_address_registers);

    double values = 1;
    double conflicts = 1;
    for (const Dimension& dimension : cache.dimensions) {
      double points = 1;
      double span = 1;
      for (const auto& [position, step] : dimension.factors) {
        const Counter& factor = nest_.factors[position];
        points *= factor.is_unrolled() ? real(factor.extent) : 1;
        span += factor.is_unrolled() ? real((factor.extent - 1) * step) : 0;
        // Work-items that are a window apart may meet in a bank.
        if (&factor == nearest_item_ && step > 1)
          conflicts =
              real(std::min(std::gcd(step * dimension.stride / cache.read_width, kVectorsInBanks), factor.extent));
      }
      values *= std::min(points, span);
    }
    const double reads = arrays * values / real(cache.read_width);
    double readers = 1;
    double left = machine_.wave;
    for (const Counter& factor : nest_.factors) {
      if (!factor.is_work_item()) continue;
      const double count = std::min(left, real(factor.extent));
      readers *= (factor.axes & operand.axes) != 0 ? count : 1;
      left /= count;
    }
    features_.shared_accesses += bodies_ * reads;
    features_.shared_passes += bodies_ * reads * conflicts * passes(readers, real(cache.read_width) * bytes);
    features_.shared_words += bodies_ * arrays * values * bytes / kRegisterBytes;
    if (nearest_item_ != nullptr && (nearest_item_->axes & operand.axes) != 0)
      features_.varied_words += bodies_ * arrays * values * bytes / kRegisterBytes;
    body_.shared_reads += reads;
    // The sums take their turns, so the values of one array are live at a time.
    body_.registers += registers_for(values, bytes) * machine_.shared_earliness;
  }

  static double passes(double distinct, double bytes) { return std::max(1.0, distinct * bytes / kBankBytes); }

  void add_staging() {
    features_.barriers += outer_trips_ * (nest_.copies == 1 && outer_trips_ > 1 ? 2 : 1);
    features_.loop_trips += outer_trips_;
    features_.read_waits += nest_.copies == 1 ? outer_trips_ : 1;
    features_.hidden_waits += nest_.copies == 1 ? 0 : outer_trips_;
  }

  int64_t rounds_of_exchange() const { return (nest_.tile + nest_.exchanged_vectors - 1) / nest_.exchanged_vectors; }

  void add_accumulators(const Phase& phase) {
    const double vectors = real(nest_.tile) * static_cast<double>(phase.values);
    const double vector_bytes = real(nest_.lanes) * phase.type.bytes();
    const int64_t partials = phase_ > 0 ? 1 : nest_.scale ? 2 : nest_.sum_lanes;
    features_.held_registers += vectors * registers_for(real(nest_.lanes * partials), phase.type.bytes());
    features_.arithmetic += vectors * real(nest_.lanes) * vector_rate_;
    if (product([](const Counter& factor) { return factor.kind == Action::Split; }) == 1) return;
    const double parts = real(nest_.parts());
    if (nest_.combining == Combining::Exchange) {
      const double rounds = real(rounds_of_exchange());
      const double accesses = vectors + rounds * parts * static_cast<double>(phase.values);
      add_combining(accesses, vector_bytes, 2 * rounds - 1);
      features_.arithmetic += rounds * parts * real(nest_.lanes) * vector_rate_;
    } else {
      const double levels = std::ceil(std::log(parts) / std::log(kAllReduceRadix));
      const double accesses = vectors * real(nest_.lanes) * (1 + std::min(parts, kAllReduceRadix) + levels);
      add_combining(accesses, phase.type.bytes(), levels + (phase_ > 0 ? 1 : 0));
      features_.arithmetic += accesses;
    }
  }

  void add_combining(double accesses, double bytes, double barriers) {
    features_.shared_accesses += accesses;
    features_.shared_passes += accesses * passes(machine_.wave, bytes);
    features_.barriers += barriers;
    features_.shared_waits += barriers;
    features_.code_size += 2 * accesses;
  }

  void add_write(const Access& write) {
    const double width = width_of(write, 0);
    const double instructions = footprint(write, std::mem_fn(&Counter::is_unrolled)).blocks(width);
    add_accesses(write, true, bodies_ * share_ * instructions, 1, touched_by(write));
    features_.code_size += share_ * instructions;
    add_group_traffic(write);
  }

  void add_group_traffic(const Access& access) {
    Footprint touched = footprint(access, [](const Counter&) { return true; });
    const double trip = touched.tiles(kSectorBytes, kSectorRows) * kSectorBytes;
    for (const Counter& rest : nest_.remainders) {
      if (rest.phase == phase_) touched.add(rest);
    }
    const double group = touched.tiles(kSectorBytes, kSectorRows) * kSectorBytes;
    features_.trip_bytes += is_last() ? 0 : trip;
    features_.uncached_group_bytes += trip * outer_trips_;
    for (const Counter& rest : nest_.remainders) {
      if (!rest.phase) touched.add(rest);
    }
    const double all = touched.tiles(kSectorBytes, kSectorRows) * kSectorBytes;
    // Several accesses may each cover a part of one tensor. Once it is covered, the others find it in the cache.
    const auto end = seen_.begin() + seen_count_;
    const auto seen =
        std::find_if(seen_.begin(), end, [&](const Seen& each) { return each.tensor == access.tensor.get(); });
    const double share = seen == end ? 1 : std::clamp((access.bytes - seen->bytes) / all, 0.0, 1.0);
    if (seen == end && seen_count_ + 1 < std::ssize(seen_)) ++seen_count_;
    *seen = {access.tensor.get(), (seen == end ? 0 : seen->bytes) + share * all};
    features_.group_bytes += share * group;
    features_.tensor_bytes += share * all;
  }

  const Workload& workload_;
  const Nest& nest_;
  const Machine& machine_;
  Features features_;
  /// The factor in which neighbouring work-items differ, if the group has several.
  const Counter* nearest_item_ = nullptr;
  /// The bytes of a tensor that accesses have covered so far.
  struct Seen {
    const ir::MemoryNode* tensor = nullptr;
    double bytes = 0;
  };
  std::array<Seen, 16> seen_{};
  ptrdiff_t seen_count_ = 0;

  // Of the phase in hand.
  size_t phase_ = 0;
  Body body_;
  /// The trips of the loops over remainders, and those of all loops.
  double outer_trips_ = 1;
  double bodies_ = 1;
  /// The part of the body that each work-item runs.
  double share_ = 1;
  /// The lanes of its vectors, and the instructions for each lane of an operation in its own type.
  double lanes_ = 1;
  double vector_rate_ = 1;
};

}  // namespace

Features features_of(const Workload& workload, const Nest& nest, const Machine& machine) {
  return Extractor(workload, nest, machine).run();
}

}  // namespace tir2cl::schedule
