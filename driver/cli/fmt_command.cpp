#include "driver/cli/command.h"
#include "driver/cli/program_flags.h"
#include "driver/cli/terminal.h"
#include "ir/print/printer.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

class FmtCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"FILE", "", "Printed TIR: a file, a folder, or - for standard input", &path_});
    options.push_back(
        {"-o,--output", "OUT.tir", "Write the text here; this cannot be FILE, as comments are dropped", &output_});
    options.push_back({"--function", "NAME", "Print only this function of the file", &function_});
  }

  int run() override {
    const Source source = read_source(path_);
    ir::Diagnostics warnings;
    const std::vector<ir::Function> functions = parse(source, {.function = function_, .tir_only = true}, warnings);
    print_diagnostics(source, warnings);
    std::vector<std::string> texts(functions.size());
    parallel_for(texts.size(), [&](size_t i) { texts[i] = to_string(functions[i]); });
    std::string text = "# from tvm.script import tir as T\n";
    for (const std::string& each : texts) text += "\n" + each;
    print_or_save({output_, text, FileKind::Tir}, {path_});
    return 0;
  }

 private:
  std::string path_;
  std::string output_;
  std::string function_;
};

}  // namespace

std::unique_ptr<Command> make_fmt_command() { return std::make_unique<FmtCommand>(); }

}  // namespace tir2cl::driver
