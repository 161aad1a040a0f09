#include <fmt/core.h>

#include "driver/adreno/mesa_compiler.h"
#include "driver/adreno/mesa_install.h"
#include "driver/cli/command.h"

namespace tir2cl::driver {
namespace {

class FetchCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"WHAT", "", "What to download", &what_, {"mesa"}});
    options.push_back({"--mirror", "URL", "A mirror of Debian; by default, the one that apt uses", &mirror_});
  }

  int run() override {
    fmt::print(stderr, "Fetching Mesa from Debian 13 into {}\n", adreno::fetched_mesa_folder().string());
    adreno::fetch_mesa(mirror_);
    fmt::print("Mesa {} is ready for `tir2cl disasm FILE --target adreno-740`.\n",
               adreno::MesaCompiler(codegen::adreno()).version());
    return 0;
  }

 private:
  std::string what_;
  std::string mirror_;
};

}  // namespace

std::unique_ptr<Command> make_fetch_command() { return std::make_unique<FetchCommand>(); }

}  // namespace tir2cl::driver
