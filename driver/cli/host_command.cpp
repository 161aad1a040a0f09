#include "codegen/host/c_host.h"
#include "driver/cli/command.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "support/error.h"

namespace tir2cl::driver {
namespace {

class HostCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "TIR, or a .cl file with its .plan.json beside it", &path_});
    options.push_back({"-o,--output", "FILE.c", "Required: the source; its header goes beside it", &output_});
    options.push_back({"--prefix", "TEXT", "Goes before each function's name in C", &host_.prefix});
    options.push_back({"--main", "", "Add a `main` that calls the function on files of raw values", &host_.main});
    program_.declare(options);
    device_.declare(options);
  }

  int run() override {
    if (output_.empty()) throw UsageError("`host` needs `-o FILE.c`");
    const LoadedProgram loaded = program_.load(path_, device_.named());
    const std::filesystem::path header = std::filesystem::path(output_).replace_extension(".h");
    host_.header_name = header.filename();
    host_.padding = loaded.function_options.padding;
    const codegen::HostCode code = codegen::generate_host(loaded.program, host_);
    save({{output_, code.source, FileKind::Source}, {header, code.header, FileKind::Source, true}},
         program_.inputs({path_}));
    return 0;
  }

 private:
  std::string path_;
  std::string output_;
  codegen::HostOptions host_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_host_command() { return std::make_unique<HostCommand>(); }

}  // namespace tir2cl::driver
