#include "driver/cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

namespace tir2cl::driver {
namespace {

/// Names and messages quote the input, which must not be able to command the terminal.
std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) result += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? '?' : c;
  return result;
}

void print_message(Style style, std::string_view label, std::string_view text) {
  std::fflush(stdout);
  std::fputs(fmt::format("tir2cl: {} {}\n", styled(stderr, style, label), printable(text)).c_str(), stderr);
}

}  // namespace

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

bool wants_colour(std::FILE* stream) {
  const char* declined = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return is_terminal(stream) && (declined == nullptr || *declined == 0) &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string styled(std::FILE* stream, Style style, std::string_view text) {
  constexpr std::array kCodes{"1", "1;31", "1;32", "1;33"};
  return wants_colour(stream) ? fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<size_t>(style)), printable(text))
                              : printable(text);
}

void print_error(std::string_view text) { print_message(Style::Red, "error:", text); }

void print_warning(std::string_view text) { print_message(Style::Yellow, "warning:", text); }

void save(std::vector<SavedFile> files, const std::vector<std::filesystem::path>& inputs) {
  for (const std::string& note : save_files(std::move(files), inputs)) print_warning(note);
}

void print_or_save(SavedFile file, const std::vector<std::filesystem::path>& inputs) {
  if (is_standard_output(file.path)) return fmt::print("{}", file.contents);
  save({std::move(file)}, inputs);
}

}  // namespace tir2cl::driver
