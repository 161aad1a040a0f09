#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "driver/compile.h"
#include "python/native/job.h"
#include "runtime/arguments.h"

/// The module `tir2cl._native`. python/tir2cl/_native.pyi lists what it holds.
namespace tir2cl::python {

void bind_compiling(nb::module_& module);
void bind_calling(nb::module_& module);
void bind_measuring(nb::module_& module);
void bind_weights(nb::module_& module);

/// What may quote the input, and so need not be UTF-8. It becomes a `str` all the same.
struct Text {
  std::string bytes;
};

/// Severity, line, column, text and help.
using Message = std::tuple<int, uint32_t, uint32_t, Text, Text>;
std::vector<Message> messages_of(const ir::Diagnostics& diagnostics);

/// What compiling gives, less the IR, which is too deep to be freed on Python's stack.
struct Output {
  Output(const driver::Source& source, driver::Compiled compiled);

  driver::Compiled compiled;
  /// The diagnostics as the user reads them.
  Text rendered;
};

/// The parameters and sizes of some functions.
struct Signatures {
  std::vector<runtime::FunctionPlan> functions;
};

using Sizes = std::map<std::string, int64_t>;
runtime::Bindings bindings_of(const Sizes& sizes);

/// An entry per parameter, from a dictionary of arrays and numbers whose keys are names or positions.
std::vector<std::optional<runtime::Tensor>> tensors_of(const runtime::FunctionPlan& function, const nb::dict& values);

}  // namespace tir2cl::python

template <>
struct nanobind::detail::type_caster<tir2cl::python::Text> {
  NB_TYPE_CASTER(tir2cl::python::Text, const_name("str"))

  static handle from_cpp(const Value& text, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.bytes.data(), static_cast<Py_ssize_t>(text.bytes.size()), "replace");
  }
};
