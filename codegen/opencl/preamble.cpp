#include "codegen/opencl/preamble.h"

#include <fmt/core.h>

#include <bit>

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// In these texts {n} is the lane suffix, {name} what is being defined, {round} the name of Round, {space} the
/// address space, {words} an integer type of the same size, and {pairs} its parts as `half2`. Text between `<` and `>`
/// is repeated for each lane, with `@` as `.s0`, `.s1`, ... and `$` as 0, 1, ...
struct HalfSpelling {
  const char* stem;
  /// What a device with `cl_khr_fp16` calls it; or the definition of a macro, if the text starts with `#`.
  const char* native;
  const char* emulated;
  /// For HalfStyle::NativeArithmetic, if that differs from `native`. NVIDIA's back end fails to convert a whole vector,
  /// and to load a long vector of halves through a `restrict` pointer.
  const char* without_built_ins = nullptr;
};

constexpr HalfSpelling kHalfSpellings[] = {
    {"", "half{n}", "typedef float{n} {name};"},
    {"round", "",
     "float{n} {name}(float{n} x) {{ ushort{n} h; vstore_half{n}_rte(x, 0, (half*)&h); return vload_half{n}(0, "
     "(half*)&h); }}"},
    {"convert", "convert_half{n}", "#define {name}(x) {round}(convert_float{n}(x))",
     "half{n} {name}(float{n} x) {{ return (half{n})(<(half)x@>); }}"},
    {"to_float", "convert_float{n}", "#define {name}",
     "float{n} {name}(half{n} x) {{ return (float{n})(<(float)x@>); }}"},
    {"from_double", "convert_half{n}",
     "float{n} {name}(double{n} x) {{ ushort{n} h; vstore_half{n}_rte(x, 0, (half*)&h); return vload_half{n}(0, "
     "(half*)&h); }}",
     "half{n} {name}(double{n} x) {{ return (half{n})(<(half)x@>); }}"},
    {"mask", "convert_short{n}", "#define {name}"},
    {"to_bits", "as_ushort{n}",
     "ushort{n} {name}(float{n} x) {{ ushort{n} h; vstore_half{n}_rte(x, 0, (half*)&h); return h; }}",
     "ushort{n} {name}(half{n} x) {{ union {{ half{n} x; ushort{n} h; }} both; both.x = x; return both.h; }}"},
    {"from_bits", "as_half{n}", "float{n} {name}(ushort{n} h) {{ return vload_half{n}(0, (half*)&h); }}",
     "half{n} {name}(ushort{n} h) {{ union {{ half{n} x; ushort{n} h; }} both; both.h = h; return both.x; }}"},
    {"load", "vload{n}", "#define {name} vload_half{n}",
     "half{n} {name}(size_t i, {space} const half* p) {{ return (half{n})(<p[i * {n} + $]>); }}"},
    // A compiler takes the pointer of a `vload` to be aligned to one element only, and so reads each on its own.
    {"load_aligned", "#define {name}(i, p) (({space} const half{n}*)(p))[i]", "#define {name} vloada_half{n}",
     "half{n} {name}(size_t i, {space} const half* p) {{\n"
     "  union {{ {words} words; half2 pairs[{n} / 2]; }} both;\n"
     "  both.words = (({space} const {words}*)p)[i];\n"
     "  return (half{n})({pairs});\n"
     "}}"},
    {"store", "vstore{n}", "#define {name} vstore_half{n}",
     "void {name}(half{n} x, size_t i, {space} half* p) {{ <p[i * {n} + $] = x@>; }}"},
    {"store_aligned", "#define {name}(x, i, p) (({space} half{n}*)(p))[i] = (x)", "#define {name} vstorea_half{n}"},
    {"read_image", "read_imageh", "#define {name} read_imagef",
     "#define {name}(...) f16_convert4(read_imagef(__VA_ARGS__))"},
    {"write_image", "write_imageh", "#define {name} write_imagef",
     "#define {name}(image, at, x) write_imagef(image, at, f16_to_float4(x))"},
};

// NVIDIA's optimiser joins neighbouring reads of shared memory into a vector, which for eight halves its back end then
// refuses. So each half passes through an instruction that the optimiser cannot see into, and is read as an integer.
constexpr const char* kSharedScalarLoad =
    "half {name}(size_t i, __local const half* p) {{\n"
    "  union {{ half x; ushort h; }} both;\n"
    "  both.x = p[i];\n"
    "  __asm__(\"mov.b16 %0, %0;\" : \"+h\"(both.h));\n"
    "  return both.x;\n"
    "}}";
