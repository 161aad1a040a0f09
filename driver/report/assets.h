#pragma once

#include <string_view>

// Files that the build puts into the library.
namespace tir2cl::driver::html {

/// page/page.html, with its style, its scripts and Chart.js inside it.
extern const std::string_view kPageTemplate;
/// roofs.cl.
extern const std::string_view kRoofKernels;
extern const std::string_view kVersion;

}  // namespace tir2cl::driver::html
