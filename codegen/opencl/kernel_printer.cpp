#include "codegen/opencl/kernel_printer.h"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/launch.h"
#include "codegen/opencl/expr_printer.h"
#include "codegen/opencl/sub_groups.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

constexpr size_t kLineWidth = 120;
// Clang, which most drivers build on, refuses 256 nested braces.
constexpr size_t kMaxNesting = 250;

/// The buffers through which work-items may hand each other values across a barrier.
std::unordered_set<Memory> exchanged_buffers(const Kernel& kernel) {
  if (!holds<Barrier>(kernel.body)) return {};
  Footprint used = footprint(kernel.body);
  std::erase_if(used.written,
                [&](const Memory& memory) { return memory->scope != Scope::Global || !used.read.contains(memory); });
  return used.written;
}

/// Whether each trip of an innermost loop is too short to hide its reads of textures. NVIDIA's compiler overlaps the
/// reads of several trips only if it is told to unroll.
bool waits_for_texels(const For& counted) {
  constexpr size_t kShortBody = 64;
  constexpr int64_t kFewestTrips = 8;
  return counted.kind == For::Serial && as_int(counted.extent).value_or(0) >= kFewestTrips &&
         counted.body.size() <= kShortBody && touches(counted.body, Scope::Texture) && !holds<For>(counted.body) &&
         !holds<Barrier>(counted.body);
}

class KernelPrinter {
 public:
  KernelPrinter(const Kernel& kernel, const Options& options, bool is_anonymous = false)
      : kernel_(kernel),
        options_(options),
        written_(written_memories(kernel.body)),
        exchanged_(exchanged_buffers(kernel)),
        exprs_(kernel, options) {
    exprs_.is_anonymous = is_anonymous;
  }

  PrintedKernel run(Location location) {
    location_ = location;
    exprs_.names.take(kernel_.name);
    const std::string head = signature();
    std::unordered_set<Var> mentioned;
    visit_exprs(kernel_.body, [&](const Expr& expr) {
      if (expr->var) mentioned.insert(expr->var);
    });
    for (const auto& [tag, var, extent] : kernel_.axes) {
      if (mentioned.contains(var))
        line(fmt::format("{} = get_{}_id({});", declaration(var), tag.is_item ? "local" : "group", tag.dimension));
    }
    // OpenCL allows local and constant arrays only at a kernel's top level.
    std::unordered_set<Memory> declared;
    visit(kernel_.body, [&](const Stmt& stmt) {
      const auto* alloc = stmt->as<Alloc>();
      location_ = stmt->location;
      if (alloc != nullptr && declared.insert(alloc->memory).second) declare(alloc->memory);
    });
    print(kernel_.body);
    const std::string preamble = exprs_.preamble.text();
    PrintedKernel whole;
    append(whole, preamble + (preamble.empty() ? "" : "\n"), {});
    append(whole, head + " {\n", location);
    whole.text += body_.text;
    whole.origins.insert(whole.origins.end(), body_.origins.begin(), body_.origins.end());
    append(whole, "}\n\n", {});
    return whole;
  }

 private:
  static void append(PrintedKernel& printed, std::string_view lines, Location origin) {
    printed.text += lines;
    printed.origins.insert(printed.origins.end(), std::ranges::count(lines, '\n'), origin.line);
  }

  void line(const std::string& text) { append(body_, std::string(2 * depth_, ' ') + text + '\n', location_); }

  std::string declaration(const Var& var) { return exprs_.preamble.type(var->type) + " " + exprs_.name(var); }