constexpr const char* kSharedVectorLoad =
    "half{n} {name}(size_t i, __local const half* p) {{ return (half{n})(<f16_local_load(i * {n} + $, p)>); }}";

/// One HalfOp at one width, and for a load or a store in one address space.
struct HalfHelper {
  HalfOp op;
  int lanes;
  bool is_shared = false;

  const HalfSpelling& spelling() const { return kHalfSpellings[static_cast<size_t>(op)]; }
  bool is_subscript() const { return lanes == 1 && (op == HalfOp::Load || op == HalfOp::Store); }

  std::string name() const {
    if (op == HalfOp::Type) return lanes > 1 ? fmt::format("f16x{}", lanes) : "f16";
    return fmt::format("f16_{}{}{}", is_shared ? "local_" : "", spelling().stem, lane_suffix(lanes));
  }

  std::string fill(const char* pattern) const {
    std::string pairs = "both.pairs[0]";
    for (int pair = 1; pair < lanes / 2; ++pair) pairs += fmt::format(", both.pairs[{}]", pair);
    std::string text = fmt::format(fmt::runtime(pattern), fmt::arg("pairs", pairs), fmt::arg("n", lane_suffix(lanes)),
                                   fmt::arg("name", name()), fmt::arg("round", HalfHelper{HalfOp::Round, lanes}.name()),
                                   fmt::arg("space", is_shared ? "__local" : "__global"),
                                   fmt::arg("words", lanes == 2 ? "ushort2" : "uint" + lane_suffix(lanes / 2)));
    const size_t open = text.find('<');
    if (open == std::string::npos) return text;
    const size_t close = text.find('>', open);
    std::string repeated;
    for (int lane = 0; lane < lanes; ++lane) {
      if (lane > 0) repeated += ", ";
      for (const char c : text.substr(open + 1, close - open - 1))
        repeated += c == '$'    ? std::to_string(lane)
                    : c != '@'  ? std::string(1, c)
                    : lanes > 1 ? fmt::format(".s{:x}", lane)
                                : "";
    }
    return text.substr(0, open) + repeated + text.substr(close + 1);
  }

  /// What must be defined where `half` is written plainly. Null if there is a built-in.
  const char* own_definition(HalfStyle style) const {
    if (style == HalfStyle::NativeArithmetic && op == HalfOp::Load && is_shared)
      return lanes == 1 ? kSharedScalarLoad : kSharedVectorLoad;
    if (is_subscript()) return nullptr;
    if (style == HalfStyle::NativeArithmetic && spelling().without_built_ins != nullptr)
      return spelling().without_built_ins;
    return spelling().native[0] == '#' ? spelling().native : nullptr;
  }

  /// For the `cl_khr_fp16` side of HalfStyle::Portable.
  std::string native_definition() const {
    if (op == HalfOp::Type) return fill("typedef half{n} {name};");
    if (is_subscript())
      return fill(op == HalfOp::Load ? "#define {name}(i, p) (p)[i]" : "#define {name}(x, i, p) (p)[i] = (x)");
    if (const char* own = own_definition(HalfStyle::Native)) return fill(own);
    return fmt::format("#define {}{}{}", name(), op == HalfOp::Round ? "" : " ", fill(spelling().native));
  }
};

std::string enable(const char* extension) { return fmt::format("#pragma OPENCL EXTENSION {} : enable\n", extension); }

}  // namespace

std::string Preamble::type(Type type) {
  if (type.is_half()) return half(HalfOp::Type, type.lanes);
  if (type.is_bool()) return type.is_vector() ? "int" + lane_suffix(type.lanes) : "bool";
  if (type.is_float() && type.bits == 64) definitions_["#fp64"] = enable("cl_khr_fp64");
  if (type.is_float()) return (type.bits == 64 ? "double" : "float") + lane_suffix(type.lanes);
  static constexpr const char* kIntegers[] = {"char", "short", "int", "long"};
  return (type.kind == Type::UInt ? "u" : "") + (kIntegers[std::countr_zero(type.bits) - 3] + lane_suffix(type.lanes));
}

std::string Preamble::half(HalfOp op, int lanes, bool is_shared) {
  const HalfHelper helper{op, lanes, is_shared};
  const bool is_portable = half_style == HalfStyle::Portable;
  if (is_portable && op == HalfOp::Convert) half(HalfOp::Round, lanes);
  if (half_style == HalfStyle::NativeArithmetic && op == HalfOp::ReadImage) half(HalfOp::Convert, lanes);
  if (half_style == HalfStyle::NativeArithmetic && op == HalfOp::WriteImage) half(HalfOp::ToFloat, lanes);
  if (half_style == HalfStyle::NativeArithmetic && op == HalfOp::Load && is_shared) half_ops_.emplace(op, 1, true);
  half_ops_.emplace(op, lanes, is_shared);
  if (is_portable || helper.own_definition(half_style) != nullptr) return helper.name();
  return helper.is_subscript() ? "" : helper.fill(helper.spelling().native);
}

