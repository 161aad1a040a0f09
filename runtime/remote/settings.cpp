#include "runtime/remote/settings.h"

#include <array>
#include <cstdlib>
#include <string_view>

#include "support/error.h"
#include "support/interpolate.h"

namespace tir2cl::runtime::remote {
namespace {

struct Setting {
  const char* variable;
  std::string_view flag;
  /// Whether the client's value also serves a remote. A folder of the client's does not.
  bool is_forwarded;
};

constexpr std::array kSettings{Setting{"TIR2CL_OPENCL_LIBRARY", "--opencl-library=", true},
                               Setting{"TIR2CL_CACHE_MB", "--cache-mb=", true},
                               Setting{"TIR2CL_CACHE_DIR", "--cache-dir=", false}};

}  // namespace

bool apply_setting(const std::string& flag) {
  for (const Setting& setting : kSettings) {
    if (flag.starts_with(setting.flag)) return setenv(setting.variable, &flag[setting.flag.size()], 1) == 0;
  }
  return false;
}

std::string forwarded_settings() {
  std::string flags;
  for (const Setting& setting : kSettings) {
    const char* value = std::getenv(setting.variable);
    if (!setting.is_forwarded || value == nullptr || *value == 0) continue;
    if (std::string_view(value).find('\n') != std::string_view::npos)
      throw UsageError(interpolate("{} holds a line break", setting.variable));
    flags += interpolate("{}{}\n", setting.flag, value);
  }
  return flags;
}

}  // namespace tir2cl::runtime::remote
