#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/shared_ptr.h>

#include <algorithm>

#include "python/native/binding.h"
#include "runtime/foreign_kernels.h"
#include "runtime/function.h"

namespace tir2cl::python {
namespace {

using namespace runtime;
using Array = nb::ndarray<nb::ro, nb::device::cpu, nb::c_contig>;
using WritableArray = nb::ndarray<nb::device::cpu, nb::c_contig>;

nb::dlpack::dtype dlpack_type(DType dtype) {
  using enum nb::dlpack::dtype_code;
  const auto code = dtype == DType::Bool ? Bool : is_float(dtype) ? Float : is_signed_integer(dtype) ? Int : UInt;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(byte_size(dtype) * 8), 1};
}

DType dtype_of(const Variable& param, nb::dlpack::dtype type) {
  for (uint8_t code = 0; code <= static_cast<uint8_t>(DType::Float64); ++code) {
    if (dlpack_type(DType{code}) == type) return DType{code};
  }
  throw InputError(fmt::format("`{}` is of {}, and is given an array of a type that no kernel takes", param.name,
                               to_string(param.dtype)));
}

/// A Python value as the argument of one parameter. It keeps the memory of its view alive.
class Argument {
 public:
  Argument(const Variable& param, nb::handle value, bool is_written) : scalar_{param.dtype} {
    if (param.memory == MemoryKind::Scalar) {
      read_scalar(param, value);
    } else {
      read_array(param, value, is_written);
    }
  }

  TensorView view() {
    if (!array_.is_valid()) return {scalar_.dtype, {}, &scalar_.bits};
    return {scalar_.dtype, {array_.shape_ptr(), array_.ndim()}, const_cast<void*>(array_.data())};
  }

 private:
  void read_scalar(const Variable& param, nb::handle value) {
    const std::string text = nb::repr(nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value)).c_str();
    const std::optional<Scalar> scalar = Scalar::parse(param.dtype, text);
    if (!scalar) {
      throw InputError(
          fmt::format("`{}` is a scalar of {}, which cannot hold {}", param.name, to_string(param.dtype), text));
    }
    scalar_ = *scalar;
  }

  /// An input that is not contiguous is copied. The copy of an output would be lost.
  void read_array(const Variable& param, nb::handle value, bool is_written) {
    WritableArray writable;
    if (is_written ? !nb::try_cast(value, writable, false) : !nb::try_cast(value, array_)) {
      throw InputError(fmt::format("`{}` needs a {}NumPy or DLPack array in host memory, and this `{}` is not one",
                                   param.name, is_written ? "writable, contiguous " : "",
                                   nb::inst_name(value).c_str()));
    }
    if (is_written) array_ = Array(writable);
    scalar_.dtype = dtype_of(param, array_.dtype());
  }

  Array array_;
  /// For an array, only its type.
  Scalar scalar_;
};

void call(Function& function, const nb::list& values, const Sizes& sizes) {
  const std::vector<Variable>& params = function.plan().params;
  std::vector<Argument> arguments;
  std::vector<TensorView> views;
  arguments.reserve(params.size());
  views.reserve(params.size());
  // The caller leaves out every constant, or none.
  const bool has_constants = values.size() == params.size();
  for (const Variable& param : params) {
    if (has_constants || !param.is_constant)
      views.push_back(arguments.emplace_back(param, values[views.size()], may_write(param.access)).view());
  }
  const nb::gil_scoped_release unlocked;
  function.call(views, bindings_of(sizes));
}

void set_constant(Function& function, size_t param, nb::handle value) {
  Argument argument(function.plan().params.at(param), value, false);
  const TensorView view = argument.view();
  const nb::gil_scoped_release unlocked;
  function.set_constant(param, view);
}

/// Every parameter's shape, given some of the arguments.
std::vector<Shape> shapes(const Function& function, const nb::list& values, const Sizes& sizes) {
  const std::vector<Variable>& params = function.plan().params;
  std::vector<Argument> arguments;
  std::vector<std::optional<TensorView>> views(params.size());
  arguments.reserve(params.size());
  for (size_t i = 0; i < params.size(); ++i) {
    if (!values[i].is_none()) views[i] = arguments.emplace_back(params[i], values[i], false).view();
  }
  const Bindings bindings = bind_arguments(function.plan(), views, bindings_of(sizes));
  std::vector<Shape> result;
  result.reserve(params.size());
  for (const Variable& param : params) result.push_back(evaluate(param.shape, bindings));
  return result;
}

void bind_devices(nb::module_& module) {
  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init<std::string, std::string, bool, double, std::string, std::string>());
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("name", &DeviceInfo::name)
      .def_ro("version", &DeviceInfo::version)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("is_gpu", &DeviceInfo::is_gpu)
      .def_ro("fp16", &DeviceInfo::fp16)
      .def_ro("fp64", &DeviceInfo::fp64)
      .def_ro("images", &DeviceInfo::images)
      .def("__repr__",
           [](const DeviceInfo& self) { return "<DeviceInfo " + self.name + ", driver " + self.driver + ">"; });
  nb::class_<Device>(module, "Device").def("info", &Device::info);
  module.def("open_device", [](const DeviceOptions& options) {
    return Job::start([=](const Monitor&) { return open_device(options); });
  });
  module.def("list_devices", [](const DeviceOptions& options) {
    return Job::start([=](const Monitor&) { return list_devices(options); });
  });
}

}  // namespace

Bindings bindings_of(const Sizes& sizes) {
  Bindings bindings;
  for (const auto& [name, value] : sizes) bindings[name] = Scalar::from_integer(DType::Int64, value);
  return bindings;
}

std::vector<std::optional<Tensor>> tensors_of(const FunctionPlan& function, const nb::dict& values) {
  std::vector<std::optional<Tensor>> tensors(function.params.size());
  for (const auto [key, value] : values) {
    const size_t param = find_param(function, nb::str(key).c_str());
    Argument argument(function.params[param], value, false);
    const TensorView view = argument.view();
    Tensor& tensor = tensors[param].emplace(view.dtype, Shape(view.shape.begin(), view.shape.end()));
    std::ranges::copy(view.bytes(), tensor.bytes.begin());
  }
  return tensors;
}

void bind_calling(nb::module_& module) {
  bind_devices(module);
  nb::class_<Function>(module, "Function")
      .def("__init__",
           [](Function* self, std::shared_ptr<Device> device, const Program& program, const std::string& name) {
             const size_t padding = program.origin.empty() ? 0 : kPaddingForForeignKernels;
             new (self) Function(std::move(device), program, name, {.padding = padding});
           })
      .def("call", call)
      .def("set_constant", set_constant)
      .def("shapes", shapes);
}

}  // namespace tir2cl::python
