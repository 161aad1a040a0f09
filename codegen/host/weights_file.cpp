#include "codegen/host/weights_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/arguments.h"
#include "runtime/hash.h"
#include "support/error.h"

namespace tir2cl::codegen {

using namespace runtime;

WeightsLayout::WeightsLayout(const FunctionPlan& function) : offsets(function.params.size()) {
  // The first line is no longer than this, and each tensor starts at a multiple of it.
  constexpr size_t kAlignment = 64;
  bytes = kAlignment;
  std::string contents;
  for (size_t i = 0; i < function.params.size(); ++i) {
    const Variable& param = function.params[i];
    if (!param.is_constant) continue;
    if (std::ranges::any_of(param.shape, [](const SizeExpr& extent) { return extent.op != SizeExpr::Number; }))
      throw InputError(
          fmt::format("the constant `{}` has a symbolic shape, so it cannot go in a file of weights", param.name));
    const Shape shape = evaluate(param.shape, {});
    contents += fmt::format("{} {}\n", param.name, describe(param.dtype, shape));
    offsets[i] = (bytes + kAlignment - 1) / kAlignment * kAlignment;
    bytes = offsets[i] + byte_size(param.dtype, shape);
  }
  first_line = fmt::format("tir2cl weights 1 {}\n", content_hash(contents));
}

std::string weights_file(const FunctionPlan& function, std::span<const std::optional<Tensor>> values) {
  const WeightsLayout layout(function);
  std::string file = layout.first_line;
  file.resize(layout.bytes);
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<Tensor>& tensor = values[i];
    if (!function.params[i].is_constant || !tensor) continue;
    bind_arguments({function.name, {function.params[i]}},
                   std::array{std::optional(TensorView{tensor->dtype, tensor->shape})});
    std::ranges::copy(tensor->bytes, reinterpret_cast<std::byte*>(file.data()) + layout.offsets[i]);
  }
  return file;
}

}  // namespace tir2cl::codegen
