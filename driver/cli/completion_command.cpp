#include <fmt/core.h>

#include <sstream>

#include "driver/cli/command.h"
#include "runtime/text.h"

namespace tir2cl::driver {
namespace {

using Words = std::vector<std::string>;

std::string join(const Words& words, std::string_view separator) {
  return runtime::join(words, separator, [](const std::string& word) { return word; });
}

/// What a shell needs to know of one option.
struct Flag {
  Words names;
  std::string help;
  bool takes_value = false;
  Words choices;
  bool takes_files = true;
};

struct Described {
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  /// The values of its positional argument, if only some are allowed.
  Words choices;
};

Described describe(std::string name, std::string summary, const std::unique_ptr<Command>& command) {
  Described result{std::move(name), std::move(summary), {{{"--help"}, "List the options"}}};
  Options options;
  command->declare(options);
  for (const Option& option : options) {
    if (!option.names.starts_with('-')) {
      result.choices = option.choices;
      continue;
    }
    Flag flag{{},
              option.help,
              !std::holds_alternative<bool*>(option.target),
              option.choices.empty() ? option.suggestions : option.choices,
              option.choices.empty()};
    std::istringstream names(option.names);
    for (std::string each; std::getline(names, each, ',');) flag.names.push_back(each);
    result.flags.push_back(std::move(flag));
  }
  return result;
}

/// `compile` is the first, and also stands where no command is named.
std::vector<Described> describe_commands() {
  return {
#define TIR2CL_COMMAND(name, summary) describe(#name, summary, make_##name##_command()),
#include "driver/cli/commands.def"
#undef TIR2CL_COMMAND
  };
}

std::string names_of(const std::vector<Described>& commands) {
  return runtime::join(commands, " ", [](const Described& command) { return command.name; });
}

std::string bash_case(const Described& command, std::string_view pattern) {
  std::string values;
  for (const Flag& flag : command.flags) {
    if (flag.takes_value)
      values += fmt::format("        {}) words='{}' ;;\n", join(flag.names, "|"), join(flag.choices, " "));
  }
  return fmt::format("    {})\n      case $previous in\n{}        *) flags='{}' words='{}' ;;\n      esac ;;\n",
                     pattern, values,
                     runtime::join(command.flags, " ", [](const Flag& flag) { return join(flag.names, " "); }),
                     join(command.choices, " "));
}

/// Where it offers nothing, the shell completes a file's name.
std::string bash(const std::vector<Described>& commands) {
  std::string cases;
  for (const Described& command : commands) cases += bash_case(command, command.name);
  return fmt::format(R"sh(_tir2cl_complete() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} flags= words=
  case ${{COMP_WORDS[1]}} in
{}{}  esac
  [[ $COMP_CWORD -eq 1 ]] && words='{}'
  [[ $current == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _tir2cl_complete tir2cl
)sh",
                     cases, bash_case(commands[0], "*"), names_of(commands));
}

/// Serves both when it is sourced and when zsh loads it as the function `_tir2cl`, which must then complete too.
std::string zsh(const std::vector<Described>& commands) {
  return fmt::format(
      "#compdef tir2cl\nautoload -Uz bashcompinit && bashcompinit\n{}"
      "[[ $funcstack[1] != _tir2cl ]] || _bash_complete -o default -F _tir2cl_complete\n",
      bash(commands));
}

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return quoted + "'";
}

std::string fish(const std::vector<Described>& commands) {
  const std::string no_other = "not __fish_seen_subcommand_from " + names_of({commands.begin() + 1, commands.end()});
  std::string script;
  for (const Described& command : commands) {
    script += fmt::format("complete -c tir2cl -n __fish_is_first_token -a {} -d {}\n", command.name,
                          fish_quoted(command.summary));
    const std::string start =
        fmt::format("complete -c tir2cl -n '{}'",
                    &command == &commands[0] ? no_other : "__fish_seen_subcommand_from " + command.name);
    if (!command.choices.empty()) script += fmt::format("{} -f -a '{}'\n", start, join(command.choices, " "));
    for (const Flag& flag : command.flags) {
      script += start;
      for (const std::string& name : flag.names)
        script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (flag.takes_value) script += flag.takes_files ? " -r" : " -x";
      if (!flag.choices.empty()) script += fmt::format(" -a '{}'", join(flag.choices, " "));
      script += fmt::format(" -d {}\n", fish_quoted(flag.help));
    }
  }
  return script;
}

class CompletionCommand : public Command {
 public:
  void declare(Options& options) override {
    options.push_back({"SHELL", "", "The shell to complete in", &shell_, {"bash", "zsh", "fish"}});
  }

  int run() override {
    fmt::print("{}", (shell_ == "bash" ? bash : shell_ == "zsh" ? zsh : fish)(describe_commands()));
    return 0;
  }

 private:
  std::string shell_;
};

}  // namespace

std::unique_ptr<Command> make_completion_command() { return std::make_unique<CompletionCommand>(); }

}  // namespace tir2cl::driver
