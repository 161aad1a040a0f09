// Makes one function of a model's calls. Each TIR function has been read once, and is copied for each call:
//
//   relu(x, lv)                def main(x, output):
//   add(lv, x, gv)       =>        lv = T.alloc_buffer(...)
//   return gv                      kernel: lv[i] = T.max(x[i], 0)
//                                  kernel: output[i] = lv[i] + x[i]
//
// A result is laid out as the function that computes it says. Where another function wants it in another scope, or the
// model returns a tensor that no call writes, a kernel copies it.

#include <fmt/core.h>

#include <algorithm>

#include "frontend/relax/dataflow.h"
#include "frontend/relax/instance.h"
#include "frontend/relax/shapes.h"
#include "frontend/script/functions.h"
#include "frontend/script/textures.h"
#include "frontend/script/typing.h"
#include "frontend/script/unscheduled.h"
#include "ir/build.h"
#include "ir/layer.h"
#include "ir/verify.h"

namespace tir2cl::frontend::relax {
namespace {

using namespace ir;

Memory share(MemoryNode node) { return std::make_shared<const MemoryNode>(std::move(node)); }

/// Whether an element of one tensor lies where the same element of the other does.
bool is_same_layout(const MemoryNode& a, const MemoryNode& b) {
  const auto extents = [](const Image& image) { return Exprs{image.width, image.height, image.layers}; };
  if (a.scope != b.scope) return false;
  return a.scope != Scope::Texture || (a.image.is_array == b.image.is_array && a.image.lanes == b.image.lanes &&
                                       is_same_shape(extents(a.image), extents(b.image)));
}

/// A memory, and its shape and image as a parameter would have them. The two differ for a temporary texture.
struct Placed {
  Memory memory;
  MemoryNode layout;

  /// The indices of the element at `point` of a view with that `shape`.
  Exprs indices(const Exprs& shape, Exprs point) const {
    const bool is_texture = layout.scope == Scope::Texture;
    if (point.empty() || !is_same_shape(shape, layout.shape)) {
      Expr flat = int32(0);
      for (size_t axis = 0; axis < point.size(); ++axis) flat = flat * shape[axis] + point[axis];
      if (!is_texture) return {flat};
      point.resize(layout.shape.size());
      for (size_t axis = point.size(); axis-- > 0; flat = floor_div(flat, layout.shape[axis]))
        point[axis] = axis > 0 ? floor_mod(flat, layout.shape[axis]) : flat;
    }
    return is_texture ? texel_of_indices(layout, layout.shape, point) : point;
  }
};

/// What the calls of one TIR function have in common.
struct Callee {
  std::unordered_set<Memory> written;
  /// The parameters that are read as another type than their own.
  std::unordered_set<Memory> reinterpreted;
};

class Linker {
 public:
  Linker(Dataflow flow, Budget& budget)
      : flow_(std::move(flow)),
        budget_(budget),
        function_(flow_.function),
        places_(flow_.data.size()),
        outputs_(flow_.results.size()) {
    for (size_t i = 0; i < outputs_.size(); ++i) names_.insert(output_name(i));
    // Weights are found by the names of the parameters and constants, so those are the ones to keep theirs.
    const auto is_given = [](const Data& data) {
      return data.origin == Data::Parameter || data.origin == Data::Metadata;
    };
    for (const Data& data : flow_.data) {
      if (is_given(data)) names_.insert(data.name);
    }
    for (size_t i = 0; i < flow_.data.size(); ++i) {
      std::string& name = flow_.data[i].name;
      while (!is_given(flow_.data[i]) && !names_.insert(name).second) name += fmt::format("_{}", i);
      if (const Memory& memory = flow_.data[i].memory) places_[i] = {memory, *memory};
    }
    for (size_t i = 0; i < flow_.results.size(); ++i) {
      if (const auto* tensor = std::get_if<Tensor>(&flow_.results[i].value)) returned_.try_emplace(tensor->data, i);
    }
  }

