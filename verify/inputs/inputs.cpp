#include "verify/inputs/inputs.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <set>

#include "runtime/made_up_weights.h"
#include "runtime/text.h"

namespace tir2cl::verify {
namespace {

using runtime::DType;
using runtime::Scalar;
using runtime::Tensor;

/// In the order of the sizes' names. They fall, so that a tensor with many symbolic axes stays small.
constexpr int64_t kDefaultSizes[] = {37, 29, 23, 19, 17, 13, 11, 7, 5, 3};

void fill_distinct(Tensor& tensor, IntegerInputs integers, uint64_t seed) {
  std::vector<int64_t> values(integers.high - integers.low + 1);
  std::iota(values.begin(), values.end(), integers.low);
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < tensor.size(); ++i) {
    const size_t place = i % values.size();
    std::swap(values[place], values[place + random() % (values.size() - place)]);
    tensor.set(i, Scalar::from_integer(tensor.dtype, values[place]));
  }
}

/// Segments get unequal lengths, and none is empty where the range has room.
void fill_ascending(Tensor& tensor, IntegerInputs integers, uint64_t seed) {
  const auto segments = std::max<int64_t>(static_cast<int64_t>(tensor.size()) - 1, 1);
  const int64_t span = integers.high - integers.low;
  const int64_t leeway = std::max<int64_t>(span / segments, 1);
  std::mt19937_64 random(seed);
  for (int64_t i = 0; i < static_cast<int64_t>(tensor.size()); ++i) {
    const int64_t shift = i == 0 || i == segments ? 0 : static_cast<int64_t>(random() % leeway);
    tensor.set(i, Scalar::from_integer(tensor.dtype, integers.low + span * i / segments - shift));
  }
}

Tensor draw_integers(DType dtype, const runtime::Shape& shape, IntegerInputs integers, uint64_t seed) {
  if (integers.pattern == IntegerInputs::Uniform)
    return random_tensor(dtype, shape, seed, static_cast<double>(integers.low), static_cast<double>(integers.high));
  Tensor tensor(dtype, shape);
  (integers.pattern == IntegerInputs::Distinct ? fill_distinct : fill_ascending)(tensor, integers, seed);
  return tensor;
}

Tensor draw_small_integers(DType dtype, const runtime::Shape& shape, uint64_t seed) {
  const int limit = dtype == DType::Float16 ? 1 : 2;
  const Tensor integers = random_tensor(DType::Int8, shape, seed, -limit, limit - 1);
  Tensor tensor(dtype, shape);
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    const int64_t value = integers.get(i).to_integer();
    tensor.set(i, Scalar::from_integer(DType::Int8, value < 0 ? value : value + 1));
  }
  return tensor;
}

Tensor draw_ascending(DType dtype, const runtime::Shape& shape, uint64_t seed) {
  Tensor tensor = random_tensor(dtype, shape, seed, 0.125, 1);
  const size_t row = shape.empty() ? 1 : shape.back();
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    const double value = (static_cast<double>(i % row) + tensor.get(i).to_double()) / static_cast<double>(row);
    tensor.set(i, Scalar::from_double(dtype, value));
  }
  return tensor;
}

/// Bytes and unsigned words often hold packed fields, so all of their bits are used.
IntegerInputs usual_integers(const runtime::Variable& param) {
  if (is_float(param.dtype)) return {};
  if (param.memory == runtime::MemoryKind::Scalar) return {1, param.dtype == DType::Bool ? 1 : 7};
  if (is_signed_integer(param.dtype) && param.dtype != DType::Int8) return {-21, 20};
  return range_of(param.dtype == DType::UInt64 ? DType::UInt32 : param.dtype);
}

}  // namespace

std::string describe(const ChosenSizes& sizes) {
  return runtime::join(sizes, ", ", [](const auto& size) { return size.first + " = " + std::to_string(size.second); });
}

