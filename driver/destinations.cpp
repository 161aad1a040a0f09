#include "driver/destinations.h"

#include <fmt/core.h>
#include <unistd.h>

#include "support/file.h"

namespace tir2cl::driver {
namespace {

namespace fs = std::filesystem;

/// Empty if nothing stands in the way.
std::string obstacle(const fs::path& path) {
  std::error_code ignored;
  const fs::path file = destination(path);
  if (fs::is_directory(file, ignored)) return "it is a folder";
  if (access(file.c_str(), W_OK) == 0 || (errno == ENOENT && access(file.parent_path().c_str(), W_OK) == 0)) return "";
  return errno == ENOENT || errno == ENOTDIR ? "there is no such folder" : std::generic_category().message(errno);
}

}  // namespace

void check_destinations(std::vector<fs::path> outputs, const std::vector<fs::path>& inputs) {
  std::erase(outputs, fs::path());
  refuse_overwriting(outputs, inputs);
  for (const fs::path& path : outputs) {
    if (const std::string reason = is_stream(path) ? "" : obstacle(path); !reason.empty())
      throw InputError(fmt::format("cannot write `{}`: {}", path.string(), reason));
  }
}

}  // namespace tir2cl::driver
