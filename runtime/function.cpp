#include "runtime/function.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <mutex>

#include "runtime/hash.h"
#include "runtime/launch/arena.h"
#include "runtime/launch/launcher.h"
#include "runtime/launch/storage.h"
#include "support/error.h"

namespace tir2cl::runtime {

namespace {

/// What is known of the values that a constant parameter has on the device.
struct Constant {
  /// Nothing while it has no values.
  std::optional<Shape> shape;
  /// Nothing if it was written by other means than `call` and `set_constant`.
  std::optional<Digest> digest;
  bool is_read_by_set_up = false;
};

Digest digest_of(const TensorView& view) {
  return content_digest({static_cast<const char*>(view.data), view.bytes().size()});
}

}  // namespace

class Function::State {
 public:
  State(std::shared_ptr<Device> owner, const Program& program, std::string_view name, FunctionOptions chosen)
      : device(std::move(owner)),
        plan(find_function(program.plan, name)),
        options(std::move(chosen)),
        arena(*device),
        launcher(*device, program, plan, options),
        constants(plan.params.size()) {
    validate(plan);
    while (storage.size() < plan.params.size() + plan.temporaries.size()) storage.emplace_back(*device);
    std::set<std::string_view> taken;
    for (const Launch& launch : plan.set_up) {
      for (const KernelArg& arg : launch.args) {
        if (const auto* variable = std::get_if<std::string>(&arg)) taken.insert(*variable);
      }
    }
    for (size_t param = 0; param < constants.size(); ++param)
      constants[param].is_read_by_set_up = taken.contains(plan.params[param].name);
  }

  void prepare(const Bindings& wanted) {
    if (is_prepared && wanted == bindings) return;
    is_prepared = false;
    call_sizes.reset();
    // Memory that changes size is freed before its successor is allocated, unless a launch still holds it.
    launcher.unbind();
    schedule = make_schedule(plan, wanted);
    for (size_t index = 0; index < storage.size(); ++index) {
      const ScheduledVariable& sized = schedule.variables[index];
      if (Arena::holds(*sized.variable, options)) continue;
      const bool is_new = storage[index].resize(sized, index, options);
      if (!sized.variable->is_constant) continue;
      if (is_new) is_set_up = false;
      if (index < constants.size() && (is_new || constants[index].shape != sized.shape)) forget(index);
    }
    arena.resize(schedule, options, storage);
    launcher.bind(schedule, storage);
    bindings = wanted;
    is_prepared = true;
  }

  void forget(size_t param) {
    constants[param].shape.reset();
    constants[param].digest.reset();
    if (constants[param].is_read_by_set_up) is_set_up = false;
  }

  void write(size_t variable, std::span<const std::byte> bytes) {
    const bool is_constant = variable < constants.size() && plan.params[variable].is_constant;
    if (is_constant) forget(variable);
    storage.at(variable).write(bytes);
    if (is_constant) constants[variable].shape = schedule.variables[variable].shape;
  }

  /// Runs the set-up, unless its results are sure to be current.
  Launcher& set_up() {
    if (is_set_up) return launcher;
    launcher.set_up();
    is_set_up = true;
    for (size_t param = 0; param < constants.size(); ++param)
      is_set_up &= !constants[param].is_read_by_set_up || !storage[param].is_attached();
    return launcher;
  }

  /// Sets `views` to an entry per parameter. That of a constant which `args` leaves out has its shape and no data.
  void spread(std::span<const TensorView> args) {
    views.assign(args.begin(), args.end());
    const size_t left_out = std::ranges::count_if(plan.params, &Variable::is_constant);
    if (left_out == 0 || args.size() + left_out != plan.params.size()) return;
    views.clear();
    for (size_t param = 0, given = 0; param < plan.params.size(); ++param) {
      const Variable& variable = plan.params[param];
      if (!variable.is_constant) {
        views.emplace_back(args[given++]);
      } else if (const std::optional<Shape>& shape = constants[param].shape) {
        views.emplace_back(TensorView{variable.dtype, *shape});
      } else if (storage[param].is_attached()) {
        views.emplace_back();
      } else {
        throw InputError(fmt::format("the constant `{}` of `{}` has not been given values", variable.name, plan.name));
      }
    }
  }

  /// Whether the last call had the types, shapes and scalars of `views`, and these sizes.
  bool is_prepared_for(const Bindings& sizes) const {
    if (!is_prepared || call_sizes != sizes || views.size() != plan.params.size()) return false;
    for (size_t index = 0; index < views.size(); ++index) {
      const Variable& param = plan.params[index];
      const std::optional<TensorView>& arg = views[index];
      if (!arg) continue;
      if (arg->dtype != param.dtype || !std::ranges::equal(arg->shape, schedule.variables[index].shape)) return false;
      if (param.memory == MemoryKind::Scalar &&
          std::memcmp(arg->data, &bindings.at(param.name).bits, byte_size(arg->dtype)) != 0)
        return false;
    }
    return true;
  }

