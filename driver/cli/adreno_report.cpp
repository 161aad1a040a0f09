#include "driver/cli/adreno_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace tir2cl::driver {
namespace {

using Json = nlohmann::ordered_json;

std::string describe(const adreno::InstructionCounts& counts) {
  return fmt::format("{} instructions: {} float, {} memory ({} private), {} barriers, {} nops", counts.all,
                     counts.float_arithmetic, counts.memory, counts.private_memory, counts.barriers, counts.nops);
}

std::string summarise(const AdrenoKernel& kernel) {
  const auto& [name, listing, private_bytes, local_bytes, max_group_size] = kernel.code;
  std::string groups = fmt::format("up to {}", max_group_size);
  if (kernel.planned_group_size > 0) {
    groups += fmt::format("; the plan's {} {}", kernel.planned_group_size,
                          kernel.planned_group_size <= max_group_size ? "fits" : "DOES NOT FIT");
  }
  std::string text = fmt::format(
      "// kernel {}\n"
      "//   registers       {} full, {} half\n"
      "//   waves           {}\n"
      "//   private memory  {} bytes\n"
      "//   local memory    {} bytes\n"
      "//   work-groups     {}\n"
      "//   whole kernel    {}\n",
      name, listing.full_registers, listing.half_registers, listing.waves, private_bytes, local_bytes, groups,
      describe(listing.instructions));
  for (const auto& [label, instructions] : listing.inner_loops)
    text += fmt::format("//   loop at {:<7} {}\n", label, describe(instructions));
  return text;
}

Json as_json(const adreno::InstructionCounts& counts) {
  return {{"all", counts.all},           {"float", counts.float_arithmetic},
          {"memory", counts.memory},     {"private_memory", counts.private_memory},
          {"barriers", counts.barriers}, {"nops", counts.nops}};
}

Json as_json(const AdrenoKernel& kernel) {
  const adreno::Listing& listing = kernel.code.listing;
  Json loops = Json::array();
  for (const auto& [label, instructions] : listing.inner_loops)
    loops.push_back({{"label", label}, {"instructions", as_json(instructions)}});
  return {{"kernel", kernel.code.kernel},
          {"full_registers", listing.full_registers},
          {"half_registers", listing.half_registers},
          {"waves", listing.waves},
          {"private_memory_bytes", kernel.code.private_memory_bytes},
          {"local_memory_bytes", kernel.code.local_memory_bytes},
          {"max_group_size", kernel.code.max_group_size},
          {"planned_group_size", kernel.planned_group_size},
          {"instructions", as_json(listing.instructions)},
          {"inner_loops", loops}};
}

}  // namespace

std::string to_text(const AdrenoReport& report, bool with_assembly) {
  std::string text = fmt::format(
      "// For {}: compiled for an Adreno {} by Mesa {}.\n"
      "// That is not Qualcomm's compiler, so a phone's code and figures will differ.\n",
      report.target, report.model, report.mesa_version);
  for (const AdrenoKernel& kernel : report.kernels)
    text += "\n" + summarise(kernel) + (with_assembly ? kernel.code.listing.assembly : "");
  return text;
}

std::string to_json(const AdrenoReport& report) {
  Json kernels = Json::array();
  for (const AdrenoKernel& kernel : report.kernels) kernels.push_back(as_json(kernel));
  const Json json{{"format", 1},
                  {"target", report.target},
                  {"compiler", "Mesa " + report.mesa_version},
                  {"model", report.model},
                  {"kernels", kernels}};
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace tir2cl::driver