  Function link() {
    for (const Layer& layer : flow_.layers) {
      add(layer);
      pay_for_new_statements(layer.location);
    }
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (!outputs_[i]) copy_result(i);
      pay_for_new_statements(flow_.results[i].location);
      function_.parameters.emplace_back(outputs_[i]);
    }
    for (const auto& [number, memory] : constants_) function_.parameters.emplace_back(memory);
    verify(function_);
    return std::move(function_);
  }

 private:
  static std::string output_name(size_t position) {
    return position == 0 ? "output" : fmt::format("output_{}", position);
  }

  void pay_for_new_statements(Location location) {
    size_t launches = 0;
    size_t operations = 0;
    visit(Block(function_.body.begin() + paid_, function_.body.end()), [&](const Stmt& stmt) {
      launches += stmt->as<Kernel>() != nullptr ? 1 : 0;
      if (const auto* alloc = stmt->as<Alloc>()) operations += operations_in(alloc->memory->shape);
      if (const auto* assertion = stmt->as<Assert>()) operations += assertion->message.size();
      for_each_expr(stmt, [&](const Expr& expr) { operations += expr->size; });
    });
    paid_ = std::ssize(function_.body);
    budget_.spend(Budget::Launches, launches, location);
    budget_.spend(Budget::Operations, operations, location);
  }

  const Callee& study(const Function& function, Location location) {
    const auto [entry, is_new] = callees_.try_emplace(&function);
    Callee& callee = entry->second;
    if (!is_new) return callee;
    if (returns_early(function.body))
      throw ProgramError(location, fmt::format("`{}` returns before its end, so it cannot be inlined", function.name));
    visit_accesses(function.body, [&](const Access& access) {
      if (access.is_write) callee.written.insert(access.memory);
      if (access.type.element() != access.memory->type) callee.reinterpreted.insert(access.memory);
    });
    return callee;
  }

  /// The shape of an argument, as far as the parameter tells its axes apart.
  static std::optional<Exprs> shape_for(const Memory& formal, const Tensor& tensor) {
    return tensor.shape && formal->shape.size() == 1 && tensor.shape->size() != 1 ? flattened(*tensor.shape)
                                                                                  : tensor.shape;
  }

  void bind_sizes(const Layer& layer, const Function& callee, Instance& instance) {
    for (size_t i = 0; i < layer.arguments.size(); ++i) {
      const auto& [value, location] = layer.arguments[i];
      const auto* var = std::get_if<Var>(&callee.parameters[i]);
      if ((var != nullptr) != std::holds_alternative<Expr>(value)) {
        throw ProgramError(location, fmt::format("`{}` takes a {} as its parameter {}", callee.name,
                                                 var != nullptr ? "scalar" : "tensor", i));
      }
      if (var != nullptr) instance.bind(*var, convert((*var)->type, std::get<Expr>(value), location));
    }
    for (size_t i = 0; i < layer.arguments.size(); ++i) {
      const auto* formal = std::get_if<Memory>(&callee.parameters[i]);
      const auto shape =
          formal != nullptr ? shape_for(*formal, std::get<Tensor>(layer.arguments[i].value)) : std::nullopt;
      for (size_t axis = 0; shape && axis < std::min(shape->size(), (*formal)->shape.size()); ++axis) {
        const Var& size = without_cast((*formal)->shape[axis])->var;
        if (size && !instance.is_bound(size)) instance.bind(size, (*shape)[axis]);
      }
    }
    for (const Var& size : callee.sizes) {
      if (!instance.is_bound(size))
        throw ProgramError(layer.location,
                           fmt::format("no argument gives `{}` its size `{}`", callee.name, size->name));
    }
  }