  /// With the same shapes and scalars as the last call, this allocates nothing.
  RunResult call(std::span<const TensorView> args, const Bindings& sizes) {
    spread(args);
    if (!is_prepared_for(sizes)) {
      prepare(bind_arguments(plan, views, sizes));
      call_sizes = sizes;
    }
    writes.clear();
    reads.clear();
    for (size_t index = 0; index < views.size(); ++index) {
      if (!is_copied(index)) continue;
      const Variable& param = plan.params[index];
      if (param.is_constant) {
        if (args.size() == views.size()) update_constant(index, *views[index]);
        continue;
      }
      // Other outputs go up too, since a function need not write all of one.
      if (!param.is_result) writes.push_back(storage[index].begin_write(views[index]->bytes()));
      if (may_write(param.access)) reads.push_back(storage[index].begin_read(views[index]->bytes()));
    }
    RunResult result = set_up().call(writes, reads);
    for (size_t index = 0; index < views.size(); ++index) {
      if (is_copied(index) && may_write(plan.params[index].access)) storage[index].end_read(views[index]->bytes());
    }
    return result;
  }

  void update_constant(size_t param, const TensorView& values) {
    const Digest digest = digest_of(values);
    if (constants[param].digest == digest) return;
    forget(param);
    storage[param].write(values.bytes());
    constants[param].shape.emplace(values.shape.begin(), values.shape.end());
    constants[param].digest = digest;
  }

  /// Needs none of the other arguments, so that it can come before the first call.
  void set_constant(size_t param, const TensorView& values) {
    const Variable& variable = plan.params.at(param);
    if (!variable.is_constant)
      throw InputError(fmt::format("`{}` is not a constant of `{}`", variable.name, plan.name));
    const Bindings sizes = bind_arguments({plan.name, {variable}}, std::array{std::optional(values)});
    const ScheduledVariable sized{&variable, evaluate(variable.shape, sizes), evaluate(variable.image, sizes)};
    if (constants[param].shape != sized.shape) {
      is_prepared = false;
      launcher.unbind();
      forget(param);
      storage[param].resize(sized, param, options);
    }
    update_constant(param, values);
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
  Arena arena;
  Schedule schedule;
  Launcher launcher;
  Bindings bindings;
  /// What `call` was given, if it was the last to prepare.
  std::optional<Bindings> call_sizes;
  /// An entry per parameter, of which only those of constants are used.
  std::vector<Constant> constants;
  bool is_prepared = false;
  bool is_set_up = false;
  /// Of the current call. They are members so that their room serves the next one.
  std::vector<std::optional<TensorView>> views;
  std::vector<Copy> writes, reads;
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
  state_->call(args, sizes);
}

double Function::timed_call(std::span<const TensorView> args, const Bindings& sizes) {
  const std::lock_guard lock(state_->mutex);
  const auto start = std::chrono::steady_clock::now();
  const RunResult result = state_->call(args, sizes);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  return result.times.empty() ? taken.count() : result.times[0].duration;
}

void Function::set_constant(size_t param, const TensorView& values) {
  const std::lock_guard lock(state_->mutex);
  state_->set_constant(param, values);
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

void Function::write(size_t variable, std::span<const std::byte> bytes) { state_->prepared().write(variable, bytes); }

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
  state_->forget(param);
  state_->is_prepared = false;
}

std::vector<StrayStore> Function::stray_stores() {
  std::vector<StrayStore> found;
  for (Storage& storage : state_->prepared().storage) {
    if (const std::optional<StrayStore> stray = storage.stray_store()) found.push_back(*stray);
  }
  return found;
}

void Function::launch() { state_->prepared().set_up().run(0, schedule().launches.size()); }

void Function::launch(size_t index) {
  if (index >= schedule().launches.size()) throw InputError("the schedule has no such launch");
  state_->set_up().run(index, 1);
}

std::vector<std::vector<LaunchTime>> Function::time(size_t calls) {
  const std::vector<LaunchTime> flat = state_->prepared().set_up().time(calls);
  std::vector<std::vector<LaunchTime>> times(calls);
  for (size_t index = 0; index < flat.size(); ++index) times[index / schedule().launches.size()].push_back(flat[index]);
  return times;
}

}  // namespace tir2cl::runtime
