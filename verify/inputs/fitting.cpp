#include "verify/inputs/fitting.h"

#include <algorithm>
#include <set>

#include "ir/walk.h"
#include "verify/comparison/interpret.h"
#include "verify/inputs/cost.h"
#include "verify/inputs/sizes.h"

namespace tir2cl::verify {
namespace {

using ir::interpreter::Finding;

constexpr int64_t kSegments = 4;
/// A loop that a made-up count leaves endless should not hold the search up for long.
constexpr double kWhileSeconds = 0.5;

/// The largest tile that a size is made to pass, and the effort that this may take.
constexpr int64_t kLargestTile = 4096;
constexpr double kMostEffort = 1 << 25;

/// The position of a size among the inputs of Roles.
size_t position_of(const std::string& size, const ir::Function& function, const InputMaker& inputs) {
  const auto symbolic = std::ranges::find(function.sizes, size, [](const ir::Var& var) { return var->name; });
  if (symbolic == function.sizes.end()) return runtime::find_param(inputs.signature(), size);
  return function.parameters.size() + (symbolic - function.sizes.begin());
}

/// Counts what the sanitiser finds as the inputs change.
class Fitter {
 public:
  Fitter(const ir::Function& function, const Roles& roles, ir::interpreter::Options options, InputMaker& inputs)
      : function_(function), roles_(roles), options_(std::move(options)), inputs_(inputs) {
    options_.while_seconds = std::min(options_.while_seconds, kWhileSeconds);
  }

  void fit_sizes() {
    std::set<std::string> segment_counts;
    for (size_t param = 0; param < params(); ++param) {
      if (roles_.offsets.contains(param) && inputs_.is_drawn(param))
        collect_names(inputs_.signature().params[param].shape[0], segment_counts);
    }
    const ChosenSizes chosen = inputs_.chosen_sizes();
    for (const auto& [name, value] : chosen) {
      if (segment_counts.contains(name)) inputs_.set_size(name, kSegments);
    }
    start_modestly();
    meet_assertions_together();
    for (const auto& [name, value] : chosen) {
      const size_t input = position_of(name, function_, inputs_);
      const bool bounds_nothing = !(roles_.counts | roles_.conditions).contains(input);
      if (roles_.asserted.contains(input)) choose_size(name, true);
      if (bounds_nothing && roles_.indices.contains(input)) choose_size(name, false);
    }
    make_room_for_scatters();
  }

  void fit_integers() {
    start_modestly();
    // Offsets come first, since until they have grown, little runs that would show the limits of the others.
    for (const bool wants_offsets : {true, false}) {
      for (size_t param = 0; param < params(); ++param) {
        if (!is_made_up_integer(param) || roles_.offsets.contains(param) != wants_offsets) continue;
        if (roles_.indices.contains(param) || wants_offsets) grow(param);
      }
    }
    // Offsets that stop short leave an output unwritten. A read outside some other table is the lesser evil.
    for (size_t param = 0; param < params(); ++param) {
      const auto is_its_gap = [&](const Finding& finding) {
        return finding.kind == Finding::OutputUnwritten && roles_.causes(finding).contains(param);
      };
      if (is_made_up_integer(param) && roles_.offsets.contains(param) &&
          count_findings(inputs_.make(FloatInputs::Signed), is_its_gap) > 0)
        grow(param, true);
    }
  }

 private:
  size_t params() const { return function_.parameters.size(); }
  runtime::DType dtype(size_t param) const { return inputs_.signature().params[param].dtype; }
  bool is_scalar(size_t param) const { return std::holds_alternative<ir::Var>(function_.parameters[param]); }
  bool is_made_up_integer(size_t param) const { return inputs_.is_drawn(param) && !is_float(dtype(param)); }
  int64_t least(size_t param) const { return (roles_.divisors | roles_.counts).contains(param) ? 1 : 0; }

  template <class F>
  size_t count_findings(runtime::Arguments arguments, F&& counts) const {
    return std::ranges::count_if(interpret(function_, arguments, inputs_.is_blank(), options_).findings, counts);
  }

  size_t count_failed_assertions() const {
    return count_findings(inputs_.make(FloatInputs::Signed),
                          [](const Finding& finding) { return finding.kind == Finding::FailedAssertion; });
  }

