// With `show_meta=True`, TVM prints a module's constants before it, as JSON in a Python string:
//
//   metadata = tvm.ir.load_json("""{\"root_index\": 15, \"nodes\": [...]}""")
//
// The nodes refer to each other by position. The root maps the name of a type to an array of constants. Each of those
// names a tensor, whose bytes, with a short header, are in Base64.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "runtime/bytes.h"
#include "runtime/json.h"
#include "runtime/weights/formats.h"

namespace tir2cl::runtime {
namespace {

constexpr std::string_view kOpening = R"(metadata = tvm.ir.load_json(""")";
constexpr std::string_view kClosing = R"("""))";

/// The JSON holds no control character, so every escape in the Python string is of a quote or a backslash.
std::string unescaped(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (size_t at = 0; at < text.size(); ++at) plain += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
  return plain;
}

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<int, 256> values{};
  values.fill(-1);
  for (int digit = 0; const char c : kDigits) values[static_cast<unsigned char>(c)] = digit++;
  std::string bytes;
  bytes.reserve(text.size() / 4 * 3);
  uint32_t bits = 0;
  int count = 0;
  for (const char c : text.substr(0, text.find('='))) {
    const int digit = values[static_cast<unsigned char>(c)];
    if (digit < 0) throw InputError("its bytes are not in Base64");
    bits = bits << 6 | digit;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

Tensor decode(std::string_view base64, const Weights::Check& check) {
  constexpr uint64_t kMagic = 0xDD5E40F096B4A13F;
  constexpr std::array<std::string_view, 7> kKinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string bytes = from_base64(base64);
  ByteReader reader(bytes);
  if (reader.read<uint64_t>() != kMagic) throw InputError("it does not start as TVM's tensors do");
  // A spare word, and the device.
  reader.take(16);
  Shape shape;
  auto axes = reader.read<uint32_t>();
  const auto [kind, bits] = reader.read<std::array<uint8_t, 2>>();
  if (reader.read<uint16_t>() != 1 || kind >= kKinds.size()) throw InputError("it is of a type that no kernel takes");
  for (; axes > 0; --axes) shape.push_back(reader.read<int64_t>());
  const bool is_bool = kKinds[kind] == "bool" || bits == 1;
  return tensor_from_bytes(is_bool ? "bool" : fmt::format("{}{}", kKinds[kind], bits), std::move(shape),
                           reader.read<std::string_view>(), check);
}

}  // namespace

bool has_tvm_metadata(std::string_view text) { return text.find(kOpening) != std::string_view::npos; }

Weights::Decoders list_tvm_metadata(std::string_view text) try {
  text.remove_prefix(text.find(kOpening) + kOpening.size());
  const std::string json = unescaped(text.substr(0, text.find(kClosing)));
  check_json_structure(json, kMaxListingValues);
  const auto graph = std::make_shared<const nlohmann::json>(nlohmann::json::parse(json));
  const auto data_of = [&](const nlohmann::json& position) -> const nlohmann::json& {
    if (!position.is_number_unsigned())
      throw InputError("its metadata refers to a node by something other than its position");
    return graph->at("nodes").at(position.get<size_t>()).at("data");
  };
  Weights::Decoders decoders;
  const nlohmann::json& root = data_of(graph->at("root_index"));
  for (size_t key = 0; key + 1 < root.size(); key += 2) {
    const std::string_view type = data_of(root.at(key)).get_ref<const std::string&>();
    if (!type.ends_with("Constant") && !type.ends_with("Const")) continue;
    const nlohmann::json& constants = data_of(root.at(key + 1));
    check_weight_count(constants.size());
    uint64_t total = 0;
    for (size_t number = 0; number < constants.size(); ++number) {
      const nlohmann::json& fields = data_of(constants.at(number));
      const std::string_view base64 =
          data_of(fields.at(fields.contains("value") ? "value" : "data")).get_ref<const std::string&>();
      // Many constants may name one tensor.
      check_weight_bytes(total += base64.size() / 4 * 3);
      decoders[fmt::format("constant_{}", number)] = [graph, base64](const Weights::Check& check) {
        return decode(base64, check);
      };
    }
    break;
  }
  return decoders;
} catch (const nlohmann::json::exception&) {
  throw InputError(
      "its metadata is not laid out as that of TVM 0.27\nhelp: save the constants in a .npz file, as `constant_0` and "
      "so on");
}

}  // namespace tir2cl::runtime
