#include "driver/cli/program_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "driver/check/request.h"
#include "driver/cli/terminal.h"
#include "driver/folder.h"
#include "ir/render.h"
#include "runtime/foreign_kernels.h"

namespace tir2cl::driver {

bool is_opencl_path(const std::string& path) { return std::filesystem::path(path).extension() == ".cl"; }

void ProgramFlags::declare(Options& options) {
  options.push_back({"--function", "NAME", "Use only this function of the file", &function});
  options.push_back(
      {"--tir-only", "", "Use a model's TIR functions separately, instead of its Relax function", &tir_only});
  options.push_back({"--constant", "P",
                     "Mark parameter P as the same in every call, so that work on it alone is done once", &constants});
  options.push_back(
      {"--float16", "", "Store and multiply in float16 where a float32 function gets a new schedule", &float16});
  options.push_back({"--build-options", "TEXT", "Options for the OpenCL driver's compiler", &build_options});
  options.push_back({"-O",
                     "LEVEL",
                     "0 only lowers, 1 optimises within kernels, 2 also fuses and resizes groups, 3 reschedules",
                     &level,
                     {"0", "1", "2", "3"}});
  options.push_back({"--target",
                     "NAME",
                     "The GPU to compile for: adreno-740, adreno-6xx and so on, or a profile from `devices -o`",
                     &target,
                     {},
                     codegen::adreno_names()});
  options.push_back(
      {"--keep-launches", "", "Keep TVM's kernels, names, argument order and launch sizes", &keep_launches});
  options.push_back({"--records", "FILE",
                     "A file of tuning results; `tune` appends to it, and other commands use its kernels", &records});
  options.push_back({"--explain", "", "Report each optimisation, with its source line", &explain});
}

CompileOptions ProgramFlags::compile_options(const std::optional<runtime::DeviceInfo>& device) const {
  CompileOptions options{
      {.level = std::stoi(level), .keep_launches = keep_launches, .explain = explain, .float16 = float16},
      function,
      build_options,
      records,
      constants,
      tir_only};
  if (!target.empty()) options.codegen.target = codegen::find_target(target);
  if (device) aim_at(options, *device, !target.empty());
  return options;
}

void print_diagnostics(const Source& source, const ir::Diagnostics& diagnostics) {
  std::fflush(stdout);
  fmt::print(stderr, "{}", ir::render(diagnostics, source.name, source.text, wants_colour(stderr)));
}

LoadedProgram ProgramFlags::load(const std::string& path, const std::optional<runtime::DeviceInfo>& device) const {
  if (!is_opencl_path(path)) {
    const Source source = read_source(path);
    Compiled compiled = compile(source, compile_options(device), ProgressBar().monitor());
    print_diagnostics(source, compiled.diagnostics);
    return {std::move(compiled.program)};
  }
  LoadedProgram loaded{runtime::load_program(path), {.padding = runtime::kPaddingForForeignKernels}};
  runtime::Plan& plan = loaded.program.plan;
  if (!function.empty()) plan.functions = {runtime::find_function(plan, function)};
  if (!build_options.empty()) plan.build_options = build_options;
  return loaded;
}

std::vector<std::filesystem::path> ProgramFlags::inputs(std::vector<std::filesystem::path> paths) const {
  for (size_t index = 0, given = paths.size(); index < given; ++index) {
    std::ranges::move(tir_files_in(paths[index]), std::back_inserter(paths));
    if (is_opencl_path(paths[index]))
      paths.insert(paths.end(), {runtime::plan_path(paths[index]), runtime::tvm_meta_path(paths[index])});
  }
  paths.insert(paths.end(), {records, target});
  return paths;
}

}  // namespace tir2cl::driver
