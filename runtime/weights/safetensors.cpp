// A safetensors file is the length of a JSON header, that header, and the tensors' bytes:
//
//   {"fc.bias": {"dtype": "F32", "shape": [10], "data_offsets": [0, 40]}, ...}

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "runtime/bytes.h"
#include "runtime/json.h"
#include "runtime/weights/formats.h"

namespace tir2cl::runtime {
namespace {

constexpr uint64_t kMaxHeaderBytes = 16 << 20;

/// NumPy's name for a type, or the file's own if there is none.
std::string dtype_name(const std::string& code) {
  if (code == "BOOL") return "bool";
  for (const auto& [letters, word] : {std::pair("BF", "bfloat"), {"F", "float"}, {"I", "int"}, {"U", "uint"}}) {
    if (code.starts_with(letters)) return word + code.substr(std::string_view(letters).size());
  }
  return code;
}

}  // namespace

Weights::Decoders list_safetensors(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto header_bytes = reader.read<uint64_t>();
  if (header_bytes > kMaxHeaderBytes)
    throw InputError(fmt::format("its header is larger than the limit of {} MiB", kMaxHeaderBytes >> 20));
  if (header_bytes > reader.rest().size()) throw InputError("the file ends inside its header");
  const std::string_view text = reader.take(header_bytes);
  check_json_structure(text, kMaxListingValues);
  nlohmann::json header = nlohmann::json::parse(text, nullptr, false);
  if (!header.is_object()) throw InputError("its header is not a JSON object");
  header.erase("__metadata__");
  check_weight_count(header.size());
  const std::string_view data = reader.rest();
  const auto is_counts = [](const nlohmann::json& list) {
    return list.is_array() &&
           std::all_of(list.begin(), list.end(), [](const auto& n) { return n.is_number_unsigned(); });
  };
  Weights::Decoders decoders;
  uint64_t total = 0;
  for (const auto& [name, entry] : header.items()) {
    if (!entry.contains("dtype") || !entry["dtype"].is_string() || !entry.contains("shape") ||
        !is_counts(entry["shape"]) || !entry.contains("data_offsets") || !is_counts(entry["data_offsets"]) ||
        entry["data_offsets"].size() != 2)
      throw InputError(fmt::format("`{}` needs a `dtype`, a `shape` and two `data_offsets`", name));
    const auto [begin, end] = entry["data_offsets"].get<std::array<uint64_t, 2>>();
    if (begin > end || end > data.size()) {
      throw InputError(fmt::format("`{}` lies at bytes {} to {}, but the file has only {} after its header", name,
                                   begin, end, data.size()));
    }
    total += end - begin;
    if (total > data.size()) throw InputError("its tensors overlap");
    decoders[name] = [dtype = dtype_name(entry["dtype"].get<std::string>()), shape = entry["shape"].get<Shape>(),
                      own = data.substr(begin, end - begin)](const Weights::Check& check) {
      return tensor_from_bytes(dtype, shape, own, check);
    };
  }
  return decoders;
}

}  // namespace tir2cl::runtime
