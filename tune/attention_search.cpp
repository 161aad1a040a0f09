// Searches the tilings of an attention: each candidate is the untried one that is nearest to one of the fastest so far.
// Lengths come from tensors, so candidates are timed on the arguments of a whole call. Only the case of the plan that
// this call takes is searched.
//
// The exact test cannot see through an online softmax. Raising has proved the formula instead, and the winner must give
// the values of the plain compile, on the timed call and on small ragged ones.

#include "tune/attention_search.h"

#include <fmt/core.h>

#include <chrono>

#include "attention/plan.h"
#include "attention/raise/raise.h"
#include "ir/print/printer.h"
#include "runtime/hash.h"
#include "schedule/planner.h"
#include "support/parallel.h"
#include "tune/attention_inputs.h"
#include "tune/timing.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::tune {
namespace {

using attention::Attention;
using attention::Tiling;
using Clock = std::chrono::steady_clock;

constexpr Extents kTypicalCall{.sequences = 1, .tokens = 512, .pages = 64};
constexpr std::array<Extents, 2> kSmallCalls{
    {{.sequences = 3, .tokens = 75, .pages = 11, .mode = 0}, {.sequences = 2, .tokens = 37, .pages = 5, .mode = 1}}};
/// The search ends after this many candidates without a gain.
constexpr size_t kPatience = 96;
/// Candidates start from this many of the fastest in turn, and as many may be tried as the winner.
constexpr size_t kLeaders = 3;
/// The search leaves the time of this many builds for the winner's kernels, but at most that share of its time.
constexpr double kEndingBuilds = 3;
constexpr double kMostEnding = 0.3;
constexpr double kTermsOfSum = 1024;

class AttentionTuner {
 public:
  AttentionTuner(const Task& task, Workers& workers, size_t position, Attention attention, attention::Plan plan)
      : task_(task),
        workers_(workers),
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
  }

  Outcome run() {
    outcome_.kernels = outcome_.raised = 1;
    for (const auto& [name, value] : timed_.bindings) {
      if (!is_float(value.dtype)) outcome_.sizes[name] = value.to_integer();
    }
    resume();
    parallel_for(
        workers_.size(), [&](size_t worker) { search(worker); }, workers_.size());
    if (task_.cancelled() && fastest_.empty()) throw Cancelled();
    decide();
    outcome_.is_complete = record_.is_complete;
    record_.spent_seconds = outcome_.has_used_its_time ? task_.budget : 0;
    if (outcome_.tried > 0) outcome_.records.push_back(record_);
    return std::move(outcome_);
  }

 private:
  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  void note(std::string text) {
    outcome_.notes.push_back({ir::Diagnostic::Note, attention_.location, std::move(text)});
  }

  void resume() {
    const std::optional<KernelRecord> earlier = task_.find_record(record_.key);
    for (const auto& [text, times] : earlier ? earlier->measured : record_.measured) {
      const std::optional<Tiling> tiling = attention::parse_tiling(text);
      if (!tiling || times.size() != 1 || !is_valid(attention_, *tiling, task_.toolchain.target)) continue;
      proposed_.push_back(*tiling);
      keep(*tiling, times[0]);
    }
  }

