#include <fmt/core.h>

#include "codegen/opencl/expr_printer.h"
#include "codegen/opencl/legalize.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {

using namespace ir;

namespace {

/// For an aligned vector, its index counted in vectors. Otherwise null.
Expr vector_index(const Expr& index) {
  const int lanes = index->type.lanes;
  const Expr base = dense_base(index);
  if (lanes == 1 || lanes == 3) return nullptr;
  if (const auto first = as_int(base)) return *first % lanes == 0 ? constant(base->type, *first / lanes) : nullptr;
  return base->op == Op::Mul && is_constant(base->args[1], lanes) ? base->args[0] : nullptr;
}

const char* image_suffix(Type channel) { return channel.is_float() ? "f" : channel.kind == Type::Int ? "i" : "ui"; }

}  // namespace

Type texel_channel(const MemoryNode& texture, const Options& options) {
  const Type type = texture.type;
  const int bytes = type.bytes() * texture.image.lanes;
  // TVM passes every packed texel through a float image. Only integer images keep all bit patterns everywhere.
  if (options.uses_tvm_memory() && texture.image.is_array && texture.image.lanes > 1)
    return bytes == 16 ? kFloat32 : kFloat16;
  if (texture.image.lanes == 1 || (texture.image.lanes == 4 && type.bits <= 32)) return type;
  return {Type::UInt, static_cast<uint8_t>(bytes * 2)};
}

ExprPrinter::ExprPrinter(const Kernel& kernel, const Options& options)
    : preamble(options.target.is_nvidia     ? HalfStyle::NativeArithmetic
               : options.target.native_half ? HalfStyle::Native
                                            : HalfStyle::Portable),
      options_(options) {
  visit_accesses(kernel.body, [&](const Access& access) {
    if (access.memory->scope == Scope::Texture) return;
    const bool is_aligned = vector_index(access.indices[0]) != nullptr;
    const Scope scope = access.memory->scope;
    // Only a device with `cl_khr_fp16` can declare a vector of real halves.
    const bool can_declare =
        !access.type.is_half() || scope == Scope::Local || preamble.half_style == HalfStyle::Native;
    const Type view = is_aligned && can_declare ? access.type : access.type.element();
    Usage& usage = usage_.try_emplace(access.memory, Usage{view}).first->second;
    if (scope == Scope::Local) {
      // A scalar is then a lane of one of the vectors.
      if (view.is_vector()) usage.view = view;
      return;
    }
    // Only an atomic can still differ from the memory's one element type, and it casts its pointer.
    if (usage.view != view)
      usage.view = usage.view.element() == view.element() ? view.element()
                                                          : Type{Type::UInt, std::min(usage.view.bits, view.bits)};
    if (is_aligned) usage.widest_aligned = std::max(usage.widest_aligned, access.type.bytes());
  });
}

Type ExprPrinter::view(const Memory& memory) const {
  const auto found = usage_.find(memory);
  return found != usage_.end() ? found->second.view : memory->type.is_bool() ? kInt8 : memory->type;
}

int ExprPrinter::alignment(const Memory& memory) const {
  const auto found = usage_.find(memory);
  return found == usage_.end() || found->second.view.is_vector() ? 0 : found->second.widest_aligned;
}

bool ExprPrinter::is_variable(const Memory& memory) const {
  return memory->scope == Scope::Local && *as_int(element_count(memory)) * memory->type.bytes() <= view(memory).bytes();
}

bool ExprPrinter::holds_raw_half(const Memory& memory) const {
  return view(memory).is_half() && preamble.half_style != HalfStyle::Native &&
         (memory->scope == Scope::Global || memory->scope == Scope::Shared);
}

const char* ExprPrinter::address_space(const Memory& memory) {
  static constexpr const char* kSpaces[] = {"__global", "__local", "__private", "__constant"};
  return kSpaces[static_cast<size_t>(memory->scope)];
}

/// The element as something to read or assign, or nothing for a vector that is not aligned.
std::string ExprPrinter::subscript(const Memory& memory, const Expr& index, Type type, bool is_read) {
  const Expr position = type.is_vector() ? vector_index(index) : index;
  if (!position) return {};
  const Type declared = view(memory);
  const auto element = [&](const Expr& at) {
    return is_variable(memory) ? name(memory) : name(memory) + "[" + print_index(memory, at) + "]";
  };
  if (declared == type) return element(position);
  if (memory->scope == Scope::Local) {
    // Code that a guard turns off may still name an element outside.
    const int64_t scalar = std::max<int64_t>(position->int_value, 0);
    return element(int32(scalar / declared.lanes)) + ".s" + lane_digit(scalar % declared.lanes);
  }
  return fmt::format("(({} {}{}*){})[{}]", address_space(memory),
                     is_read && memory->scope == Scope::Global ? "const " : "", preamble.type(type), name(memory),
                     print_index(memory, position));
}

/// An index that is inside its buffer is not negative. An Adreno forms a 64-bit address more cheaply if it is told so.
std::string ExprPrinter::print_index(const Memory& memory, const Expr& index) {
  if (options_.target.adreno_model == 0 || memory->scope != Scope::Global || index->type != kInt32 || as_int(index))
    return print(index);
  const bool ends_in_constant = (index->op == Op::Add || index->op == Op::Sub) && as_int(index->args[1]) >= 0;
  if (ends_in_constant) return print(index) + "u";
  // A cast is in the reader's way, and is worth that only where the access repeats.
  return loop_depth > 0 ? "(uint)" + at_least(Binding::Prefix, code(index)) : print(index);
}

