#include "codegen/tune/spaces.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "codegen/launch.h"
#include "codegen/optimize/regroup.h"
#include "ir/fold.h"

namespace tir2cl::codegen {
namespace {

using Numbers = std::vector<int64_t>;

/// The divisors of `extent` up to `most`, and the powers of two that do not far exceed it.
Numbers factors_for(int64_t extent, int64_t most) {
  Numbers factors;
  for (int64_t factor = 1; factor <= most && factor < 2 * extent; ++factor) {
    if (extent % factor == 0 || std::has_single_bit(static_cast<uint64_t>(factor))) factors.push_back(factor);
  }
  return factors;
}

Numbers counting(size_t count) {
  Numbers values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// A space whose knobs each choose from a list of numbers.
class Listed : public Space {
 public:
  Knobs sizes() const override {
    Knobs sizes;
    for (const Numbers& values : lists) sizes.push_back(values.size());
    return sizes;
  }

 protected:
  Numbers chosen(const Knobs& knobs) const {
    Numbers values;
    for (size_t i = 0; i < lists.size(); ++i) values.push_back(lists[i][knobs[i]]);
    return values;
  }

  std::vector<Numbers> lists;
};

class Rescheduling : public Listed {
 public:
  Rescheduling(Arrangement work, Target target, ir::Location location)
      : work_(std::move(work)), target_(std::move(target)), location_(location) {
    const Schedule untiled{.tile = Numbers(work_.output_digits, 1)};
    const int64_t last = work_.extents.back();
    lists = {factors_for(tile_count(work_, untiled, true), 256),
             factors_for(tile_count(work_, untiled, false), 256),
             factors_for(last, 64),
             counting(3),
             counting(2),
             counting(work_.extents.size() - work_.output_digits - 1),
             factors_for(last, 16),
             counting(size_t{1} << std::min<size_t>(work_.term_operands.size(), 3))};
    for (size_t digit = 1; digit < work_.output_digits; ++digit) lists.push_back(factors_for(work_.extents[digit], 8));
  }

  std::optional<double> estimate(const Knobs& knobs) const override {
    return estimate_cycles(work_, schedule(knobs), target_);
  }
  ir::Kernel build(const Knobs& knobs) const override { return build_kernel(work_, schedule(knobs), location_); }

  std::string describe(const Knobs& knobs) const override {
    const Schedule plan = schedule(knobs);
    std::string text = fmt::format(
        "scheduled anew: a {} tile of {} x {} lanes, groups of {} x {} with {} first, each sum in {} parts, {} loops "
        "and {} steps unrolled",
        plan.is_tile_dense ? "dense" : "spread", fmt::join(plan.tile.begin() + 1, plan.tile.end(), " x "),
        work_.extents[0], plan.group[0], plan.group[1], std::array{"columns", "rows", "parts"}[plan.fastest],
        plan.group[2], plan.unrolled_digits, plan.unrolled_steps);
    for (size_t i = 0; i < work_.term_operands.size(); ++i) {
      if ((plan.staged >> i & 1) != 0)
        text += fmt::format(", `{}` staged in shared memory", work_.term_operands[i].memory->name);
    }
    return text;
  }

 private:
  Schedule schedule(const Knobs& knobs) const {
    const Numbers v = chosen(knobs);
    Schedule result{{1},
                    v[4] != 0,
                    {v[0], v[1], v[2]},
                    static_cast<size_t>(v[3]),
                    static_cast<size_t>(v[5]),
                    v[6],
                    static_cast<unsigned>(v[7])};
    result.tile.insert(result.tile.end(), v.begin() + 8, v.end());
    return result;
  }

  Arrangement work_;
  Target target_;
  ir::Location location_;
};

class Regrouping : public Listed {
 public:
  Regrouping(ir::Kernel kernel, Target target)
      : kernel_(std::move(kernel)), target_(std::move(target)), grid_(estimate_grid(kernel_)) {
    for (size_t axis = 0; axis < 3; ++axis)
      lists.push_back(factors_for(grid_[axis], std::min<int64_t>(target_.max_group_extents[axis], 512)));
    lists.push_back(factors_for(grid_[0], 4));
  }

  /// Prefers groups of a few full waves, with no idle work-items, and enough of them for every compute unit.
  std::optional<double> estimate(const Knobs& knobs) const override {
    const Numbers v = chosen(knobs);
    const int64_t items = v[0] * v[1] * v[2];
    if (items > std::min<int64_t>(target_.max_group_size, 512)) return std::nullopt;
    const auto groups = static_cast<double>(ir::ceil_quotient(grid_[0], v[0] * v[3]) *
                                            ir::ceil_quotient(grid_[1], v[1]) * ir::ceil_quotient(grid_[2], v[2]));
    const auto waves = static_cast<double>(ir::ceil_quotient(items, target_.wave));
    return std::ceil(groups / static_cast<double>(target_.compute_units)) * (waves + 0.5) * static_cast<double>(v[3]);
  }

  ir::Kernel build(const Knobs& knobs) const override {
    const Numbers v = chosen(knobs);
    return with_groups(kernel_, {v[0], v[1], v[2]}, v[3]);
  }

  std::string describe(const Knobs& knobs) const override {
    const Numbers v = chosen(knobs);
    return fmt::format("regrouped as {} x {} x {}, each work-item doing the work of {}", v[0], v[1], v[2], v[3]);
  }

 private:
  ir::Kernel kernel_;
  Target target_;
  std::array<int64_t, 3> grid_;
};

}  // namespace

std::shared_ptr<const Space> rescheduling(Arrangement work, const Target& target, ir::Location location) {
  return std::make_shared<Rescheduling>(std::move(work), target, location);
}

std::shared_ptr<const Space> regrouping(ir::Kernel kernel, const Target& target) {
  return std::make_shared<Regrouping>(std::move(kernel), target);
}

}  // namespace tir2cl::codegen
