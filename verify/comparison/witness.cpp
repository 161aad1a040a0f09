#include "verify/comparison/witness.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <ctime>
#include <list>
#include <map>

#include "verify/comparison/interpret.h"
#include "verify/equivalence/one_group.h"
#include "verify/inputs/cost.h"
#include "verify/inputs/fitting.h"
#include "verify/inputs/sizes.h"
#include "verify/inputs/thresholds.h"

namespace tir2cl::verify {
namespace {

using Clock = std::chrono::steady_clock;

/// At each choice of sizes, this many inputs are tried whatever the time.
constexpr size_t kFirstProbes = 5;
constexpr size_t kMostProbes = 600;
constexpr size_t kMostPlaces = 3;
/// A wrong bound is worth more time than a rare input, since only other sizes can show it.
constexpr double kSizesShare = 4;
/// A size that the edit itself tests for is tried whatever the time, up to this.
constexpr double kMostEffortForBound = 1 << 27;
/// The time of a run that takes less effort than this is mostly overhead.
constexpr double kLeastEffort = 1e4;
/// Of the search's time, what bisection may take on top.
constexpr double kThresholdsShare = 0.5;
/// Below this many seconds for one input, it does not pay to cut the functions down.
constexpr double kSlowProbe = 0.01;

/// Measures the time that the search has had. On a busy machine the interpreter gets only a share of the wall time, and
/// a verdict should not depend on that. Kernels run elsewhere, so for them only the wall time counts.
class Stopwatch {
 public:
  explicit Stopwatch(const SearchRequest& request)
      : is_in_process_(request.sides[0].kernels == nullptr && request.sides[1].kernels == nullptr) {}

  double seconds() const {
    const double wall = std::chrono::duration<double>(Clock::now() - start_).count();
    const double processor = static_cast<double>(std::clock() - processor_start_) / CLOCKS_PER_SEC;
    return is_in_process_ ? std::min(wall, processor) : wall;
  }

 private:
  bool is_in_process_;
  Clock::time_point start_ = Clock::now();
  std::clock_t processor_start_ = std::clock();
};

/// Runs only the work-group that stores an element whose formula has changed. An input that makes no difference there
/// is not worth a run of the whole functions.
class Screen {
 public:
  static std::optional<Screen> make(const SearchRequest& request, const ExactResult& exact,
                                    const runtime::Arguments& arguments) {
    Screen screen;
    for (const Side& side : request.sides) {
      auto group = one_group(*side.tir, exact.param, exact.first, with_sizes(side.interpreter, *side.tir, arguments));
      if (!group) return std::nullopt;
      screen.groups_.push_back(*std::move(group));
    }
    std::array sides = request.sides;
    for (const size_t side : {0, 1}) sides[side].tir = &screen.groups_[side].function;
    screen.arbiter_.emplace(sides, request.reference, request.inputs, request.tolerance);
    std::vector<size_t> shared;
    for (size_t i = 0; i < screen.groups_[0].stores.size(); ++i) {
      if (screen.groups_[0].stores[i] && screen.groups_[1].stores[i]) shared.push_back(i);
    }
    screen.arbiter_->look_only_at(exact.param, std::move(shared));
    return screen;
  }

  std::array<const ir::Function*, 2> functions() const { return {&groups_[0].function, &groups_[1].function}; }
  Ruling::Kind rule(const Probe& probe) { return arbiter_ ? arbiter_->rule(probe).kind : Ruling::Differ; }