  void add(const Layer& layer) {
    const Function& callee = *layer.callee->result;
    const Callee& facts = study(callee, layer.location);
    Instance instance(names_);
    bind_sizes(layer, callee, instance);
    for (size_t i = 0; i < layer.arguments.size(); ++i) {
      const auto* formal = std::get_if<Memory>(&callee.parameters[i]);
      if (formal == nullptr) continue;
      const Tensor& tensor = std::get<Tensor>(layer.arguments[i].value);
      const MemoryNode wanted = instance.specialise(*formal);
      const Location location = layer.arguments[i].location;
      budget_.spend(Budget::Operations, operations_in(wanted.shape), location);
      check_argument(callee, wanted, {tensor.data, shape_for(*formal, tensor)}, location);
      const Data& data = flow_.data[tensor.data];
      const bool is_written = facts.written.contains(*formal);
      if (data.value && !is_written && !facts.reinterpreted.contains(*formal)) {
        instance.bind(*formal, data.value);
        continue;
      }
      if (!places_[tensor.data].memory && !data.value) place(tensor.data, wanted);
      const Placed& placed = places_[tensor.data];
      const bool fits = placed.memory && is_same_layout(placed.layout, wanted);
      const bool is_result = data.origin == Data::Computed && std::ranges::count(layer.results, i) > 0;
      if (is_written && (!fits || !is_result)) {
        throw ProgramError(location, fmt::format("`{}` writes `{}`, which {}", callee.name, data.name,
                                                 is_result ? "lies in another scope" : "is not a result of a call"));
      }
      instance.bind(*formal, fits ? placed.memory : copy_for(layer, tensor.data, wanted));
    }
    append(function_.body, instance.copy(callee.body, layer.name));
  }

  void check_argument(const Function& callee, const MemoryNode& wanted, const Tensor& tensor, Location location) {
    Data& data = flow_.data[tensor.data];
    if (!data.type) data.type = wanted.type;
    const auto mismatch = [&](const std::string& formal, const std::string& actual) {
      return fmt::format("`{}` takes {} for `{}`, but `{}` is {}", callee.name, formal, wanted.name, data.name, actual);
    };
    if (data.type != wanted.type) throw ProgramError(location, mismatch(to_string(wanted.type), to_string(*data.type)));
    const Placed& placed = places_[tensor.data];
    if (!tensor.shape && !placed.memory) return;
    const Exprs actual = tensor.shape ? *tensor.shape : placed.layout.shape;
    if (is_same_shape(actual, wanted.shape)) return;
    const std::string text = mismatch(describe(wanted.shape), describe(actual));
    const bool may_be_same = tensor.shape ? require_same_shape(actual, wanted.shape, text, location, function_.body)
                                          : is_same_shape(flattened(actual), flattened(wanted.shape));
    if (!may_be_same) throw ProgramError(location, text);
  }

  Placed allocate(const MemoryNode& layout) {
    MemoryNode node = layout;
    if (node.scope == Scope::Texture) make_temporary_texture(node);
    const Memory memory = share(std::move(node));
    function_.body.push_back(make_stmt(Alloc{memory}, memory->location));
    return {memory, layout};
  }

  /// `layout` under the name of `data`.
  static MemoryNode renamed(MemoryNode layout, const Data& data) {
    layout.name = data.name;
    layout.location = data.location;
    layout.buffer_name.clear();
    layout.is_constant = false;
    return layout;
  }

  /// Gives the data its memory, at its first use.
  void place(size_t position, const MemoryNode& wanted) {
    const Data& data = flow_.data[position];
    MemoryNode layout = renamed(wanted, data);
    if (data.origin == Data::Metadata) {
      layout.is_constant = true;
      places_[position] = {constants_[data.number] = share(layout), layout};
      return;
    }
    if (const auto result = returned_.find(position); result != returned_.end()) {
      const Exprs& shape = *std::get<Tensor>(flow_.results[result->second].value).shape;
      if (layout.scope != Scope::Texture || is_same_shape(shape, layout.shape)) {
        layout.name = output_name(result->second);
        layout.shape = shape;
        places_[position] = {outputs_[result->second] = share(layout), layout};
        return;
      }
    }
    places_[position] = allocate(layout);
  }