  /// Values that are valid for nearly any function, from which each parameter grows in its turn.
  void start_modestly() {
    for (size_t param = 0; param < params(); ++param) {
      if (!is_made_up_integer(param)) continue;
      const std::set<int64_t>& landmarks = roles_.landmarks(param);
      if (roles_.offsets.contains(param)) {
        inputs_.set_integers(param, {0, 1, IntegerInputs::Ascending});
      } else if (roles_.indices.contains(param)) {
        inputs_.set_integers(param, {least(param), least(param)});
      } else if ((roles_.divisors | roles_.counts).contains(param)) {
        inputs_.set_integers(param, {1, is_scalar(param) ? 3 : 9});
      } else if (is_scalar(param) && landmarks.contains(1)) {
        inputs_.set_integers(param, {1, 1});  // A flag, which is best tried switched on.
      }
    }
    for (size_t param = 0; param < params(); ++param) {
      if (is_made_up_integer(param) && is_scalar(param) && roles_.asserted.contains(param)) meet_assertion(param);
    }
  }

  void meet_assertion(size_t param) {
    if (count_failed_assertions() == 0) return;
    const InputMaker before = inputs_;
    for (const int64_t landmark : roles_.landmarks(param)) {
      for (const int64_t value : {landmark, landmark + 1, landmark - 1}) {
        inputs_.set_integers(param, {value, value});
        if (count_failed_assertions() == 0) return;
      }
    }
    inputs_ = before;
  }

  /// Most assertions on sizes want them equal, or a multiple of a tile.
  void meet_assertions_together() {
    const InputMaker before = inputs_;
    if (before.chosen_sizes().empty() || roles_.asserted.empty() || count_failed_assertions() == 0) return;
    for (const int64_t value : {37, 64, 1}) {
      for (const auto& size : before.chosen_sizes()) inputs_.set_size(size.first, value);
      if (count_failed_assertions() == 0) return;
    }
    inputs_ = before;
  }

  /// The values that a function may take for granted: its constants, what its threads cover, and the other sizes.
  std::set<int64_t> likely_sizes(size_t input) const {
    constexpr int64_t kLargest = 4096;
    std::set<int64_t> values = roles_.landmarks(input);
    const auto add_extent = [&](const ir::Expr& extent) {
      for (const int64_t lanes : {1, 2, 4, 8})
        values.insert(std::min(as_int(extent).value_or(0), kLargest + 1) * lanes);
    };
    ir::visit(function_.body, [&](const ir::Stmt& stmt) {
      if (stmt->as<ir::For>() || stmt->as<ir::Kernel>()) for_each_expr(stmt, add_extent);
      if (const auto* assertion = stmt->as<ir::Assert>()) ir::visit(assertion->condition, add_extent);
    });
    for (const auto& [name, value] : inputs_.options().sizes) values.insert(value.to_integer());
    std::erase_if(values, [](int64_t value) { return value < 1 || value > kLargest; });
    return values;
  }

  void choose_size(const std::string& name, bool only_assertions) {
    const size_t input = position_of(name, function_, inputs_);
    const auto count_faults = [&] {
      if (only_assertions) return count_failed_assertions();
      return count_findings(inputs_.make(FloatInputs::Signed), [&](const Finding& finding) {
        return finding.kind != Finding::ReadBlank && roles_.causes(finding).contains(input);
      });
    };
    std::pair best(count_faults(), inputs_.options().sizes.at(name).to_integer());
    for (const int64_t value : likely_sizes(input)) {
      if (best.first == 0) break;
      inputs_.set_size(name, value);
      if (const size_t faults = count_faults(); faults < best.first) best = {faults, value};
    }
    inputs_.set_size(name, best.second);
  }

  /// A scatter needs a place for each of its indices. Where there are too few, a size that may count them grows.
  void make_room_for_scatters() {
    const ChosenSizes chosen = inputs_.chosen_sizes();
    if (chosen.size() < 2) return;
    for (size_t param = 0; param < params(); ++param) {
      if (!is_made_up_integer(param) || is_scalar(param) || !roles_.indices.contains(param)) continue;
      if ((roles_.offsets | roles_.counts).contains(param)) continue;
      const auto races = [&] {
        return count_findings(inputs_.make(FloatInputs::Signed), [&](const Finding& finding) {
                 return finding.kind == Finding::Race && roles_.causes(finding).contains(param);
               }) > 0;
      };
      const auto races_when_spread = [&] {
        grow(param);
        return races();
      };
      if (!races() || !races_when_spread()) continue;
      const auto indices = static_cast<int64_t>(byte_size(runtime::DType::UInt8, inputs_.shape(param)));
      for (const auto& [name, value] : chosen) {
        const InputMaker before = inputs_;
        if (value >= indices || roles_.asserted.contains(position_of(name, function_, inputs_))) continue;
        inputs_.set_size(name, indices + value);
        if (!races_when_spread()) break;
        inputs_ = before;
      }
    }
    start_modestly();
  }