 private:
  std::vector<OneGroup> groups_;
  std::optional<Arbiter> arbiter_;
};

/// A choice of sizes at which the sides are not known to be the same.
struct Site {
  Probes probes;
  size_t next = 0;
  std::optional<Screen> screen;
  /// What the last input took, and what all have.
  double last_seconds = 0;
  double seconds = 0;
};

class Searcher {
 public:
  Searcher(const SearchRequest& request, const Monitor& monitor)
      : request_(request),
        monitor_(monitor),
        hints_(request.hints),
        arbiter_(request.sides, request.reference, request.inputs, request.tolerance) {
    const auto& [old_side, new_side] = request.sides;
    if (old_side.kernels != nullptr || new_side.kernels != nullptr) return;
    changes_ = find_changes(*old_side.tir, *new_side.tir);
    hints_ = hints_from_tir({old_side.tir, new_side.tir}, changes_);
    const ParamSet concrete = exact_.emplace(*old_side.tir, *new_side.tir).concrete();
    for (size_t i = 0; i < signature().params.size(); ++i) {
      const bool is_input = request.inputs.is_drawn(i) || request.inputs.options().given[i];
      if (concrete.contains(i) && is_input) result_.proof.fixed.push_back(signature().params[i].name);
    }
    result_.proof.status = result_.proof.fixed.empty() ? Proof::Proved : Proof::Partial;
  }

  SearchResult run() && {
    const Stopwatch watch(request_);
    visit(request_.inputs);
    const Cost usual = cost_at(request_.inputs);
    const double seconds_per_effort = watch.seconds() / std::max(usual.effort(), kLeastEffort);
    for (const ChosenSizes& sizes : other_sizes(request_.inputs, hints_)) {
      if (result_.witness) break;
      InputMaker inputs = resized(request_.inputs, sizes);
      const Cost cost = cost_at(inputs);
      if (cost.elements > std::max(kMostElements, usual.elements)) continue;
      const bool is_affordable =
          watch.seconds() + cost.effort() * seconds_per_effort / 4 < kSizesShare * request_.seconds;
      const bool is_needed = passes_new_bound(sizes) && cost.effort() < kMostEffortForBound;
      if (is_affordable || is_needed || (cost.effort() <= 2 * usual.effort() && ++cheap_visits_ <= 2))
        visit_other(std::move(inputs));
    }
    note_bounds_not_passed();
    if (exact_ && !sites_.empty() && !result_.witness) aim_at_thresholds();
    go_on();
    if (result_.proof.status == Proof::Differs || result_.witness) note_places();
    return std::move(result_);
  }

 private:
  const runtime::FunctionPlan& signature() const { return request_.inputs.signature(); }
  FloatInputs floats() const {
    return request_.reference != nullptr ? request_.reference->trials()[0].floats : FloatInputs::Signed;
  }

  /// That of the dearer side.
  Cost cost_at(const InputMaker& inputs) const {
    Cost cost;
    for (const Side& side : request_.sides) {
      if (side.tir == nullptr) continue;
      const Cost own = cost_of(*side.tir, inputs);
      cost = {std::max(cost.elements, own.elements), std::max(cost.steps, own.steps)};
    }
    try {
      return request_.reference != nullptr ? cost : cost_of_plan(inputs);
    } catch (const InputError&) {
      return {.elements = HUGE_VAL};
    }
  }

  bool passes_new_bound(const ChosenSizes& sizes) const {
    return std::ranges::any_of(sizes, [&](const auto& size) {
      const auto bounds = hints_.size_bounds.find(size.first);
      if (bounds == hints_.size_bounds.end()) return false;
      const auto next = bounds->second.lower_bound(largest_sizes_.at(size.first));
      return next != bounds->second.end() && *next < size.second;
    });
  }

  /// Agreement at small sizes says nothing of a branch that only a larger one takes.
  void note_bounds_not_passed() {
    Proof& proof = result_.proof;
    for (const auto& [name, largest] : largest_sizes_) {
      const auto bounds = hints_.size_bounds.find(name);
      if (bounds == hints_.size_bounds.end() || *bounds->second.rbegin() < largest) continue;
      if (proof.status != Proof::Proved && proof.status != Proof::Partial) return;
      proof.status = Proof::Undecided;
      proof.detail =
          fmt::format("the edit compares `{}` with {}, and no size past that was tried; give one with --size", name,
                      *bounds->second.rbegin());
    }
  }

