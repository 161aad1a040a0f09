#pragma once

#include <string>
#include <string_view>

namespace tir2cl::ir {

/// The `Kernel::layer` of a model's call: the name that it binds, a colon, and the TIR function, as in `lv3:softmax`.
inline std::string layer_name(std::string_view variable, std::string_view function) {
  return std::string(variable) + ":" + std::string(function);
}

/// The two parts of a layer's name.
inline std::string variable_of_layer(std::string_view layer) { return std::string(layer.substr(0, layer.rfind(':'))); }
inline std::string function_of_layer(std::string_view layer) { return std::string(layer.substr(layer.rfind(':') + 1)); }

}  // namespace tir2cl::ir
