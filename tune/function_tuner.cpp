// A scout first times what the choice of stages depends on. Stages that are the same then share one search.
// Each worker takes the kernel that has most time to win, builds that kernel's next candidate alone, and times it. A
// candidate that takes the lead is also checked. Meanwhile the interpreter runs the whole function. At the end, the
// best schedules are proved and put together, and that function is checked and raced against the plain compile.

#include "tune/function_tuner.h"

#include <fmt/core.h>

#include <deque>

#include "attention/plan.h"
#include "codegen/launch.h"
#include "graph/walk.h"
#include "ir/print/printer.h"
#include "schedule/choosing.h"
#include "schedule/planner.h"
#include "support/parallel.h"
#include "tune/accuracy.h"
#include "tune/attention_search.h"
#include "tune/pace.h"
#include "tune/proving.h"
#include "tune/scout.h"
#include "tune/search.h"
#include "tune/whole_check.h"

namespace tir2cl::tune {
namespace {

/// The interpreter and the proofs are stopped at this share of the time, plus a grace that lets a short search end.
constexpr double kLastShare = 1.05;
/// An interpreter that needs more than this share of the time would leave too little for a proof at the full size.
constexpr double kInterpreterShare = 0.04;
constexpr double kInterpreterSeconds = 0.25;
/// The search leaves at least this share for the ending, and at most the next.
constexpr double kLeastEnding = 0.03;
constexpr double kMostEnding = 0.5;
constexpr size_t kExplainedRejects = 3;
/// After this many wrong winners, a kernel is not tuned at all.
constexpr int kProofAttempts = 3;
/// A kernel counts as having had this many candidates at the start, so that each soon gets its first.
constexpr double kHeadStart = 0.25;
/// A kernel of the set-up is small, and takes about this share of the time that a candidate takes to build.
constexpr double kBuildOfSetUp = 0.4;
/// The choice of stages may take this share of the time.
constexpr double kScoutingShare = 0.35;
/// No schedule saves this share of the time that the cost model gives a launch.
constexpr double kFixedShareOfLaunch = 0.7;

/// The search of one kernel, and of all that are the same. One that cannot be searched has only its `unit`.
struct Slot {
  KernelUnit unit;
  /// How many of the function's kernels it stands for.
  double repeats = 0;
  std::unique_ptr<Search> search;
  std::optional<Testbed> testbed;
  /// The lowest time so far, which a candidate that is still being checked may hold.
  double lead = HUGE_VAL;
  bool is_dry = false;
  /// An earlier search has given the kernel all that this one could.
  bool is_done = false;
  size_t tried = 0;

  std::string describe_best() const { return search ? search->describe(search->best().schedule) : ""; }
};

class FunctionTuner {
 public:
  FunctionTuner(const Task& task, Workers& workers)
      : task_(task),
        target_(task.toolchain.target),
        workers_(workers),
        pace_(task, workers),
        sizes_(schedule::typical_sizes(task.function, task.sizes)),
        whole_(task, workers.turn(), [this] { return elapsed() > deadline_; }),
        scout_(task, workers, sizes_, task.trials == 0 ? task.seconds * kScoutingShare : 0) {}

  Outcome run() {
    try {
      find_kernels();
      search();
      decide();
      outcome_.is_complete = !task_.cancelled() && std::ranges::all_of(slots_, &Slot::is_dry);
    } catch (const Cancelled&) {
      if (task_.cancelled() && outcome_.tried == 0) throw;
      outcome_.has_used_its_time = !task_.cancelled();
      outcome_.warnings.push_back({ir::Diagnostic::Warning, task_.function.location,
                                   "the time ran out while this function was checked, so it is compiled plainly",
                                   "a larger `--budget` goes on from what `--records` has kept"});
    }
    outcome_.records = scout_.new_records();
    for (const Slot& slot : slots_) keep_record(slot);
    return std::move(outcome_);
  }

 private:
  double elapsed() const { return pace_.elapsed(); }

  bool is_all_raised() const { return outcome_.raised == outcome_.kernels; }

