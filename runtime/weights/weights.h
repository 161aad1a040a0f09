#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/function.h"

namespace tir2cl::runtime {

/// The most tensors that one file of weights may hold. Together they may have `kMaxTensorBytes`.
inline constexpr size_t kMaxWeights = 100'000;

/// The tensors of a file, by name. One is decoded only when it is asked for, so the others may be of any type.
class Weights {
 public:
  /// Sees the type and the shape of a tensor before any memory goes to its values, and may throw InputError.
  using Check = std::function<void(DType, const Shape&)>;
  using Decoders = std::map<std::string, std::function<Tensor(const Check&)>>;

  /// Reads safetensors, `.npz`, or the `metadata` of a module that TVM printed with `show_meta=True`, whose tensors are
  /// called `constant_0` and so on. `origin` is for messages. Throws InputError.
  explicit Weights(std::string bytes, std::string origin = "the weights");

  const std::string& origin() const { return origin_; }
  std::vector<std::string> names() const;

  /// A `bfloat16` tensor becomes `float32`. Throws InputError.
  Tensor get(const std::string& name) const;

  /// The values of a parameter, if a tensor has its name, or has a name that TVM would turn into it: `conv1.weight`
  /// serves `conv1_weight` and `p_conv1_weight`. Narrower floats are widened. Throws InputError.
  std::optional<Tensor> find(const Variable& param) const;

 private:
  Tensor decode(const std::string& name, const Check& check) const;

  std::string origin_;
  /// The decoders point into these bytes.
  std::shared_ptr<const std::string> bytes_;
  Decoders decoders_;
  /// The names in the file, by what TVM would make of them.
  std::multimap<std::string, std::string> spellings_;
};

Weights load_weights(const std::filesystem::path& path);

/// Gives every constant parameter its values. Throws InputError if `weights` lacks one.
void set_constants(Function& function, const Weights& weights);

}  // namespace tir2cl::runtime
