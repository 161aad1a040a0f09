#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "frontend/frontend.h"
#include "verify/comparison/interpret.h"

namespace tir2cl::testing {

/// The function `main(signature)`. `body` starts at line 3 with its first line that is not empty, and is indented.
inline ir::Function parse_function(const std::string& signature, const std::string& body) {
  ir::Diagnostics diagnostics;
  std::vector<ir::Function> functions =
      frontend::parse("@T.prim_func\ndef main(" + signature + "):" + body + "\n", diagnostics);
  if (functions.size() != 1) throw InputError(diagnostics.empty() ? "no function" : diagnostics[0].text);
  return functions[0];
}

inline runtime::Tensor tensor_of(runtime::DType dtype, const std::vector<double>& values) {
  runtime::Tensor tensor(dtype, {static_cast<int64_t>(values.size())});
  for (size_t i = 0; i < values.size(); ++i) tensor.set(i, runtime::Scalar::from_double(dtype, values[i]));
  return tensor;
}

/// One run of the interpreter. The first parameters hold `inputs`, repeated to fill them, and the rest are blank.
class Interpreted {
 public:
  Interpreted(const std::string& signature, const std::string& body,
              const std::vector<std::vector<double>>& inputs = {}, const ir::interpreter::Options& options = {}) {
    const ir::Function function = parse_function(signature, body);
    arguments_ = complete_arguments(verify::signature_of(function));
    std::vector<bool> is_blank(function.parameters.size(), true);
    for (size_t param = 0; param < inputs.size(); ++param) {
      runtime::Tensor& tensor = arguments_.tensors[param];
      for (size_t i = 0; i < tensor.size(); ++i)
        tensor.set(i, runtime::Scalar::from_double(tensor.dtype, inputs[param][i % inputs[param].size()]));
      is_blank[param] = false;
    }
    outcome = verify::interpret(function, arguments_, is_blank, options);
  }

  /// What the last parameter holds.
  std::vector<double> output() const {
    const runtime::Tensor& tensor = arguments_.tensors.back();
    std::vector<double> values(tensor.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.get(i).to_double();
    return values;
  }

  /// As in `4: error: text`.
  std::vector<std::string> findings() const {
    std::vector<std::string> lines;
    for (const ir::Diagnostic& diagnostic : verify::diagnostics_of(outcome)) {
      lines.push_back(std::to_string(diagnostic.location.line) +
                      (diagnostic.severity == ir::Diagnostic::Error ? ": error: " : ": warning: ") + diagnostic.text);
    }
    return lines;
  }

  ir::interpreter::Outcome outcome;

 private:
  runtime::Arguments arguments_;
};

}  // namespace tir2cl::testing
