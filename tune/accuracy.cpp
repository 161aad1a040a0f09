// The error of an output is the root mean square of its differences from `float64`, beside that of its values. A few
// thousand elements settle that figure, so the stages that write the results are cut down to so many, with their
// reductions left whole. The interpreter then needs a moment even for the largest product.

#include "tune/accuracy.h"

#include <chrono>
#include <cmath>

#include "graph/plain.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "tune/proving.h"
#include "tune/whole_check.h"
#include "verify/comparison/interpret.h"
#include "verify/widen.h"

namespace tir2cl::tune {
namespace {

constexpr int64_t kSampledElements = 2048;
/// Between two equally good orders of a sum, the errors of so many elements differ by less than this factor.
constexpr double kChance = 1.25;
/// Sums of `float32` stay below this error in any order.
constexpr double kNegligibleError = 1e-4;
/// A device is wrong if its error is above this, and also that many times the interpreter's.
constexpr double kGrossError = 0.1;
constexpr double kBeyondRounding = 4;
/// The results in `float64` get this share of the time, and at least that many seconds.
constexpr double kShareOfTime = 0.2;
constexpr double kLeastSeconds = 2;

/// The function of the graph, in which each stage that no other reads keeps only its first points.
ir::Function sampled(graph::Graph graph, const schedule::Sizes& sizes) {
  const auto read = footprint(graph::plain_function(graph).body).read;
  graph::for_each_leaf(graph.nodes, [&](graph::Node& node) {
    auto* stage = std::get_if<graph::Stage>(&node);
    const auto is_read = [&](const graph::Output& output) { return read.contains(output.tensor); };
    if (stage == nullptr || std::ranges::any_of(stage->outputs, is_read)) return;
    int64_t wanted = kSampledElements;
    for (auto axis = stage->axes.rbegin(); axis != stage->axes.rend(); ++axis) {
      const int64_t kept = std::clamp<int64_t>(sizes.evaluate(axis->extent), 1, wanted);
      axis->extent = binary(ir::Op::Min, axis->extent, wanted);
      wanted = (wanted + kept - 1) / kept;
    }
  });
  return graph::plain_function(graph);
}

/// Whether any arguments of the right shapes are valid, since all kernels are stages whose indices come from no tensor.
bool takes_any_values(const ir::Function& function, const graph::Graph& graph) {
  bool has_opaque_kernel = false;
  graph::for_each_opaque(graph.nodes,
                         [&](const graph::Opaque& each) { has_opaque_kernel |= ir::holds<ir::Kernel>({each.stmt}); });
  return !has_opaque_kernel && !is_steered_by_data(function);
}

}  // namespace

Accuracy::Accuracy(const Task& task, const graph::Graph& graph, const runtime::Arguments& timed,
                   const ir::interpreter::Options& options)
    : task_(task) {
  std::map<std::string, int64_t> timed_sizes;
  for (const ir::Var& size : task.function.sizes) {
    if (timed.bindings.contains(size->name)) timed_sizes[size->name] = timed.bindings.at(size->name).to_integer();
  }
  std::vector all_sizes{timed_sizes};
  graph::for_each_stage(graph.nodes, [&](const graph::Stage& stage) {
    std::map<std::string, int64_t> own = stage.typical_sizes;
    own.insert(timed_sizes.begin(), timed_sizes.end());
    if (std::ranges::count(all_sizes, own) == 0) all_sizes.push_back(std::move(own));
  });
  try {
    if (!takes_any_values(task.function, graph)) {
      add_sample(task.function, timed, options);
      return;
    }
    for (const std::map<std::string, int64_t>& sizes : all_sizes) {
      verify::InputOptions inputs = task.reference.inputs;
      if (sizes != timed_sizes) inputs.given.clear();
      for (const auto& [name, value] : sizes)
        inputs.sizes[name] = runtime::Scalar::from_integer(runtime::DType::Int64, value);
      const verify::InputMaker maker(verify::signature_of(task.function), std::move(inputs));
      add_sample(sampled(graph, {sizes, 1}), maker.make(verify::FloatInputs::Signed), options);
    }
  } catch (const Cancelled&) {
    // The samples so far stand.
  }
}

void Accuracy::add_sample(const ir::Function& function, runtime::Arguments arguments,
                          const ir::interpreter::Options& options) {
  const verify::Tensors precise = verify::interpret_widened(verify::to_float64(function), arguments, options);
  Sample sample{function, std::move(arguments)};
  bool has_elements = false;
  for (size_t param = 0; param < precise.size(); ++param) {
    auto& elements = sample.elements.emplace_back();
    if (precise[param].dtype != runtime::DType::Float64) continue;
    for (size_t i = 0, size = precise[param].size(); i < size; ++i) {
      const double value = precise[param].get(i).to_double();
      if (std::isfinite(value) && value != sample.arguments.tensors[param].get(i).to_double())
        elements.emplace_back(i, value);
    }
    has_elements |= !elements.empty();
  }
  if (has_elements) samples_.push_back(std::move(sample));
}

double Accuracy::Sample::error_of(const verify::Tensors& actual) const {
  double worst = 0;
  for (size_t param = 0; param < elements.size(); ++param) {
    double differences = 0;
    double values = 0;
    for (const auto& [position, value] : elements[param]) {
      // A result that has overflowed counts as wholly wrong.
      const double result = actual[param].get(position).to_double();
      differences += std::pow(std::isfinite(result) ? result - value : value, 2);
      values += value * value;
    }
    if (values > 0) worst = std::max(worst, std::sqrt(differences / values));
  }
  return worst;
}

double Accuracy::inherent_error(const Sample& sample) const {
  runtime::Arguments results = sample.arguments;
  verify::interpret(sample.function, results, std::vector<bool>(results.tensors.size()), task_.reference.interpreter);
  return sample.error_of(results.tensors);
}

std::vector<Errors> Accuracy::measure(runtime::Function& plain, runtime::Function& tuned, std::mutex& turn) const {
  std::vector<Errors> all;
  for (const Sample& sample : samples_) {
    size_t count = 0;
    for (const auto& elements : sample.elements) count += elements.size();
    const double plain_error = sample.error_of(run(plain, sample.arguments, turn));
    // Where the whole function was too large to interpret, nothing else would notice.
    if (plain_error > kGrossError && plain_error > kBeyondRounding * inherent_error(sample))
      throw wrong_before_tuning(task_.function, plain);
    all.push_back({plain_error, sample.error_of(run(tuned, sample.arguments, turn)), count});
  }
  return all;
}

ir::interpreter::Options within_share_of_time(const Task& task) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::duration<double> share(std::max(task.seconds * kShareOfTime, kLeastSeconds));
  ir::interpreter::Options options = task.reference.interpreter;
  options.cancelled = [&task, share, start = Clock::now()] { return task.cancelled() || Clock::now() - start > share; };
  return options;
}

bool has_lost_accuracy(const Errors& errors) {
  // The errors of few elements scatter more.
  const double scatter = std::sqrt(std::max(kSampledElements / static_cast<double>(errors.elements), 1.0));
  return errors.tuned > std::max(errors.plain * (1 + (kChance - 1) * scatter), kNegligibleError);
}

}  // namespace tir2cl::tune
