#include "driver/adreno/mesa_compiler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "driver/adreno/mesa_install.h"
#include "runtime/remote/client.h"
#include "runtime/text.h"
#include "support/error.h"

namespace tir2cl::driver::adreno {
namespace {

/// The model that Mesa's shim offers which is of the same generation as `model`, and has as many registers if one has.
int nearest_model(const codegen::Target& target) {
  const int model = target.adreno_model;
  if (model < 600) {
    throw UsageError(
        fmt::format("`{}` is no Adreno of the 6xx or later, so Mesa has no code for it\n"
                    "help: `--remote` shows the code of a real device",
                    target.name));
  }
  if (model >= 800) return 830;
  if (model >= 700) return model >= 750 ? 750 : model >= 740 ? 740 : 730;
  if (model == 620 || (model > 640 && model <= 660)) return 660;
  return model < 620 ? 618 : 630;
}

bool is_new_enough(const std::string& version) {
  std::pair<int, int> release;
  return std::sscanf(version.c_str(), "%d.%d", &release.first, &release.second) == 2 && release >= kLeastMesa;
}

}  // namespace

MesaCompiler::MesaCompiler(codegen::Target target, double timeout_seconds, std::string runner)
    : target_(std::move(target)), model_(nearest_model(target_)) {
  // mimalloc crashes under the shim, so the child process is the runner and never tir2cl itself.
  const runtime::DeviceOptions options{
      .isolated = true, .timeout_seconds = timeout_seconds, .runner = std::move(runner)};
  const std::vector<std::string> environment{"env",
                                             "TIR2CL_OPENCL_LIBRARY=",
                                             "RUSTICL_ENABLE=freedreno",
                                             fmt::format("FD_GPU_ID={}", model_),
                                             "IR3_SHADER_DEBUG=cs",
                                             "MESA_SHADER_CACHE_DISABLE=true",
                                             "MESA_LOG_FILE=" + std::filesystem::absolute(log_).string()};
  // Mesa 26.3 warns on its standard error about the precision of built-in functions, although nothing runs here.
  const std::vector<std::string> logging{"sh", "-c", R"(exec "$@" 2>>"$MESA_LOG_FILE")", "sh"};
  std::string notes;
  for (std::vector<std::string>& launcher : mesa_launchers()) {
    replace_files({{log_, ""}});
    launcher.insert(launcher.begin(), logging.begin(), logging.end());
    launcher.insert(launcher.begin(), environment.begin(), environment.end());
    try {
      device_ = runtime::remote::open_device(options, launcher);
      if (is_new_enough(version())) return;
      notes += fmt::format("\nnote: there is Mesa {}", version());
    } catch (const DeviceError& error) {
      const std::string_view reason = error.what();
      notes += fmt::format("\nnote: one that is here fails: {}", reason.substr(0, reason.find("\nhelp")));
      if (const std::string said = read_file(log_); !said.empty())
        notes += fmt::format("\nnote: {}", runtime::trim(said));
    }
  }
  throw DeviceError(
      fmt::format("Adreno code without a phone needs Mesa {}.{} or later, with its DRM shim{}\n"
                  "help: `tir2cl fetch mesa` downloads it, and needs no root",
                  kLeastMesa.first, kLeastMesa.second, notes));
}

MachineCode MesaCompiler::compile(const runtime::KernelSource& kernel, const std::string& build_options) {
  const std::lock_guard lock(mutex_);
  // Mesa appends to its log, so emptying the file leaves just this kernel in it.
  std::error_code absent;
  std::filesystem::resize_file(log_, 0, absent);
  const runtime::KernelInfo built = device_->build({kernel.name, kernel.source, build_options, {}, false});
  device_->release(built.handle);
  if (built.program_kernels.size() > 1) {
    throw InputError(
        fmt::format("one source defines both `{}` and `{}`, and Mesa's listing does not name them\n"
                    "help: put a line `// Function: NAME` before each kernel and what it needs",
                    built.program_kernels[0], built.program_kernels[1]));
  }
  return {built.program_kernels[0], parse_listing(read_file(log_)), built.private_memory_bytes,
          built.local_memory_bytes, std::min<uint64_t>(built.max_group_size, target_.max_group_size)};
}

}  // namespace tir2cl::driver::adreno
