#include <fmt/core.h>

#ifdef TIR2CL_MIMALLOC
#include <mimalloc.h>
#endif

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <new>

#include "driver/cli/command.h"
#include "driver/cli/terminal.h"
#include "driver/compile.h"
#include "frontend/script/suggest.h"
#include "runtime/remote/server.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/parallel.h"

namespace tir2cl::driver {
namespace {

enum Status : uint8_t { kSuccess, kInputFault, kWrongUsage, kDeviceFailure };

struct CommandEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();
};

constexpr std::array kCommands{
#define TIR2CL_COMMAND(name, summary) CommandEntry{#name, summary, make_##name##_command},
#include "driver/cli/commands.def"
#undef TIR2CL_COMMAND
};

const CommandEntry* find_command(std::string_view name) {
  const auto* found = std::ranges::find(kCommands, name, &CommandEntry::name);
  return found != kCommands.end() ? found : nullptr;
}

void print_overview(std::FILE* stream) {
  fmt::print(stream,
             "tir2cl compiles printed TVM TIR to OpenCL, and runs, checks and tunes it.\n\n"
             "Usage: tir2cl FILE.tir [-o OUT.cl] [OPTIONS]\n       tir2cl COMMAND [OPTIONS] ...\n\nCommands:\n");
  for (const CommandEntry& entry : kCommands) fmt::print(stream, "  {:<11} {}\n", entry.name, entry.summary);
  fmt::print(
      stream,
      "\n`tir2cl COMMAND --help` lists a command's options, and `tir2cl --version` gives the version.\n"
      "Exit status: 0 success, 1 a fault in the input or a failed comparison, 2 wrong usage, 3 a device failure.\n");
}

void add_option(CLI::App& app, const Option& option) {
  CLI::Option* added = std::visit(
      [&]<class T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag(option.names, *target, option.help);
        } else if constexpr (std::is_same_v<T, std::optional<double>>) {
          return app.add_option_function<double>(
              option.names, [target](double value) { *target = value; }, option.help);
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          // Each use of an option takes one value, so that a file's name may follow it.
          return app.add_option(option.names, *target, option.help)->allow_extra_args(!option.names.starts_with('-'));
        } else {
          return app.add_option(option.names, *target, option.help)->capture_default_str()->take_last();
        }
      },
      option.target);
  added->type_name(option.value_name)->required(!option.names.starts_with('-'));
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

int run_command(const CommandEntry& entry, std::vector<std::string> words) {
  const std::unique_ptr<Command> command = entry.make();
  Options options;
  command->declare(options);
  CLI::App app(std::string(entry.summary), fmt::format("tir2cl {}", entry.name));
  for (const Option& option : options) add_option(app, option);
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(fmt::format("{}\nhelp: see `tir2cl {} --help`", error.what(), entry.name));
  }
  return command->run();
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    print_overview(stderr);
    return kWrongUsage;
  }
  const std::string& first = words[0];
  if (first == "--version") {
    fmt::print("tir2cl {}\n", TIR2CL_VERSION);
    return kSuccess;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    if (const CommandEntry* entry = words.size() > 1 ? find_command(words[1]) : nullptr)
      return run_command(*entry, {"--help"});
    print_overview(stdout);
    return kSuccess;
  }
  if (const CommandEntry* entry = find_command(first)) return run_command(*entry, {words.begin() + 1, words.end()});
  std::error_code ignored;
  if (first.find_first_of("-./") == std::string::npos && !std::filesystem::exists(first, ignored)) {
    std::vector<std::string_view> names(kCommands.size());
    std::ranges::transform(kCommands, names.begin(), &CommandEntry::name);
    const std::string nearest = frontend::suggest(first, names);
    throw UsageError(fmt::format("`{}` is neither a command nor a file\nhelp: {}", first,
                                 nearest.empty() ? "see `tir2cl --help`" : nearest));
  }
  return run_command(*find_command("compile"), words);
}

int report(std::string_view message, Status status) {
  print_error(message);
  return status;
}

int run_and_report(const std::vector<std::string>& words) {
  try {
    int status = kSuccess;
    // For the sake of its stack, which holds the deepest IR.
    parallel_for(1, [&](size_t) { status = dispatch(words); });
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw InputError("cannot write to standard output");
    return status;
  } catch (const Exit& exit) {
    return exit.status;
  } catch (const CompileError& error) {
    fmt::print(stderr, "{}", wants_colour(stderr) ? error.coloured : error.what());
    return kInputFault;
  } catch (const InputError& error) {
    return report(error.what(), kInputFault);
  } catch (const UsageError& error) {
    return report(error.what(), kWrongUsage);
  } catch (const DeviceError& error) {
    return report(error.what(), kDeviceFailure);
  } catch (const std::bad_alloc& error) {
    return report(message_of(error), kInputFault);
  } catch (const std::system_error& error) {
    return report(error.what(), kInputFault);
  } catch (const std::exception& error) {
    return report(fmt::format("internal fault: {}\nnote: this is a bug in tir2cl, and not in your input", error.what()),
                  kInputFault);
  }
}

}  // namespace
}  // namespace tir2cl::driver

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  // Commands keep the OpenCL driver in a child process, which is this program again.
  if (words == std::vector<std::string>{"serve"}) tir2cl::runtime::remote::serve_standard_streams();
#if defined(TIR2CL_MIMALLOC) && MI_MALLOC_VERSION < 300
  // The IR of a very long function outgrows the TLB. A thread's first segments keep small pages, which start sooner.
  // Version 3 has no segments, and decides this for itself.
  mi_option_enable(mi_option_large_os_pages);
  mi_option_set(mi_option_eager_commit_delay, 2);
#endif
  return tir2cl::driver::run_and_report(words);
}