/// The last two arguments of a `vload` or `vstore`.
std::string ExprPrinter::offset_and_pointer(const Memory& memory, const Expr& index) {
  if (const Expr position = index->type.is_vector() ? vector_index(index) : index)
    return print_index(memory, position) + ", " + name(memory);
  const Expr base = dense_base(index);
  return is_constant(base, 0) ? "0, " + name(memory)
                              : "0, " + name(memory) + " + " + at_least(Binding::Product, code(base));
}

/// An assignment to `element`, written as `+=` where that means the same.
std::string ExprPrinter::update(const Store& store, const std::string& element) {
  const Expr& value = store.value;
  const bool needs_rounding =
      value->type.is_half() ? preamble.half_style == HalfStyle::Portable : value->type.bits < 32;
  const bool accumulates =
      value->op == Op::Add && value->args[0]->memory == store.memory && equal(value->args[0]->args, store.indices);
  return accumulates && !needs_rounding ? element + " += " + print(value->args[1]) : element + " = " + print(value);
}

ExprPrinter::Code ExprPrinter::load(const Expr& expr) {
  const Expr& index = expr->args[0];
  std::string function;
  if (holds_raw_half(expr->memory))
    function = preamble.half(vector_index(index) ? HalfOp::LoadAligned : HalfOp::Load, expr->type.lanes,
                             expr->memory->scope == Scope::Shared);
  if (function.empty()) {
    if (std::string element = subscript(expr->memory, index, expr->type, true); !element.empty())
      return {std::move(element)};
    function = "vload" + lane_suffix(expr->type.lanes);
  }
  return call(function, {offset_and_pointer(expr->memory, index)});
}

std::string ExprPrinter::print(const Store& store) {
  if (store.memory->scope == Scope::Texture) return write_image(store);
  const Expr& index = store.indices[0];
  const Type type = store.value->type;
  std::string function;
  if (holds_raw_half(store.memory))
    function = preamble.half(vector_index(index) ? HalfOp::StoreAligned : HalfOp::Store, type.lanes,
                             store.memory->scope == Scope::Shared);
  if (function.empty()) {
    if (const std::string element = subscript(store.memory, index, type, false); !element.empty())
      return update(store, element);
    function = "vstore" + lane_suffix(type.lanes);
  }
  const std::string value = print(store.value);
  return fmt::format("{}({}, {})", function, value, offset_and_pointer(store.memory, index));
}

ExprPrinter::Code ExprPrinter::atomic(const Expr& expr) {
  const Memory& memory = expr->memory;
  if (memory->scope != Scope::Global && memory->scope != Scope::Shared) {
    throw ProgramError(expr->location,
                       fmt::format("`{}` is updated atomically, but is neither global nor shared", memory->name));
  }
  std::string text = preamble.atomic(expr, address_space(memory));
  text += "(&" + subscript(memory, expr->args[0], expr->type, false);
  for (size_t i = expr->args.size(); i-- > 1;) text += ", " + print(expr->args[i]);
  return {text + ")"};
}

std::string ExprPrinter::coordinates(const Memory& texture, const Exprs& indices) {
  const std::string x = print(indices[0]);
  const std::string y = print(indices[1]);
  return texture->image.is_array ? fmt::format("(int4)({}, {}, {}, 0)", x, y, print(indices[2]))
                                 : fmt::format("(int2)({}, {})", x, y);
}

ExprPrinter::Code ExprPrinter::read_image(const Expr& expr) {
  const Type channel = texel_channel(*expr->memory, options_);
  const std::string function =
      channel.is_half() ? preamble.half(HalfOp::ReadImage, 4) : std::string("read_image") + image_suffix(channel);
  const std::string sampler = expr->int_value == kInsideImage ? "" : preamble.sampler() + ", ";
  Code texel =
      call(function, {fmt::format("{}, {}{}", name(expr->memory), sampler, coordinates(expr->memory, expr->args))});
  if (channel.is_integer() && channel.bits < 32)
    texel = call("convert_" + preamble.type(channel.with_lanes(4)), std::move(texel));
  return expr->type.is_vector() ? reinterpret(expr->type, channel.with_lanes(4), std::move(texel))
                                : Code{texel.text + ".s0"};
}

std::string ExprPrinter::write_image(const Store& store) {
  const Type channel = texel_channel(*store.memory, options_);
  const Expr value = store.value->type.is_vector() ? store.value : broadcast(store.value, 4);
  Code texel = reinterpret(channel.with_lanes(4), value->type, code(value));
  if (channel.is_integer() && channel.bits < 32)
    texel = call("convert_" + preamble.type({channel.kind, 32, 4}), std::move(texel));
  const std::string function =
      channel.is_half() ? preamble.half(HalfOp::WriteImage, 4) : std::string("write_image") + image_suffix(channel);
  return fmt::format("{}({}, {}, {})", function, name(store.memory), coordinates(store.memory, store.indices),
                     texel.text);
}

}  // namespace tir2cl::codegen