  void visit_other(InputMaker inputs) {
    try {
      if (const Reference* reference = request_.reference)
        fit_integers(reference->function(), reference->roles(), request_.sides[0].interpreter, inputs);
      visit(std::move(inputs));
    } catch (const InputError&) {
      // The sizes are not ones that the function takes: a shape is negative, or a launch too large.
    } catch (const std::bad_alloc&) {
      // Nobody asked for these sizes, so a lack of memory for them is no failure.
    }
  }

  void visit(InputMaker inputs) {
    monitor_.poll();
    Site site{Probes(std::move(inputs), floats(), hints_)};
    const Probe ordinary = site.probes.make(0);
    const Stopwatch watch(request_);
    ExactResult exact;
    if (exact_)
      exact = exact_->run(call_of(ordinary.arguments), {request_.sides[0].interpreter, request_.sides[1].interpreter});
    const ChosenSizes& sizes = site.probes.inputs().chosen_sizes();
    for (const auto& [name, value] : sizes) largest_sizes_[name] = std::max(largest_sizes_[name], value);
    if (exact.verdict == ExactResult::Same) {
      if (!sizes.empty()) result_.proof.sizes.push_back(sizes);
      if (result_.proof.fixed.empty()) return;
    }
    const double exact_seconds = watch.seconds();
    if (exact.verdict == ExactResult::Different && exact_seconds > kSlowProbe)
      site.screen = Screen::make(request_, exact, ordinary.arguments);
    if (try_next(site) == Ruling::Invalid) return;
    // Other elements may differ for other reasons, so the whole functions get their share of the time too.
    if (site.screen && exact.elements > 1)
      sites_.push_back({.probes = site.probes, .next = 1, .last_seconds = exact_seconds});
    if (exact_ && exact.verdict != ExactResult::Same) note_unproved(exact, site.probes.inputs());
    // Where the formulas are the same, only other indices and counts can show anything, and those come later.
    while (!result_.witness && site.next < kFirstProbes && exact.verdict != ExactResult::Same) try_next(site);
    (exact.verdict == ExactResult::Same ? agreeing_ : sites_).push_back(std::move(site));
  }

  void note_unproved(const ExactResult& exact, const InputMaker& inputs) {
    Proof& proof = result_.proof;
    if (proof.status == Proof::Differs || (proof.status == Proof::Undecided && exact.verdict == ExactResult::Undecided))
      return;
    proof.status = exact.verdict == ExactResult::Different ? Proof::Differs : Proof::Undecided;
    proof.detail = exact.reason;
    matching_kernels_ = exact.matching_kernels;
    if (exact.verdict != ExactResult::Different) return;
    const std::string& name = signature().params[exact.param].name;
    proof.detail = fmt::format(
        "{} of `{}`, first {}{}", exact.elements == 1 ? "1 element" : fmt::format("{} elements", exact.elements), name,
        name, ir::interpreter::describe_index(inputs.shape(exact.param), static_cast<int64_t>(exact.first)));
    if (!inputs.chosen_sizes().empty()) proof.detail += ", with " + describe(inputs.chosen_sizes());
  }

  Ruling::Kind try_next(Site& site) {
    monitor_.poll();
    const Stopwatch watch(request_);
    const Ruling::Kind kind = try_probe(site, site.probes.make(site.next++));
    site.seconds += site.last_seconds = watch.seconds();
    return kind;
  }

  Ruling::Kind try_probe(Site& site, const Probe& probe) {
    if (const Ruling::Kind kind = site.screen ? site.screen->rule(probe) : Ruling::Differ; kind <= Ruling::Agree) {
      result_.inputs_tried += kind == Ruling::Agree ? 1 : 0;
      return kind;
    }
    Ruling ruling = arbiter_.rule(probe);
    const Ruling::Kind kind = ruling.kind;
    if (kind == Ruling::Invalid) return kind;
    ++result_.inputs_tried;
    result_.is_all_nan.resize(ruling.is_all_nan.size(), true);
    for (size_t i = 0; i < ruling.is_all_nan.size(); ++i)
      result_.is_all_nan[i] = result_.is_all_nan[i] && ruling.is_all_nan[i];
    const auto is_inexact = [](const Comparison& comparison) { return comparison.unequal > 0; };
    if (kind != Ruling::Agree) {
      result_.witness = witness_of(site.probes.inputs(), probe, std::move(ruling));
    } else if (result_.inexact.empty() && std::ranges::any_of(ruling.comparisons, is_inexact)) {
      result_.inexact = std::move(ruling.comparisons);
    }
    return kind;
  }

