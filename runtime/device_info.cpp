#include <cstdlib>

#include "runtime/device.h"

namespace tir2cl::runtime {

bool DeviceInfo::has_extension(std::string_view extension) const {
  return (" " + extensions + " ").find(" " + std::string(extension) + " ") != std::string::npos;
}

int DeviceInfo::adreno_model() const {
  // Qualcomm's drivers write `OpenCL 2.0 Adreno(TM) 640`, and in names also `Adreno (TM) 740`.
  for (const std::string& text : {version, name}) {
    const size_t brand = text.rfind("Adreno");
    if (brand == std::string::npos) continue;
    const size_t number = text.find_first_not_of(" (TM)", brand + std::string_view("Adreno").size());
    if (const int model = number != std::string::npos ? std::atoi(&text[number]) : 0; model > 0) return model;
  }
  return 0;
}

}  // namespace tir2cl::runtime
