#include "driver/check/inputs.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "driver/check/integer_roles.h"
#include "driver/check/interpret.h"

namespace tir2cl::driver {
namespace {

using runtime::DType;
using runtime::Scalar;
using runtime::Tensor;

double largest_value(DType dtype) {
  if (dtype == DType::Bool) return 1;
  const int bits = std::min(static_cast<int>(byte_size(dtype)) * 8, 32);
  return std::ldexp(1, is_signed_integer(dtype) ? bits - 1 : bits) - 1;
}

/// Every value from `low` to `high` once, in a seeded order, and so on until the tensor is full.
void fill_with_indices(Tensor& tensor, int64_t low, int64_t high, uint64_t seed) {
  std::vector<int64_t> values(high - low + 1);
  std::iota(values.begin(), values.end(), low);
  std::mt19937_64 random(seed);
  for (size_t i = 0; i < tensor.size(); ++i) {
    const size_t place = i % values.size();
    std::swap(values[place], values[place + random() % (values.size() - place)]);
    tensor.set(i, Scalar::from_integer(tensor.dtype, values[place]));
  }
}

}  // namespace

InputMaker::InputMaker(runtime::FunctionPlan signature, InputOptions options, int64_t default_size)
    : signature_(std::move(signature)), options_(std::move(options)) {
  options_.given.resize(signature_.params.size());
  std::vector<std::optional<runtime::TensorView>> views;
  std::set<std::string> names;
  for (size_t i = 0; i < signature_.params.size(); ++i) {
    const runtime::Variable& param = signature_.params[i];
    std::optional<Tensor>& given = options_.given[i];
    views.push_back(given ? std::optional(given->view()) : std::nullopt);
    is_blank_.push_back(!given && param.access == runtime::Access::Write);
    for (const runtime::SizeExpr& extent : param.shape) collect_names(extent, names);
    // Bytes and unsigned words often hold packed fields, so all of their bits are used.
    const double high = is_signed_integer(param.dtype) && param.dtype != DType::Int8 ? 20 : largest_value(param.dtype);
    integer_ranges_.push_back({is_signed_integer(param.dtype) ? -high - 1 : 0, high});
  }
  for (std::string& name : symbolic_sizes(signature_)) names.insert(std::move(name));
  options_.sizes = bind_arguments(signature_, views, options_.sizes);
  for (const std::string& name : names) {
    if (options_.sizes.try_emplace(name, Scalar::from_integer(DType::Int64, default_size)).second)
      chosen_sizes_.emplace_back(name, default_size);
  }
  for (size_t i = 0; i < signature_.params.size(); ++i) {
    const runtime::Variable& param = signature_.params[i];
    const auto size = options_.sizes.find(param.name);
    if (param.memory != runtime::MemoryKind::Scalar || size == options_.sizes.end()) continue;
    size->second = size->second.cast(param.dtype);
    options_.given[i] = Tensor(size->second);
  }
}

void InputMaker::fit_integers(const ir::Function& function, const ir::interpreter::Options& options) {
  const std::vector<IntegerRoles> roles = integer_roles(function);
  for (size_t i = 0; i < roles.size(); ++i) {
    const double low = roles[i].is_divisor ? 1 : 0;
    if (roles[i].is_index) {
      integer_ranges_[i] = {low, low, true};
    } else if (roles[i].is_divisor || roles[i].is_count) {
      integer_ranges_[i] = {1, 9};
    }
  }
  for (size_t i = 0; i < roles.size(); ++i) {
    if (roles[i].is_index && is_drawn(i))
      integer_ranges_[i].high = static_cast<double>(largest_index(i, function, options));
  }
}

void InputMaker::keep_integers_small() {
  for (size_t i = 0; i < integer_ranges_.size(); ++i) {
    const DType dtype = signature_.params[i].dtype;
    if (dtype == DType::Int32 || dtype == DType::Int64) integer_ranges_[i] = {1, 3};
  }
}

/// An index runs to one less than some axis. This finds the longest for which nothing more falls outside.
int64_t InputMaker::largest_index(size_t param, const ir::Function& function, const ir::interpreter::Options& options) {
  const auto low = static_cast<int64_t>(integer_ranges_[param].low);
  std::set<int64_t> candidates = {low, 1, 3, 7};
  for (const runtime::Variable& variable : signature_.params) {
    for (const int64_t extent : evaluate(variable.shape, options_.sizes)) {
      if (extent > low && static_cast<double>(extent - 1) <= largest_value(signature_.params[param].dtype))
        candidates.insert(extent - 1);
    }
  }
  const runtime::Arguments others = make(FloatInputs::Signed);
  const auto count_faults = [&](int64_t value) {
    runtime::Arguments arguments = others;
    fill_with_indices(arguments.tensors[param], value, value, 0);
    return std::ranges::count_if(interpret(function, arguments, is_blank_, options).findings, [](const auto& finding) {
      using ir::interpreter::Finding;
      return finding.kind == Finding::ReadOutside || finding.kind == Finding::StoreOutside ||
             finding.kind == Finding::FailedAssertion;
    });
  };
  const auto unavoidable = count_faults(low);
  const auto fits = [&](int64_t value) { return count_faults(value) <= unavoidable; };
  return *std::prev(std::partition_point(std::next(candidates.begin()), candidates.end(), fits));
}

bool InputMaker::draws_floats() const {
  for (size_t i = 0; i < signature_.params.size(); ++i) {
    if (is_drawn(i) && is_float(signature_.params[i].dtype)) return true;
  }
  return false;
}

Tensor InputMaker::draw(size_t param, FloatInputs floats) const {
  const DType dtype = signature_.params[param].dtype;
  const runtime::Shape shape = evaluate(signature_.params[param].shape, options_.sizes);
  const uint64_t seed = options_.seed * 1'000'003 + param;
  if (is_blank_[param]) return poisoned_tensor(dtype, shape);
  if (!is_float(dtype)) {
    const Range range = integer_ranges_[param];
    Tensor tensor = random_tensor(dtype, shape, seed, range.low, range.high);
    if (range.is_index)
      fill_with_indices(tensor, static_cast<int64_t>(range.low), static_cast<int64_t>(range.high), seed);
    return tensor;
  }
  if (floats != FloatInputs::SmallIntegers)
    return random_tensor(dtype, shape, seed, floats == FloatInputs::Signed ? -1 : 0.125, 1);
  const int limit = dtype == DType::Float16 ? 1 : 2;
  const Tensor integers = random_tensor(DType::Int8, shape, seed, -limit, limit - 1);
  Tensor tensor(dtype, shape);
  for (size_t i = 0, size = tensor.size(); i < size; ++i) {
    const int64_t value = integers.get(i).to_integer();
    tensor.set(i, Scalar::from_integer(DType::Int8, value < 0 ? value : value + 1));
  }
  return tensor;
}

runtime::Arguments InputMaker::make(FloatInputs floats) const {
  std::vector<std::optional<Tensor>> tensors = options_.given;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!tensors[i]) tensors[i] = draw(i, floats);
  }
  return complete_arguments(signature_, std::move(tensors), options_.sizes);
}

}  // namespace tir2cl::driver
