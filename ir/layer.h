#pragma once

#include <string>
#include <string_view>

#include "ir/stmt.h"

namespace tir2cl::ir {

/// The `Kernel::layer` of a model's call: the name that it binds, a colon, and the TIR function, as in `lv3:softmax`.
inline std::string layer_name(std::string_view variable, std::string_view function) {
  return std::string(variable) + ":" + std::string(function);
}

/// The two parts of a layer's name.
inline std::string variable_of_layer(std::string_view layer) { return std::string(layer.substr(0, layer.rfind(':'))); }
inline std::string function_of_layer(std::string_view layer) { return std::string(layer.substr(layer.rfind(':') + 1)); }

/// `stmt` as a part of `layer`, if it is a launch.
inline Stmt with_layer(const Stmt& stmt, const std::string& layer) {
  if (stmt->as<Kernel>() == nullptr || layer.empty()) return stmt;
  Kernel kernel = *stmt->as<Kernel>();
  kernel.layer = layer;
  return make_stmt(std::move(kernel), stmt->location);
}

}  // namespace tir2cl::ir
