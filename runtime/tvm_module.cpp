#include "runtime/tvm_module.h"

#include <fmt/core.h>

#include <array>

#include "runtime/bytes.h"
#include "runtime/json.h"
#include "runtime/scalar.h"
#include "runtime/text.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

constexpr std::string_view kModuleFormat = "cl";

/// DLPack's form of a type.
struct TypeCode {
  uint8_t code = 0;
  uint8_t bits = 0;
  uint16_t lanes = 1;
};

void fields(auto& archive, TypeCode& type) { archive(type.code, type.bits, type.lanes); }

// Indexed by code.
constexpr std::array<std::string_view, 4> kTypeKinds{"int", "uint", "float", "handle"};
constexpr TypeCode kHandle{3, 64};

TypeCode encode_type(const std::string& name) {
  if (name == "handle") return kHandle;
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype || dtype == DType::Bool) throw InputError(fmt::format("TVM cannot pass a `{}` to a kernel", name));
  const uint8_t code = is_signed_integer(*dtype) ? 0 : is_float(*dtype) ? 2 : 1;
  return {code, static_cast<uint8_t>(8 * byte_size(*dtype))};
}

std::string decode_type(TypeCode type) {
  if (type.code == kHandle.code) return "handle";
  if (type.code >= kTypeKinds.size() || type.lanes != 1) throw InputError("a kernel's argument has an unknown type");
  return fmt::format("{}{}", kTypeKinds[type.code], type.bits);
}

}  // namespace

std::filesystem::path tvm_meta_path(const std::filesystem::path& source_path) {
  return std::filesystem::path(source_path).replace_extension(".tvm_meta.json");
}

std::string to_tvm_meta_json(const std::vector<TvmKernelInfo>& kernels) {
  const std::string entries = join(kernels, ",", [](const TvmKernelInfo& kernel) {
    return fmt::format("\n  {0}: {{\"name\": {0}, \"arg_types\": [{1}], \"launch_param_tags\": [{2}]}}",
                       json_string(kernel.name), join(kernel.arg_types, ", ", json_string),
                       join(kernel.launch_tags, ", ", json_string));
  });
  return fmt::format("{{\"tvm_version\": \"0.1.0\", \"func_info\": {{{}\n}}}}\n", entries);
}

std::vector<TvmKernelInfo> parse_tvm_meta_json(std::string_view json) {
  const JsonValue entries = JsonValue::parse(json)["func_info"];
  const auto strings = [](const JsonValue& list) {
    return list.map([](const JsonValue& item) { return item.string(); });
  };
  std::vector<TvmKernelInfo> kernels;
  for (const std::string& name : entries.keys()) {
    const JsonValue entry = entries[name];
    kernels.push_back({name, strings(entry["arg_types"])});
    for (const char* key : {"thread_axis_tags", "launch_param_tags"}) {
      if (const std::optional<JsonValue> tags = entry.find(key)) kernels.back().launch_tags = strings(*tags);
    }
  }
  return kernels;
}

std::string to_tvm_bytes(const TvmModule& module, TvmLayout layout) {
  ByteWriter writer;
  writer(kModuleFormat, uint64_t{module.kernels.size()});
  for (const TvmKernelInfo& kernel : module.kernels) {
    // The key of TVM's map, and then the record's own name.
    writer(kernel.name, kernel.name, uint64_t{kernel.arg_types.size()});
    for (const std::string& type : kernel.arg_types) writer(encode_type(type));
    writer(kernel.launch_tags);
    if (layout == TvmLayout::Since021) writer(std::vector<int32_t>(kernel.arg_types.size()));
  }
  writer(module.source);
  return std::move(writer.bytes);
}

TvmModule parse_tvm_bytes(std::string_view bytes, TvmLayout layout) {
  ByteReader reader(bytes);
  if (reader.read<std::string_view>() != kModuleFormat) throw InputError("the module does not hold OpenCL source");
  TvmModule module;
  for (auto count = reader.read<uint64_t>(); count > 0; --count) {
    TvmKernelInfo& kernel = module.kernels.emplace_back();
    std::string_view unused_name;
    std::vector<TypeCode> types;
    reader(kernel.name, unused_name, types, kernel.launch_tags);
    for (const TypeCode type : types) kernel.arg_types.push_back(decode_type(type));
    if (layout == TvmLayout::Since021) reader.read<std::vector<int32_t>>();
  }
  reader(module.source);
  reader.expect_end();
  return module;
}

std::string to_precompiled_bytes(const Precompiled& programs) {
  ByteWriter writer;
  writer(uint64_t{programs.size()});
  for (const auto& [name, binary] : programs) writer(name, binary);
  return std::move(writer.bytes);
}

Precompiled parse_precompiled_bytes(std::string_view bytes) {
  ByteReader reader(bytes);
  Precompiled programs;
  for (auto count = reader.read<uint64_t>(); count > 0; --count) reader(programs[reader.read<std::string>()]);
  reader.expect_end();
  return programs;
}

Precompiled load_precompiled(const std::filesystem::path& path) { return parse_file(path, parse_precompiled_bytes); }

}  // namespace tir2cl::runtime
