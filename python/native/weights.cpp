#include "runtime/weights/weights.h"

#include <nanobind/stl/filesystem.h>

#include <algorithm>

#include "python/native/binding.h"
#include "runtime/weights/formats.h"

namespace tir2cl::python {
namespace {

using namespace runtime;

/// A NumPy array with a copy of the tensor.
nb::object array_of(const Tensor& tensor) {
  const nb::bytes bytes(tensor.bytes.data(), tensor.bytes.size());
  const nb::object flat = nb::module_::import_("numpy").attr("frombuffer")(bytes, std::string(to_string(tensor.dtype)));
  return flat.attr("reshape")(tensor.shape);
}

/// The tensors in the `metadata` of a printed module, if it has that.
nb::dict bound_constants(const driver::Source& source) {
  nb::dict arrays;
  if (!has_tvm_metadata(source.text)) return arrays;
  const Weights weights(source.text, source.name);
  for (const std::string& name : weights.names()) arrays[name.c_str()] = array_of(weights.get(name));
  return arrays;
}

std::vector<Variable> constants_of(const Signatures& signatures) {
  std::vector<Variable> constants;
  for (const FunctionPlan& function : signatures.functions)
    std::ranges::copy_if(function.params, std::back_inserter(constants), &Variable::is_constant);
  return constants;
}

std::vector<std::string> constant_names(const Signatures& signatures) {
  std::vector<std::string> names;
  for (const Variable& param : constants_of(signatures)) names.push_back(param.name);
  return names;
}

/// What a file has for the constant parameters.
nb::dict weights_for(const Signatures& signatures, const std::filesystem::path& path) {
  const Weights weights = load_weights(path);
  nb::dict arrays;
  for (const Variable& param : constants_of(signatures)) {
    if (const std::optional<Tensor> tensor = weights.find(param)) arrays[param.name.c_str()] = array_of(*tensor);
  }
  return arrays;
}

}  // namespace

void bind_weights(nb::module_& module) {
  module.def("bound_constants", bound_constants);
  module.def("constant_names", constant_names);
  module.def("weights_for", weights_for);
  module.def("signatures_of", [](const Program& program) { return Signatures{program.plan.functions}; });
}

}  // namespace tir2cl::python
