#include "runtime/tvm_module.h"

#include <fmt/core.h>

#include "runtime/bytes.h"
#include "runtime/json_writer.h"
#include "runtime/plan/seal.h"
#include "runtime/scalar.h"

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

constexpr TypeCode kHandle{3, 64};

TypeCode encode_type(const std::string& name) {
  if (name == "handle") return kHandle;
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype || dtype == DType::Bool) throw InputError(fmt::format("TVM cannot pass a `{}` to a kernel", name));
  const uint8_t code = is_signed_integer(*dtype) ? 0 : is_float(*dtype) ? 2 : 1;
  return {code, static_cast<uint8_t>(8 * byte_size(*dtype))};
}

}  // namespace

std::filesystem::path tvm_meta_path(const std::filesystem::path& source_path) {
  return std::filesystem::path(source_path).replace_extension(".tvm_meta.json");
}

std::string to_tvm_meta_json(const std::vector<TvmKernelInfo>& kernels) {
  Json entries = Json::object();
  for (const TvmKernelInfo& kernel : kernels)
    entries[kernel.name] = {
        {"name", kernel.name}, {"arg_types", kernel.arg_types}, {"launch_param_tags", kernel.launch_tags}};
  // Older releases of TVM refuse a key that they do not know, so the seal is the version's build metadata.
  const Json meta{{"tvm_version", fmt::format("0.1.0+{}", kBlankSeal)}, {"func_info", entries}};
  return sealed(json_text(meta, {"func_info"}));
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

}  // namespace tir2cl::runtime
