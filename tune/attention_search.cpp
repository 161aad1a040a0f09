// Tunes a function that is one attention whose lengths come from tensors. Candidates are timed on the arguments of a
// whole call, and only the case of the plan that this call takes is searched.
//
// The exact test cannot see through an online softmax. Raising has proved the formula instead, and the winner must give
// the values of the plain compile, on the timed call and on small ragged ones.

#include "tune/attention_search.h"

#include <fmt/core.h>

#include "attention/plan.h"
#include "attention/raise/raise.h"
#include "ir/print/printer.h"
#include "ir/walk.h"
#include "runtime/hash.h"
#include "schedule/planner.h"
#include "support/parallel.h"
#include "tune/accuracy.h"
#include "tune/attention_inputs.h"
#include "tune/pace.h"
#include "tune/search.h"
#include "tune/timing.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::tune {
namespace {

using attention::Attention;

constexpr Extents kTypicalCall{.sequences = 1, .tokens = 512, .pages = 64};
constexpr std::array<Extents, 2> kSmallCalls{
    {{.sequences = 3, .tokens = 75, .pages = 11, .mode = 0}, {.sequences = 2, .tokens = 37, .pages = 5, .mode = 1}}};
/// So many failures are explained, and so many wrong winners end the tuning.
constexpr size_t kMostFaults = 3;
/// The search leaves the time of this many builds for the winner's kernels, but at most that share of its time.
constexpr double kEndingBuilds = 3;
constexpr double kMostEnding = 0.4;
constexpr double kTermsOfSum = 1024;

class AttentionTuner {
 public:
  AttentionTuner(const Task& task, Workers& workers, size_t position, Attention attention, attention::Plan plan)
      : task_(task),
        workers_(workers),
        pace_(task, workers),
        position_(position),
        attention_(std::move(attention)),
        plan_(std::move(plan)),
        timed_(make_arguments(task.function, attention_, task.reference.inputs, kTypicalCall)),
        as_timed_(attention_),
        searched_(
            *std::ranges::find_if(plan_, [&](const auto& each) { return holds_for(each.condition, timed_.bindings); })),
        record_{.key = runtime::content_hash(record_key(task.function) + searched_.name)} {
    while (const ir::Expr choice = find_host_choice(as_timed_))
      as_timed_ = given(as_timed_, choice, holds_for(choice, timed_.bindings));
    search_ = search_tilings(as_timed_, searched_.tiling, HUGE_VAL, task.toolchain.target, task.reference.inputs.seed);
  }

  Outcome run() {
    outcome_.kernels = outcome_.raised = 1;
    for (const auto& [name, value] : timed_.bindings) {
      if (!is_float(value.dtype)) outcome_.sizes[name] = value.to_integer();
    }
    make_trials();
    sanitise();
    if (const std::optional<KernelRecord> earlier = task_.find_record(record_.key)) search_->resume(*earlier);
    parallel_for(
        workers_.size(), [&](size_t worker) { search(worker); }, workers_.size());
    if (task_.cancelled() && search_->history().empty()) throw Cancelled();
    decide();
    outcome_.is_complete = record_.is_complete;
    record_.spent_seconds = outcome_.has_used_its_time ? task_.budget : 0;
    record_.measured = search_->measured();
    if (outcome_.tried > 0) outcome_.records.push_back(record_);
    return std::move(outcome_);
  }

 private:
  void note(std::string text) {
    outcome_.notes.push_back({ir::Diagnostic::Note, attention_.location, std::move(text)});
  }

  void make_trials() {
    // A scalar that the function asserts something of, as tree attention does of its rotary mode, keeps its timed
    // value.
    verify::InputOptions small;
    for (const ir::Stmt& stmt : task_.function.body) {
      const auto* assertion = stmt->as<ir::Assert>();
      for (const auto& parameter : task_.function.parameters) {
        const auto* scalar = std::get_if<ir::Var>(&parameter);
        if (assertion != nullptr && scalar != nullptr && uses(assertion->condition, *scalar))
          small.sizes[(*scalar)->name] = timed_.bindings.at((*scalar)->name);
      }
    }
    for (const Extents& extents : kSmallCalls)
      trials_.push_back({make_arguments(task_.function, attention_, small, extents)});
    trials_.push_back({timed_});
  }