  void aim_at_thresholds() {
    const auto screened = std::ranges::find_if(sites_, [](const Site& site) { return site.screen.has_value(); });
    Site& site = screened != sites_.end() ? *screened : sites_.front();
    const Stopwatch watch(request_);
    const auto may_go_on = [&] {
      monitor_.poll();
      return !result_.witness && watch.seconds() < kThresholdsShare * request_.seconds;
    };
    const std::array whole{request_.sides[0].tir, request_.sides[1].tir};
    const std::vector<Threshold> thresholds = Threshold::find(site.screen ? site.screen->functions() : whole);
    for (size_t param = 0; param < signature().params.size(); ++param) {
      for (size_t i = 0; i < thresholds.size() && site.probes.can_vary(param); ++i) {
        for (const Probe& probe : thresholds[i].aim(site.probes, param, request_.sides[1].interpreter, may_go_on)) {
          if (!result_.witness) try_probe(site, probe);
        }
      }
    }
  }

  /// The sites share the time equally.
  void go_on() {
    if (sites_.empty()) sites_ = std::move(agreeing_);
    double spent = 0;
    for (const Site& site : sites_) spent += site.seconds;
    const Stopwatch watch(request_);
    const double seconds = std::max(request_.seconds - spent, request_.seconds / 2);
    for (size_t turn = 0; !result_.witness && turn < kMostProbes; ++turn) {
      const double left = seconds - watch.seconds();
      sites_.remove_if([&](const Site& site) { return site.last_seconds >= left; });
      if (sites_.empty()) return;
      try_next(*std::ranges::min_element(sites_, {}, &Site::seconds));
    }
  }

  void note_places() {
    for (size_t side = 0; side < changes_.size(); ++side) {
      std::vector<ir::Location>& places = result_.proof.places[side];
      for (const Change& change : changes_[side]) {
        const ir::Location location = change.stmt->location;
        const bool is_new_line = places.empty() || places.back().line != location.line;
        if (is_new_line && places.size() < kMostPlaces && !matching_kernels_[side].contains(change.kernel_line))
          places.push_back(location);
      }
    }
  }

  const SearchRequest& request_;
  const Monitor& monitor_;
  Hints hints_;
  Arbiter arbiter_;
  std::array<std::vector<Change>, 2> changes_;
  std::optional<ExactTest> exact_;
  std::array<std::set<uint32_t>, 2> matching_kernels_;
  /// Where the formulas differ or are not known; and where they are the same for the indices and counts tried.
  std::list<Site> sites_, agreeing_;
  int cheap_visits_ = 0;
  /// The largest value that each size has had.
  std::map<std::string, int64_t> largest_sizes_;
  SearchResult result_;
};

}  // namespace

SearchResult search(const SearchRequest& request, const Monitor& monitor) { return Searcher(request, monitor).run(); }

Witness witness_of(const InputMaker& inputs, const Probe& probe, Ruling ruling) {
  Witness witness{.arguments = {inputs.signature().name, inputs.chosen_sizes()}, .ruling = std::move(ruling)};
  for (size_t i = 0; i < probe.arguments.tensors.size(); ++i) {
    if (inputs.is_blank()[i] || (!inputs.is_drawn(i) && !inputs.options().given[i])) continue;
    witness.arguments.inputs.emplace_back(inputs.signature().params[i].name, probe.arguments.tensors[i]);
    witness.descriptions.push_back(inputs.options().given[i]       ? "as given"
                                   : i < probe.descriptions.size() ? probe.descriptions[i]
                                                                   : "");
  }
  return witness;
}

}  // namespace tir2cl::verify
