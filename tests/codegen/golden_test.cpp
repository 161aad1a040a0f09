// Holds the OpenCL and the messages for each `.tir` file of tests/golden/ and samples/ to the `.expected` file of its
// name in tests/golden/, so that a change shows in a diff. `cmake --build build --target renew-golden` rewrites them.

#include <algorithm>
#include <filesystem>

#include "ir/render.h"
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
  for (const fs::path& path : inputs()) {
    SCOPED_TRACE(path.string());
    expect_golden(output_for(path), kFolder / path.filename().replace_extension(".expected"));
  }
}

}  // namespace
}  // namespace tir2cl::testing