  void find_kernels() {
    const codegen::Options options{.target = target_, .level = 3, .explain = true, .float16 = task_.float16};
    ir::Diagnostics said;
    graph_ =
        schedule::prepare_graph(task_.function, sizes_, {options, said}, std::bind_front(&Scout::measure, &scout_));
    outcome_.tried = scout_.tried();
    std::ranges::copy_if(said, std::back_inserter(outcome_.notes),
                         [](const ir::Diagnostic& each) { return each.severity == ir::Diagnostic::Note; });
    graph::for_each_opaque(graph_.nodes, [&](const graph::Opaque& opaque) {
      has_attention_ |= opaque.attention != nullptr;
      if (opaque.attention) return void(++outcome_.raised);
      ir::visit({opaque.stmt},
                [&](const ir::Stmt& stmt) { outcome_.kernels += stmt->as<ir::Kernel>() != nullptr ? 1 : 0; });
    });
    graph::for_each_stage(graph_.nodes, [&](const graph::Stage&) { ++outcome_.raised; });
    outcome_.kernels += outcome_.raised;
    std::map<std::pair<std::string, bool>, Slot*> slot_of_key;
    for (const KernelUnit& unit : units_ = kernels_of(graph_)) {
      // A key does not say which symbolic sizes a stage has.
      const bool may_share = unit.stage != nullptr && graph::free_variables(*unit.stage).empty();
      Slot* own = nullptr;
      Slot*& slot = may_share ? slot_of_key[{unit.key(), unit.is_set_up}] : own;
      if (slot == nullptr) (slot = &slots_.emplace_back())->unit = unit;
      ++slot->repeats;
      slot_of_unit_.push_back(slot);
    }
    parallel_for(slots_.size(), [&](size_t i) { start_search(slots_[i]); });
    // A call that alone takes longer than the budget cannot be timed.
    if (best_time() > 1e6 * (task_.seconds + kGraceSeconds)) throw Cancelled();
  }

  void start_search(Slot& slot) {
    const uint64_t seed = task_.reference.inputs.seed;
    slot.is_dry = true;
    if (slot.unit.is_set_up) return;
    try {
      slot.testbed.emplace(slot.unit, sizes_, seed, workers_.turn());
    } catch (const ir::ProgramError&) {
      // The size of one of its tensors depends on a variable of the host, so the kernel cannot run alone.
    }
    if (slot.unit.stage != nullptr) {
      auto problem = schedule::Problem::of(*slot.unit.stage, sizes_, target_);
      if (problem) slot.search = search_schedules(std::move(*problem), seed);
    } else if (const auto& found = slot.unit.opaque->attention) {
      const attention::Tiling first = choose_plan(*found, target_)[0].tiling;
      if (slot.testbed && !slot.testbed->data_steers()) {
        slot.search = search_tilings(*found, first, schedule::estimate_attention(*found, first, sizes_.back(), target_),
                                     target_, seed);
      }
    } else if (const ir::Kernel& kernel = *slot.unit.opaque->stmt->as<ir::Kernel>();
               slot.testbed && !slot.testbed->data_steers() && codegen::can_regroup(kernel) &&
               codegen::group_shape(kernel)) {
      slot.search = search_groups(slot.unit.opaque->stmt, target_, seed);
    }
    if (!slot.search || !slot.testbed) return;
    slot.is_dry = false;
    const std::optional<KernelRecord> record = scout_.find_record(slot.unit.key());
    if (!record) return;
    slot.search->resume(*record);
    if (slot.search->history().empty()) return;
    slot.lead = slot.search->best().microseconds;
    slot.is_dry = record->is_complete;
    slot.is_done = record->spent_seconds >= task_.budget;
    const std::lock_guard lock(state_);
    tried_before_ += slot.search->proposals();
  }

  void keep_record(const Slot& slot) {
    if (slot.tried == 0) return;
    KernelRecord& record = outcome_.records.emplace_back(KernelRecord{.key = slot.unit.key()});
    record.is_complete = slot.is_dry;
    record.spent_seconds = outcome_.has_used_its_time ? task_.budget : 0;
    record.measured = slot.search->measured();
  }

  double best_time() const {
    double total = 0;
    for (const Slot& slot : slots_) total += slot.search ? slot.repeats * slot.search->best_at_last_sizes() : 0;
    return total;
  }

  /// Nothing until every kernel of a call has been timed.
  std::optional<double> speedup_so_far() const {
    const auto is_timed = [](const Slot& slot) {
      return slot.unit.is_set_up || (slot.search && !slot.search->history().empty());
    };
    if (outcome_.plain_time == 0 || !std::ranges::all_of(slots_, is_timed)) return std::nullopt;
    return outcome_.plain_time / best_time();
  }

