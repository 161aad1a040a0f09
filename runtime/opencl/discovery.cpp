#include "runtime/opencl/discovery.h"

#include <algorithm>
#include <cctype>
#include <mutex>

#include "runtime/text.h"
#include "support/error.h"
#include "support/interpolate.h"
#include "support/memory.h"

namespace tir2cl::runtime::opencl {
namespace {

/// The items of a `clGet...IDs` function. A failure means that there are none, and leaves other platforms usable.
template <class Id, class Function, class... Args>
std::vector<Id> list_ids(Function function, Args... args) {
  cl_uint count = 0;
  if (function(args..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  if (function(args..., count, ids.data(), nullptr) != CL_SUCCESS) return {};
  return ids;
}

/// OpenCL 1.1, which Mesa's Clover offers beside other drivers, fails our queries and lacks calls that we make.
bool is_usable(cl_device_id device) {
  return TIR2CL_CL_QUERY(std::string, GetDeviceInfo, device, CL_DEVICE_VERSION) >= "OpenCL 1.2" &&
         TIR2CL_CL_QUERY(cl_bool, GetDeviceInfo, device, CL_DEVICE_AVAILABLE) != CL_FALSE;
}

bool contains_in_any_case(std::string_view text, std::string_view part) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return std::search(text.begin(), text.end(), part.begin(), part.end(), same) != text.end();
}

/// CL_DEVICE_IMAGE_PITCH_ALIGNMENT, which the headers of OpenCL 1.2 lack.
constexpr cl_device_info kImagePitchAlignment = 0x104A;

/// Qualcomm's driver and Intel's for processors handle images over sub-buffers, and take the pitch alignment as bytes
/// where the standard says texels. Some drivers for Mali and PowerVR claim the extension too, but give wrong results.
bool lays_images_over_buffers(const DeviceInfo& info) {
  return info.has_extension("cl_khr_image2d_from_buffer") &&
         (info.name.starts_with("QUALCOMM") || (info.name.starts_with("Intel") && !info.is_gpu));
}

}  // namespace

std::vector<cl_device_id> all_devices() {
  // Drivers start up in these calls, and some cannot do that on two threads at once.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  std::vector<cl_device_id> devices;
  for (cl_platform_id platform : list_ids<cl_platform_id>(cl().GetPlatformIDs)) {
    for (cl_device_id device : list_ids<cl_device_id>(cl().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      if (is_usable(device)) devices.push_back(device);
    }
  }
  if (devices.empty()) {
    throw DeviceError(
        "there is no OpenCL device of version 1.2 or later\nhelp: install a driver; Debian's pocl-opencl-icd runs on "
        "any CPU" +
        address_limit_note());
  }
  return devices;
}

DeviceInfo describe_device(cl_device_id device) {
  const auto text = [&](cl_device_info what) {
    return std::string(trim(TIR2CL_CL_QUERY(std::string, GetDeviceInfo, device, what)));
  };
  const auto uint = [&](cl_device_info what) { return TIR2CL_CL_QUERY(cl_uint, GetDeviceInfo, device, what); };
  const auto ulong = [&](cl_device_info what) { return TIR2CL_CL_QUERY(cl_ulong, GetDeviceInfo, device, what); };
  const auto size = [&](cl_device_info what) { return TIR2CL_CL_QUERY(size_t, GetDeviceInfo, device, what); };
  cl_platform_id platform = TIR2CL_CL_QUERY(cl_platform_id, GetDeviceInfo, device, CL_DEVICE_PLATFORM);

  DeviceInfo info;
  info.name = TIR2CL_CL_QUERY(std::string, GetPlatformInfo, platform, CL_PLATFORM_NAME) + ": " + text(CL_DEVICE_NAME);
  info.vendor = text(CL_DEVICE_VENDOR);
  info.version = text(CL_DEVICE_VERSION);
  // Older drivers call every Adreno `QUALCOMM Adreno(TM)`, and records must tell the models apart.
  if (const int model = info.adreno_model(); model != 0 && info.name.find(std::to_string(model)) == std::string::npos)
    info.name += interpolate(" {}", model);
  info.driver = text(CL_DRIVER_VERSION);
  info.platform_version = TIR2CL_CL_QUERY(std::string, GetPlatformInfo, platform, CL_PLATFORM_VERSION);
  info.extensions = text(CL_DEVICE_EXTENSIONS);
  info.is_gpu = (ulong(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
  info.fp16 = info.has_extension("cl_khr_fp16");
  info.fp64 = info.has_extension("cl_khr_fp64");
  info.images = uint(CL_DEVICE_IMAGE_SUPPORT) != 0;
  info.compute_units = uint(CL_DEVICE_MAX_COMPUTE_UNITS);
  info.max_group_size = size(CL_DEVICE_MAX_WORK_GROUP_SIZE);
  std::vector<size_t> extents(std::max(uint(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS), 3U), 1);
  TIR2CL_CL(GetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES, extents.size() * sizeof(size_t), extents.data(),
            nullptr);
  info.max_group_extents = {extents[0], extents[1], extents[2]};
  info.local_memory_bytes = ulong(CL_DEVICE_LOCAL_MEM_SIZE);
  info.global_memory_bytes = ulong(CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_allocation_bytes = ulong(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.max_argument_bytes = size(CL_DEVICE_MAX_PARAMETER_SIZE);
  if (info.images) {
    info.max_image = {size(CL_DEVICE_IMAGE2D_MAX_WIDTH), size(CL_DEVICE_IMAGE2D_MAX_HEIGHT),
                      size(CL_DEVICE_IMAGE_MAX_ARRAY_SIZE)};
    info.max_read_images = uint(CL_DEVICE_MAX_READ_IMAGE_ARGS);
    info.max_write_images = uint(CL_DEVICE_MAX_WRITE_IMAGE_ARGS);
    if (lays_images_over_buffers(info)) info.image_row_alignment = uint(kImagePitchAlignment);
  }
  return info;
}

std::vector<DeviceInfo> describe_devices() {
  std::vector<DeviceInfo> devices;
  for (cl_device_id device : all_devices()) devices.push_back(describe_device(device));
  return devices;
}

cl_device_id find_device(std::string_view name) {
  const std::vector<cl_device_id> devices = all_devices();
  std::string seen;
  for (cl_device_id device : devices) {
    const DeviceInfo info = describe_device(device);
    if (name.empty() ? info.is_gpu : contains_in_any_case(info.name, name)) return device;
    seen += interpolate("\nnote: there is `{}`", info.name);
  }
  if (name.empty()) return devices.front();
  throw DeviceError(interpolate("no OpenCL device has `{}` in its name{}", name, seen));
}

}  // namespace tir2cl::runtime::opencl
