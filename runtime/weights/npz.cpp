// A `.npz` file is a ZIP archive of `.npy` files, each stored as it is or deflated. The archive ends with a directory.

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include "runtime/bytes.h"
#include "runtime/npy.h"
#include "runtime/weights/formats.h"
#include "support/memory.h"

namespace tir2cl::runtime {
namespace {

/// In a field of 32 bits: the value is among the ZIP64 fields.
constexpr uint32_t kElsewhere = UINT32_MAX;
constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;

struct Member {
  std::string name;
  uint16_t method = kStored;
  uint32_t checksum = 0;
  uint64_t size = 0;
  uint64_t stored_size = 0;
  /// Of its local header.
  uint64_t offset = 0;
};

/// A reader of what follows the signature of the record at `offset`.
ByteReader record_at(std::string_view bytes, uint64_t offset, std::string_view signature) {
  if (offset > bytes.size() || !bytes.substr(offset).starts_with(signature)) throw InputError("the archive is damaged");
  return ByteReader(bytes.substr(offset + signature.size()));
}

/// The number of members, and the offset of the first one's entry in the directory.
std::pair<uint64_t, uint64_t> find_directory(std::string_view bytes) {
  constexpr size_t kLongestEnd = 22 + UINT16_MAX;
  constexpr size_t kLocatorBytes = 20;
  const size_t tail = bytes.size() - std::min(bytes.size(), kLongestEnd);
  const size_t found = bytes.substr(tail).rfind("PK\5\6");
  if (found == std::string_view::npos) throw InputError("the archive has no end, so it may have been cut short");
  const size_t end = tail + found;
  if (end >= kLocatorBytes && bytes.substr(end - kLocatorBytes).starts_with("PK\6\7")) {
    ByteReader locator(bytes.substr(end - kLocatorBytes + 8));
    ByteReader wide = record_at(bytes, locator.read<uint64_t>(), "PK\6\6");
    wide.take(28);
    const auto [count, size, offset] = wide.read<std::array<uint64_t, 3>>();
    return {count, offset};
  }
  ByteReader narrow = record_at(bytes, end, "PK\5\6");
  narrow.take(6);
  const auto count = narrow.read<uint16_t>();
  narrow.take(4);
  return {count, narrow.read<uint32_t>()};
}

/// Reads one entry of the directory, and moves `offset` to the next.
Member read_entry(std::string_view bytes, uint64_t& offset) {
  ByteReader reader = record_at(bytes, offset, "PK\1\2");
  Member member;
  reader.take(6);
  reader(member.method);
  reader.take(4);
  reader(member.checksum);
  member.stored_size = reader.read<uint32_t>();
  member.size = reader.read<uint32_t>();
  const auto [name_bytes, extra_bytes, comment_bytes] = reader.read<std::array<uint16_t, 3>>();
  reader.take(8);
  member.offset = reader.read<uint32_t>();
  member.name = reader.take(name_bytes);
  constexpr uint16_t kZip64 = 1;
  for (ByteReader extras(reader.take(extra_bytes)); !extras.rest().empty();) {
    const auto [kind, length] = extras.read<std::array<uint16_t, 2>>();
    ByteReader fields(extras.take(length));
    for (uint64_t* field : {&member.size, &member.stored_size, &member.offset}) {
      if (kind == kZip64 && *field == kElsewhere) fields(*field);
    }
  }
  reader.take(comment_bytes);
  offset = bytes.size() - reader.rest().size();
  return member;
}

/// The first `wanted` of the `size` bytes that the stream should give.
std::string inflated(std::string_view packed, size_t size, size_t wanted) {
  // No stream expands further, so a larger size is a lie that need not be given memory.
  constexpr size_t kLargestRatio = 1032;
  if (size / kLargestRatio > packed.size()) throw InputError("its compressed bytes are damaged");
  require_memory(wanted);
  std::string plain(wanted, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(plain.data()),
                  .avail_out = static_cast<uInt>(plain.size())};
  const bool is_whole = inflateInit2(&stream, -MAX_WBITS) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (is_whole != (wanted == size) || stream.total_out != wanted) throw InputError("its compressed bytes are damaged");
  return plain;
}

Tensor decode(std::string_view bytes, const Member& member, const Weights::Check& check) {
  if (member.method != kStored && member.method != kDeflated)
    throw InputError("it is compressed in a way that NumPy does not use");
  ByteReader reader = record_at(bytes, member.offset, "PK\3\4");
  reader.take(22);
  const auto [name_bytes, extra_bytes] = reader.read<std::array<uint16_t, 2>>();
  reader.take(name_bytes + extra_bytes);
  std::string_view contents = reader.take(member.stored_size);
  // A few megabytes can inflate to gigabytes, so the array's header is judged before the rest is inflated.
  const bool is_deflated = member.method == kDeflated;
  std::string plain =
      is_deflated ? inflated(contents, member.size, std::min<uint64_t>(member.size, kMaxNpyHeaderBytes)) : "";
  const NpyHeader header = parse_npy_header(is_deflated ? plain : contents);
  check(header.dtype, header.shape);
  if (const size_t wanted = header.offset + byte_size(header.dtype, header.shape); wanted != member.size)
    throw InputError(fmt::format("it has {} bytes, but its header, type and shape need {}", member.size, wanted));
  if (is_deflated && plain.size() < member.size) plain = inflated(contents, member.size, member.size);
  if (is_deflated) contents = plain;
  if (crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size()) != member.checksum)
    throw InputError("its bytes do not match their checksum");
  return parse_npy(contents);
}

}  // namespace

Weights::Decoders list_npz(std::string_view bytes) {
  constexpr std::string_view kSuffix = ".npy";
  auto [count, offset] = find_directory(bytes);
  check_weight_count(count);
  Weights::Decoders decoders;
  uint64_t total = 0;
  for (; count > 0; --count) {
    const Member member = read_entry(bytes, offset);
    if (member.name.ends_with("data.pkl"))
      throw InputError("it is a checkpoint of PyTorch\nhelp: save its tensors with `safetensors.torch.save_file`");
    total += std::min<uint64_t>(std::max(member.size, member.stored_size), kMaxTensorBytes);
    check_weight_bytes(total);
    if (!member.name.ends_with(kSuffix)) continue;
    const std::string name = member.name.substr(0, member.name.size() - kSuffix.size());
    const auto decoder = [bytes, member](const Weights::Check& check) { return decode(bytes, member, check); };
    if (!decoders.emplace(name, decoder).second) throw InputError(fmt::format("it has two tensors `{}`", name));
  }
  return decoders;
}

}  // namespace tir2cl::runtime