  /// The first worker checks the original before it joins the search. The others' processes take that long to start.
  void search() {
    const double end = elapsed() + std::max(task_.seconds * kInterpreterShare, kInterpreterSeconds);
    const auto interpret = [&] { whole_.interpret(is_all_raised(), [&] { return elapsed() > end; }); };
    // Only the interpreter can show that a kernel which was not raised ever ends.
    if (!is_all_raised()) interpret();
    for_each_worker([&](size_t worker) {
      if (worker == 0 && is_all_raised()) interpret();
      if (worker == 0) check_plain();
      if (worker == 0) accuracy_.emplace(task_, graph_, whole_.timed_arguments(), within_share_of_time(task_));
      while (workers_[worker] && try_next(worker)) {
      }
    });
  }

  void for_each_worker(const std::function<void(size_t)>& work) {
    parallel_for(
        workers_.size(),
        [&](size_t worker) {
          try {
            work(worker);
          } catch (...) {
            has_failed_ = true;
            throw;
          }
        },
        workers_.size());
  }

  void check_plain() {
    runtime::Function plain(workers_[0], task_.plain, {}, {.filler = kNaN});
    const double time = whole_.check_plain(plain, sizes_.back());
    const std::lock_guard lock(state_);
    outcome_.plain_time = outcome_.tuned_time = time;
    for (const auto& [name, value] : whole_.timed_arguments().bindings) {
      if (!is_float(value.dtype)) outcome_.sizes[name] = value.to_integer();
    }
  }

  /// When the last candidate must be done, so that the ending fits in what is left.
  double search_end() const {
    double builds = 0;
    for (const Slot& slot : slots_) builds += slot.unit.is_set_up ? kBuildOfSetUp : 1;
    const double ending = std::max(is_all_raised() ? 0 : whole_.proof_seconds(), pace_.candidate_seconds() * builds) +
                          task_.seconds * kLeastEnding + pace_.closing_seconds();
    return task_.seconds - std::min(ending, task_.seconds * kMostEnding);
  }

  /// A kernel for few rows is short, but may run far more often than the one for many. Unless the user has named the
  /// sizes that matter, it gets more candidates than its time would earn.
  double weight_of_range(const KernelUnit& unit) const {
    if (unit.stage == nullptr || !task_.sizes.empty() || unit.stage->typical_sizes.empty()) return 1;
    const auto rows = static_cast<double>(std::max<int64_t>(unit.stage->typical_sizes.begin()->second, 1));
    return std::sqrt(static_cast<double>(schedule::kTypicalSizes.back()) / rows);
  }

  /// The kernel with most time for each candidate that it has had, and its next candidate.
  std::optional<std::pair<Slot*, Schedule>> next(size_t worker) {
    const std::lock_guard lock(state_);
    if (has_failed_ || task_.cancelled() || (task_.trials != 0 && tried_before_ + outcome_.tried >= task_.trials))
      return std::nullopt;
    if (outcome_.tried > 0 && !pace_.has_time(worker, search_end())) {
      outcome_.has_used_its_time = true;
      return std::nullopt;
    }
    task_.progress(elapsed() / task_.seconds, speedup_so_far());
    const auto priority = [&](const Slot& slot) {
      if (slot.is_dry || slot.is_done) return 0.0;
      const double time = slot.search->best().microseconds;
      return slot.repeats * weight_of_range(slot.unit) * std::max(time - fixed_microseconds_, time / 10) /
             (static_cast<double>(slot.search->proposals()) + kHeadStart);
    };
    while (std::ranges::any_of(slots_, priority)) {
      Slot& slot = *std::ranges::max_element(slots_, {}, priority);
      if (std::optional<Schedule> schedule = slot.search->propose()) {
        ++slot.tried;
        ++outcome_.tried;
        pace_.limit_build(worker, search_end() + pace_.candidate_seconds() / 2, /*may_lose_candidate=*/true);
        return std::pair(&slot, std::move(*schedule));
      }
      slot.is_dry = true;
    }
    return std::nullopt;
  }

