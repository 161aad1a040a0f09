// Runs a whole model that has one input and one result: classify MODEL.cl WEIGHTS IMAGE.npy
#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>

#include "runtime/npy.h"
#include "runtime/weights/weights.h"

using namespace tir2cl::runtime;

int main(int argc, char** argv) try {
  if (argc != 4) return std::fputs("usage: classify MODEL.cl WEIGHTS IMAGE.npy\n", stderr), 2;
  Function model(open_device(), load_program(argv[1]));
  set_constants(model, load_weights(argv[2]));

  Tensor image = load_npy(argv[3]);
  const Variable& output = model.plan().params[find_param(model.plan(), "output")];
  Tensor scores(DType::Float32, evaluate(output.shape, {}));
  // The first call builds the kernels and prepares the weights. A later one uploads the image, launches and waits once.
  model.call(std::array{image.view(), scores.view()});

  const auto* first = reinterpret_cast<const float*>(scores.bytes.data());
  std::printf("class %td\n", std::max_element(first, first + scores.size()) - first);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