  Memory copy_for(const Layer& layer, size_t position, const MemoryNode& wanted) {
    MemoryNode layout = renamed(wanted, flow_.data[position]);
    layout.name += "_copy";
    const Placed target = allocate(layout);
    copy(target, flow_.data[position].value, places_[position], layer.name, layer.location);
    return target.memory;
  }

  void copy_result(size_t position) {
    const auto& [result, location] = flow_.results[position];
    MemoryNode layout{.name = output_name(position), .location = location};
    const auto* tensor = std::get_if<Tensor>(&result);
    const Expr value = tensor != nullptr ? flow_.data[tensor->data].value : std::get<Expr>(result);
    if (tensor != nullptr) {
      const Placed& placed = places_[tensor->data];
      const std::optional<Type>& type = flow_.data[tensor->data].type;
      if (!type || (!tensor->shape && !placed.memory))
        throw ProgramError(location, "the text does not state the shape and the type of the constant that is returned");
      layout.type = *type;
      layout.shape = tensor->shape ? *tensor->shape : placed.layout.shape;
      if (!placed.memory && !value) place(tensor->data, layout);
    } else {
      layout.type = value->type;
    }
    outputs_[position] = share(layout);
    copy({outputs_[position], layout}, value, tensor != nullptr ? places_[tensor->data] : Placed(),
         layer_name(layout.name, "copy"), location);
  }

  /// Fills `target` with `value`, or if that is null, with the elements of `source`.
  void copy(const Placed& target, Expr value, const Placed& source, const std::string& layer, Location location) {
    const Exprs& shape = target.layout.shape;
    Exprs point;
    for (const Expr& extent : shape) point.push_back(ir::ref(make_var(fmt::format("i{}", point.size()), extent->type)));
    if (!value) value = load(source.memory, source.indices(shape, point), source.memory->type, location);
    Block nest{make_stmt(Store{target.memory, target.indices(shape, point), value}, location)};
    for (size_t axis = shape.size(); axis-- > 0;) {
      const Var& counter = point[axis]->var;
      nest = {make_stmt(For{For::Serial, counter, constant(counter->type, 0), shape[axis], std::move(nest)}, location)};
    }
    for (const Stmt& launch : launch_unscheduled({.sizes = function_.sizes, .location = location}, nest))
      function_.body.push_back(with_layer(launch, layer));
  }

  Dataflow flow_;
  Budget& budget_;
  Function function_;
  /// How many statements of its body the budget has counted.
  ptrdiff_t paid_ = std::ssize(function_.body);
  /// For each of `flow_.data`. The memory is null before its first use.
  std::vector<Placed> places_;
  std::vector<Memory> outputs_;
  /// The first of the model's results that each Data is, if any.
  std::unordered_map<size_t, size_t> returned_;
  /// By their numbers in the metadata.
  std::map<size_t, Memory> constants_;
  std::unordered_map<const Function*, Callee> callees_;
  /// Of the data and the results. They all differ, since `check` finds a layer's result by its name.
  std::unordered_set<std::string> names_;
};

}  // namespace

std::optional<Function> link(Dataflow dataflow, Budget& budget, Diagnostics& diagnostics) {
  if (std::ranges::any_of(dataflow.layers, [](const Layer& layer) { return !layer.callee->result; }))
    return std::nullopt;
  const Location location = dataflow.function.location;
  try {
    return Linker(std::move(dataflow), budget).link();
  } catch (const ProgramError& error) {
    diagnostics.push_back(error.diagnostic);
    if (error.diagnostic.location.line == 0) diagnostics.back().location = location;
    return std::nullopt;
  }
}

}  // namespace tir2cl::frontend::relax
