#include "python/native/binding.h"
#include "support/memory.h"

namespace tir2cl::python {
namespace {

void raise(const char* name, const std::exception& error, auto&&... more) {
  const nb::object type = nb::module_::import_("tir2cl._errors").attr(name);
  PyErr_SetObject(type.ptr(), type(Text{error.what()}, more...).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const driver::CompileError& error) {
    raise("CompileError", error, messages_of(error.diagnostics));
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const UsageError& error) {
    raise("UsageError", error);
  } catch (const DeviceError& error) {
    raise("DeviceError", error);
  } catch (const std::bad_alloc& error) {
    PyErr_SetString(PyExc_MemoryError, message_of(error).c_str());
  }
}

}  // namespace
}  // namespace tir2cl::python

NB_MODULE(_native, module) {
  using namespace tir2cl::python;
  // TVM keeps callbacks, and with them our objects, until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = TIR2CL_VERSION;
  nb::class_<Job>(module, "Job")
      .def("wait", &Job::wait)
      .def("cancel", &Job::cancel)
      .def("progress", &Job::progress)
      .def("result", &Job::result);
  bind_compiling(module);
  bind_calling(module);
  bind_measuring(module);
  bind_weights(module);
}