  /// Raising takes the stores of different groups not to clash, which a small call is enough to test.
  void sanitise() const {
    runtime::Arguments arguments = trials_[kSmallCalls.size() - 1].arguments;
    const ir::interpreter::Outcome outcome = verify::interpret(
        task_.function, arguments, std::vector<bool>(arguments.tensors.size()), task_.reference.interpreter);
    if (outcome.failed()) throw Undefined(verify::diagnostics_of(outcome));
  }

  /// A winner is compiled from its text, as a record would be.
  std::string text_of(const Attention& attention, const attention::Plan& plan) const {
    ir::Function function = task_.function;
    function.body[position_] = lower(attention, plan);
    return to_string(schedule::tidy(std::move(function), task_.toolchain.target));
  }

  runtime::Program program_of(const std::string& text) const {
    return task_.toolchain.generate(tuned_function(text, task_.function));
  }

  /// When the last candidate must be done, so that the winner's kernels can still be built.
  double search_end() const {
    const double ending = pace_.candidate_seconds() * kEndingBuilds + pace_.closing_seconds();
    return task_.seconds - std::min(ending, task_.seconds * kMostEnding);
  }

  std::optional<Schedule> propose(size_t worker) {
    const std::lock_guard lock(state_);
    if (task_.cancelled() || (task_.trials != 0 && search_->proposals() >= task_.trials)) return std::nullopt;
    if (search_->proposals() > 0 && !pace_.has_time(worker, search_end())) {
      outcome_.has_used_its_time = true;
      return std::nullopt;
    }
    // The first candidate is the choice of `-O3`, which must not be lost.
    pace_.limit_build(worker, search_end(), /*may_lose_candidate=*/search_->proposals() > 0);
    const bool is_timed = outcome_.plain_time > 0 && !search_->history().empty();
    task_.progress(pace_.elapsed() / task_.seconds,
                   is_timed ? std::optional(outcome_.plain_time / search_->best().microseconds) : std::nullopt);
    std::optional<Schedule> next = search_->propose();
    outcome_.tried += next ? 1 : 0;
    record_.is_complete |= !next;
    return next;
  }

  double time(runtime::Function& function) {
    function.load(timed_);
    const std::lock_guard lock(workers_.turn());
    return quick_time(function);
  }

  void try_tiling(const Schedule& schedule, size_t worker) {
    const double before = pace_.elapsed();
    const runtime::Program program = program_of(text_of(as_timed_, {{tiling_of(schedule)}}));
    if (task_.suits_target && !task_.suits_target(program)) return;
    runtime::Function function(workers_[worker], program, {}, {.cache = false});
    const double microseconds = time(function);
    const std::lock_guard lock(state_);
    pace_.count_candidate(before);
    search_->record(schedule, {microseconds});
    outcome_.progress.push_back({pace_.elapsed(), outcome_.progress.size() + 1, search_->best().microseconds});
  }

  void search(size_t worker) {
    if (worker == 0) run_plain();
    for (std::optional<Schedule> schedule; workers_[worker] && (schedule = propose(worker));) {
      const std::optional<std::string> failure = failure_of([&] { try_tiling(*schedule, worker); });
      const std::lock_guard lock(state_);
      if (failure && !pace_.was_cut_off(worker) && ++outcome_.failed <= kMostFaults)
        note(fmt::format("a candidate failed ({}): {}", *failure, search_->describe(*schedule)));
    }
  }