  std::string parameter(const Parameter& argument) {
    if (const auto* var = std::get_if<Var>(&argument)) {
      const Type type = passed_as((*var)->type);
      const std::string& own = exprs_.name(*var);
      if (type == (*var)->type) return declaration(*var);
      const std::string passed = exprs_.names.take(own + "_argument");
      line(fmt::format("{} = {};", declaration(*var), passed));
      return exprs_.preamble.type(type) + " " + passed;
    }
    const auto& memory = std::get<Memory>(argument);
    const bool is_written = written_.contains(memory);
    if (memory->scope == Scope::Texture) {
      return fmt::format("__{}_only image2d{}_t {}", is_written ? "write" : "read",
                         memory->image.is_array ? "_array" : "", exprs_.name(memory));
    }
    const std::string type = exprs_.preamble.type(exprs_.view(memory));
    // `restrict` would let a driver move accesses across a barrier, as if no other work-item touched the buffer.
    return fmt::format("__global {}{}* {}{}", is_written ? "" : "const ", exprs_.holds_raw_half(memory) ? "half" : type,
                       exchanged_.contains(memory) ? "" : "restrict ", exprs_.name(memory));
  }

  std::string signature() {
    std::string text;
    if (const auto group = group_shape(kernel_); group && volume(*group) > 0 && options_.target.declares_group_size) {
      text = fmt::format("__attribute__((reqd_work_group_size({}, {}, {})))\n", (*group)[0], (*group)[1], (*group)[2]);
    }
    const std::string opening = "__kernel void " + kernel_.name + "(";
    std::vector<std::string> parameters;
    size_t width = opening.size();
    for (const Parameter& argument : kernel_.arguments)
      width += parameters.emplace_back(parameter(argument)).size() + 2;
    text += opening;
    for (const std::string& each : parameters) {
      const bool is_first = &each == parameters.data();
      text += (is_first ? "" : ",") + std::string(width > kLineWidth ? "\n    " : is_first ? "" : " ") + each;
    }
    return text + ")";
  }

  void declare(const Memory& memory) {
    const Type view = exprs_.view(memory);
    const int64_t count =
        std::max<int64_t>((*as_int(element_count(memory)) * memory->type.bytes() + view.bytes() - 1) / view.bytes(), 1);
    const int alignment = exprs_.alignment(memory);
    const std::string attribute = alignment != 0 ? fmt::format(" __attribute__((aligned({})))", alignment) : "";
    const std::string& name = exprs_.name(memory);
    const std::string type = exprs_.preamble.type(view);
    if (exprs_.holds_raw_half(memory)) {
      // A device without half can point at halves, but not declare them.
      const std::string bits = exprs_.names.take(name + "_bits");
      line(fmt::format("__local ushort {}[{}]{};", bits, count, attribute));
      return line(fmt::format("__local half* {} = (__local half*){};", name, bits));
    }
    if (exprs_.is_variable(memory)) return line(fmt::format("{} {};", type, name));
    const std::string space =
        memory->scope == Scope::Local ? "" : ExprPrinter::address_space(memory) + std::string(" ");
    line(fmt::format("{}{} {}[{}]{}{};", space, type, name, count, attribute, initialiser(memory, view)));
  }

  std::string initialiser(const Memory& memory, Type view) {
    if (memory->scope != Scope::Constant) return {};
    if (view != memory->type && !memory->type.is_bool()) {
      throw ProgramError(memory->location,
                         fmt::format("constant array `{}` is read as another type than its own", memory->name));
    }
    std::string text = " = {";
    for (size_t i = 0; i < memory->values.size(); ++i)
      text += (i % 8 == 0 ? "\n      " : " ") + exprs_.print(memory->values[i]) + ",";
    return text + "}";
  }

  void nested(const std::string& head, const Block& body) {
    if (depth_ > kMaxNesting) {
      throw ProgramError(
          location_,
          fmt::format("loops and conditions nest too deeply for an OpenCL compiler: the limit is {}", kMaxNesting));
    }
    line(head + " {");
    ++depth_;
    exprs_.in_scope([&] { print(body); });
    --depth_;
  }

