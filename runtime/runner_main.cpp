#include <fmt/core.h>

#include <cstdio>
#include <string_view>

#include "runtime/device.h"
#include "runtime/remote/server.h"
#include "support/error.h"

namespace {

constexpr std::string_view kUsage = R"(usage: tir2cl-runner devices | serve | --version

Runs kernels for tir2cl, which pushes this program to a phone and starts it there.
  devices   List this machine's OpenCL devices
  serve     Answer tir2cl's requests on standard input and output
)";

}  // namespace

int main(int argc, char** argv) {
  using namespace tir2cl::runtime;
  const std::string_view word = argc == 2 ? argv[1] : "";
  if (word == "serve") remote::serve_standard_streams();
  if (word == "--version") {
    fmt::print("tir2cl-runner {} for {}\n", TIR2CL_VERSION, TIR2CL_MACHINE);
    return 0;
  }
  if (word != "devices") {
    fmt::print(word == "--help" ? stdout : stderr, "{}", kUsage);
    return word == "--help" ? 0 : 2;
  }
  try {
    for (const DeviceInfo& device : list_devices())
      fmt::print("{} ({}; driver {})\n", device.name, device.version, device.driver);
    return 0;
  } catch (const tir2cl::DeviceError& error) {
    fmt::print(stderr, "tir2cl-runner: error: {}\n", error.what());
    return 3;
  }
}
