#pragma once

#include <filesystem>
#include <string>
#include <vector>

// A folder in place of a file: any folder of `.tir` files, or one that `tir2cl.tvm.dump` has written.
namespace tir2cl::driver {

bool is_folder(const std::filesystem::path& path);

/// Every file on which `read_folder` depends, or none if `path` is no folder.
std::vector<std::filesystem::path> tir_files_in(const std::filesystem::path& path);

/// The folder's functions as one JoinedText, in the order of their files' names. Of a dump's function it takes
/// `NAME.tir` if that has been edited, and otherwise `source/NAME.tir` if there is one. Throws InputError.
std::string read_folder(const std::filesystem::path& folder);

/// `NAME.args.json` for `NAME.tir` or `NAME.cl`. All forms of a dump's function share one.
std::filesystem::path argument_path(const std::filesystem::path& file);

}  // namespace tir2cl::driver
