// The names and sizes of element types and kinds of memory: all that the runner needs of scalar.h and plan.h.

#include <array>

#include "runtime/plan/plan.h"
#include "runtime/scalar.h"

namespace tir2cl::runtime {
namespace {

struct Traits {
  std::string_view name;
  size_t bytes;
};

// In the order of the enumeration.
constexpr std::array<Traits, 12> kTraits{{{"bool", 1},
                                          {"int8", 1},
                                          {"int16", 2},
                                          {"int32", 4},
                                          {"int64", 8},
                                          {"uint8", 1},
                                          {"uint16", 2},
                                          {"uint32", 4},
                                          {"uint64", 8},
                                          {"float16", 2},
                                          {"float32", 4},
                                          {"float64", 8}}};

}  // namespace

std::string_view to_string(DType dtype) { return kTraits.at(static_cast<size_t>(dtype)).name; }

size_t byte_size(DType dtype) { return kTraits.at(static_cast<size_t>(dtype)).bytes; }

std::optional<DType> parse_dtype(std::string_view text) {
  for (size_t index = 0; index < kTraits.size(); ++index) {
    if (kTraits[index].name == text) return static_cast<DType>(index);
  }
  return std::nullopt;
}

std::string_view to_string(MemoryKind kind) {
  constexpr std::array<std::string_view, 4> kNames{"buffer", "image2d", "image2d_array", "scalar"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace tir2cl::runtime
