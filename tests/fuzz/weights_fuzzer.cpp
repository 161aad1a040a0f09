// Files of weights: safetensors, .npz, and the metadata of a printed module. Each tensor must be refused, or have the
// bytes that its shape needs and serve a parameter of its own type and shape.
#include "runtime/weights/weights.h"
#include "tests/fuzz/fuzzing.h"

void tir2cl::fuzz::weights(std::string_view bytes) {
  using namespace runtime;
  const Weights weights{std::string(bytes)};
  for (const std::string& name : weights.names()) {
    accepts([&] {
      const std::optional<Tensor> found = weights.find({"p_" + name, DType::Float32, {2, 3}});
      require(!found || describe(found->dtype, found->shape) == "float32[2, 3]", "a parameter gets another shape");
    });
    Tensor tensor;
    if (!accepts([&] { tensor = weights.get(name); })) continue;
    require(tensor.bytes.size() == byte_size(tensor.dtype, tensor.shape), "a tensor has the wrong number of bytes");
    const Variable param{name, tensor.dtype, {tensor.shape.begin(), tensor.shape.end()}};
    require(must_accept([&] { return weights.find(param); }) == tensor, "a parameter gets other values");
    for (const std::byte byte : tensor.bytes)
      require(tensor.dtype != DType::Bool || byte <= std::byte{1}, "a boolean is neither 0 nor 1");
  }
}
