#include "codegen/opencl/preamble.h"

#include <fmt/core.h>

#include <bit>

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// In these texts {n} is the lane suffix, {name} what is being defined and {round} the name of Round.
struct HalfSpelling {
  const char* stem;
  /// What a device with `half` calls it. A scalar is loaded and stored by subscript.
  const char* native;
  const char* emulated;
};

constexpr HalfSpelling kHalfSpellings[] = {
    {"", "half{n}", "typedef float{n} {name};"},
    {"round", "",
     "float{n} {name}(float{n} x) {{ ushort{n} h; vstore_half{n}_rte(x, 0, (half*)&h); return vload_half{n}(0, "
     "(half*)&h); }}"},
    {"convert", "convert_half{n}", "#define {name}(x) {round}(convert_float{n}(x))"},
    {"from_double", "convert_half{n}",
     "float{n} {name}(double{n} x) {{ ushort{n} h; vstore_half{n}_rte(x, 0, (half*)&h); return vload_half{n}(0, "
     "(half*)&h); }}"},
    {"mask", "convert_short{n}", "#define {name}"},
    {"to_bits", "as_ushort{n}",
     "ushort{n} {name}(float{n} x) {{ ushort{n} h; vstore_half{n}_rte(x, 0, (half*)&h); return h; }}"},
    {"from_bits", "as_half{n}", "float{n} {name}(ushort{n} h) {{ return vload_half{n}(0, (half*)&h); }}"},
    {"load", "vload{n}", "#define {name} vload_half{n}"},
    {"load_aligned", "vload{n}", "#define {name} vloada_half{n}"},
    {"store", "vstore{n}", "#define {name} vstore_half{n}"},
    {"store_aligned", "vstore{n}", "#define {name} vstorea_half{n}"},
    {"read_image", "read_imageh", "#define {name} read_imagef"},
    {"write_image", "write_imageh", "#define {name} write_imagef"},
};

const HalfSpelling& spelling(HalfOp op) { return kHalfSpellings[static_cast<size_t>(op)]; }

std::string portable_name(HalfOp op, int lanes) {
  if (op == HalfOp::Type) return lanes > 1 ? fmt::format("f16x{}", lanes) : "f16";
  return fmt::format("f16_{}{}", spelling(op).stem, lane_suffix(lanes));
}

std::string fill(const char* pattern, HalfOp op, int lanes) {
  return fmt::format(fmt::runtime(pattern), fmt::arg("n", lane_suffix(lanes)),
                     fmt::arg("name", portable_name(op, lanes)),
                     fmt::arg("round", portable_name(HalfOp::Round, lanes)));
}

std::string native_definition(HalfOp op, int lanes) {
  if (op == HalfOp::Type) return fill("typedef half{n} {name};", op, lanes);
  if (op == HalfOp::Load && lanes == 1) return fill("#define {name}(i, p) (p)[i]", op, lanes);
  if (op == HalfOp::Store && lanes == 1) return fill("#define {name}(x, i, p) (p)[i] = (x)", op, lanes);
  return fmt::format("#define {}{}{}", portable_name(op, lanes), op == HalfOp::Round ? "" : " ",
                     fill(spelling(op).native, op, lanes));
}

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

std::string Preamble::half(HalfOp op, int lanes) {
  if (op == HalfOp::Convert) half_ops_.emplace(HalfOp::Round, lanes);
  half_ops_.emplace(op, lanes);
  if (!native_half_) return portable_name(op, lanes);
  return lanes == 1 && (op == HalfOp::Load || op == HalfOp::Store) ? "" : fill(spelling(op).native, op, lanes);
}

std::string Preamble::floor_division(Op op, Type scalar) {
  const std::string c_type = type(scalar);
  std::string name = (op == Op::FloorDiv ? "floordiv_" : "floormod_") + c_type;
  definitions_[name] =
      fmt::format("{0} {1}({0} a, {0} b) {{ {0} r = a % b; return {2}; }}\n", c_type, name,
                  op == Op::FloorDiv ? "a / b - (r != 0 && (r ^ b) < 0)" : "r != 0 && (r ^ b) < 0 ? r + b : r");
  return name;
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
  if (native_half_) return enable("cl_khr_fp16") + text;
  text += "#ifdef cl_khr_fp16\n" + enable("cl_khr_fp16");
  for (const auto& [op, lanes] : half_ops_) text += native_definition(op, lanes) + "\n";
  text += "#else\n";
  for (const auto& [op, lanes] : half_ops_) text += fill(spelling(op).emulated, op, lanes) + "\n";
  return text + "#endif\n";
}

}  // namespace tir2cl::codegen
