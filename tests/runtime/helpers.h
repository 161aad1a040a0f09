#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "runtime/function.h"
#include "support/error.h"

namespace tir2cl::runtime {

/// Matches a callable that throws `Error` with `text` in its message.
template <class Error = InputError>
auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

/// The plan of one function `f`, from the insides of its JSON lists.
inline Plan make_plan(const std::string& params, const std::string& steps, const std::string& temporaries = "") {
  return parse_plan(R"({"format": 1, "functions": [{"name": "f", "params": [)" + params + R"(], "temporaries": [)" +
                    temporaries + R"(], "steps": [)" + steps + "]}]}");
}

inline std::string buffer(const std::string& name, const std::string& dtype, const std::string& shape) {
  return R"({"name": ")" + name + R"(", "dtype": ")" + dtype + R"(", "memory": "buffer", "shape": [)" + shape + "]}";
}

inline Tensor make_tensor(DType dtype, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor(dtype, shape);
  for (size_t index = 0; index < values.size(); ++index) tensor.set(index, Scalar::from_double(dtype, values[index]));
  return tensor;
}

inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  for (size_t index = 0; index < values.size(); ++index) values[index] = tensor.get(index).to_double();
  return values;
}

inline Bindings size(const std::string& name, int64_t value) {
  return {{name, Scalar::from_integer(DType::Int64, value)}};
}

}  // namespace tir2cl::runtime
