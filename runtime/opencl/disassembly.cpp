#include "runtime/opencl/disassembly.h"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "runtime/remote/process.h"
#include "runtime/text.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::runtime {
namespace {

/// The architecture that PTX is written for, as in `sm_90`, or nothing for other bytes.
std::string_view ptx_target(std::string_view binary) {
  constexpr std::string_view kDirective = "\n.target ";
  const size_t at = binary.find(kDirective);
  if (at == std::string_view::npos || !trim(binary).starts_with("//")) return {};
  const std::string_view rest = binary.substr(at + kDirective.size());
  return {rest.begin(), std::find_if_not(rest.begin(), rest.end(), is_word_character)};
}

/// The object files inside the container of a CPU's driver, such as PoCL.
std::vector<std::string_view> embedded_objects(const DeviceInfo& device, std::string_view binary) {
  std::vector<std::string_view> objects;
  if (device.is_gpu) return objects;
  for (size_t at = binary.find(ELFMAG, 1); at != std::string_view::npos; at = binary.find(ELFMAG, at + 1)) {
    Elf64_Ehdr header{};
    if (binary.size() - at < sizeof header) break;
    std::memcpy(&header, &binary[at], sizeof header);
    // An object ends with its table of sections.
    const uint64_t size = header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize;
    if (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine != EM_NONE && size <= binary.size() - at) {
      objects.push_back(binary.substr(at, size));
    }
  }
  return objects;
}

std::string to_assembly(const std::vector<std::string_view>& objects) {
  const TemporaryDirectory directory;
  const std::filesystem::path path = directory.path() / "kernel.o";
  return join(objects, "\n", [&](std::string_view object) {
    replace_files({{path, object}});
    const std::string listing = output_of({"objdump", "--disassemble", "--no-show-raw-insn", path});
    // The heading only names our temporary file.
    return listing.substr(std::min(listing.find("Disassembly"), listing.size()));
  });
}

std::string to_sass(std::string_view ptx) {
  const TemporaryDirectory directory;
  const std::filesystem::path source = directory.path() / "kernel.ptx";
  const std::filesystem::path cubin = directory.path() / "kernel.cubin";
  replace_files({{source, ptx}});
  output_of({"ptxas", fmt::format("--gpu-name={}", ptx_target(ptx)), source, "-o", cubin});
  return output_of({"nvdisasm", "--print-code", cubin});
}

}  // namespace

CodeFormat best_format(const DeviceInfo& device, std::string_view binary) {
  if (!ptx_target(binary).empty())
    return find_program("ptxas") && find_program("nvdisasm") ? CodeFormat::Sass : CodeFormat::Ptx;
  return !embedded_objects(device, binary).empty() && find_program("objdump") ? CodeFormat::Assembly
                                                                              : CodeFormat::Binary;
}

std::string disassemble(const DeviceInfo& device, std::string_view binary, CodeFormat format) {
  if (format == CodeFormat::Binary) return std::string(binary);
  if (format == CodeFormat::Assembly) {
    const std::vector<std::string_view> objects = embedded_objects(device, binary);
    if (objects.empty()) throw DeviceError(fmt::format("`{}` gives no CPU object code", device.name));
    return to_assembly(objects);
  }
  if (ptx_target(binary).empty())
    throw DeviceError(fmt::format("`{}` gives no PTX; only NVIDIA's driver does", device.name));
  const std::string_view ptx = binary.substr(0, binary.find('\0'));
  return format == CodeFormat::Ptx ? std::string(ptx) : to_sass(ptx);
}

}  // namespace tir2cl::runtime