  bool try_next(size_t worker) {
    const auto candidate = next(worker);
    if (!candidate) return false;
    Slot& slot = *candidate->first;
    const Schedule& schedule = candidate->second;
    const std::optional<std::string> failure = failure_of([&] { measure_candidate(slot, schedule, worker); });
    const std::lock_guard lock(state_);
    if (failure && !pace_.was_cut_off(worker))
      reject(slot, schedule, outcome_.failed, fmt::format("failed ({})", *failure));
    outcome_.progress.push_back({elapsed(), scout_.tried() + outcome_.progress.size() + 1, best_time()});
    return true;
  }

  void measure_candidate(Slot& slot, const Schedule& schedule, size_t worker) {
    const double before = elapsed();
    const runtime::Program program = task_.toolchain.generate(slot.unit, slot.search->build(schedule));
    runtime::Function function(workers_[worker], program, {}, {.cache = false});
    std::vector<double> times = slot.testbed->time(function);
    std::unique_lock lock(state_);
    pace_.count_candidate(before);
    if (geometric_mean(times) < slot.lead) {
      slot.lead = geometric_mean(times);
      // The ending checks whatever wins, so a late leader need not hold it up.
      const bool has_time = elapsed() + pace_.candidate_seconds() < search_end() || slot.search->history().empty();
      lock.unlock();
      const bool is_suitable = !task_.suits_target || task_.suits_target(program);
      const bool is_right = !is_suitable || !has_time || slot.testbed->check(function);
      // One lucky measurement must not make a winner.
      const std::vector<double> again = slot.testbed->time(function);
      std::ranges::transform(times, again, times.begin(), [](double a, double b) { return (a + b) / 2; });
      lock.lock();
      if (is_suitable && is_right) slot.search->record(schedule, times);
      slot.lead = slot.search->history().empty() ? HUGE_VAL : slot.search->best().microseconds;
      if (!is_right) reject(slot, schedule, outcome_.wrong, "gave wrong results");
    } else if (!task_.suits_target || !slot.search->history().empty()) {
      slot.search->record(schedule, times);
    }
  }

  /// The first few are explained, since they point to a fault in the driver or in the compiler.
  void reject(const Slot& slot, const Schedule& schedule, size_t& counter, const std::string& fault) {
    if (++counter <= kExplainedRejects)
      note(slot.unit.location(), fmt::format("a candidate {}: {}", fault, slot.search->describe(schedule)));
  }

  void note(ir::Location location, std::string text) {
    outcome_.notes.push_back({ir::Diagnostic::Note, location, std::move(text)});
  }

  /// Gives up the best schedules of the slot until the exact test accepts one. False if it accepts none.
  bool prove(Slot& slot) {
    if (!slot.search || slot.unit.stage == nullptr || !slot.testbed) return true;
    for (int attempt = 0; attempt < kProofAttempts; ++attempt) {
      const Schedule schedule = slot.search->best().schedule;
      const auto doubt =
          doubt_about_schedule(slot.unit, schedule, sizes_.back(), target_, whole_.interpreter_options());
      if (!doubt) return true;
      const std::lock_guard lock(state_);
      reject(slot, schedule, outcome_.wrong, "is not used, since " + *doubt);
      slot.search->discard(schedule);
    }
    return false;
  }

  std::string best_text() const {
    std::vector<ir::Stmt> kernels(units_.size());
    parallel_for(units_.size(), [&](size_t i) {
      const KernelUnit& unit = units_[i];
      const Slot& slot = *slot_of_unit_[i];
      if (!slot.search) {
        kernels[i] = unit.baseline();
      } else if (unit.stage == slot.unit.stage) {
        kernels[i] = slot.search->build(slot.search->best().schedule);
      } else {
        kernels[i] = schedule::Problem::of(*unit.stage, sizes_, target_).value().lower(slot.search->best().schedule);
      }
    });
    return to_string(schedule::tidy(assemble(graph_, [&](size_t i) { return kernels[i]; }), target_));
  }

