#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "driver/saving.h"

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

/// `save_files`, with a warning for each older file that it keeps.
void save(std::vector<SavedFile> files, const std::vector<std::filesystem::path>& inputs = {});

/// The same for one file whose path is the value of `-o`, which may ask for standard output.
void print_or_save(SavedFile file, const std::vector<std::filesystem::path>& inputs);

}  // namespace tir2cl::driver
