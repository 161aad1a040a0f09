// A kernel that was not raised still has a grid of independent work-items. Its schedules treat the three dimensions of
// that grid as axes: `bind 0 32; bind 1 4; bind 2 1; tile 0 2` makes groups of 32 x 4, in which each work-item does the
// work of two. The empty schedule leaves the kernel as it is.

#include <fmt/core.h>

#include <bit>

#include "codegen/launch.h"
#include "codegen/optimize/regroup.h"
#include "tune/search.h"

namespace tir2cl::tune {
namespace {

using schedule::Action;

constexpr int64_t kLargestGroup = 512;
constexpr int64_t kLargestTile = 4;
constexpr size_t kPatience = 24;

class GroupSearch : public Search {
 public:
  GroupSearch(ir::Stmt kernel, codegen::Target target, uint64_t seed)
      : Search(seed),
        stmt_(std::move(kernel)),
        target_(std::move(target)),
        grid_(codegen::estimate_grid(this->kernel())) {}

  ir::Stmt build(const Schedule& schedule) const override {
    if (schedule.empty()) return stmt_;
    return make_stmt(codegen::with_groups(kernel(), group_of(schedule), schedule[3].amount), stmt_->location);
  }

  std::string describe(const Schedule& schedule) const override {
    if (schedule.empty()) return "its own work-groups";
    return fmt::format("work-groups of {} x {} x {}, in which each work-item does the work of {}", schedule[0].amount,
                       schedule[1].amount, schedule[2].amount, schedule[3].amount);
  }

 private:
  const ir::Kernel& kernel() const { return *stmt_->as<ir::Kernel>(); }
  static std::array<int64_t, 3> group_of(const Schedule& schedule) {
    return {schedule[0].amount, schedule[1].amount, schedule[2].amount};
  }

  const std::vector<schedule::Ranked>& seeds() const override { return seeds_; }
  size_t patience() const override { return kPatience; }

  /// A group of one to eight waves, whose work-items are dealt to the dimensions at random.
  std::optional<Schedule> invent() override {
    Schedule schedule{
        {Action::Bind, 0, 1}, {Action::Bind, 1, 1}, {Action::Bind, 2, 1}, {Action::Tile, 0, 1 << random_() % 3}};
    const int doublings = std::countr_zero(static_cast<uint64_t>(target_.wave)) + static_cast<int>(random_() % 4);
    for (int i = 0; i < doublings; ++i) {
      const size_t first = random_() % 2 == 0 ? 0 : random_() % 3;
      for (const size_t axis : {first, (first + 1) % 3, (first + 2) % 3}) {
        if (schedule[axis].amount >= grid_[axis]) continue;
        schedule[axis].amount *= 2;
        break;
      }
    }
    return is_valid(schedule) ? std::optional(schedule) : std::nullopt;
  }

  bool is_valid(const Schedule& schedule) const {
    if (schedule.size() != 4) return schedule.empty();
    for (size_t axis = 0; axis < 3; ++axis) {
      if (schedule[axis].amount < 1 || schedule[axis].amount > std::min(target_.max_group_extents[axis], kLargestGroup))
        return false;
    }
    return codegen::volume(group_of(schedule)) <= std::min(target_.max_group_size, kLargestGroup) &&
           schedule[3].amount >= 1 && schedule[3].amount <= kLargestTile;
  }

  bool learn(const Schedule& schedule, const std::vector<double>&) override { return is_valid(schedule); }

  ir::Stmt stmt_;
  codegen::Target target_;
  std::array<int64_t, 3> grid_;
  std::vector<schedule::Ranked> seeds_{{schedule::machine_of(target_).launch_microseconds, {}}};
};

}  // namespace

std::unique_ptr<Search> search_groups(ir::Stmt kernel, const codegen::Target& target, uint64_t seed) {
  return std::make_unique<GroupSearch>(std::move(kernel), target, seed);
}

}  // namespace tir2cl::tune