  /// The winner is compiled from its text, as a record would be. It is built and run while it is proved.
  void decide() {
    // One slow build must not cost all that was found.
    deadline_ = std::max(deadline_, elapsed() + kGraceSeconds);
    std::string text = best_text();
    // With every stage raised and proved, the test of the whole is a second opinion, which must not hold up the end.
    const double end = std::max(task_.seconds - pace_.closing_seconds(), elapsed() + kInterpreterSeconds);
    const std::function<bool()> is_late = [&] { return is_all_raised() && elapsed() > end; };
    std::optional<SpeedRatio> speed;
    std::optional<std::string> doubt;
    std::atomic<bool> are_schedules_proved = true;
    for (std::string tested; tested != text && are_schedules_proved; text = best_text()) {
      const ir::Function tuned = tuned_function(tested = text, task_.function);
      const auto prove_schedules = [&] {
        parallel_for(slots_.size(), [&](size_t i) {
          if (!prove(slots_[i])) are_schedules_proved = false;
        });
      };
      const auto prove_whole = [&] {
        if (!has_attention_) doubt = whole_.doubt(tuned, is_late);
      };
      const auto run_on_device = [&] { speed = check_and_race(tuned); };
      const std::array<std::function<void()>, 3> parts{prove_schedules, prove_whole, run_on_device};
      // On a processor, the proofs would disturb the race.
      parallel_for(
          parts.size(), [&](size_t i) { parts[i](); }, target_.is_gpu ? parts.size() : 1);
    }
    if (doubt) {
      ++outcome_.wrong;
      note(task_.function.location, "the new schedules are not used, since " + *doubt);
    }
    if (doubt || !are_schedules_proved || !speed || speed->is_noise() || speed->ratio < 1) return;
    outcome_.plain_time = speed->old_time.median;
    outcome_.tuned_time = speed->old_time.median / speed->ratio;
    outcome_.tir = text;
    if (!errors_.empty()) outcome_.errors = errors_[0];
    for (const Slot& slot : slots_) {
      if (slot.search) note(slot.unit.location(), fmt::format("the winner has: {}", slot.describe_best()));
    }
    for (size_t i = 0; i < units_.size(); ++i)
      outcome_.schedules.push_back({units_[i].location(), units_[i].layer(), slot_of_unit_[i]->describe_best()});
  }

  std::optional<SpeedRatio> check_and_race(const ir::Function& tuned) {
    runtime::Function function(workers_[0], task_.toolchain.generate(tuned), {}, {.filler = kNaN});
    runtime::Function plain(workers_[0], task_.plain);
    errors_ = accuracy_->measure(plain, function, workers_.turn());
    if (!whole_.has_right_results(function, errors_.empty() ? 0 : errors_[0].plain)) {
      const std::lock_guard lock(state_);
      ++outcome_.wrong;
      note(task_.function.location, "the new schedules are not used, since together they give wrong results");
      return std::nullopt;
    }
    if (!keeps_accuracy()) return std::nullopt;
    plain.load(whole_.timed_arguments());
    function.load(whole_.timed_arguments());
    return brief_race(plain, function);
  }

  bool keeps_accuracy() {
    const auto lost = std::ranges::find_if(errors_, has_lost_accuracy);
    if (lost == errors_.end() || task_.float16) return true;
    const std::lock_guard lock(state_);
    outcome_.warnings.push_back({ir::Diagnostic::Warning, task_.function.location,
                                 fmt::format("the new schedules are not used, since they would raise the error against "
                                             "`float64` from {:.1e} to {:.1e}",
                                             lost->plain, lost->tuned)});
    return false;
  }

  const Task& task_;
  const codegen::Target& target_;
  Workers& workers_;
  /// `state_` guards it while the workers run.
  Pace pace_;
  const std::vector<schedule::Sizes> sizes_;
  /// When the interpreter is stopped.
  double deadline_ = task_.seconds * kLastShare + kGraceSeconds;
  WholeCheck whole_;
  Scout scout_;
  const double fixed_microseconds_ = kFixedShareOfLaunch * schedule::machine_of(target_).launch_microseconds;
  graph::Graph graph_;
  /// The exact test cannot see through an online softmax, so such a function as a whole is held only to its values.
  bool has_attention_ = false;
  std::vector<KernelUnit> units_;
  std::vector<Slot*> slot_of_unit_;
  std::optional<Accuracy> accuracy_;
  std::vector<Errors> errors_;
  std::atomic<bool> has_failed_ = false;

  /// Guards the members below while the workers run.
  std::mutex state_;
  std::deque<Slot> slots_;
  size_t tried_before_ = 0;
  Outcome outcome_;
};

}  // namespace

Outcome tune_function(const Task& task, Workers& workers) {
  if (std::optional<Outcome> outcome = tune_attention(task, workers)) return std::move(*outcome);
  return FunctionTuner(task, workers).run();
}

}  // namespace tir2cl::tune
