#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace tir2cl::codegen {

/// `name`, changed as little as makes it an identifier that OpenCL C leaves free.
std::string identifier(std::string_view name);

/// The same for a kernel, which unlike a variable may not hide any built-in function.
std::string kernel_identifier(std::string_view name);

/// Hands out distinct identifiers.
class NamePool {
 public:
  /// `identifier(wanted)`, with a number after it if that is taken.
  std::string take(std::string_view wanted);
  /// Frees `name`, which is the last that was taken for `wanted`.
  void give_back(std::string_view wanted, const std::string& name);

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> last_number_;
};

}  // namespace tir2cl::codegen
