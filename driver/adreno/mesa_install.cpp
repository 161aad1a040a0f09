#include "driver/adreno/mesa_install.h"

#include <fmt/core.h>

#include <cstdlib>
#include <optional>
#include <sstream>

#include "runtime/opencl/binary_cache.h"
#include "runtime/remote/process.h"
#include "support/error.h"
#include "support/file.h"

namespace tir2cl::driver::adreno {
namespace {

namespace fs = std::filesystem;
using runtime::output_of;

constexpr const char* kDriver = "libRusticlOpenCL.so.1";
constexpr const char* kShim = "libfreedreno_noop_drm_shim.so";
/// The part of `fetched_mesa_folder` that a fetch replaces. The user may keep other files beside it.
constexpr const char* kUnpacked = "tir2cl-debian-13";
constexpr const char* kKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// The folder of libraries under `root` that has both the driver and the shim.
std::optional<fs::path> find_libraries(const fs::path& root) {
  std::error_code ignored;
  for (const char* folder : {"usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib"}) {
    if (fs::exists(root / folder / kDriver, ignored) && fs::exists(root / folder / kShim, ignored))
      return root / folder;
  }
  return std::nullopt;
}

/// The entry of `folder` whose name starts with `prefix`.
fs::path find_entry(const fs::path& folder, std::string_view prefix) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with(prefix)) return entry.path();
  }
  throw DeviceError(fmt::format("`{}` has no `{}*`", folder.string(), prefix));
}

std::string system_mirror() {
  std::istringstream mirrors(output_of({"apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"}));
  for (std::string mirror; std::getline(mirrors, mirror);) {
    if (mirror.ends_with("/debian/")) return mirror;
  }
  throw UsageError("this system's apt uses no mirror of Debian\nhelp: name one with `--mirror URL`");
}

/// Has apt download the packages to `work/archives`, with lists of its own, and as if nothing were installed.
void download(const std::string& mirror, const fs::path& work) {
  for (const char* folder : {"lists/partial", "archives/partial", "empty"}) fs::create_directories(work / folder);
  const std::string sources = fmt::format(
      "deb [signed-by={0}] {1} trixie main\ndeb [signed-by={0}] {1} trixie-backports main\n", kKeyring, mirror);
  // The system's proxy settings still apply, but its hooks would act on the system's own lists.
  const std::string settings = fmt::format(R"(#clear APT::Update;
Dir::State "{0}";
Dir::State::status "{0}/status";
Dir::Cache "{0}";
Dir::Etc::sourcelist "{0}/sources.list";
Dir::Etc::sourceparts "{0}/empty";
Dir::Etc::preferences "{0}/empty/preferences";
Dir::Etc::preferencesparts "{0}/empty";
APT::Default-Release "trixie-backports";
APT::Install-Recommends "false";
APT::Update::Error-Mode "any";
Acquire::Languages "none";
)",
                                           work.string());
  replace_files({{work / "sources.list", sources}, {work / "apt.conf", settings}, {work / "status", ""}});
  const std::string configuration = "--config-file=" + (work / "apt.conf").string();
  output_of({"apt-get", configuration, "-qq", "update"});
  output_of({"apt-get", configuration, "-qq", "install", "--download-only", "mesa-opencl-icd", "mesa-drm-shim",
             "libclang-common-19-dev"});
}

/// Makes the packages work from `root`, with no chroot, which would need privileges.
void relocate(const fs::path& root) {
  const std::optional<fs::path> libraries = find_libraries(root);
  if (!libraries) throw DeviceError("Debian's packages of Mesa no longer hold the Adreno's driver");

  // The driver has the path of OpenCL's built-in functions compiled in. One of the same length is relative to `root`.
  constexpr std::string_view kAbsolute = "/usr/lib/clc/";
  constexpr std::string_view kRelative = "usr/lib/clc//";
  std::string driver = read_file(*libraries / kDriver);
  for (size_t at = driver.find(kAbsolute); at != std::string::npos; at = driver.find(kAbsolute, at))
    driver.replace(at, kAbsolute.size(), kRelative);
  replace_files({{*libraries / kDriver, driver}});

  // Clang looks for its headers in `../lib/clang` from its own library.
  fs::create_directory_symlink(find_entry(root / "usr/lib", "llvm-").filename() / "lib", root / "usr/lib/lib");
  fs::remove_all(root / "usr/share");
}

}  // namespace

fs::path fetched_mesa_folder() {
  if (const char* chosen = std::getenv("TIR2CL_MESA_DIR"); chosen != nullptr && *chosen != 0)
    return fs::absolute(chosen);
  const fs::path cache = runtime::user_cache_folder();
  return cache.empty() ? cache : cache / "mesa";
}

void fetch_mesa(std::string mirror) {
  const fs::path folder = fetched_mesa_folder();
  if (folder.empty()) throw UsageError("there is no home directory\nhelp: set TIR2CL_MESA_DIR to a folder for Mesa");
  if (!runtime::find_program("apt-get") || !fs::exists(kKeyring)) {
    throw DeviceError(
        "fetching Mesa needs `apt-get` and the package debian-archive-keyring\n"
        "help: on another distribution, install its own Mesa with Rusticl, Freedreno and the DRM shim");
  }
  if (mirror.empty()) mirror = system_mirror();

  // The files appear under their final name only once they are whole.
  fs::create_directories(folder);
  const TemporaryDirectory work(folder);
  download(mirror, work.path());
  for (const fs::directory_entry& entry : fs::directory_iterator(work.path() / "archives")) {
    if (entry.path().extension() == ".deb") output_of({"dpkg-deb", "--extract", entry.path(), work.path() / "new"});
  }
  relocate(work.path() / "new");
  if (fs::exists(folder / kUnpacked)) fs::rename(folder / kUnpacked, work.path() / "old");
  fs::rename(work.path() / "new", folder / kUnpacked);
}

std::vector<std::vector<std::string>> mesa_launchers() {
  std::vector<std::vector<std::string>> launchers;
  const std::string vendors = fmt::format("OCL_ICD_VENDORS={}", kDriver);
  if (const std::optional<fs::path> libraries = find_libraries("/"))
    launchers.push_back({"env", vendors, "LD_PRELOAD=" + (*libraries / kShim).string()});
  const fs::path root = fetched_mesa_folder() / kUnpacked;
  if (const std::optional<fs::path> libraries = root.is_absolute() ? find_libraries(root) : std::nullopt) {
    // Debian 13's libraries need its own C library, and so its own dynamic loader.
    launchers.push_back({"env", "--chdir", root, vendors, find_entry(*libraries, "ld-linux"), "--library-path",
                         *libraries, "--preload", kShim});
  }
  return launchers;
}

}  // namespace tir2cl::driver::adreno