  /// Finds what the plain compile gives for each call, and its time; and for a small call, the results in `float64`.
  void run_plain() {
    runtime::Function& plain = plain_.emplace(workers_[0], task_.plain);
    for (verify::Trial& trial : trials_) trial.expected = tune::run(plain, trial.arguments, workers_.turn());
    const double microseconds = time(plain);
    accuracy_.emplace(task_, graph::Graph{task_.function, {graph::Opaque{task_.function.body[position_]}}},
                      trials_[0].arguments, within_share_of_time(task_));
    const std::lock_guard lock(state_);
    outcome_.plain_time = outcome_.tuned_time = microseconds;
  }

  bool is_right(runtime::Function& tuned) const {
    return std::ranges::all_of(trials_, [&](const verify::Trial& trial) {
      return all_passed(verify::compare_params(
          verify::signature_of(task_.function), trial.expected, tune::run(tuned, trial.arguments, workers_.turn()),
          trial.floats, verify::rounding_of(task_.function, kTermsOfSum), task_.reference.tolerance));
    });
  }

  void decide() {
    while (!search_->history().empty() && outcome_.wrong < kMostFaults) {
      searched_.tiling = tiling_of(search_->best().schedule);
      const std::string text = text_of(attention_, plan_);
      runtime::Function tuned(workers_[0], program_of(text), {}, {.filler = kNaN});
      const std::vector<Errors> errors = accuracy_->measure(*plain_, tuned, workers_.turn());
      if (!is_right(tuned) || std::ranges::any_of(errors, has_lost_accuracy)) {
        note(fmt::format("a candidate gave wrong or less accurate results: {}", to_string(searched_.tiling)));
        ++outcome_.wrong;
        search_->discard(search_->best().schedule);
        continue;
      }
      plain_->load(timed_);
      const SpeedRatio speed = brief_race(*plain_, tuned);
      if (speed.is_noise() || speed.ratio < 1) return;
      outcome_.plain_time = speed.old_time.median;
      outcome_.tuned_time = speed.old_time.median / speed.ratio;
      outcome_.tir = text;
      if (!errors.empty()) outcome_.errors = errors[0];
      outcome_.schedules = {{attention_.location, "", to_string(plan_)}};
      return note(fmt::format("the winner has: {}", to_string(plan_)));
    }
  }

  const Task& task_;
  Workers& workers_;
  /// `state_` guards it while the workers run.
  Pace pace_;
  /// Of the kernel in the function's body.
  const size_t position_;
  const Attention attention_;
  attention::Plan plan_;
  const runtime::Arguments timed_;
  /// The attention with the host's choices made as for `timed_`, and the case of `plan_` that they take.
  Attention as_timed_;
  attention::Case& searched_;
  /// The small calls, and then the timed one.
  std::vector<verify::Trial> trials_;
  /// The first worker sets these, and what the trials expect, before it joins the search.
  std::optional<runtime::Function> plain_;
  std::optional<Accuracy> accuracy_;

  /// Guards the members below while the workers run.
  std::mutex state_;
  KernelRecord record_;
  std::unique_ptr<Search> search_;
  Outcome outcome_;
};

}  // namespace

std::optional<Outcome> tune_attention(const Task& task, Workers& workers) {
  const ir::Block& body = task.function.body;
  const auto launches = [](const ir::Stmt& stmt) { return ir::holds<ir::Kernel>({stmt}); };
  const auto launch = std::ranges::find_if(body, launches);
  if (std::ranges::count_if(body, launches) != 1 || !attention::may_be_attention(*launch)) return std::nullopt;
  const auto raised = attention::raise(*launch);
  const auto* found = std::get_if<Attention>(&raised);
  const attention::Plan plan = found != nullptr ? choose_plan(*found, task.toolchain.target) : attention::Plan();
  if (plan.empty()) return std::nullopt;
  return AttentionTuner(task, workers, static_cast<size_t>(launch - body.begin()), *found, plan).run();
}

}  // namespace tir2cl::tune
