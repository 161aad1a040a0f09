#include <fmt/core.h>

#include "driver/cli/command.h"
#include "driver/cli/option_groups.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"

namespace tir2cl::driver {
namespace {

class CompileCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "Printed TIR: a file, a folder, or - for standard input", &path_});
    options.push_back(
        {"-o,--output", "OUT.cl", "Write the kernels here, and the plan and TVM's metadata beside them", &output_});
    options.push_back({"--dump-ir",
                       "STAGE",
                       "Print the IR at this stage of the pipeline, instead of OpenCL",
                       &stage_,
                       {kStages.begin(), kStages.end()}});
    program_.declare(options);
    device_.declare(options);
  }

  int run() override {
    const Source source = read_source(path_);
    const CompileOptions options = program_.compile_options(device_.named());
    if (!stage_.empty()) {
      ir::Diagnostics warnings;
      const std::string text = dump_ir(source, options, stage_, warnings);
      print_diagnostics(source, warnings);
      print_or_save({output_, text, FileKind::Tir}, program_.inputs({path_}));
      return 0;
    }
    const Compiled compiled = compile(source, options, ProgressBar().monitor());
    print_diagnostics(source, compiled.diagnostics);
    if (is_standard_output(output_)) {
      fmt::print("{}", runtime::source_text(compiled.program));
    } else {
      save(output_files(compiled, output_), program_.inputs({path_}));
    }
    return 0;
  }

 private:
  std::string path_;
  std::string output_;
  std::string stage_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace tir2cl::driver
