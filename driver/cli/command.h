#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tir2cl::driver {

/// One option or positional argument, and the variable that receives it. The variable's first value is the default.
struct Option {
  /// As in `-o,--output`. A word without a dash, such as `FILE`, is a required positional argument.
  std::string names;
  /// What the help calls the value, as in `N`. Empty for a flag or a positional argument.
  std::string value_name;
  std::string help;
  /// A `bool` is a flag, and a vector may be repeated.
  std::variant<bool*, int64_t*, double*, std::optional<double>*, std::string*, std::vector<std::string>*> target;
  /// The values allowed, if only some are.
  std::vector<std::string> choices;
  /// Values that shell completion offers beside the names of files.
  std::vector<std::string> suggestions = {};
};

using Options = std::vector<Option>;

/// One word of the command line. To add one, write NAME_command.cpp, and list it in commands.def.
class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Options& options) = 0;

  /// Gives the exit status. The exceptions of support/error.h are printed, and become theirs.
  virtual int run() = 0;
};

/// Ends a command whose messages have been printed already.
struct Exit {
  int status = 1;
};

#define TIR2CL_COMMAND(name, summary) std::unique_ptr<Command> make_##name##_command();
#include "driver/cli/commands.def"
#undef TIR2CL_COMMAND

}  // namespace tir2cl::driver
