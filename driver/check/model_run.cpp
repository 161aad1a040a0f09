#include "driver/check/model_run.h"

#include <algorithm>
#include <cmath>

#include "ir/layer.h"
#include "ir/walk.h"
#include "runtime/made_up_weights.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::driver {
namespace {

using runtime::Tensor;

/// For each memory that one layer writes, and that another reads or the caller gets: the layer that writes it last.
std::unordered_map<ir::Memory, std::string> find_layer_results(const ir::Function& function) {
  const std::unordered_set<ir::Parameter> parameters(function.parameters.begin(), function.parameters.end());
  std::unordered_map<ir::Memory, std::string> writers;
  std::unordered_set<ir::Memory> passed_on;
  ir::visit(function.body, [&](const ir::Stmt& stmt) {
    const auto* kernel = stmt->as<ir::Kernel>();
    if (kernel == nullptr) return;
    const ir::Footprint used = ir::footprint(kernel->body);
    for (const ir::Memory& memory : used.read) {
      if (const auto writer = writers.find(memory); writer != writers.end() && writer->second != kernel->layer)
        passed_on.insert(memory);
    }
    for (const ir::Memory& memory : used.written) writers[memory] = kernel->layer;
  });
  std::erase_if(writers, [&](const auto& entry) {
    return !passed_on.contains(entry.first) && !parameters.contains(entry.first);
  });
  return writers;
}

/// Elements that have not been written are all ones, as a device's are.
Tensor tensor_of(const ir::interpreter::Snapshot& snapshot, const ir::Bindings& sizes) {
  const runtime::DType dtype = *runtime::parse_dtype(to_string(snapshot.memory->type));
  runtime::Shape shape;
  for (const ir::Expr& extent : snapshot.memory->shape) {
    const bool is_known =
        !ir::contains(extent, [&](const ir::Expr& part) { return part->var && !sizes.contains(part->var); });
    shape.push_back(is_known ? ir::interpreter::evaluate(extent, sizes)->int_value : 0);
  }
  if (byte_size(dtype, shape) != snapshot.bytes.size())
    shape = {static_cast<int64_t>(snapshot.bytes.size() / byte_size(dtype))};
  Tensor tensor(dtype, std::move(shape));
  std::ranges::copy(snapshot.bytes, tensor.bytes.begin());
  for (size_t i = 0; i < tensor.bytes.size() && !snapshot.written.empty(); ++i) {
    if (snapshot.written[i / (tensor.bytes.size() / snapshot.written.size())] == 0) tensor.bytes[i] = std::byte{0xFF};
  }
  return tensor;
}

/// Whether no layer's values are large. Those of a `float16` then have room for outliers, and for a sum of squares.
bool is_in_range(const ModelRun& run) {
  constexpr double kLargestTypical = 16;
  return std::ranges::all_of(run.layers, [](const LayerValue& layer) {
    return !is_float(layer.values.dtype) ||
           (root_mean_square(layer.values) <= kLargestTypical && !verify::is_all_nan(layer.values));
  });
}

}  // namespace

double root_mean_square(const Tensor& tensor) {
  constexpr size_t kSamples = 16'381;
  const size_t size = tensor.size();
  double squares = 0;
  size_t count = 0;
  for (size_t i = 0; i < std::min(size, kSamples); ++i) {
    // A step of a large prime falls in with no axis.
    const double value = tensor.get(size <= kSamples ? i : i * 1'000'003 % size).to_double();
    if (!std::isfinite(value)) continue;
    squares += value * value;
    ++count;
  }
  return count == 0 ? 0 : std::sqrt(squares / static_cast<double>(count));
}

ModelRun run_in_interpreter(const ir::Function& function, const runtime::Arguments& arguments,
                            const std::vector<bool>& is_blank, ir::interpreter::Options options) {
  const auto results = find_layer_results(function);
  const ir::Bindings sizes = verify::with_sizes(options, function, arguments).sizes;
  ModelRun run;
  std::unordered_map<ir::Memory, size_t> positions;
  options.after_kernel = [&](ir::Location location, const std::vector<ir::interpreter::Snapshot>& stored) {
    for (const ir::interpreter::Snapshot& snapshot : stored) {
      const auto writer = results.find(snapshot.memory);
      if (writer == results.end()) continue;
      const auto [position, is_new] = positions.try_emplace(snapshot.memory, run.layers.size());
      if (is_new) run.layers.emplace_back();
      run.layers[position->second] = {
          writer->second, snapshot.memory->name, {}, location.line, tensor_of(snapshot, sizes)};
    }
  };
  runtime::Arguments updated = arguments;
  run.outcome = verify::interpret(function, updated, is_blank, options);
  const runtime::FunctionPlan signature = verify::signature_of(function);
  for (size_t i = 0; i < updated.tensors.size(); ++i)
    run.results.push_back(may_write(signature.params[i].access) ? std::move(updated.tensors[i]) : Tensor());
  return run;
}

ModelRun run_on_device(runtime::Function& function, const runtime::Arguments& arguments) {
  function.load(arguments);
  function.launch();
  const runtime::Schedule& schedule = function.schedule();
  const auto is_written = [&](size_t position) {
    return position >= schedule.param_count || may_write(schedule.variables[position].variable->access);
  };
  ModelRun run;
  std::vector<bool> is_seen(schedule.variables.size());
  for (const auto* launches : {&schedule.set_up, &schedule.launches}) {
    for (const runtime::ScheduledLaunch& launch : *launches) {
      for (const auto& arg : launch.args) {
        const size_t* position = std::get_if<size_t>(&arg);
        // The first launch that takes a temporary writes it.
        if (position == nullptr || !is_written(*position) || is_seen[*position]) continue;
        is_seen[*position] = true;
        run.layers.push_back({launch.step->layer, schedule.variables[*position].variable->name, launch.step->kernel,
                              launch.step->line, function.read(*position)});
      }
    }
  }
  for (size_t param = 0; param < schedule.param_count; ++param)
    run.results.push_back(is_written(param) ? function.read(param) : Tensor());
  return run;
}

void keep_only_layers(ModelRun& run, const runtime::FunctionPlan& plan) {
  std::set<std::string> bound;
  for (const runtime::Launch* launch : launches_in(plan)) bound.insert(ir::variable_of_layer(launch->layer));
  for (const runtime::Variable& param : plan.params) bound.insert(param.name);
  std::erase_if(run.layers, [&](const LayerValue& layer) { return !bound.contains(layer.name); });
}

runtime::Arguments make_model_arguments(const verify::InputMaker& inputs, runtime::Function* kernels) {
  runtime::Arguments arguments = inputs.make(verify::FloatInputs::Signed);
  std::vector<size_t> weights;
  for (size_t param = 0; param < arguments.tensors.size(); ++param) {
    if (inputs.is_drawn(param) && is_weight(inputs.signature(), param)) weights.push_back(param);
  }
  if (kernels == nullptr || weights.empty()) return arguments;
  // The first gain keeps the variance across a ReLU. Residual connections need less.
  for (const double gain : {2.0, 1.4, 1.0, 0.7, 0.5, 0.35, 0.25, 0.12, 0.06, 0.03}) {
    runtime::Arguments scaled = arguments;
    for (const size_t param : weights) {
      Tensor& tensor = scaled.tensors[param];
      tensor =
          random_weights(tensor.dtype, tensor.shape, runtime::seed_of_parameter(inputs.options().seed, param), gain);
    }
    ModelRun run = run_on_device(*kernels, scaled);
    keep_only_layers(run, kernels->plan());
    if (is_in_range(run)) return scaled;
  }
  return arguments;
}

}  // namespace tir2cl::driver
