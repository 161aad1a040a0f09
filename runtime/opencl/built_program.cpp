#include "runtime/opencl/built_program.h"

#include <algorithm>
#include <utility>

#include "runtime/text.h"
#include "support/error.h"
#include "support/interpolate.h"

namespace tir2cl::runtime::opencl {

BuiltProgram::BuiltProgram(const BuildTarget& target, const BuildRequest& request) : name_(request.kernel) {
  if (!request.binary.empty()) {
    if (const cl_int status = load_binary(target, request.binary, request.options); status != CL_SUCCESS) {
      throw InputError(
          interpolate("`{}` refuses the precompiled program of kernel `{}` with {}\nhelp: a binary suits only "
                      "the device and driver that made it",
                      target.info.name, name_, status_name(status)));
    }
  } else {
    const bool cached = request.cache && target.cache.enabled();
    const std::string key = cached ? BinaryCache::key(target.info, request.source, request.options) : "";
    const std::optional<std::string> binary = key.empty() ? std::nullopt : target.cache.load(key);
    if (!binary || load_binary(target, *binary, request.options) != CL_SUCCESS) {
      compile(target, request);
      unsaved_key_ = key;
    }
  }
  inspect(target.device);
}

cl_int BuiltProgram::load_binary(const BuildTarget& target, const std::string& binary, const std::string& options) {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_int status = CL_SUCCESS;
  program_.reset(cl().CreateProgramWithBinary(target.context, 1, &target.device, &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS) return status;
  return cl().BuildProgram(program_.get(), 1, &target.device, options.c_str(), nullptr, nullptr);
}

void BuiltProgram::compile(const BuildTarget& target, const BuildRequest& request) {
  // Oclgrind's compiler defines this macro although its device lacks the extension.
  const std::string source = (target.info.fp16 ? "" : "#undef cl_khr_fp16\n#line 1\n") + request.source;
  const char* text = source.c_str();
  const size_t size = source.size();
  cl_int status = CL_SUCCESS;
  program_.reset(cl().CreateProgramWithSource(target.context, 1, &text, &size, &status));
  check(status, "clCreateProgramWithSource", name_);
  status = cl().BuildProgram(program_.get(), 1, &target.device, request.options.c_str(), nullptr, nullptr);
  info_.compiled = true;
  info_.log =
      trim(TIR2CL_CL_QUERY(std::string, GetProgramBuildInfo, program_.get(), target.device, CL_PROGRAM_BUILD_LOG));
  if (status == CL_SUCCESS) return;
  const std::string message = interpolate("{} does not build on `{}`: clBuildProgram failed with {}{}{}",
                                          name_.empty() ? "the source" : "kernel `" + name_ + "`", target.info.name,
                                          status_name(status), info_.log.empty() ? "" : "\n", info_.log);
  if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS) throw InputError(message);
  throw DeviceError(message);
}

void BuiltProgram::inspect(cl_device_id device) {
  const auto list = TIR2CL_CL_QUERY(std::string, GetProgramInfo, program_.get(), CL_PROGRAM_KERNEL_NAMES);
  std::vector<std::string>& names = info_.program_kernels;
  for (size_t at = 0; at < list.size(); at += names.back().size() + 1)
    names.push_back(list.substr(at, list.find(';', at) - at));
  if (names.empty())
    throw InputError(name_.empty() ? "the source defines no kernel"
                                   : interpolate("the source of `{}` defines no kernel", name_));
  if (name_.empty()) name_ = names.front();
  if (std::find(names.begin(), names.end(), name_) == names.end()) {
    throw InputError(interpolate("the source of `{}` defines no kernel of that name, but `{}`", name_, names.front()));
  }
  OwnedKernel kernel = take_kernel();
  const auto size = [&](auto what) {
    return TIR2CL_CL_QUERY(size_t, GetKernelWorkGroupInfo, kernel.get(), device, what);
  };
  const auto bytes = [&](auto what) {
    return TIR2CL_CL_QUERY(cl_ulong, GetKernelWorkGroupInfo, kernel.get(), device, what);
  };
  info_.max_group_size = size(CL_KERNEL_WORK_GROUP_SIZE);
  info_.preferred_group_multiple = size(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  info_.local_memory_bytes = bytes(CL_KERNEL_LOCAL_MEM_SIZE);
  info_.private_memory_bytes = bytes(CL_KERNEL_PRIVATE_MEM_SIZE);
  give_back(std::move(kernel));
}

void BuiltProgram::give_back(OwnedKernel kernel) noexcept {
  const std::lock_guard lock(spare_mutex_);
  spare_kernels_.push_back(std::move(kernel));
}

OwnedKernel BuiltProgram::take_kernel() {
  const std::lock_guard lock(spare_mutex_);
  if (!spare_kernels_.empty()) {
    OwnedKernel kernel = std::move(spare_kernels_.back());
    spare_kernels_.pop_back();
    return kernel;
  }
  // Giving a kernel back must not allocate.
  if (++kernels_made_ > spare_kernels_.capacity()) spare_kernels_.reserve(2 * kernels_made_);
  cl_int status = CL_SUCCESS;
  OwnedKernel kernel(cl().CreateKernel(program_.get(), name_.c_str(), &status));
  check(status, "clCreateKernel", name_);
  return kernel;
}

std::string BuiltProgram::binary() const {
  // An application's context may have several devices, and only ours has a binary.
  const auto devices = TIR2CL_CL_QUERY(cl_uint, GetProgramInfo, program_.get(), CL_PROGRAM_NUM_DEVICES);
  std::vector<size_t> sizes(devices);
  TIR2CL_CL(GetProgramInfo, program_.get(), CL_PROGRAM_BINARY_SIZES, devices * sizeof(size_t), sizes.data(), nullptr);
  const auto ours = std::max_element(sizes.begin(), sizes.end());
  if (*ours == 0) throw DeviceError(interpolate("the driver gives no binary for kernel `{}`", name_));
  std::string binary(*ours, '\0');
  std::vector<char*> places(devices);
  places[ours - sizes.begin()] = binary.data();
  TIR2CL_CL(GetProgramInfo, program_.get(), CL_PROGRAM_BINARIES, devices * sizeof(char*), places.data(), nullptr);
  return binary;
}

void BuiltProgram::save(const BinaryCache& cache) noexcept {
  if (unsaved_key_.empty()) return;
  try {
    cache.store(std::exchange(unsaved_key_, {}), binary());
  } catch (const std::exception&) {
    // A driver that gives no binary compiles again next time.
  }
}

}  // namespace tir2cl::runtime::opencl
