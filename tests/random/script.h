#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "ir/type.h"

namespace tir2cl::random {

/// Whether every correct device gives a value's very bits. One that may round otherwise must never decide anything.
enum class Precision : uint8_t { Exact, Rounded };

/// A buffer or a texture that holds values throughout.
struct Tensor {
  std::string name;
  ir::Type type;
  int size = 1;
  /// In texels; 0 for a buffer.
  int width = 0;
  Precision precision = Precision::Exact;

  bool is_texture() const { return width > 0; }
  int height() const { return size / 4 / width; }
};

/// The text of one function, as it is written.
class Script {
 public:
  /// A name that is new in this function.
  std::string fresh(std::string_view stem) { return fmt::format("{}{}", stem, names_++); }

  /// These two name `tensor`, and declare it for the whole function.
  Tensor add_parameter(Tensor tensor);
  Tensor add_temporary(Tensor tensor);
  /// Gives the name of a new scalar parameter.
  std::string add_scalar(ir::Type type);
  /// Names `tensor`, and declares it here.
  Tensor allocate(Tensor tensor, std::string_view scope);

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += std::string(4 * depth_, ' ') + fmt::format(format, std::forward<Args>(args)...) + "\n";
  }
  /// Writes a line that ends in a colon. Those that follow are inside it, until `return_to` an earlier depth.
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    line(format, std::forward<Args>(args)...);
    ++depth_;
  }
  size_t depth() const { return depth_; }
  void return_to(size_t depth) { depth_ = depth; }

  /// Gives the variable of a new thread axis, which lasts as `open` does.
  std::string open_thread(std::string_view tag, int extent);
  /// The same for a loop such as `range` or `T.unroll`.
  std::string open_loop(std::string_view kind, int extent);

  std::string text(const std::string& name) const;

 private:
  std::string parameters_, declarations_, allocations_, body_;
  size_t depth_ = 1;
  int names_ = 0;
};

/// `value`, in each of `lanes` lanes.
std::string broadcast(const std::string& value, int lanes);
std::string literal(ir::Type type, double value);
/// The index of `lanes` neighbours.
std::string slice(const std::string& first, int lanes);
/// Reads or writes `lanes` neighbours from a row-major position. For a texture that is one channel, or a whole texel.
std::string read(const Tensor& tensor, const std::string& position, int lanes);
std::string write(const Tensor& tensor, const std::string& position, int lanes, const std::string& value);

}  // namespace tir2cl::random
