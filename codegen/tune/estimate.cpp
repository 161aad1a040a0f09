#include <algorithm>
#include <cmath>

#include "codegen/tune/schedule.h"
#include "ir/fold.h"

namespace tir2cl::codegen {
namespace {

using ir::ceil_quotient;

// A generic GPU. Measurement corrects for how a real one differs.
constexpr double kWavesIssuedPerCycle = 4;
constexpr double kResidentWaves = 24;
constexpr double kMemoryLatency = 350;
constexpr double kTexelCycles = 8;
constexpr double kUniformLoadCycles = 1.5;
constexpr double kVaryingLoadCycles = 5;
constexpr double kScatteredLoadCycles = 16;

constexpr double kMaxAccumulators = 128;
// In vector statements. Beyond it drivers take seconds to compile.
constexpr double kMaxUnrolled = 640;
constexpr double kMaxIdleShare = 0.34;

/// What one work-item does for each term of its sums.
struct Traffic {
  double loads = 0;
  double memory_cycles = 0;
  double shared_bytes = 0;
};

class Model {
 public:
  Model(const Arrangement& work, const Schedule& schedule, const Target& target)
      : work_(work), schedule_(schedule), target_(target) {}

  std::optional<double> cycles() const {
    const auto& [columns, rows, parts] = schedule_.group;
    const auto items = static_cast<double>(columns * rows * parts);
    const auto groups = static_cast<double>(ceil_quotient(tile_count(work_, schedule_, true), columns) *
                                            ceil_quotient(tile_count(work_, schedule_, false), rows));
    const double tile = product(1, work_.output_digits, schedule_.tile);
    const double sums = tile * static_cast<double>(work_.extents[0]);
    const int64_t per_round = schedule_.unrolled_steps * parts;
    const auto steps = static_cast<double>(ceil_quotient(work_.extents.back(), per_round) * schedule_.unrolled_steps);
    const double terms = steps * product(work_.output_digits, work_.extents.size() - 1, work_.extents);
    const double unrolled =
        static_cast<double>(schedule_.unrolled_steps) *
        product(work_.output_digits, work_.output_digits + 1 + schedule_.unrolled_digits, work_.extents);
    const double useful = product(0, work_.extents.size(), work_.extents) / (groups * items * sums * terms);
    if (sums > kMaxAccumulators || tile * unrolled > kMaxUnrolled || useful < 1 - kMaxIdleShare || !fits_group(items))
      return std::nullopt;

    Traffic traffic{.shared_bytes = parts > 1 ? items * sums * work_.sum->type.bytes() : 0};
    for (size_t i = 0; i < work_.term_operands.size(); ++i) {
      if (!add_operand(work_.term_operands[i], (schedule_.staged >> i & 1) != 0, traffic)) return std::nullopt;
    }
    // Drivers keep a few bytes for themselves, and pad arrays.
    if (traffic.shared_bytes + 256 > static_cast<double>(target_.local_memory_bytes)) return std::nullopt;

    const double waves = std::ceil(items / static_cast<double>(target_.wave)) *
                         std::ceil(groups / static_cast<double>(target_.compute_units));
    const double ending = 40 + sums * (parts > 1 ? 6 : 3) + (parts > 1 ? 6 * static_cast<double>(parts) : 0);
    const double instructions = terms * (sums + 3 * traffic.loads + 6 / unrolled) + ending;
    const double throughput = waves * std::max(instructions / kWavesIssuedPerCycle, terms * traffic.memory_cycles);
    const double waits = terms / std::min(unrolled, std::max(24 / traffic.loads, 1.0)) + 2;
    return throughput + (instructions + waits * kMemoryLatency) * std::max(waves / kResidentWaves, 1.0);
  }

 private:
  static double product(size_t first, size_t end, const std::vector<int64_t>& values) {
    double result = 1;
    for (size_t i = first; i < end; ++i) result *= static_cast<double>(values[i]);
    return result;
  }

  bool fits_group(double items) const {
    constexpr int64_t kLargestUseful = 512;
    // The axis that is not the fastest and comes last in the order of columns, rows and parts is `threadIdx.z`.
    const int64_t along_z = schedule_.group[schedule_.fastest == 2 ? 1 : 2];
    return items <= static_cast<double>(std::min(target_.max_group_size, kLargestUseful)) &&
           along_z <= target_.max_group_extents[2] &&
           (schedule_.fastest == 0 || schedule_.group[schedule_.fastest] > 1);
  }

  /// Whether the operand differs along a group's columns, rows or parts.
  bool varies_along(const Contraction::Operand& operand, size_t role) const {
    if (schedule_.group[role] == 1) return false;
    if (role == 2) return operand.depends_on(work_.extents.size() - 1);
    for (size_t digit = 1; digit < work_.output_digits; ++digit) {
      if (work_.is_column[digit] == (role == 0) && operand.depends_on(digit)) return true;
    }
    return false;
  }

  /// Whether neighbouring work-items read memory that is far apart.
  bool is_scattered(const Contraction::Operand& operand) const {
    size_t digit = work_.extents.size() - 1;
    if (schedule_.fastest < 2)
      digit = std::find(work_.is_column.begin() + 1, work_.is_column.end(), schedule_.fastest == 0) -
              work_.is_column.begin();
    return std::abs(operand.indices[0].factors[digit]) > 8;
  }

  bool add_operand(const Contraction::Operand& operand, bool is_staged, Traffic& traffic) const {
    if (!operand.memory) return !is_staged;
    const auto& last = operand.indices.back().factors;
    double values = 1;
    for (size_t digit = 0; digit < work_.extents.size(); ++digit) {
      if (digit < work_.output_digits && operand.depends_on(digit))
        values *= static_cast<double>(digit == 0 ? work_.extents[0] : schedule_.tile[digit]);
    }
    const double loads =
        values / static_cast<double>(last[0] == 1                     ? work_.extents[0]
                                     : last[work_.output_digits] == 1 ? work_.extents[work_.output_digits]
                                                                      : 1);
    const bool varies = varies_along(operand, schedule_.fastest);
    double cycles = operand.memory->scope == ir::Scope::Texture ? kTexelCycles
                    : !varies                                   ? kUniformLoadCycles
                    : is_scattered(operand)                     ? kScatteredLoadCycles
                                                                : kVaryingLoadCycles;
    if (is_staged) {
      double sharers = 1;
      double copy = values * static_cast<double>(schedule_.unrolled_steps) *
                    product(work_.output_digits, work_.extents.size() - 1, work_.extents);
      for (size_t role = 0; role < 3; ++role)
        (varies_along(operand, role) ? copy : sharers) *= static_cast<double>(schedule_.group[role]);
      if (sharers < 4) return false;
      traffic.shared_bytes += copy * operand.slot->type.bytes();
      cycles = (cycles + kVaryingLoadCycles) / sharers + (varies ? kVaryingLoadCycles : kUniformLoadCycles);
    }
    traffic.loads += loads;
    traffic.memory_cycles += loads * cycles;
    return true;
  }

  const Arrangement& work_;
  const Schedule& schedule_;
  const Target& target_;
};

}  // namespace

std::optional<double> estimate_cycles(const Arrangement& work, const Schedule& schedule, const Target& target) {
  return Model(work, schedule, target).cycles();
}

}  // namespace tir2cl::codegen
