#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/plan/size_expr.h"
#include "runtime/scalar.h"

// All that a host needs in order to launch a file's kernels. docs/plan.md describes the stored form.
namespace tir2cl::runtime {

enum class MemoryKind : uint8_t { Buffer, Image2D, Image2DArray, Scalar };

/// The name in a plan, as in `image2d`.
std::string_view to_string(MemoryKind kind);

/// What a function does with a parameter. A plan that does not say gives `Unknown`, which may read and write.
enum class Access : uint8_t { Unknown, None, Read, Write, ReadWrite };

constexpr bool may_write(Access access) { return access != Access::None && access != Access::Read; }

/// A parameter or a temporary. Names are unique among a function's variables, sizes and host variables.
struct Variable {
  std::string name;
  DType dtype = DType::Float32;
  /// Empty for a scalar or a 0-d tensor. A name that is no scalar parameter is a symbolic size.
  /// The extents of a temporary may also use the function's outermost `Let` steps.
  std::vector<SizeExpr> shape;
  MemoryKind memory = MemoryKind::Buffer;
  /// Width and height in texels, then layers for an array.
  std::vector<SizeExpr> image;
  /// The image's channel type, where it is not `dtype`.
  std::optional<DType> texel;
  /// 4 where the tensor's bytes fill whole texels, and 1 where each element is channel 0 of a texel.
  int lanes = 4;
  Access access = Access::Unknown;
  /// A parameter that is the same in every call, or a temporary that the set-up computes from such parameters.
  bool is_constant = false;
  /// A parameter whose contents before a call do not matter, so that it need not go to the device.
  bool is_result = false;
  /// The temporaries of one block of the arena are never live together, and share its memory.
  std::optional<uint32_t> block = {};

  bool is_image() const { return memory == MemoryKind::Image2D || memory == MemoryKind::Image2DArray; }
  bool operator==(const Variable&) const = default;
};

/// A kernel argument that the host computes and converts to `dtype`.
struct ValueArg {
  DType dtype = DType::Int32;
  /// A `SizeExpr` that is just a name may also name a float parameter.
  std::variant<SizeExpr, double> value;
  bool operator==(const ValueArg&) const = default;
};

/// A string names a variable; a scalar parameter is passed in its own type. A variable may appear twice.
using KernelArg = std::variant<std::string, ValueArg>;

struct Launch {
  std::string kernel;
  std::vector<KernelArg> args;
  /// Work-items in all, on one to three axes. An extent of zero or less launches nothing.
  std::vector<SizeExpr> global;
  /// Work-items per group. Empty lets the driver choose.
  std::vector<SizeExpr> local;
  /// The kernel's line in the TIR, or 0.
  uint32_t line = 0;
  /// Arithmetic done and memory touched by one launch, or 0 where that is not known.
  SizeExpr flops;
  SizeExpr bytes;
  /// Whether the work-items are independent, so that the runtime may use smaller groups than `local`.
  bool regroup = false;
  /// In a model, the call that the launch came from, as in `lv3:softmax`.
  std::string layer = {};
  bool operator==(const Launch&) const = default;
};

struct Step;

/// Runs `body` with `name` = begin, begin + 1, ..., end - 1.
struct ForStep {
  std::string name;
  SizeExpr begin;
  SizeExpr end;
  std::vector<Step> body;
  bool operator==(const ForStep&) const;
};

struct IfStep {
  SizeExpr condition;
  std::vector<Step> then_steps;
  std::vector<Step> else_steps;
  bool operator==(const IfStep&) const;
};

/// Gives `name` a value for the steps that follow in the same list.
struct LetStep {
  std::string name;
  SizeExpr value;
  bool operator==(const LetStep&) const = default;
};

/// Refuses the call, before anything is launched, where `condition` is zero.
struct AssertStep {
  SizeExpr condition;
  std::string message;
  uint32_t line = 0;
  bool operator==(const AssertStep&) const = default;
};

struct ReturnStep {
  bool operator==(const ReturnStep&) const = default;
};

struct Step : std::variant<Launch, ForStep, IfStep, LetStep, AssertStep, ReturnStep> {
  using variant::variant;
};

struct FunctionPlan {
  std::string name;
  std::vector<Variable> params;
  std::vector<Variable> temporaries;
  std::vector<Step> steps;
  /// These run before the first call, and again after a constant has changed. They take only constants.
  std::vector<Launch> set_up = {};
  bool operator==(const FunctionPlan&) const = default;
};

struct Plan {
  std::vector<FunctionPlan> functions;
  /// For the driver's compiler.
  std::string build_options;
  /// Names the compilation that the plan came from, whose `.cl` file has the same id. Editing either file keeps it.
  std::string id = {};
  bool operator==(const Plan&) const = default;
};

/// The text of a `.plan.json` file.
std::string to_json(const Plan& plan);

/// Reads that text. Throws InputError, which says where, for a plan that is malformed or of a newer format.
Plan parse_plan(std::string_view json);

/// Throws InputError for a function that contradicts itself, whatever its sizes. `parse_plan` applies it.
void validate(const FunctionPlan& function);

/// The function called `name`, or the only one for an empty name. Throws InputError, which lists the choices.
const FunctionPlan& find_function(const Plan& plan, std::string_view name);

/// The position of the parameter with this name, or else this 0-based number. Throws InputError likewise.
size_t find_param(const FunctionPlan& function, std::string_view name_or_position);

/// Every launch that is written in `steps`, in loops and branches too.
std::vector<const Launch*> launches_in(const std::vector<Step>& steps);

/// Those of the function's steps, and then those of its set-up.
std::vector<const Launch*> launches_in(const FunctionPlan& function);

/// As in "kernel `main_kernel` (line 12)".
std::string describe(const Launch& launch);

/// The names that the function uses and that are neither parameters nor host variables, sorted.
std::vector<std::string> symbolic_sizes(const FunctionPlan& function);

}  // namespace tir2cl::runtime
