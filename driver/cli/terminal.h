#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace tir2cl::driver {

bool is_terminal(std::FILE* stream);

/// Whether `stream` is a terminal whose user has not declined colour through NO_COLOR or TERM=dumb.
bool wants_colour(std::FILE* stream);

enum class Style { Bold, Red, Green, Yellow };

/// `text` without its control characters, in that style if `stream` wants colour.
std::string styled(std::FILE* stream, Style style, std::string_view text);

/// Writes `tir2cl: error: text` to standard error, or the like for a warning.
void print_error(std::string_view text);
void print_warning(std::string_view text);

/// Whether the value of `-o` asks for standard output.
inline bool is_standard_output(const std::string& output) { return output.empty() || output == "-"; }

/// Writes `text` where the value of `-o` says, which may not be one of `inputs`.
void print_or_save(std::string_view text, const std::string& output, const std::vector<std::filesystem::path>& inputs);

}  // namespace tir2cl::driver
