#include "runtime/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "runtime/bytes.h"
#include "runtime/text.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// NumPy's type string without its byte order, as in `f4`.
std::string type_code(DType dtype) {
  const char kind = dtype == DType::Bool ? 'b' : is_float(dtype) ? 'f' : is_signed_integer(dtype) ? 'i' : 'u';
  return kind + std::to_string(byte_size(dtype));
}

/// Reads the Python dictionary that describes an array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    while (!accept("}")) {
      const std::string_view key = string();
      if (std::erase(missing, key) == 0) fail();
      expect(":");
      if (key == "descr") type();
      if (key == "fortran_order") order();
      if (key == "shape") shape();
      accept(",");
    }
    if (!missing.empty()) fail();
    return header_;
  }

 private:
  [[noreturn]] static void fail() { throw InputError("its header is malformed"); }

  bool accept(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  std::string_view take_until(size_t end) {
    if (end == std::string_view::npos) fail();
    const std::string_view taken = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return taken;
  }

  std::string_view string() {
    const std::string_view quote = trim(rest_).starts_with('"') ? "\"" : "'";
    expect(quote);
    const std::string_view text = take_until(rest_.find(quote));
    expect(quote);
    return text;
  }

  void type() {
    if (accept("[")) throw InputError("it holds records, and a tensor holds plain numbers");
    const std::string_view text = string();
    header_.big_endian = text.starts_with('>');
    const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
    for (int index = 0; index <= static_cast<int>(DType::Float64); ++index) {
      header_.dtype = static_cast<DType>(index);
      // NumPy writes the first form, and reads all three.
      if (code == type_code(header_.dtype) || text == to_string(header_.dtype)) return;
      if (code == "?" && header_.dtype == DType::Bool) return;
    }
    throw InputError(
        fmt::format("its dtype `{}` is not a boolean, an integer, or a float of 16 to 64 bits", text.substr(0, 40)));
  }

  void order() {
    header_.fortran_order = accept("True");
    if (!header_.fortran_order) expect("False");
  }

  void shape() {
    expect("(");
    while (!accept(")")) {
      // Python 2 wrote an L after long integers.
      const auto extent = Scalar::parse(DType::Int64, std::string(take_until(rest_.find_first_of("L,) \t\r\n"))));
      if (!extent || header_.shape.size() == kMaxRank) fail();
      header_.shape.push_back(extent->to_integer());
      accept("L");
      accept(",");
    }
  }

  std::string_view rest_;
  NpyHeader header_;
};

void copy_from_fortran_order(std::string_view data, Tensor& tensor) {
  const size_t width = byte_size(tensor.dtype);
  for (size_t from = 0, size = tensor.size(); from < size; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t extent : tensor.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&tensor.bytes[to * width], &data[from * width], width);
  }
}

}  // namespace

NpyHeader parse_npy_header(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) {
    throw InputError(bytes.starts_with("PK") ? "it is an archive; save one array with `numpy.save`"
                                             : "it is not a .npy file");
  }
  ByteReader reader(bytes.substr(kMagic.size()));
  const auto [major, minor] = reader.read<std::array<uint8_t, 2>>();
  if (major < 1 || major > 3 || minor != 0)
    throw InputError(fmt::format("it has the unknown version {}.{}", major, minor));
  NpyHeader header = HeaderParser(reader.take(major == 1 ? reader.read<uint16_t>() : reader.read<uint32_t>())).parse();
  header.offset = bytes.size() - reader.rest().size();
  return header;
}

Tensor parse_npy(std::string_view bytes) {
  const NpyHeader header = parse_npy_header(bytes);
  // As in NumPy, more bytes may follow: a file can hold one array after another.
  const std::string_view data = ByteReader(bytes.substr(header.offset)).take(byte_size(header.dtype, header.shape));

  Tensor tensor(header.dtype, header.shape);
  if (header.fortran_order) {
    copy_from_fortran_order(data, tensor);
  } else {
    std::copy_n(reinterpret_cast<const std::byte*>(data.data()), data.size(), tensor.bytes.begin());
  }
  if (header.big_endian) {
    const auto width = static_cast<ptrdiff_t>(byte_size(header.dtype));
    for (auto at = tensor.bytes.begin(); at != tensor.bytes.end(); at += width) std::reverse(at, at + width);
  }
  if (header.dtype == DType::Bool) {
    for (std::byte& byte : tensor.bytes) byte = std::min(byte, std::byte{1});
  }
  return tensor;
}

Tensor load_npy(const std::filesystem::path& path) {
  return parse_file(path, parse_npy, kMaxTensorBytes + kMaxNpyHeaderBytes);
}

std::string to_npy(const Tensor& tensor) {
  if (tensor.shape.size() > kMaxRank) throw InputError(fmt::format("a .npy file holds at most {} axes", kMaxRank));
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   byte_size(tensor.dtype) == 1 ? '|' : '<', type_code(tensor.dtype),
                                   join_numbers(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = kMagic.size() + 4;
  header.append(kAlignment - 1 - (kPreamble + header.size()) % kAlignment, ' ').push_back('\n');
  std::string bytes =
      std::string(kMagic) + to_bytes(uint8_t{1}, uint8_t{0}, static_cast<uint16_t>(header.size())) + header;
  bytes.append(std::string_view(reinterpret_cast<const char*>(tensor.bytes.data()), tensor.bytes.size()));
  return bytes;
}

}  // namespace tir2cl::runtime
