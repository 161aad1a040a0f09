#include "ir/print/printer.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/build.h"
#include "ir/print/expr_printer.h"
#include "ir/print/listing.h"
#include "ir/walk.h"

namespace tir2cl::ir {
namespace {

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    result += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
  }
  return result + '"';
}

template <class Range, class F>
std::string join(const Range& range, const F& text) {
  std::string result;
  for (const auto& item : range) result += (result.empty() ? "" : ", ") + text(item);
  return result;
}

/// The keyword that ends a buffer's declaration, if it needs one.
std::string scope_keyword(const MemoryNode& memory) {
  switch (memory.scope) {
    case Scope::Shared: return ", scope=\"shared\"";
    case Scope::Local: return ", scope=\"local\"";
    case Scope::Texture: return ", scope=" + quoted(memory.texture_scope);
    default: return "";
  }
}

class Printer : ExprPrinter {
 public:
  explicit Printer(const Block& body) {
    visit_accesses(body, [&](const Access& access) {
      if (!needs_alias(access.memory, access.indices, access.type)) return;
      std::vector<Type>& types = aliases_[access.memory];
      if (std::ranges::count(types, access.type.element()) == 0) types.push_back(access.type.element());
    });
  }

  Listing print(const Function& function) && {
    // Parameters keep their names, whatever else wants them.
    std::vector<Memory> tensors;
    for (const Parameter& parameter : function.parameters) {
      if (const auto* memory = std::get_if<Memory>(&parameter)) {
        tensors.push_back(*memory);
        is_inline(*memory) ? name(*memory) : handle_name(*memory);
      } else {
        name(std::get<Var>(parameter));
      }
    }
    line("@T.prim_func");
    line("def {}({}):", function.name, join(function.parameters, [&](const Parameter& one) { return parameter(one); }));
    ++depth_;
    if (std::ranges::any_of(tensors, [](const Memory& memory) { return memory->image.is_array; })) {
      line("T.func_attr({{\"tir2cl.image_arrays\": True}})");
    }
    std::string constants;
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const auto* memory = std::get_if<Memory>(&function.parameters[i]);
      if (memory != nullptr && (*memory)->is_constant) constants += (constants.empty() ? "" : ", ") + std::to_string(i);
    }
    if (!constants.empty()) line("T.func_attr({{\"tir2cl.constants\": [{}]}})", constants);
    for (const Var& size : function.sizes) line("{} = T.{}()", name(size), to_string(size->type));
    for (const Memory& memory : tensors) {
      if (!is_inline(memory))
        line("{} = T.match_buffer({}, {})", name(memory, memory->buffer_name), handle_name(memory), layout(memory));
    }
    for (const Memory& memory : tensors) declare_aliases(memory);
    statements(function.body);
    return {std::move(out_), std::move(starts_)};
  }

  std::string print(const Block& block) && {
    statements(block);
    return std::move(out_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    out_.append(4 * depth_, ' ');
    out_ += fmt::format(format, std::forward<Args>(args)...);
    out_ += '\n';
    ++lines_;
  }

  void statements(const Block& block) {
    if (block.empty()) line("pass");
    for (const Stmt& stmt : block) {
      starts_.push_back(lines_ + 1);
      std::visit([&](const auto& form) { write(form); }, stmt->form);
    }
  }

  /// Ends a compound statement, whose own names were given after `mark`.
  void body(const Block& block, size_t mark) {
    ++depth_;
    statements(block);
    --depth_;
    leave_scope(mark);
  }

  void body(const Block& block) { body(block, enter_scope()); }

  static bool is_inline(const Memory& memory) {
    return memory->scope == Scope::Global && memory->buffer_name.empty() &&
           std::ranges::all_of(memory->shape, [](const Expr& extent) { return extent->op == Op::Const; });
  }

  std::string extents(const Exprs& shape) {
    return join(shape, [&](const Expr& extent) {
      return extent->op == Op::Const ? std::to_string(extent->int_value) : text(extent);
    });
  }

  std::string layout(const Memory& memory) {
    return fmt::format("({}{}), \"{}\"{}", extents(memory->shape), memory->shape.size() == 1 ? "," : "",
                       to_string(memory->type), scope_keyword(*memory));
  }

  std::string parameter(const Parameter& parameter) {
    if (const auto* var = std::get_if<Var>(&parameter))
      return fmt::format("{}: T.{}", name(*var), to_string((*var)->type));
    const auto& memory = std::get<Memory>(parameter);
    return is_inline(memory) ? fmt::format("{}: T.Buffer({})", name(memory), layout(memory))
                             : handle_name(memory) + ": T.handle";
  }

  void declare_aliases(const Memory& memory) {
    for (const Type type : aliases_[memory]) {
      Expr count = element_count(memory);
      if (type.bits != memory->type.bits) count = floor_div(count * memory->type.bytes(), type.bytes());
      line("{} = T.Buffer(({},), \"{}\", data={}.data{})", alias_name(memory, type), extents({count}), to_string(type),
           name(memory), scope_keyword(*memory));
    }
  }

  void write(const Let& let) {
    const std::string value = text(let.value);
    line("{}: T.{} = {}", name(let.var), to_string(let.var->type), value);
  }

  void write(const Alloc& alloc) {
    const Memory& memory = alloc.memory;
    const Image& image = memory->image;
    if (memory->scope == Scope::Texture) {
      const Exprs shape =
          image.is_array ? Exprs{image.width, image.height, image.layers} : Exprs{image.width, image.height};
      line("{0}: T.handle(\"{1}\", {2}) = T.nd_mem_alloc_with_scope({2}, T.int64({3}), T.tvm_stack_make_shape({4}){5})",
           name(memory), to_string(memory->type), quoted(memory->texture_scope), shape.size(), extents(shape),
           image.is_array ? fmt::format(", T.int64({})", image.lanes * memory->type.bits) : "");
    } else if (memory->scope == Scope::Constant) {
      line("{} = T.allocate_const([{}], \"{}\", [{}])", name(memory), list(memory->values), to_string(memory->type),
           extents(memory->shape));
    } else {
      line("{} = T.alloc_buffer({})", name(memory), layout(memory));
    }
    declare_aliases(memory);
  }

  void write(const Store& store) {
    if (store.memory->scope != Scope::Texture) {
      const std::string place = element(store.memory, store.indices, store.value->type);
      return line("{} = {}", place, text(store.value));
    }
    const Expr& channel = store.indices[3];
    const bool is_whole = channel->type.is_vector() && equal(channel, dense(int32(0), store.memory->image.lanes));
    const std::string place = texel(store.memory, store.indices);
    line("T.texture2d_store({}, {}{})", place, text(store.value), is_whole ? "" : ", channel=" + text(channel));
  }

  void write(const Evaluate& evaluate) { line("{}", text(evaluate.value)); }

  void write(const If& branch, const char* keyword = "if") {
    line("{} {}:", keyword, text(branch.condition));
    body(branch.then_body);
    if (branch.else_body.empty()) return;
    if (branch.else_body.size() == 1 && branch.else_body[0]->as<If>() != nullptr) {
      starts_.push_back(lines_ + 1);
      return write(*branch.else_body[0]->as<If>(), "elif");
    }
    line("else:");
    body(branch.else_body);
  }

  void write(const For& loop) {
    static constexpr const char* kKinds[] = {"range", "T.unroll", "T.vectorized", "T.thread_binding"};
    const bool from_zero = is_constant(loop.min, 0);
    const bool is_known = loop.min->op == Op::Const && loop.extent->op == Op::Const;
    const std::string bounds =
        from_zero ? text(loop.extent)
                  : list({loop.min, is_known ? loop.min + loop.extent : make(Op::Add, {loop.min, loop.extent})});
    const size_t mark = enter_scope();
    if (loop.kind == For::VirtualThread && in_kernel_ && from_zero) {
      line("with T.launch_thread(\"vthread\", {}) as {}:", bounds, name(loop.var));
    } else {
      line("for {} in {}({}{}):", name(loop.var), kKinds[loop.kind], bounds,
           loop.kind == For::VirtualThread ? ", thread=\"vthread.x\"" : "");
    }
    body(loop.body, mark);
  }

  void write(const While& loop) {
    line("while {}:", text(loop.condition));
    body(loop.body);
  }

  void write(const Jump& jump) {
    line("{}", jump.kind == Jump::Break ? "break" : jump.kind == Jump::Continue ? "continue" : "return");
  }

  void write(const Assert& assertion) { line("assert {}, {}", text(assertion.condition), quoted(assertion.message)); }

  void write(const Barrier& /*barrier*/) { line("T.tvm_storage_sync(\"shared\")"); }

  void write(const AllReduce& reduce) {
    const auto names = [&](const std::vector<Var>& vars) {
      return join(vars, [&](const Var& var) { return name(var); });
    };
    const size_t mark = enter_scope();
    const std::string left = names(reduce.left);
    const std::string right = names(reduce.right);
    line("with T.attr(T.comm_reducer(lambda {}, {}: {}, [{}]), \"reduce_scope\", 0):", left, right,
         reduce.combined.size() == 1 ? list(reduce.combined) : "(" + list(reduce.combined) + ")",
         list(reduce.identities));
    leave_scope(mark);
    line("    T.tvm_thread_allreduce(T.uint32({}), {}, {}, {}, {})", reduce.values.size(), list(reduce.values),
         text(reduce.condition), list(reduce.results), reduce.threads.empty() ? "0" : names(reduce.threads));
  }

  void write(const Reduction& reduction) {
    line("with T.block(\"reduction\"):");
    ++depth_;
    for (const Expr& axis : reduction.axes) line("T.axis.reduce(None, {})", text(axis));
    if (!reduction.init.empty()) {
      line("with T.init():");
      body(reduction.init);
    }
    --depth_;
    body(reduction.body);
  }

  void write(const Kernel& kernel) {
    // Each scope, and the name that it binds. The first takes the `with` form, and the rest the concise one.
    std::vector<std::pair<std::string, std::string>> scopes;
    if (kernel.hand_threaded) scopes.emplace_back("T.attr(0, \"hand_threaded\", 0)", "");
    if (!kernel.name.empty()) {
      const std::string arguments = join(kernel.arguments, [&](const auto& one) {
        return std::visit([&](const auto& thing) { return name(thing); }, one);
      });
      scopes.emplace_back(fmt::format("T.attr([{}], \"tir2cl.kernel\", {})", arguments, quoted(kernel.name)), "");
    } else if (kernel.axes.empty()) {
      scopes.emplace_back("T.attr(0, \"device_scope\", 0)", "");
    }
    const size_t mark = enter_scope();
    for (const Kernel::Axis& axis : kernel.axes) {
      scopes.emplace_back(fmt::format("T.launch_thread(\"{}\", {})", to_string(axis.tag), text(axis.extent)),
                          name(axis.var));
    }
    if (!kernel.layer.empty())
      scopes.emplace_back(fmt::format("T.attr(0, \"tir2cl.layer\", {})", quoted(kernel.layer)), "");
    line("with {}{}{}:", scopes[0].first, scopes[0].second.empty() ? "" : " as ", scopes[0].second);
    for (const auto& [scope, bound] : std::span(scopes).subspan(1))
      line("    {}{}{}", bound, bound.empty() ? "" : " = ", scope);
    in_kernel_ = true;
    body(kernel.body, mark);
    in_kernel_ = false;
  }

  /// The element types at which each memory is accessed through a flat alias.
  std::unordered_map<Memory, std::vector<Type>> aliases_;
  std::string out_;
  uint32_t lines_ = 0;
  std::vector<uint32_t> starts_;
  size_t depth_ = 0;
  bool in_kernel_ = false;
};

}  // namespace

Listing to_listing(const Function& function) { return Printer(function.body).print(function); }
std::string to_string(const Function& function) { return to_listing(function).text; }
std::string to_string(const Block& block) { return Printer(block).print(block); }
std::string to_string(const Expr& expr) { return ExprPrinter().text(expr); }

}  // namespace tir2cl::ir
