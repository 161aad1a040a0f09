#pragma once

#include <gtest/gtest.h>

#include <string>

namespace tir2cl::testing {

/// Whether the comment that opens the source file has an example that is true to a pass's printed input and output.
/// An example is an indented listing under `Before:`, followed by one under `After:`. A listing may break its lines
/// at any space, and `...` stands for text that it leaves out.
::testing::AssertionResult opens_with_example(const std::string& path, const std::string& before,
                                              const std::string& after);

}  // namespace tir2cl::testing
