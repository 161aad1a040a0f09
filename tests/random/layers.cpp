#include "tests/random/generator.h"

// The shapes of real layers, for the fusion and the tuner to recognise.
namespace tir2cl::random {
namespace {

using Text = std::string;

/// Opens a kernel with a work-item for each of `count` things, and gives its number.
Text open_flat_kernel(Generator& generator, int count) {
  const int group = generator.choices.pick({1, 4, 7, 16});
  const Text block = generator.script.open_thread("blockIdx.x", (count + group - 1) / group);
  Text rank = fmt::format("({} * {} + {})", block, group, generator.script.open_thread("threadIdx.x", group));
  if (count % group != 0) generator.script.open("if {} < {}:", rank, count);
  return rank;
}

/// A bias, a branch that few outputs take, a clamp that few values reach, and a ReLU; each of them perhaps.
Text epilogue(Generator& generator, ir::Type type, int biases, const Text& position, Text sum) {
  if (generator.choices.one_in(2)) {
    sum += " + " + read(generator.script.add_parameter({.type = type.element(), .size = biases}), position, type.lanes);
  }
  if (generator.choices.one_in(4)) {
    sum = fmt::format("T.if_then_else({} == {}, {}, {})", position,
                      generator.choices.between(0, biases / type.lanes - 1) * type.lanes, literal(type, 3), sum);
  }
  if (generator.choices.one_in(4)) sum = fmt::format("T.min({}, {})", sum, literal(type, 6));
  return generator.choices.one_in(2) ? fmt::format("T.max({}, {})", sum, literal(type, 0)) : sum;
}

Text any_loop(Generator& generator, int extent) {
  return generator.script.open_loop(generator.choices.pick({"range", "T.unroll"}), extent);
}

/// Images of `side` x `side` texels, one for each group of four channels.
struct Planes {
  Tensor tensor;
  int side = 0;

