#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace tir2cl::driver {

bool is_terminal(std::FILE* stream);

/// Whether `stream` is a terminal whose user has not declined colour through NO_COLOR or TERM=dumb.
bool wants_colour(std::FILE* stream);

enum class Style { Bold, Red, Green, Yellow };

/// `text`, in that style if `stream` wants colour.
std::string styled(std::FILE* stream, Style style, std::string_view text);

/// Writes `tir2cl: error: text` to standard error, or the like for a warning.
void print_error(std::string_view text);
void print_warning(std::string_view text);

}  // namespace tir2cl::driver