  void keep(const Tiling& tiling, double microseconds) {
    since_gain_ = fastest_.empty() || microseconds < fastest_.begin()->first * 0.99 ? 0 : since_gain_ + 1;
    fastest_.emplace(microseconds, tiling);
    record_.measured.emplace_back(to_string(tiling), std::vector{microseconds});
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

  std::optional<Tiling> propose() {
    const std::lock_guard lock(state_);
    if (task_.cancelled() || (task_.trials != 0 && proposed_.size() >= task_.trials)) return std::nullopt;
    const double ending = std::min(build_seconds_ * kEndingBuilds, task_.seconds * kMostEnding);
    if (!proposed_.empty() && elapsed() + build_seconds_ + ending > task_.seconds) {
      outcome_.has_used_its_time = true;
      return std::nullopt;
    }
    task_.progress(elapsed() / task_.seconds, fastest_.empty() ? 1 : outcome_.plain_time / fastest_.begin()->first);
    const auto leader = static_cast<ptrdiff_t>(proposed_.size() % std::clamp<size_t>(fastest_.size(), 1, kLeaders));
    const Tiling& start = fastest_.empty() ? searched_.tiling : std::next(fastest_.begin(), leader)->second;
    for (const Tiling& tiling : tilings_near(attention_, start, task_.toolchain.target)) {
      if (since_gain_ >= kPatience || std::ranges::count(proposed_, tiling) > 0) continue;
      ++outcome_.tried;
      return proposed_.emplace_back(tiling);
    }
    record_.is_complete = true;
    return std::nullopt;
  }

  double time(runtime::Function& function) {
    function.load(timed_);
    const std::lock_guard lock(workers_.turn());
    std::vector<double> samples;
    for (const CallTimes& call : measure(function, {0.001, 0.003})) samples.push_back(kernel_time(call));
    // Builds keep the processor busy, which delays some launches but speeds none up.
    return spread_of(std::move(samples)).low;
  }

  void try_tiling(const Tiling& tiling, size_t worker) {
    const double before = elapsed();
    const runtime::Program program = program_of(text_of(as_timed_, {{tiling}}));
    if (task_.suits_target && !task_.suits_target(program)) return;
    runtime::Function function(workers_[worker], program, {}, {.cache = false});
    const double microseconds = time(function);
    const std::lock_guard lock(state_);
    build_seconds_ = build_seconds_ == 0 ? elapsed() - before : std::lerp(build_seconds_, elapsed() - before, 0.2);
    keep(tiling, microseconds);
  }

  void search(size_t worker) {
    if (worker == 0) {
      runtime::Function plain(workers_[0], task_.plain);
      const double microseconds = time(plain);
      const std::lock_guard lock(state_);
      outcome_.plain_time = outcome_.tuned_time = microseconds;
    }
    const auto fail = [&](const Tiling& tiling, std::string_view reason) {
      const std::lock_guard lock(state_);
      if (++outcome_.failed <= kLeaders)
        note(fmt::format("a candidate failed ({}): {}", reason.substr(0, reason.find('\n')), to_string(tiling)));
    };
    for (std::optional<Tiling> tiling; workers_[worker] && (tiling = propose());) {
      try {
        try_tiling(*tiling, worker);
      } catch (const runtime::DeviceLost&) {
        throw;
      } catch (const InputError& error) {
        fail(*tiling, error.what());
      } catch (const DeviceError& error) {
        fail(*tiling, error.what());
      }
    }
  }

  bool agree(runtime::Function& plain, runtime::Function& tuned, const runtime::Arguments& arguments) const {
    const verify::Tensors expected = tune::run(plain, arguments, workers_.turn());
    return all_passed(verify::compare_params(
        verify::signature_of(task_.function), expected, tune::run(tuned, arguments, workers_.turn()),
        verify::FloatInputs::Signed, verify::rounding_of(task_.function, kTermsOfSum), task_.reference.tolerance));
  }

  void decide() {
    runtime::Function plain(workers_[0], task_.plain);
    for (const auto& [microseconds, tiling] : fastest_) {
      searched_.tiling = tiling;
      const std::string text = text_of(attention_, plan_);
      runtime::Function tuned(workers_[0], program_of(text), {}, {.filler = kNaN});
      const auto is_right = [&](const Extents& extents) {
        return agree(plain, tuned, make_arguments(task_.function, attention_, {}, extents));
      };
      if (!std::ranges::all_of(kSmallCalls, is_right) || !agree(plain, tuned, timed_)) {
        note(fmt::format("a candidate gave wrong results: {}", to_string(tiling)));
        if (++outcome_.wrong == kLeaders) return;
        continue;
      }
      const SpeedRatio speed = race(plain, tuned, {0.01, 0.06});
      if (speed.is_noise() || speed.ratio < 1) return;
      outcome_.plain_time = speed.old_time.median;
      outcome_.tuned_time = speed.old_time.median / speed.ratio;
      outcome_.tir = text;
      return note(fmt::format("the winner has: {}", to_string(plan_)));
    }
  }

  const Clock::time_point start_ = Clock::now();
  const Task& task_;
  Workers& workers_;
  /// Of the kernel in the function's body.
  const size_t position_;
  const Attention attention_;
  attention::Plan plan_;
  const runtime::Arguments timed_;
  /// The attention with the host's choices made as for `timed_`, and the case of `plan_` that they take.
  Attention as_timed_;
  attention::Case& searched_;

  /// Guards the members below while the workers run.
  std::mutex state_;
  KernelRecord record_;
  std::vector<Tiling> proposed_;
  std::multimap<double, Tiling> fastest_;
  size_t since_gain_ = 0;
  double build_seconds_ = 0;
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
