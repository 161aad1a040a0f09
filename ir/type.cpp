#include "ir/type.h"

#include <charconv>

#include "support/half.h"

namespace tir2cl::ir {

std::string to_string(Type type) {
  static constexpr const char* kKinds[] = {"int", "uint", "float", "bool"};
  std::string text = kKinds[type.kind];
  if (!type.is_bool()) text += std::to_string(type.bits);
  if (type.is_vector()) text += "x" + std::to_string(type.lanes);
  return text;
}

std::optional<Type> parse_type(std::string_view text) {
  const auto take = [&](std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    if (found) text.remove_prefix(prefix.size());
    return found;
  };
  const auto number = [&] {
    int value = 0;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
    return value;
  };
  Type type = kBool;
  if (!take("bool")) {
    type.kind = take("int") ? Type::Int : take("uint") ? Type::UInt : take("float") ? Type::Float : Type::Bool;
    const int bits = number();
    if (type.kind == Type::UInt && bits == 1) {
      type = kBool;
    } else if (!type.is_bool() && (bits == 16 || bits == 32 || bits == 64 || (bits == 8 && type.is_integer()))) {
      type.bits = bits;
    } else {
      return std::nullopt;
    }
  }
  const int lanes = take("x") ? number() : 1;
  if (!text.empty() || (lanes != 1 && !is_vector_length(lanes))) return std::nullopt;
  return type.with_lanes(lanes);
}

double round_to(Type type, double value) {
  return type.bits == 16 ? round_to_half(value) : type.bits == 32 ? static_cast<float>(value) : value;
}

}  // namespace tir2cl::ir
