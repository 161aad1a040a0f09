#include "runtime/opencl/api.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <optional>
#include <vector>

#include "support/error.h"
#include "support/interpolate.h"

namespace tir2cl::runtime::opencl {
namespace {

template <class Function>
Function symbol(void* library, const char* name) {
  return reinterpret_cast<Function>(dlsym(library, name));
}

std::vector<std::string> library_names() {
  // Android has no ICD loader, and each vendor keeps its library somewhere else.
  const std::string lib = sizeof(void*) == 8 ? "lib64" : "lib";
  return {"libOpenCL.so.1",
          "libOpenCL.so",
          "libOpenCL-pixel.so",
          "libOpenCL-car.so",
          "/vendor/" + lib + "/libOpenCL.so",
          "/system/vendor/" + lib + "/libOpenCL.so",
          "/system/" + lib + "/libOpenCL.so"};
}

/// An Android process may reach a vendor's libraries only through this loader.
void* open_in_vendor_namespace(const std::string& name) {
  static void* const support = dlopen("libvndksupport.so", RTLD_NOW);
  if (support == nullptr) return nullptr;
  const auto load = symbol<void* (*)(const char*, int)>(support, "android_load_sphal_library");
  return load != nullptr ? load(name.c_str(), RTLD_NOW) : nullptr;
}

/// Fills `api`, and gives the name of an entry point that the library lacks, if there is one.
std::string_view resolve(void* library, Api& api) {
  // Older Pixel phones and cars keep OpenCL off until asked, and hand out its functions themselves.
  const auto enable = symbol<void (*)()>(library, "enableOpenCL");
  const auto load_pointer = symbol<void* (*)(const char*)>(library, "loadOpenCLPointer");
  if (enable != nullptr) enable();
  std::string_view missing;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(load_pointer != nullptr ? load_pointer(name) : dlsym(library, name));
    if (function == nullptr && missing.empty()) missing = name;
  };
#define TIR2CL_FIND(name) find(api.name, "cl" #name);
  TIR2CL_OPENCL_FUNCTIONS(TIR2CL_FIND)
#undef TIR2CL_FIND
  return missing;
}

Api load() {
  // PoCL 3.1's default method vectorises across work-items, and then ignores the mask in `p[(id * 5) & 63]`.
  setenv("POCL_WORK_GROUP_METHOD", "loops", 0);
  Api api;
  const char* chosen = std::getenv("TIR2CL_OPENCL_LIBRARY");
  const bool is_chosen = chosen != nullptr && *chosen != 0;
  // Objects that an application shares with us belong to the library that it linked, or that a tool preloaded.
  if (!is_chosen && resolve(RTLD_DEFAULT, api).empty()) return api;
  std::string tried;
  for (const std::string& name : is_chosen ? std::vector<std::string>{chosen} : library_names()) {
    void* library = dlopen(name.c_str(), RTLD_NOW);
    std::string reason = library == nullptr ? dlerror() : "";
    if (library == nullptr) library = open_in_vendor_namespace(name);
    if (library != nullptr) {
      const std::string_view missing = resolve(library, api);
      if (missing.empty()) return api;
      reason = interpolate("{}: it has no {}, which OpenCL 1.2 requires", name, missing);
    }
    tried += "\nnote: tried " + reason;
  }
  throw DeviceError(
      interpolate("cannot load OpenCL{}\nhelp: install a driver, such as Debian's pocl-opencl-icd, or set "
                  "TIR2CL_OPENCL_LIBRARY to the library's path",
                  tried));
}

// Statuses 0, -1, -2, ... and -30, -31, ...
constexpr std::array kFailures{"SUCCESS",
                               "DEVICE_NOT_FOUND",
                               "DEVICE_NOT_AVAILABLE",
                               "COMPILER_NOT_AVAILABLE",
                               "MEM_OBJECT_ALLOCATION_FAILURE",
                               "OUT_OF_RESOURCES",
                               "OUT_OF_HOST_MEMORY",
                               "PROFILING_INFO_NOT_AVAILABLE",
                               "MEM_COPY_OVERLAP",
                               "IMAGE_FORMAT_MISMATCH",
                               "IMAGE_FORMAT_NOT_SUPPORTED",
                               "BUILD_PROGRAM_FAILURE",
                               "MAP_FAILURE",
                               "MISALIGNED_SUB_BUFFER_OFFSET",
                               "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
                               "COMPILE_PROGRAM_FAILURE",
                               "LINKER_NOT_AVAILABLE",
                               "LINK_PROGRAM_FAILURE",
                               "DEVICE_PARTITION_FAILED",
                               "KERNEL_ARG_INFO_NOT_AVAILABLE"};
constexpr std::array kInvalidThings{"VALUE",
                                    "DEVICE_TYPE",
                                    "PLATFORM",
                                    "DEVICE",
                                    "CONTEXT",
                                    "QUEUE_PROPERTIES",
                                    "COMMAND_QUEUE",
                                    "HOST_PTR",
                                    "MEM_OBJECT",
                                    "IMAGE_FORMAT_DESCRIPTOR",
                                    "IMAGE_SIZE",
                                    "SAMPLER",
                                    "BINARY",
                                    "BUILD_OPTIONS",
                                    "PROGRAM",
                                    "PROGRAM_EXECUTABLE",
                                    "KERNEL_NAME",
                                    "KERNEL_DEFINITION",
                                    "KERNEL",
                                    "ARG_INDEX",
                                    "ARG_VALUE",
                                    "ARG_SIZE",
                                    "KERNEL_ARGS",
                                    "WORK_DIMENSION",
                                    "WORK_GROUP_SIZE",
                                    "WORK_ITEM_SIZE",
                                    "GLOBAL_OFFSET",
                                    "EVENT_WAIT_LIST",
                                    "EVENT",
                                    "OPERATION",
                                    "GL_OBJECT",
                                    "BUFFER_SIZE",
                                    "MIP_LEVEL",
                                    "GLOBAL_WORK_SIZE",
                                    "PROPERTY",
                                    "IMAGE_DESCRIPTOR",
                                    "COMPILER_OPTIONS",
                                    "LINKER_OPTIONS",
                                    "DEVICE_PARTITION_COUNT"};
static_assert(1 - static_cast<int>(kFailures.size()) == CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
static_assert(CL_INVALID_VALUE + 1 - static_cast<int>(kInvalidThings.size()) == CL_INVALID_DEVICE_PARTITION_COUNT);

}  // namespace

const Api& cl() {
  static const Api api = load();
  return api;
}

std::string status_name(cl_int status) {
  const auto failure = static_cast<size_t>(-int64_t{status});
  const auto invalid = static_cast<size_t>(CL_INVALID_VALUE - int64_t{status});
  if (failure < kFailures.size()) return interpolate("CL_{} ({})", kFailures[failure], status);
  if (invalid < kInvalidThings.size()) return interpolate("CL_INVALID_{} ({})", kInvalidThings[invalid], status);
  return interpolate("the status {}", status);
}

void check(cl_int status, std::string_view call, std::string_view kernel) {
  if (status == CL_SUCCESS) return;
  const std::string subject = kernel.empty() ? "" : interpolate(" for kernel `{}`", kernel);
  throw DeviceError(interpolate("{} failed{} with {}", call, subject, status_name(status)));
}

}  // namespace tir2cl::runtime::opencl
