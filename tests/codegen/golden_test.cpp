// Holds the OpenCL and the messages for each `.tir` file of tests/golden/ and samples/ to the `.expected` file of its
// name in tests/golden/, so that a change shows in a diff. `cmake --build build --target renew-golden` rewrites them.

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "ir/render.h"
#include "support/file.h"
#include "tests/codegen/compiling.h"

namespace tir2cl::testing {
namespace {

namespace fs = std::filesystem;

const fs::path kFolder = "tests/golden";

std::vector<fs::path> inputs() {
  std::vector<fs::path> paths;
  for (const fs::path& folder : {kFolder, fs::path("samples")}) {
    for (const auto& entry : fs::directory_iterator(folder)) {
      if (entry.path().extension() == ".tir") paths.push_back(entry.path());
    }
  }
  std::ranges::sort(paths);
  return paths;
}

/// The messages, and then the kernels. Only a file whose name starts with `fail_` may have errors, and it must.
std::string output_for(const fs::path& path) {
  const driver::Source source = driver::read_source(path.string());
  const bool should_fail = path.filename().string().starts_with("fail_");
  try {
    const driver::Compiled result = compiled(source);
    EXPECT_FALSE(should_fail) << "it compiles";
    return ir::render(result.diagnostics, source.name, source.text, false) +
           runtime::join_kernels(result.program.kernels);
  } catch (const driver::CompileError& error) {
    EXPECT_TRUE(should_fail) << error.what();
    return ir::render(error.diagnostics, source.name, source.text, false);
  }
}

TEST(Golden, OutputIsAsRecorded) {
  const bool renews = std::getenv("TIR2CL_RENEW_GOLDEN") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  for (const fs::path& path : inputs()) {
    SCOPED_TRACE(path.string());
    const fs::path expected = kFolder / path.filename().replace_extension(".expected");
    if (renews) {
      replace_files({{expected, output_for(path)}});
    } else {
      EXPECT_EQ(output_for(path), read_file(expected)) << "if this is meant, build the target `renew-golden`";
    }
  }
}

}  // namespace
}  // namespace tir2cl::testing
