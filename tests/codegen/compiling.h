#pragma once

#include <gmock/gmock.h>

#include <string>

#include "driver/compile.h"

namespace tir2cl::testing {

/// The function `main(signature)`. `body` starts with a line break, so its first statement is on line 3.
driver::Source function_of(const std::string& signature, const std::string& body);

/// The same with the usual parameters: `A` and `B`, each of 64 floats.
driver::Source function_of(const std::string& body);

driver::Source sample(const std::string& name);

driver::Compiled compiled(const driver::Source& source, const codegen::Options& options = {});

/// All kernels as one text.
std::string opencl(const driver::Source& source, const codegen::Options& options = {});

/// Warnings, notes or errors, each as `line: text`.
std::string messages(const driver::Source& source, const codegen::Options& options = {});

/// Fails the test unless the file holds `text`. Under the target `renew-golden` it rewrites the file instead.
void expect_golden(const std::string& text, const std::string& path);

size_t occurrences(const std::string& text, const std::string& part);

/// Whether `implementation`, compiled with `options`, gives on the device what `meaning` does in the interpreter.
/// `edit` may change the text of each kernel before it is built.
::testing::AssertionResult implements(const ir::Function& implementation, const ir::Function& meaning,
                                      const codegen::Options& options = {},
                                      std::string (*edit)(const std::string&) = nullptr);

/// Whether the last parameter starts with `expected`, where every element of every parameter was its own position, and
/// the source `is_right` too.
::testing::AssertionResult gives(const driver::Source& source, const std::vector<double>& expected);

/// Whether the source is compiled rightly at every level.
::testing::AssertionResult is_right(const driver::Source& source);

}  // namespace tir2cl::testing
