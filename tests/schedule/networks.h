#pragma once

#include <string>
#include <vector>

#include "ir/stmt.h"

namespace tir2cl::testing {

/// Writes a small network as one unscheduled function, with a loop nest for each step as TVM has it.
/// Images are channels by rows by columns, and all weights are constant parameters.
class Network {
 public:
  struct Tensor {
    std::string name;
    std::vector<int> shape;
  };
  struct Window {
    int size = 3;
    int stride = 1;
    int padding = size / 2;
  };

  Tensor input(std::vector<int> shape);

  /// With a bias.
  Tensor convolution(const Tensor& image, int channels, const Window& window);
  Tensor depthwise(const Tensor& image, const Window& window);
  Tensor transposed_convolution(const Tensor& image, int channels, const Window& window);
  Tensor max_pool(const Tensor& image, const Window& window);
  Tensor concatenation(const Tensor& first, const Tensor& second);
  /// `formula` has `{0}` and `{1}` for the elements of the operands.
  Tensor map(const std::string& formula, const Tensor& first, const Tensor& second = {});
  Tensor relu(const Tensor& tensor) { return map("T.max({0}, 0.0)", tensor); }

  /// For a matrix.
  Tensor dense(const Tensor& rows, int columns);
  Tensor rms_norm(const Tensor& rows);

  /// The function whose last parameter gets `result`.
  ir::Function finish(const Tensor& result);

 private:
  Tensor weights(std::vector<int> shape);
  Tensor padded(const Tensor& image, int padding, const std::string& value = "0.0");
  /// The axes of the result are `i0`, `i1` and so on, and those of the reduction `r0`, `r1` and so on.
  Tensor nest(std::vector<int> shape, const std::string& value, const std::vector<int>& reduced = {},
              const std::string& combination = "{} + {}", const std::string& start = "0.0");

  std::vector<Tensor> parameters_, temporaries_;
  std::vector<size_t> constants_;
  std::string nests_;
};

}  // namespace tir2cl::testing
