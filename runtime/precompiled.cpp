#include "runtime/precompiled.h"

#include "runtime/bytes.h"
#include "runtime/hash.h"
#include "runtime/plan/seal.h"
#include "support/file.h"

namespace tir2cl::runtime {

bool PrecompiledKernel::suits(std::string_view source, std::string_view options) const {
  return built_from.empty() || built_from == build_hash(source, options);
}

std::string build_hash(std::string_view source, std::string_view options) {
  return content_hash(to_bytes(source, options));
}

std::string to_precompiled_bytes(const Precompiled& programs) {
  ByteWriter writer;
  writer(uint64_t{programs.size()});
  for (const auto& [name, kernel] : programs) writer(name, kernel.binary);
  for (const auto& [name, kernel] : programs) writer(kernel.built_from);
  return sealed(std::move(writer.bytes.append(kBlankSeal)));
}

Precompiled parse_precompiled_bytes(std::string_view bytes) {
  ByteReader reader(bytes);
  Precompiled programs;
  for (auto count = reader.read<uint64_t>(); count > 0; --count) reader(programs[reader.read<std::string>()].binary);
  if (reader.rest().empty()) return programs;
  // Drivers crash on a damaged binary.
  if (!is_sealed(std::string(bytes))) throw InputError("it is damaged: its checksum is wrong or missing");
  for (auto& [name, kernel] : programs) reader(kernel.built_from);
  return programs;
}

Precompiled load_precompiled(const std::filesystem::path& path) { return parse_file(path, parse_precompiled_bytes); }

}  // namespace tir2cl::runtime
