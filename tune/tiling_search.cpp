// The schedules of an attention are its tilings: `tile 1 32` gives the second of `attention::kParameters` the value 32.
// Each candidate is the untried tiling that is nearest to one of the fastest so far.

#include "attention/plan.h"
#include "tune/search.h"

namespace tir2cl::tune {
namespace {

using attention::kParameters;
using attention::Tiling;

constexpr size_t kPatience = 96;

Schedule schedule_of(const Tiling& tiling) {
  Schedule schedule;
  for (size_t i = 0; i < kParameters.size(); ++i)
    schedule.push_back({schedule::Action::Tile, i, tiling.*kParameters[i].member});
  return schedule;
}

class TilingSearch : public Search {
 public:
  TilingSearch(attention::Attention attention, const Tiling& first, double microseconds, codegen::Target target,
               uint64_t seed)
      : Search(seed),
        attention_(std::move(attention)),
        target_(std::move(target)),
        seeds_{{microseconds, schedule_of(first)}} {}

  ir::Stmt build(const Schedule& schedule) const override { return lower(attention_, {{tiling_of(schedule)}}); }
  std::string describe(const Schedule& schedule) const override { return to_string(tiling_of(schedule)); }

 private:
  const std::vector<schedule::Ranked>& seeds() const override { return seeds_; }
  size_t patience() const override { return kPatience; }

  std::optional<Schedule> invent() override {
    for (const Tiling& tiling : tilings_near(attention_, tiling_of(fast_one()), target_)) {
      if (is_new(schedule_of(tiling))) return schedule_of(tiling);
    }
    return std::nullopt;
  }

  bool learn(const Schedule& schedule, const std::vector<double>&) override {
    return schedule.size() == kParameters.size() && is_valid(attention_, tiling_of(schedule), target_);
  }

  attention::Attention attention_;
  codegen::Target target_;
  std::vector<schedule::Ranked> seeds_;
};

}  // namespace

Tiling tiling_of(const Schedule& schedule) {
  Tiling tiling;
  for (size_t i = 0; i < kParameters.size(); ++i) tiling.*kParameters[i].member = schedule.at(i).amount;
  return tiling;
}

std::unique_ptr<Search> search_tilings(attention::Attention attention, const Tiling& first, double microseconds,
                                       const codegen::Target& target, uint64_t seed) {
  return std::make_unique<TilingSearch>(std::move(attention), first, microseconds, target, seed);
}

}  // namespace tir2cl::tune
