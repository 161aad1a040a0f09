#include "driver/check/culprit.h"

#include <algorithm>

#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

using ir::interpreter::Snapshot;

/// Follows the interpreter's launches on the device.
class Follower {
 public:
  Follower(const ir::Function& function, const verify::Reference& reference, const verify::Trial& trial,
           runtime::Function& device, const verify::ToleranceOverrides& overrides)
      : function_(function), reference_(reference), trial_(trial), device_(device), overrides_(overrides) {}

  std::optional<Culprit> after_kernel(ir::Location location, const std::vector<Snapshot>& stored) {
    const std::vector<runtime::ScheduledLaunch>& launches = device_.schedule().launches;
    // A plan from elsewhere has no lines, but a launch for each kernel. One of ours has none for a kernel that was
    // fused.
    const auto match =
        std::find_if(launches.begin() + static_cast<ptrdiff_t>(next_), launches.end(),
                     [&](const auto& launch) { return launch.step->line == location.line || launch.step->line == 0; });
    if (match == launches.end()) return std::nullopt;
    for (const size_t last = match - launches.begin(); next_ <= last; ++next_) device_.launch(next_);
    for (const Snapshot& snapshot : stored) {
      const std::optional<size_t> variable = find_variable(snapshot, *match);
      if (!variable) continue;
      if (verify::ParamComparison comparison = compare_written(snapshot, *variable); !comparison.passed()) {
        return Culprit{match->step->kernel, location, std::move(comparison)};
      }
    }
    return std::nullopt;
  }

 private:
  /// A temporary may have lost its name, or share its memory. Then it is the launch's only new one of that size.
  std::optional<size_t> find_variable(const Snapshot& snapshot, const runtime::ScheduledLaunch& launch) {
    if (const auto param = verify::find_param(function_, snapshot.memory)) return param;
    std::vector<size_t> candidates;
    for (const auto& arg : launch.args) {
      const size_t* position = std::get_if<size_t>(&arg);
      if (position == nullptr || *position < function_.parameters.size()) continue;
      const runtime::ScheduledVariable& variable = device_.schedule().variables[*position];
      if (byte_size(variable.variable->dtype, variable.shape) != snapshot.bytes.size()) continue;
      if (variable.variable->name == snapshot.memory->name) return seen_.emplace_back(*position);
      if (std::ranges::find(seen_, *position) == seen_.end()) candidates.push_back(*position);
    }
    return candidates.size() == 1 ? std::optional(seen_.emplace_back(candidates[0])) : std::nullopt;
  }

  verify::ParamComparison compare_written(const Snapshot& snapshot, size_t variable) {
    runtime::Tensor actual = device_.read(variable);
    runtime::Tensor expected = actual;
    const size_t part = snapshot.written.empty() ? 0 : snapshot.bytes.size() / snapshot.written.size();
    for (size_t i = 0; i < std::min(snapshot.bytes.size(), actual.bytes.size()); ++i) {
      const bool is_written = part == 0 || snapshot.written[i / part] != 0;
      expected.bytes[i] = is_written ? snapshot.bytes[i] : std::byte();
      if (!is_written) actual.bytes[i] = std::byte();
    }
    const bool from_small_integers = trial_.floats == verify::FloatInputs::SmallIntegers;
    const verify::Comparison comparison =
        compare(expected, actual, default_tolerance(expected, reference_.rounding(), from_small_integers, overrides_));
    return {comparison, variable, snapshot.memory->name,
            ir::interpreter::describe_index(actual.shape, static_cast<int64_t>(comparison.worst)), from_small_integers};
  }

  const ir::Function& function_;
  const verify::Reference& reference_;
  const verify::Trial& trial_;
  runtime::Function& device_;
  const verify::ToleranceOverrides& overrides_;
  size_t next_ = 0;
  std::vector<size_t> seen_;
};

}  // namespace

std::optional<Culprit> find_culprit(const ir::Function& function, const verify::Reference& reference,
                                    const verify::Trial& trial, runtime::Function& device,
                                    const verify::ReferenceOptions& options) {
  device.load(trial.arguments);
  Follower follower(function, reference, trial, device, options.tolerance);
  std::optional<Culprit> culprit;
  ir::interpreter::Options stepping = options.interpreter;
  stepping.after_kernel = [&](ir::Location location, const std::vector<Snapshot>& stored) {
    if (!culprit) culprit = follower.after_kernel(location, stored);
  };
  runtime::Arguments arguments = trial.arguments;
  verify::interpret(function, arguments, reference.inputs().is_blank(), stepping);
  return culprit;
}

}  // namespace tir2cl::driver