  /// An index runs to one less than some axis, and offsets to the axis itself.
  std::set<int64_t> likely_limits(size_t param) const {
    const bool is_offsets = roles_.offsets.contains(param);
    const bool reaches_the_end = is_offsets || roles_.counts.contains(param);
    std::set<int64_t> limits = {is_offsets ? 1 : least(param), 1, 3, 7};
    for (size_t other = 0; other < params(); ++other) {
      for (const int64_t extent : inputs_.shape(other)) limits.insert(reaches_the_end ? extent : extent - 1);
    }
    // One index may span several axes, as a position in a paged cache does, and a scatter needs one for each element.
    if (!reaches_the_end)
      limits.insert(static_cast<int64_t>(byte_size(runtime::DType::UInt8, inputs_.shape(param))) - 1);
    std::erase_if(limits, [&](int64_t limit) { return limit < least(param) || limit > range_of(dtype(param)).high; });
    return limits;
  }

  /// Finds the furthest limit at which the sanitiser has no more to say than at the nearest.
  void grow(size_t param, bool allows_reads_outside = false) {
    const bool is_offsets = roles_.offsets.contains(param);
    const bool is_count = roles_.counts.contains(param);
    runtime::Arguments arguments = inputs_.make(FloatInputs::Signed);
    const auto count_faults = [&](int64_t limit) {
      inputs_.set_integers(
          param, is_offsets ? IntegerInputs{0, limit, IntegerInputs::Ascending} : IntegerInputs{limit, limit});
      set_argument(inputs_.signature(), param, inputs_.draw(param), arguments);
      return count_findings(arguments, [&](const Finding& finding) {
        if (finding.kind == Finding::Race) return is_count && !is_offsets;
        if (finding.kind == Finding::ReadOutside) return !allows_reads_outside;
        return finding.kind != Finding::OutputUnwritten && finding.kind != Finding::ReadBlank &&
               finding.kind != Finding::ReadUnwritten;
      });
    };
    const std::set<int64_t> limits = likely_limits(param);
    const size_t unavoidable = count_faults(*limits.begin());
    const auto fits = [&](int64_t limit) { return count_faults(limit) <= unavoidable; };
    const int64_t limit = *std::prev(std::partition_point(std::next(limits.begin()), limits.end(), fits));
    if (is_offsets) return inputs_.set_integers(param, {0, limit, IntegerInputs::Ascending});
    if (!is_scalar(param))
      return inputs_.set_integers(param,
                                  {least(param), limit, is_count ? IntegerInputs::Uniform : IntegerInputs::Distinct});
    // Two scalars that choose a source and a target should not choose the same.
    const int64_t value = is_count ? limit : limit - scalars_grown_++ % (limit - least(param) + 1);
    inputs_.set_integers(param, {value, value});
  }

  const ir::Function& function_;
  const Roles& roles_;
  ir::interpreter::Options options_;
  InputMaker& inputs_;
  int64_t scalars_grown_ = 0;
};

}  // namespace

InputMaker inputs_for(const ir::Function& function, const InputOptions& options) {
  runtime::FunctionPlan signature = signature_of(function);
  // An accumulator is read too. Only a run shows whether that is before it is written.
  for (runtime::Variable& param : signature.params) {
    if (may_write(param.access) && param.memory != runtime::MemoryKind::Scalar) param.access = runtime::Access::Write;
  }
  return {std::move(signature), options};
}

void fit_sizes(const ir::Function& function, const Roles& roles, const ir::interpreter::Options& options,
               InputMaker& inputs) {
  Fitter(function, roles, options, inputs).fit_sizes();
}

std::optional<ChosenSizes> sizes_past_one_tile(const ir::Function& function, const Roles& roles,
                                               const InputMaker& inputs) {
  InputMaker grown = inputs;
  for (const auto& [name, value] : inputs.chosen_sizes()) {
    if (roles.asserted.contains(position_of(name, function, inputs))) continue;
    // What is left over keeps the last tile partly empty.
    for (int64_t tile = 32; tile <= kLargestTile; tile *= 2) {
      const InputMaker larger = resized(grown, {{name, tile + value}});
      const Cost cost = cost_of(function, larger);
      if (cost.elements > kMostElements || cost.effort() > kMostEffort) break;
      const auto stays = [](double before, double after) { return before > 1 || after == 1; };
      if (!std::ranges::equal(cost_of(function, grown).extents, cost.extents, stays)) grown = larger;
    }
  }
  if (grown.chosen_sizes() == inputs.chosen_sizes()) return std::nullopt;
  return grown.chosen_sizes();
}

void fit_integers(const ir::Function& function, const Roles& roles, const ir::interpreter::Options& options,
                  InputMaker& inputs) {
  Fitter(function, roles, options, inputs).fit_integers();
}

}  // namespace tir2cl::verify
