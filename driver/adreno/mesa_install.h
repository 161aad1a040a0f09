#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

// Where Mesa's OpenCL driver for Adreno is, with its stand-in for the kernel's GPU driver (the DRM shim), under which
// it compiles on a machine that has no such GPU.
namespace tir2cl::driver::adreno {

/// The oldest release of Mesa that is known to compile our kernels.
inline constexpr std::pair kLeastMesa{26, 1};

/// Where `fetch_mesa` unpacks: $TIR2CL_MESA_DIR, or else `tir2cl/mesa` in the user's cache directory.
std::filesystem::path fetched_mesa_folder();

/// Downloads Mesa, and all that it loads, from Debian 13 and unpacks it. It needs apt, but not root, and installs
/// nothing. An empty `mirror` stands for the Debian mirror that this system's apt uses. Throws DeviceError.
void fetch_mesa(std::string mirror);

/// For the system's Mesa and then the fetched one, if they are there: the words that start a program under it.
std::vector<std::vector<std::string>> mesa_launchers();

}  // namespace tir2cl::driver::adreno
