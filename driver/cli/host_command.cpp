#include <fmt/core.h>

#include <algorithm>

#include "codegen/host/c_host.h"
#include "codegen/host/weights_file.h"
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
    options.push_back({"FILE", "", "A file or folder of TIR, or a .cl file with its .plan.json beside it", &path_});
    options.push_back(
        {"-o,--output", "FILE.c", "Write the C source here, and its header beside it (required)", &output_});
    options.push_back({"--prefix", "TEXT", "Put this text before the name of each C function", &host_.prefix});
    options.push_back({"--main", "", "Add a `main` that calls the function on files of raw values", &host_.main});
    inputs_.declare_tensors(options);
    program_.declare(options);
    device_.declare(options);
  }

  int run() override {
    if (output_.empty()) throw UsageError("`host` needs `-o FILE.c`");
    const LoadedProgram loaded = program_.load(path_, device_.named());
    const std::filesystem::path header = std::filesystem::path(output_).replace_extension(".h");
    host_.header_name = header.filename();
    host_.padding = loaded.function_options.padding;
    std::string weights = weights_of(loaded.program.plan);
    host_.loads_weights = !weights.empty();
    const codegen::HostCode code = codegen::generate_host(loaded.program, host_);
    std::vector<SavedFile> files{{output_, code.source, FileKind::Source},
                                 {header, code.header, FileKind::Source, true}};
    if (host_.loads_weights)
      files.push_back(
          {std::filesystem::path(output_).replace_extension(".weights"), std::move(weights), FileKind::Binary, true});
    save(std::move(files), program_.inputs(inputs_.files({path_})));
    return 0;
  }

 private:
  /// The file of weights, or nothing if the constants have not been given.
  std::string weights_of(const runtime::Plan& plan) const {
    const bool is_asked_for = !inputs_.inputs.empty() || !inputs_.weights.empty();
    if (plan.functions.size() != 1 && !is_asked_for) return {};
    const runtime::FunctionPlan& function = find_function(plan, "");
    const std::vector<std::optional<runtime::Tensor>> given = inputs_.given(function, path_);
    if (std::ranges::none_of(function.params, &runtime::Variable::is_constant)) {
      if (!is_asked_for) return {};
      throw UsageError(
          fmt::format("`{}` has no constants to write to a file\nhelp: mark them with `--constant`", function.name));
    }
    const std::vector<runtime::Variable> missing = constants_without_values(function, given);
    if (missing.empty()) return codegen::weights_file(function, given);
    if (is_asked_for) throw UsageError(fmt::format("the file of weights also needs {}", describe_some(missing)));
    print_warning(
        "the constants are arguments of each call, which uploads them and repeats the set-up\nhelp: with `--weights "
        "FILE` they are loaded once");
    return {};
  }

  std::string path_;
  std::string output_;
  codegen::HostOptions host_;
  InputFlags inputs_;
  ProgramFlags program_;
  DeviceFlags device_;
};

}  // namespace

std::unique_ptr<Command> make_host_command() { return std::make_unique<HostCommand>(); }

}  // namespace tir2cl::driver
