#include "driver/cli/command.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::driver {
namespace {

using namespace runtime;

class PrecompileCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "A file or folder of TIR, or a .cl file with its .plan.json beside it", &path_});
    options.push_back({"-o,--output", "FILE", "Write the binaries here (required)", &output_});
    program_.declare(options);
    device_.declare(options);
  }

  int run() override {
    if (output_.empty()) throw UsageError("`precompile` needs `-o FILE`");
    refuse_overwriting({output_}, program_.inputs({path_}));
    const std::shared_ptr<Device> device = device_.open();
    const Program program = program_.load(path_, device->info()).program;
    Precompiled binaries;
    const std::vector<KernelSource> kernels = launched_kernels(program);
    for (const ProgressBar progress; const KernelSource& kernel : kernels) {
      progress.monitor().progress(binaries.size(), kernels.size(), kernel.name);
      const OwnedHandle built(*device, device->build({kernel.name, kernel.source, program.plan.build_options}).handle);
      binaries[kernel.name] = {device->binary(built.get()), build_hash(kernel.source, program.plan.build_options)};
    }
    save({{output_, to_precompiled_bytes(binaries), FileKind::Sealed}});
    return 0;
  }

 private:
  std::string path_;
  std::string output_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_precompile_command() { return std::make_unique<PrecompileCommand>(); }

}  // namespace tir2cl::driver
