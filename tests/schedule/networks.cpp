#include "tests/schedule/networks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "driver/compile.h"

namespace tir2cl::testing {
namespace {

using fmt::format;
using Tensor = Network::Tensor;

std::string numbered(const char* stem, size_t count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (size_t i = 0; i < count; ++i) names.push_back(format("{}{}", stem, i));
  return format("{}", fmt::join(names, ", "));
}

std::string own_element(const Tensor& tensor) {
  return format("{}[{}]", tensor.name, numbered("i", tensor.shape.size()));
}

std::vector<int> windowed(const Tensor& padded, int channels, const Network::Window& window) {
  const auto extent = [&](size_t axis) { return (padded.shape[axis] - window.size) / window.stride + 1; };
  return {channels, extent(1), extent(2)};
}

/// The taps are the reduction axes `r0` and `r1`.
std::string tap(const Tensor& padded, const char* channel, const Network::Window& window) {
  return format("{0}[{1}, i1 * {2} + r0, i2 * {2} + r1]", padded.name, channel, window.stride);
}

}  // namespace

Tensor Network::input(std::vector<int> shape) {
  return parameters_.emplace_back(Tensor{format("p{}", parameters_.size()), std::move(shape)});
}

Tensor Network::weights(std::vector<int> shape) {
  constants_.push_back(parameters_.size());
  return input(std::move(shape));
}

Tensor Network::nest(std::vector<int> shape, const std::string& value, const std::vector<int>& reduced,
                     const std::string& combination, const std::string& start) {
  Tensor result = temporaries_.emplace_back(Tensor{format("t{}", temporaries_.size()), std::move(shape)});
  const std::string element = own_element(result);
  nests_ += format("\n        for {} in T.grid({}):\n            {} = {}", numbered("i", result.shape.size()),
                   fmt::join(result.shape, ", "), element, reduced.empty() ? value : start);
  if (!reduced.empty()) {
    nests_ += format("\n            for {} in T.grid({}):\n                {} = {}", numbered("r", reduced.size()),
                     fmt::join(reduced, ", "), element, format(fmt::runtime(combination), element, value));
  }
  return result;
}

Tensor Network::padded(const Tensor& image, int padding, const std::string& value) {
  if (padding == 0) return image;
  return nest(
      {image.shape[0], image.shape[1] + 2 * padding, image.shape[2] + 2 * padding},
      format("T.if_then_else({0} <= i1 < {0} + {1} and {0} <= i2 < {0} + {2}, {3}[i0, i1 - {0}, i2 - {0}], {4})",
             padding, image.shape[1], image.shape[2], image.name, value));
}

Tensor Network::convolution(const Tensor& image, int channels, const Window& window) {
  const Tensor source = padded(image, window.padding);
  const Tensor filter = weights({channels, image.shape[0], window.size, window.size});
  const Tensor sums = nest(windowed(source, channels, window),
                           format("{} * {}[i0, r2, r0, r1]", tap(source, "r2", window), filter.name),
                           {window.size, window.size, image.shape[0]});
  return nest(sums.shape, format("{} + {}[i0]", own_element(sums), weights({channels}).name));
}

Tensor Network::depthwise(const Tensor& image, const Window& window) {
  const Tensor source = padded(image, window.padding);
  const Tensor filter = weights({image.shape[0], window.size, window.size});
  return nest(windowed(source, image.shape[0], window),
              format("{} * {}[i0, r0, r1]", tap(source, "i0", window), filter.name), {window.size, window.size});
}

Tensor Network::transposed_convolution(const Tensor& image, int channels, const Window& window) {
  const auto spread = [&](size_t axis) { return (image.shape[axis] - 1) * window.stride + 1; };
  const Tensor dilated =
      nest({image.shape[0], spread(1), spread(2)},
           format("T.if_then_else(i1 % {0} == 0 and i2 % {0} == 0, {1}[i0, i1 // {0}, i2 // {0}], 0.0)", window.stride,
                  image.name));
  return convolution(dilated, channels, {window.size, 1, window.size - 1 - window.padding});
}

Tensor Network::max_pool(const Tensor& image, const Window& window) {
  const std::string lowest = "T.min_value('float32')";
  const Tensor source = padded(image, window.padding, lowest);
  return nest(windowed(source, image.shape[0], window), tap(source, "i0", window), {window.size, window.size},
              "T.max({}, {})", lowest);
}

Tensor Network::concatenation(const Tensor& first, const Tensor& second) {
  return nest(
      {first.shape[0] + second.shape[0], first.shape[1], first.shape[2]},
      format("T.if_then_else({0} <= i0, {1}[i0 - {0}, i1, i2], {2})", first.shape[0], second.name, own_element(first)));
}

Tensor Network::map(const std::string& formula, const Tensor& first, const Tensor& second) {
  return nest(first.shape, format(fmt::runtime(formula), own_element(first), own_element(second)));
}

Tensor Network::dense(const Tensor& rows, int columns) {
  return nest({rows.shape[0], columns},
              format("{}[i0, r0] * {}[i1, r0]", rows.name, weights({columns, rows.shape[1]}).name), {rows.shape[1]});
}

Tensor Network::rms_norm(const Tensor& rows) {
  const Tensor squares = nest({rows.shape[0]}, format("{0}[i0, r0] * {0}[i0, r0]", rows.name), {rows.shape[1]});
  return nest(rows.shape, format("{} * T.rsqrt({}[i0] / {}.0 + 1e-5)", own_element(rows), squares.name, rows.shape[1]));
}

ir::Function Network::finish(const Tensor& result) {
  const Tensor last = map("{0}", result);
  temporaries_.pop_back();
  parameters_.push_back(last);
  std::vector<std::string> signature;
  signature.reserve(parameters_.size());
  for (const Tensor& each : parameters_)
    signature.push_back(format("{}: T.Buffer(({},))", each.name, fmt::join(each.shape, ", ")));
  std::string text = format("@T.prim_func\ndef main({}):\n    T.func_attr({{'tir2cl.constants': [{}]}})\n",
                            fmt::join(signature, ", "), fmt::join(constants_, ", "));
  text += "    with T.block('root'):";
  for (const Tensor& each : temporaries_)
    text += format("\n        {} = T.alloc_buffer(({},))", each.name, fmt::join(each.shape, ", "));
  ir::Diagnostics ignored;
  return driver::parse({"network.tir", text + nests_ + "\n"}, {}, ignored).at(0);
}

}  // namespace tir2cl::testing
