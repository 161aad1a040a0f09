// Files of weights: safetensors, .npz, and the metadata of a printed module.
#include "runtime/weights/weights.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz(std::string_view bytes) {
  using namespace runtime;
  const Weights weights{std::string(bytes)};
  for (const std::string& name : weights.names()) {
    allow_refusal([&] {
      const Tensor tensor = weights.get(name);
      require(tensor.bytes.size() == byte_size(tensor.dtype, tensor.shape));
    });
    allow_refusal([&] { weights.find({"p_" + name, DType::Float32, {2, 3}}); });
  }
}