InputMaker::InputMaker(runtime::FunctionPlan signature, InputOptions options)
    : signature_(std::move(signature)), options_(std::move(options)) {
  options_.given.resize(signature_.params.size());
  std::vector<std::optional<runtime::TensorView>> views;
  std::set<std::string> names;
  for (size_t i = 0; i < signature_.params.size(); ++i) {
    const runtime::Variable& param = signature_.params[i];
    std::optional<Tensor>& given = options_.given[i];
    views.push_back(given ? std::optional(given->view()) : std::nullopt);
    is_blank_.push_back(!given && param.access == runtime::Access::Write &&
                        param.memory != runtime::MemoryKind::Scalar);
    for (const runtime::SizeExpr& extent : param.shape) collect_names(extent, names);
    integers_.push_back(usual_integers(param));
  }
  for (std::string& name : symbolic_sizes(signature_)) names.insert(std::move(name));
  options_.sizes = bind_arguments(signature_, views, options_.sizes);
  for (const std::string& name : names) {
    if (options_.sizes.contains(name)) continue;
    chosen_sizes_.emplace_back(name, 0);
    set_size(name, kDefaultSizes[(chosen_sizes_.size() - 1) % std::size(kDefaultSizes)]);
  }
}

void InputMaker::set_size(const std::string& name, int64_t value) {
  std::ranges::find(chosen_sizes_, name, &ChosenSizes::value_type::first)->second = value;
  options_.sizes[name] = Scalar::from_integer(DType::Int64, value);
}

void InputMaker::keep_integers_small() {
  for (size_t i = 0; i < integers_.size(); ++i) {
    const DType dtype = signature_.params[i].dtype;
    if (dtype == DType::Int32 || dtype == DType::Int64) integers_[i] = {1, 3};
  }
}

bool InputMaker::is_drawn(size_t param) const {
  const runtime::Variable& variable = signature_.params[param];
  const bool is_size = variable.memory == runtime::MemoryKind::Scalar && options_.sizes.contains(variable.name);
  return !options_.given[param] && !is_blank_[param] && !is_size;
}

bool InputMaker::draws_floats() const {
  for (size_t i = 0; i < signature_.params.size(); ++i) {
    if (is_drawn(i) && is_float(signature_.params[i].dtype)) return true;
  }
  return false;
}

Tensor InputMaker::draw(size_t param, FloatInputs floats) const {
  const runtime::Variable& variable = signature_.params[param];
  const DType dtype = variable.dtype;
  const uint64_t seed = runtime::seed_of_parameter(options_.seed, param);
  if (const std::optional<Tensor>& given = options_.given[param]) return *given;
  if (is_blank_[param]) return poisoned_tensor(dtype, shape(param));
  if (!is_drawn(param)) return Tensor(options_.sizes.at(variable.name).cast(dtype));
  if (!is_float(dtype)) return draw_integers(dtype, shape(param), integers_[param], seed);
  if (floats != FloatInputs::SmallIntegers && is_weight(signature_, param))
    return random_weights(dtype, shape(param), seed, cautious_gain(signature_));
  if (floats == FloatInputs::AboveOne) return random_tensor(dtype, shape(param), seed, 1, 8);
  if (floats == FloatInputs::Positive || variable.memory == runtime::MemoryKind::Scalar)
    return random_tensor(dtype, shape(param), seed, 0.125, 1);
  if (floats == FloatInputs::Signed) return random_tensor(dtype, shape(param), seed, -1, 1);
  return (floats == FloatInputs::Ascending ? draw_ascending : draw_small_integers)(dtype, shape(param), seed);
}

runtime::Arguments InputMaker::make(FloatInputs floats) const {
  std::vector<std::optional<Tensor>> tensors;
  tensors.reserve(signature_.params.size());
  for (size_t i = 0; i < signature_.params.size(); ++i) tensors.emplace_back(draw(i, floats));
  return complete_arguments(signature_, std::move(tensors), options_.sizes);
}

IntegerInputs range_of(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  const int bits = static_cast<int>(byte_size(dtype)) * 8;
  const int64_t high =
      std::numeric_limits<int64_t>::max() >> std::max(64 - bits - (is_signed_integer(dtype) ? 0 : 1), 0);
  return {is_signed_integer(dtype) ? -high - 1 : 0, high};
}

void set_argument(const runtime::FunctionPlan& signature, size_t param, Tensor value, runtime::Arguments& arguments) {
  if (signature.params[param].memory == runtime::MemoryKind::Scalar)
    arguments.bindings[signature.params[param].name] = value.get(0);
  arguments.tensors[param] = std::move(value);
}

}  // namespace tir2cl::verify
