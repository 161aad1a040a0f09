#include "runtime/weights/weights.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "runtime/npy.h"
#include "runtime/text.h"
#include "runtime/weights/formats.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

/// TVM's printer replaces what Python does not allow in a name, and PyTorch's export also drops capitals.
std::string plain_spelling(std::string name) {
  for (char& c : name) c = is_word_character(c) ? static_cast<char>(std::tolower(static_cast<unsigned char>(c))) : '_';
  return name;
}

Weights::Decoders list_tensors(std::string_view bytes) {
  constexpr size_t kHeaderStart = sizeof(uint64_t);
  const bool may_be_safetensors = bytes.size() > kHeaderStart && bytes[kHeaderStart] == '{' && bytes[7] == '\0';
  if (may_be_safetensors) return list_safetensors(bytes);
  if (bytes.starts_with("PK")) return list_npz(bytes);
  if (has_tvm_metadata(bytes)) return list_tvm_metadata(bytes);
  const char* help = bytes.starts_with("version https://git-lfs")
                         ? "\nhelp: this is a pointer of Git LFS; fetch the file itself"
                     : bytes.starts_with("\x93NUMPY") ? "\nhelp: give a .npy file with `--in NAME=FILE`"
                                                      : "";
  throw InputError(fmt::format("it is neither safetensors, nor .npz, nor a module with its metadata{}", help));
}

Tensor widened(const Tensor& narrow, DType dtype) {
  Tensor wide(dtype, narrow.shape);
  for (size_t i = 0, size = wide.size(); i < size; ++i) wide.set(i, narrow.get(i));
  return wide;
}

}  // namespace

void check_weight_count(uint64_t count) {
  if (count > kMaxWeights) throw InputError(fmt::format("it has more than the limit of {} tensors", kMaxWeights));
}

void check_weight_bytes(uint64_t total) {
  if (total >= kMaxTensorBytes)
    throw InputError(fmt::format("its tensors are larger than the limit of {} GiB", kMaxTensorBytes >> 30));
}

Tensor tensor_from_bytes(std::string_view dtype, Shape shape, std::string_view bytes, const Weights::Check& check) {
  if (shape.size() > kMaxRank) throw InputError(fmt::format("it has more than the limit of {} axes", kMaxRank));
  const bool is_bfloat = dtype == "bfloat16";
  const std::optional<DType> stored = is_bfloat ? DType::UInt16 : parse_dtype(dtype);
  if (!stored) throw InputError(fmt::format("it is of {}, which no kernel takes", dtype));
  if (const size_t wanted = byte_size(*stored, shape); wanted != bytes.size())
    throw InputError(fmt::format("it has {} bytes, but its type and shape need {}", bytes.size(), wanted));
  const DType given = is_bfloat ? DType::Float32 : *stored;
  check(given, shape);
  Tensor tensor(given, std::move(shape));
  if (!is_bfloat) {
    bytes.copy(reinterpret_cast<char*>(tensor.bytes.data()), bytes.size());
    if (given != DType::Bool) return tensor;
    for (std::byte& byte : tensor.bytes) byte = std::min(byte, std::byte{1});
    return tensor;
  }
  // A bfloat16 is the upper half of a float32.
  for (size_t at = 0; at < bytes.size(); at += 2) std::memcpy(&tensor.bytes[2 * at + 2], &bytes[at], 2);
  return tensor;
}

Weights::Weights(std::string bytes, std::string origin)
    : origin_(std::move(origin)), bytes_(std::make_shared<const std::string>(std::move(bytes))) {
  try {
    decoders_ = list_tensors(*bytes_);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use `{}`: {}", origin_, error.what()));
  }
  for (const auto& [name, decoder] : decoders_) spellings_.emplace(plain_spelling(name), name);
}

std::vector<std::string> Weights::names() const {
  std::vector<std::string> names;
  names.reserve(decoders_.size());
  for (const auto& [name, decoder] : decoders_) names.push_back(name);
  return names;
}

Tensor Weights::get(const std::string& name) const {
  return decode(name, [](DType, const Shape&) {});
}

Tensor Weights::decode(const std::string& name, const Check& check) const {
  const auto found = decoders_.find(name);
  if (found == decoders_.end()) throw InputError(fmt::format("`{}` has no tensor `{}`", origin_, name));
  try {
    return found->second(check);
  } catch (const InputError& error) {
    throw InputError(fmt::format("cannot use `{}` of `{}`: {}", name, origin_, error.what()));
  }
}

std::optional<Tensor> Weights::find(const Variable& param) const {
  std::string name = param.name;
  if (!decoders_.contains(name)) {
    std::string spelling = plain_spelling(name);
    // PyTorch's export marks parameters and buffers so.
    if (!spellings_.contains(spelling) && (spelling.starts_with("p_") || spelling.starts_with("b_")))
      spelling.erase(0, 2);
    const auto [first, last] = spellings_.equal_range(spelling);
    if (first == last) return std::nullopt;
    if (std::next(first) != last) {
      throw InputError(fmt::format("both `{}` and `{}` of `{}` could be the parameter `{}`", first->second,
                                   std::next(first)->second, origin_, param.name));
    }
    name = first->second;
  }
  const auto is_narrower = [&](DType dtype) { return is_float(dtype) && dtype < param.dtype; };
  Tensor tensor = decode(name, [&](DType dtype, const Shape& shape) {
    // Other arguments may give a size that this shape alone does not.
    const bool is_fixed = std::ranges::all_of(param.shape, [](const SizeExpr& e) { return e.op == SizeExpr::Number; });
    // A scalar's value is read, but does not matter here.
    uint64_t zero = 0;
    const TensorView view{is_narrower(dtype) ? param.dtype : dtype, shape, &zero};
    if (is_fixed) bind_arguments({{}, {param}}, std::array{std::optional(view)});
  });
  if (is_narrower(tensor.dtype)) return widened(tensor, param.dtype);
  return tensor;
}

Weights load_weights(const std::filesystem::path& path) {
  return Weights(read_file(path, kMaxTensorBytes), path.string());
}

void set_constants(Function& function, const Weights& weights) {
  const std::vector<Variable>& params = function.plan().params;
  for (size_t param = 0; param < params.size(); ++param) {
    if (!params[param].is_constant) continue;
    std::optional<Tensor> values = weights.find(params[param]);
    if (!values) throw InputError(fmt::format("`{}` has no tensor for `{}`", weights.origin(), params[param].name));
    function.set_constant(param, values->view());
  }
}

}  // namespace tir2cl::runtime