std::string Preamble::floor_division(Op op, Type scalar) {
  const std::string c_type = type(scalar);
  std::string name = (op == Op::FloorDiv ? "floordiv_" : "floormod_") + c_type;
  definitions_[name] =
      fmt::format("{0} {1}({0} a, {0} b) {{ {0} r = a % b; return {2}; }}\n", c_type, name,
                  op == Op::FloorDiv ? "a / b - (r != 0 && (r ^ b) < 0)" : "r != 0 && (r ^ b) < 0 ? r + b : r");
  return name;
}

std::string Preamble::small_division(Op op, int64_t divisor, int bits) {
  // The factor is at most 2^-bits above the reciprocal, relatively, which is too little to reach the next integer.
  const int shift = bits + static_cast<int>(std::bit_width(static_cast<uint64_t>(divisor - 1)));
  const int64_t factor = ((int64_t{1} << shift) + divisor - 1) / divisor;
  std::string quotient = fmt::format("floordiv_{}", divisor);
  definitions_[quotient] = fmt::format("int {}(int x) {{ return mul24(x, {}) >> {}; }}  // For x below {}.\n", quotient,
                                       factor, shift, 1 << bits);
  if (op == Op::Div) return quotient;
  std::string remainder = fmt::format("floormod_{}", divisor);
  definitions_[remainder] =
      fmt::format("int {}(int x) {{ return mad24({}(x), -{}, x); }}\n", remainder, quotient, divisor);
  return remainder;
}

std::string Preamble::atomic(const Expr& update, const std::string& address_space) {
  struct Spelling {
    const char* name;
    const char* on_floats;
  };
  static constexpr Spelling kSpellings[] = {{"add", "seen + x"},
                                            {"sub", "seen - x"},
                                            {"min", "fmin(seen, x)"},
                                            {"max", "fmax(seen, x)"},
                                            {"and"},
                                            {"or"},
                                            {"xor"},
                                            {"xchg", "x"},
                                            {"cmpxchg"}};
  const auto& [stem, on_floats] = kSpellings[update->int_value];
  const Type scalar = update->type;
  if (scalar.is_integer() && scalar.bits == 32) return fmt::format("atomic_{}", stem);
  if (scalar.is_integer() && scalar.bits == 64) {
    definitions_["#int64_atomics"] = enable("cl_khr_int64_base_atomics") + enable("cl_khr_int64_extended_atomics");
    return fmt::format("atom_{}", stem);
  }
  if (scalar != kFloat32 || on_floats == nullptr) {
    throw ProgramError(update->location, fmt::format("OpenCL has no atomic `{}` of {}", stem, to_string(scalar)),
                       "use a 32-bit or 64-bit integer, or float32");
  }
  std::string name = fmt::format("atomic_{}_float{}", stem, address_space);
  definitions_[name] = fmt::format(
      "float {0}(volatile {1} float* p, float x) {{\n"
      "  for (;;) {{\n"
      "    float seen = *p;\n"
      "    if (atomic_cmpxchg((volatile {1} int*)p, as_int(seen), as_int({2})) == as_int(seen)) return seen;\n"
      "  }}\n"
      "}}\n",
      name, address_space, on_floats);
  return name;
}

std::string Preamble::sampler() {
  definitions_["sampler"] =
      "__constant sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;\n";
  return "sampler";
}

std::string Preamble::text() const {
  std::string text;
  for (const auto& [name, definition] : definitions_) text += definition;
  if (half_ops_.empty()) return text;
  std::string native = enable("cl_khr_fp16");
  std::string emulated;
  for (const auto& [op, lanes, is_shared] : half_ops_) {
    const HalfHelper helper{op, lanes, is_shared};
    if (half_style == HalfStyle::Portable) {
      native += helper.native_definition() + "\n";
      emulated += helper.fill(helper.spelling().emulated) + "\n";
    } else if (const char* own = helper.own_definition(half_style); own != nullptr) {
      native += helper.fill(own) + "\n";
    }
  }
  return text + (emulated.empty() ? native : "#ifdef cl_khr_fp16\n" + native + "#else\n" + emulated + "#endif\n");
}

}  // namespace tir2cl::codegen
