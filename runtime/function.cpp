#include "runtime/function.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "runtime/launch/launcher.h"
#include "runtime/launch/storage.h"
#include "support/error.h"

namespace tir2cl::runtime {

class Function::State {
 public:
  State(std::shared_ptr<Device> owner, const Program& program, std::string_view name, FunctionOptions chosen)
      : device(std::move(owner)),
        plan(find_function(program.plan, name)),
        options(std::move(chosen)),
        launcher(*device, program, plan, options) {
    validate(plan);
    while (storage.size() < plan.params.size() + plan.temporaries.size()) storage.emplace_back(*device);
  }

  void prepare(const Bindings& wanted) {
    if (is_prepared && wanted == bindings) return;
    is_prepared = false;
    call_sizes.reset();
    // Memory that changes size is freed before its successor is allocated, unless a launch still holds it.
    launcher.unbind();
    schedule = make_schedule(plan, wanted);
    for (size_t index = 0; index < storage.size(); ++index)
      storage[index].resize(schedule.variables[index], index, options);
    launcher.bind(schedule, storage);
    bindings = wanted;
    is_prepared = true;
  }

  /// Whether the last call had the same types, shapes, scalars and sizes. This allocates nothing.
  bool is_prepared_for(std::span<const TensorView> args, const Bindings& sizes) const {
    if (!is_prepared || call_sizes != sizes || args.size() != plan.params.size()) return false;
    for (size_t index = 0; index < args.size(); ++index) {
      const Variable& param = plan.params[index];
      const TensorView& arg = args[index];
      if (arg.dtype != param.dtype || !std::ranges::equal(arg.shape, schedule.variables[index].shape)) return false;
      if (param.memory == MemoryKind::Scalar &&
          std::memcmp(arg.data, &bindings.at(param.name).bits, byte_size(arg.dtype)) != 0)
        return false;
    }
    return true;
  }

  State& prepared() {
    if (!is_prepared) throw InputError(fmt::format("`{}` has not been prepared", plan.name));
    return *this;
  }

  bool is_copied(size_t param) const {
    return plan.params[param].memory != MemoryKind::Scalar && !storage[param].is_attached();
  }

  const std::shared_ptr<Device> device;
  const FunctionPlan plan;
  const FunctionOptions options;
  std::mutex mutex;
  std::vector<Storage> storage;
  Schedule schedule;
  Launcher launcher;
  Bindings bindings;
  /// What `call` was given, if it was the last to prepare.
  std::optional<Bindings> call_sizes;
  bool is_prepared = false;
};

Function::Function(std::shared_ptr<Device> device, const Program& program, std::string_view name,
                   FunctionOptions options)
    : state_(std::make_unique<State>(std::move(device), program, name, std::move(options))) {}
Function::Function(Function&&) noexcept = default;
Function& Function::operator=(Function&&) noexcept = default;
Function::~Function() = default;

const FunctionPlan& Function::plan() const { return state_->plan; }
Device& Function::device() const { return *state_->device; }
const Schedule& Function::schedule() const { return state_->prepared().schedule; }
const KernelInfo& Function::kernel_info(size_t index) const { return state_->prepared().launcher.kernel_info(index); }

void Function::call(std::span<const TensorView> args, const Bindings& sizes) {
  const std::lock_guard lock(state_->mutex);
  if (!state_->is_prepared_for(args, sizes)) {
    prepare(bind_arguments(plan(), std::vector<std::optional<TensorView>>(args.begin(), args.end()), sizes));
    state_->call_sizes = sizes;
  }
  // Outputs go up too, since a function need not write all of one.
  for (size_t index = 0; index < args.size(); ++index) {
    if (state_->is_copied(index)) write(index, args[index].bytes());
  }
  launch();
  for (size_t index = 0; index < args.size(); ++index) {
    if (state_->is_copied(index) && may_write(plan().params[index].access)) read(index, args[index].bytes());
  }
}

std::vector<Tensor> Function::run(const Arguments& arguments) {
  const std::lock_guard lock(state_->mutex);
  load(arguments);
  launch();
  std::vector<Tensor> results;
  results.reserve(arguments.tensors.size());
  for (size_t index = 0; index < arguments.tensors.size(); ++index) results.push_back(read(index));
  return results;
}

void Function::prepare(const Bindings& bindings) { state_->prepare(bindings); }

void Function::load(const Arguments& arguments) {
  std::vector<std::optional<TensorView>> views;
  views.reserve(arguments.tensors.size());
  // Binding only looks at them.
  for (const Tensor& tensor : arguments.tensors) views.emplace_back(const_cast<Tensor&>(tensor).view());
  prepare(bind_arguments(plan(), views, arguments.bindings));
  for (size_t index = 0; index < views.size(); ++index) {
    if (state_->is_copied(index)) write(index, arguments.tensors[index].bytes);
  }
}

void Function::write(size_t variable, std::span<const std::byte> bytes) {
  state_->prepared().storage.at(variable).write(bytes);
}

void Function::read(size_t variable, std::span<std::byte> bytes) {
  state_->prepared().storage.at(variable).read(bytes);
}

Tensor Function::read(size_t variable) {
  const ScheduledVariable& sized = schedule().variables.at(variable);
  if (sized.variable->memory == MemoryKind::Scalar)
    return Tensor(state_->bindings.at(sized.variable->name).cast(sized.variable->dtype));
  Tensor tensor(sized.variable->dtype, sized.shape);
  read(variable, tensor.bytes);
  return tensor;
}

void Function::attach(size_t param, Handle memory) {
  if (plan().params.at(param).memory == MemoryKind::Scalar) {
    throw InputError(fmt::format("`{}` is a scalar, and has no memory", plan().params[param].name));
  }
  state_->storage[param].attach(memory);
  state_->is_prepared = false;
}

std::vector<StrayStore> Function::stray_stores() {
  std::vector<StrayStore> found;
  for (Storage& storage : state_->prepared().storage) {
    if (const std::optional<StrayStore> stray = storage.stray_store()) found.push_back(*stray);
  }
  return found;
}

void Function::launch() { state_->prepared().launcher.run(0, schedule().launches.size()); }

void Function::launch(size_t index) { state_->prepared().launcher.run(index, 1); }

std::vector<std::vector<LaunchTime>> Function::time(size_t calls) {
  const std::vector<LaunchTime> flat = state_->prepared().launcher.time(calls);
  std::vector<std::vector<LaunchTime>> times(calls);
  for (size_t index = 0; index < flat.size(); ++index) times[index / schedule().launches.size()].push_back(flat[index]);
  return times;
}

}  // namespace tir2cl::runtime
