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
  options.push_back({"--function", "NAME", "One function of a file that has several", &function});
  options.push_back({"--tir-only", "", "Take a module's TIR functions, and not its Relax function", &tir_only});
  options.push_back({"--constant", "P", "A parameter that is the same in every call, such as weights", &constants});
  options.push_back({"--float16", "", "Store and multiply a float32 model's tensors in float16", &float16});
  options.push_back({"--build-options", "TEXT", "Options for the driver's compiler", &build_options});
  options.push_back({"-O",
                     "LEVEL",
                     "0 is literal, 1 tidies inside each kernel, 2 may also fuse and regroup, 3 schedules anew",
                     &level,
                     {"0", "1", "2", "3"}});
  options.push_back({"--target",
                     "NAME",
                     "The limits to keep: an Adreno such as adreno-740 or adreno-6xx, or a file from `devices -o`",
                     &target,
                     {},
                     codegen::adreno_names()});
  options.push_back(
      {"--keep-launches", "", "Keep TVM's kernels, names, argument order and launch sizes", &keep_launches});
  options.push_back({"--records", "FILE", "Tuning results, which `tune` adds to and other commands use", &records});
  options.push_back({"--explain", "", "Say what the optimiser does to which line", &explain});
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
    Compiled compiled = compile(source, compile_options(device));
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