  void print(const If& branch, const std::string& opening) {
    nested(opening + "if (" + exprs_.print(branch.condition) + ")", branch.then_body);
    const auto* chained = branch.else_body.size() == 1 ? branch.else_body[0]->as<If>() : nullptr;
    if (chained != nullptr && !as_sub_group_op(chained->condition)) {
      location_ = branch.else_body[0]->location;
      return print(*chained, "} else ");
    }
    if (!branch.else_body.empty()) nested("} else", branch.else_body);
    line("}");
  }

  /// A choice by what the driver's compiler has, in which the side that is not chosen need not compile.
  void print_for_preprocessor(const If& branch) {
    append(body_, "#ifdef " + exprs_.print(branch.condition) + "\n", location_);
    print(branch.then_body);
    append(body_, "#else\n", location_);
    print(branch.else_body);
    append(body_, "#endif\n", location_);
  }

  void print(const For& counted) {
    // C would evaluate the end again after each iteration, when memory may have changed.
    const auto once = [&](const Expr& value, const char* suffix) {
      if (!value->reads_memory) return value;
      const Var held = make_var(counted.var->name + suffix, value->type);
      line(fmt::format("{} = {};", declaration(held), exprs_.print(value)));
      return ref(held);
    };
    const Expr first = once(counted.min, "_first");
    const bool is_difference = counted.extent->op == Op::Sub && equal(counted.extent->args[1], counted.min);
    const Expr end = once(is_difference ? counted.extent->args[0] : first + counted.extent, "_end");
    if (counted.kind == For::Unrolled && as_int(counted.extent).value_or(INT32_MAX) <= 64) line("#pragma unroll");
    if (options_.target.is_nvidia && options_.level >= 1 && waits_for_texels(counted)) line("#pragma unroll 4");
    ++exprs_.loop_depth;
    exprs_.in_scope([&] {
      const std::string start = declaration(counted.var) + " = " + exprs_.print(first);
      nested(fmt::format("for ({}; {}; ++{})", start, exprs_.print(make(Op::Less, {ref(counted.var), end})),
                         exprs_.name(counted.var)),
             counted.body);
    });
    --exprs_.loop_depth;
    line("}");
  }

  void print(const Block& block) {
    const Location outer = location_;
    for (const Stmt& stmt : block) {
      location_ = stmt->location;
      if (const auto* let = stmt->as<Let>()) {
        const std::string value = exprs_.print(let->value);
        line(declaration(let->var) + " = " + value + ";");
      } else if (const auto* store = stmt->as<Store>()) {
        line(exprs_.print(*store) + ";");
      } else if (const auto* evaluate = stmt->as<Evaluate>()) {
        line(exprs_.print(evaluate->value) + ";");
      } else if (const auto* branch = stmt->as<If>()) {
        if (as_sub_group_op(branch->condition)) {
          print_for_preprocessor(*branch);
        } else {
          print(*branch, "");
        }
      } else if (const auto* counted = stmt->as<For>()) {
        print(*counted);
      } else if (const auto* repeat = stmt->as<While>()) {
        nested("while (" + exprs_.print(repeat->condition) + ")", repeat->body);
        line("}");
      } else if (const auto* jump = stmt->as<Jump>()) {
        line(std::array{"break;", "continue;", "return;"}[jump->kind]);
      } else if (stmt->as<Barrier>() != nullptr) {
        line(!exchanged_.empty() ? "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
                                 : "barrier(CLK_LOCAL_MEM_FENCE);");
      }
    }
    location_ = outer;
  }

  const Kernel& kernel_;
  const Options& options_;
  const std::unordered_set<Memory> written_;
  const std::unordered_set<Memory> exchanged_;
  ExprPrinter exprs_;
  PrintedKernel body_;
  size_t depth_ = 1;
  Location location_;
};

}  // namespace

PrintedKernel print_opencl(const Kernel& kernel, const Options& options, Location location) {
  return KernelPrinter(kernel, options).run(location);
}

std::string print_anonymously(Kernel kernel, const Options& options) {
  kernel.name = "anonymous";
  return KernelPrinter(kernel, options, /*is_anonymous=*/true).run({}).text;
}

}  // namespace tir2cl::codegen
