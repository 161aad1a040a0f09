#pragma once

#include <string>
#include <unordered_map>

#include "codegen/opencl/names.h"
#include "codegen/opencl/preamble.h"
#include "codegen/options.h"
#include "ir/stmt.h"

namespace tir2cl::codegen {

/// The channel type of the RGBA image that holds a texture.
ir::Type texel_channel(const ir::MemoryNode& texture, const Options& options);

/// Prints the legalised expressions and accesses of one kernel as OpenCL C.
class ExprPrinter {
 public:
  ExprPrinter(const ir::Kernel& kernel, const Options& options);

  std::string print(const ir::Expr& expr) { return code(expr).text; }

  /// A whole statement, without its semicolon.
  std::string print(const ir::Store& store);

  /// The same for one node each time, and different from all others.
  const std::string& name(const ir::Parameter& named);

  /// Runs `print`, and then frees the names that it gave, as the end of a C block does.
  void in_scope(const std::function<void()>& print);

  /// The type of a buffer's elements as it is declared: a vector if it is only accessed by aligned ones.
  ir::Type view(const ir::Memory& memory) const;

  /// The bytes that the start of an array must be a multiple of, or 0 if its type says enough.
  int alignment(const ir::Memory& memory) const;

  /// Whether this is private memory of one element, which is declared as a plain variable.
  bool is_variable(const ir::Memory& memory) const;

  /// Whether this memory holds real halves, and not values of the `f16` type.
  bool holds_raw_half(const ir::Memory& memory) const;

  static const char* address_space(const ir::Memory& memory);

  Preamble preamble;
  NamePool names;
  /// Numbers the variables and memories, in place of using their names.
  bool is_anonymous = false;
  /// How many loops stand around what is being printed.
  int loop_depth = 0;

 private:
  std::string_view wanted_name(const ir::Parameter& named) const;
  /// How tightly text binds, loosest first, in C's order.
  enum class Binding : uint8_t {
    Choice,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix
  };
  struct Code {
    std::string text;
    Binding binding = Binding::Postfix;
  };
  struct Usage {
    ir::Type view;
    int widest_aligned = 0;
  };

  static std::string at_least(Binding binding, Code code);
  static Code call(const std::string& function, Code argument);
  bool lacks_half_built_ins() const { return preamble.half_style == HalfStyle::NativeArithmetic; }

  // expr_printer.cpp: values.
  Code code(const ir::Expr& expr);
  Code literal(const ir::Expr& expr);
  Code infix(const ir::Expr& expr);
  Code convert(ir::Type type, const ir::Expr& value);
  Code reinterpret(ir::Type to, ir::Type from, Code value);
  Code choice(const ir::Expr& expr);
  Code vector(const ir::Expr& expr);
  Code built_in(const std::string& function, const ir::Expr& expr);
  Code sub_group_operation(const ir::Expr& expr);
  Code in_type(ir::Type type, Code result);
  std::string mask_lane(const ir::Expr& scalar);

  // access_printer.cpp: memory.
  Code load(const ir::Expr& expr);
  Code read_image(const ir::Expr& expr);
  Code atomic(const ir::Expr& expr);
  std::string write_image(const ir::Store& store);
  std::string coordinates(const ir::Memory& texture, const ir::Exprs& indices);
  std::string subscript(const ir::Memory& memory, const ir::Expr& index, ir::Type type, bool is_read);
  std::string print_index(const ir::Memory& memory, const ir::Expr& index);
  std::string update(const ir::Store& store, const std::string& element);
  std::string offset_and_pointer(const ir::Memory& memory, const ir::Expr& index);

  const Options& options_;
  std::unordered_map<ir::Parameter, std::string> named_;
  /// The keys of `named_`, in order.
  std::vector<ir::Parameter> naming_order_;
  std::unordered_map<ir::Memory, Usage> usage_;
};

}  // namespace tir2cl::codegen