  Text texel(const Text& plane, const Text& y, const Text& x, const Text& channel) const {
    const Text row = fmt::format("{} * {} + {}", plane, side, y);
    if (tensor.is_texture())
      return fmt::format("T.texture2d_load({}, {}, {}, {})", tensor.name, x, row,
                         channel.empty() ? "T.Ramp(0, 1, 4)" : channel);
    const Text first = fmt::format("(({}) * {} + {}) * 4", row, side, x);
    return channel.empty() ? read(tensor, first, 4) : read(tensor, first + " + " + channel, 1);
  }
};

Tensor planes_tensor(Choices& choices, ir::Type type, int planes, int side) {
  return {.type = type,
          .size = planes * side * side * 4,
          .width = choices.one_in(3) ? 0 : side,
          .precision = Precision::Rounded};
}

Planes pad(Generator& generator, const Planes& input, int planes, int padding) {
  const int side = input.side + 2 * padding;
  const ir::Type type = input.tensor.type;
  Planes padded{generator.script.add_temporary(planes_tensor(generator.choices, type, planes, side)), side};
  const size_t depth = generator.script.depth();
  const Text rank = open_flat_kernel(generator, planes * side * side);
  const Text x = fmt::format("{} % {}", rank, side);
  const Text y = fmt::format("{0} // {1} % {1}", rank, side);
  const Text inner = input.texel(fmt::format("{} // {}", rank, side * side), fmt::format("{} - {}", y, padding),
                                 fmt::format("{} - {}", x, padding), "");
  const Text value =
      fmt::format("T.if_then_else({0} <= {2} and {2} < {1} and {0} <= {3} and {3} < {1}, {4}, {5})", padding,
                  side - padding, y, x, inner, literal(type.with_lanes(4), generator.choices.pick({0, 0, 0, -1})));
  generator.script.line("{}", write(padded.tensor, rank + " * 4", 4, value));
  generator.script.return_to(depth);
  return padded;
}

}  // namespace

Tensor Generator::padded_convolution(bool is_result) {
  const ir::Type type = choices.pick({ir::kFloat32, ir::kFloat16});
  const bool is_depthwise = choices.one_in(4);
  const int planes = choices.between(1, 3);
  const int out_planes = is_depthwise ? planes : choices.between(1, 3);
  const int window = choices.pick({3, 1, 2});
  const int stride = choices.between(1, 2);
  const int side = choices.between(3, 9);
  const Planes input{script.add_parameter(planes_tensor(choices, type, planes, side)), side};
  const Planes padded = pad(*this, input, planes, choices.pick({1, 0, 2}));
  const int out_side = (padded.side - window) / stride + 1;
  const int channels = is_depthwise ? 1 : planes * 4;
  const int taps = channels * window * window;
  const Tensor weights =
      script.add_parameter({.type = type, .size = out_planes * taps * 4, .width = choices.one_in(2) ? taps : 0});
  Tensor output = add_output(planes_tensor(choices, type, out_planes, out_side), is_result);

  const size_t depth = script.depth();
  const int tile = out_side % 2 == 0 ? choices.between(1, 2) : 1;
  const Text rank = open_flat_kernel(*this, out_planes * out_side * out_side / tile);
  const Text plane = fmt::format("{} // {}", rank, out_side * out_side / tile);
  const Tensor sums = script.allocate({.type = type, .size = tile * 4}, "local");
  for (int i = 0; i < tile; ++i)
    script.line("{}", write(sums, std::to_string(i * 4), 4, literal(type.with_lanes(4), 0)));
  const size_t kernel_depth = script.depth();
  const Text outer = is_depthwise ? plane : script.open_loop("range", planes);
  const Text dy = any_loop(*this, window);
  const Text dx = any_loop(*this, window);
  const Text channel = is_depthwise ? "" : any_loop(*this, 4);
  const Text filter = is_depthwise ? plane : fmt::format("({} * {} + {} * 4 + {})", plane, channels, outer, channel);
  const Text weight = read(weights, fmt::format("(({0} * {1} + {2}) * {1} + {3}) * 4", filter, window, dy, dx), 4);
  for (int i = 0; i < tile; ++i) {
    const Text pixel =
        padded.texel(outer, fmt::format("{} // {} % {} * {} + {}", rank, out_side / tile, out_side, stride, dy),
                     fmt::format("({} % {} * {} + {}) * {} + {}", rank, out_side / tile, tile, i, stride, dx), channel);
    script.line("{0} = {0} + {1} * {2}", read(sums, std::to_string(i * 4), 4), broadcast(pixel, is_depthwise ? 1 : 4),
                weight);
  }
  script.return_to(kernel_depth);
  const Text i = script.open_loop("T.unroll", tile);
  const Text value = epilogue(*this, type.with_lanes(4), out_planes * 4, plane + " * 4", read(sums, i + " * 4", 4));
  script.line("{}", write(output, fmt::format("({} * {} + {}) * 4", rank, tile, i), 4, value));
  script.return_to(depth);
  return output;
}

Tensor Generator::matrix_product(bool is_result) {
  const ir::Type type = choices.pick({ir::kFloat32, ir::kFloat16, ir::kInt32});
  const int tile = choices.pick({1, 2, 4});
  const int rows = tile * choices.between(1, 5);
  const int columns = tile * choices.between(1, 5);
  const int length = tile * choices.between(1, 12);
  const Tensor left = script.add_parameter({.type = type, .size = rows * length});
  const Tensor right = script.add_parameter({.type = type, .size = length * columns});
  Tensor output = add_output(
      {.type = type, .size = rows * columns, .precision = type.is_float() ? Precision::Rounded : Precision::Exact},
      is_result);
  const bool is_transposed = choices.one_in(2);

  const size_t depth = script.depth();
  const Text by = script.open_thread("blockIdx.y", rows / tile);
  const Text bx = script.open_thread("blockIdx.x", columns / tile);
  const Text ty = script.open_thread("threadIdx.y", tile);
  const Text tx = script.open_thread("threadIdx.x", tile);
  const Text row = fmt::format("({} * {} + {})", by, tile, ty);
  const Text column = fmt::format("({} * {} + {})", bx, tile, tx);
  const Text sum = script.allocate({.type = type}, "local").name + "[0]";
  script.line("{} = {}", sum, literal(type, 0));
  const size_t kernel_depth = script.depth();
  const Text step = script.open_loop("range", length / tile);
  const auto from_left = [&](const Text& k) {
    return read(left, fmt::format("{} * {} + {} * {} + {}", row, length, step, tile, k), 1);
  };
  std::optional<Tensor> staged;
  if (choices.one_in(2)) {
    staged = script.allocate({.type = type, .size = tile * tile}, "shared");
    script.line("{}[{} * {} + {}] = {}", staged->name, ty, tile, tx, from_left(tx));
  }
  const Text k = any_loop(*this, tile);
  const Text inner = fmt::format("({} * {} + {})", step, tile, k);
  script.line("{0} = {0} + {1} * {2}", sum,
              staged ? read(*staged, fmt::format("{} * {} + {}", ty, tile, k), 1) : from_left(k),
              read(right,
                   is_transposed ? fmt::format("{} * {} + {}", column, length, inner)
                                 : fmt::format("{} * {} + {}", inner, columns, column),
                   1));
  script.return_to(kernel_depth);
  script.line("{}[{} * {} + {}] = {}", output.name, row, columns, column, epilogue(*this, type, columns, column, sum));
  script.return_to(depth);
  return output;
}

}  // namespace tir2cl::random
