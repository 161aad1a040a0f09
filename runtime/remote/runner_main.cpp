#include <algorithm>
#include <iostream>
#include <string_view>

#include "runtime/opencl/discovery.h"
#include "runtime/remote/server.h"
#include "runtime/remote/settings.h"
#include "support/error.h"

namespace {

constexpr std::string_view kUsage = R"(usage: tir2cl-runner devices [FLAGS] | serve [FLAGS] | --version

Runs kernels for tir2cl, which pushes this program to a phone and starts it there.

  devices   List this machine's OpenCL devices
  serve     Answer tir2cl's requests on standard input and output

  --opencl-library=PATH   The OpenCL library to load
  --cache-dir=PATH        Where the cache of binaries is
  --cache-mb=N            The size of that cache; 0 turns it off
)";

}  // namespace

int main(int argc, char** argv) {
  using namespace tir2cl::runtime;
  const bool is_valid = argc >= 2 && std::all_of(argv + 2, argv + argc, remote::apply_setting);
  const std::string_view word = is_valid ? argv[1] : "";
  if (word == "serve") remote::serve_standard_streams();
  if (word == "--version") {
    std::cout << "tir2cl-runner " TIR2CL_VERSION " for " TIR2CL_MACHINE "\n";
    return 0;
  }
  if (word != "devices") {
    (word == "--help" ? std::cout : std::cerr) << kUsage;
    return word == "--help" ? 0 : 2;
  }
  try {
    for (const DeviceInfo& device : opencl::describe_devices())
      std::cout << device.name << " (" << device.version << "; driver " << device.driver << ")\n";
    return 0;
  } catch (const tir2cl::DeviceError& error) {
    std::cerr << "tir2cl-runner: error: " << error.what() << "\n";
    return 3;
  }
}
